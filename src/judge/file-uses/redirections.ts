import type { Opening } from '../../shell/outline.ts';
import { valueOf } from '../../shell/word.ts';
import type { Entry } from './ledger.ts';
import { isStream, mayBeStream, placeOf } from './places.ts';
import { addEdit, COMPUTED, drain, FROM_FILE, print, UNKNOWN_INPUT, UNKNOWN_OUTPUT } from './scene.ts';
import { whereabouts, writeOf, type Scene, type Stream } from './scene.ts';

/** A file that a redirection has opened for output. Its edit is settled when the command ends. */
export interface Opened {
  readonly entry: Entry;
  readonly stream: Stream;
  readonly appends: boolean;
}

/** Returns the scene after the redirection. Only descriptors 0 and 1 are followed. */
export function redirect(scene: Scene, { operator, descriptor, target, elevation }: Opening, opened: Opened[]): Scene {
  const text = valueOf(target);
  const leadingTo = (stdin: Stream = { content: UNKNOWN_INPUT }, stdout?: Stream): Scene =>
    descriptor === 0 ? { ...scene, stdin } : descriptor === 1 ? { ...scene, stdout } : scene;
  if (operator.startsWith('<<')) return leadingTo({ content: text === undefined ? COMPUTED : [{ text }] });
  // To dash, `a &>/dev/null` runs a in the background.
  if (text === '/dev/null' && !operator.startsWith('&'))
    return leadingTo(operator === '<' ? { content: [] } : undefined);
  if (isStream(target) || (operator.endsWith('&') && /^\d*-?$/.test(text ?? '?'))) {
    // Another descriptor may now lead to stdin or stdout.
    print(scene.stdout, UNKNOWN_OUTPUT);
    if (operator.startsWith('<') || /^0|\/(?:0|stdin)$/.test(text ?? '')) drain(scene.stdin);
    return leadingTo();
  }
  if (!operator.includes('>')) {
    scene.ledger.surprises++;
    const place = placeOf(target, whereabouts(scene));
    if (mayBeStream(place)) drain(scene.stdin);
    return leadingTo({ content: FROM_FILE, files: [place] });
  }
  const stream: Stream = { content: descriptor === 1 && /^>[>|]?$/.test(operator) ? [] : UNKNOWN_OUTPUT };
  const entry = addEdit(scene, target, writeOf(UNKNOWN_OUTPUT, false), elevation);
  opened.push({ entry, stream, appends: operator === '>>' });
  return leadingTo(undefined, stream);
}
