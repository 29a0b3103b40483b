import type { Subject } from '../../../src/policy/patterns.ts';
import { wordOf, type Hole, type Word } from '../../../src/shell/word.ts';
import { stepsOf } from '../shell/reading.ts';

const HOLES = new Map<string, Hole['fill']>([
  ['$x', 'value'],
  ['$HOME', 'value'],
  ['$@', 'value'],
  ['$$', 'number'],
  ['~', 'home'],
  ['~root', 'home'],
  ['~ana', 'home'],
  ['$HOMES', 'value'],
  ['*', 'glob'],
]);

/** `$x` is one unknown value, `$@` one that splits, `$$` a number, `~` a home folder and `*` a glob. */
export function word(text: string): Word {
  const pieces = text.split(/(\$[x@$]|\$HOMES?|~root|~ana|[~*])/).map((part) => {
    const fill = HOLES.get(part);
    return fill ? { fill, text: part } : part;
  });
  return wordOf(pieces, text.includes('$@'));
}

/** A colon ends the elevation, as in `sudo -u app : ls`. */
export function subject(text: string): Subject {
  const words = text.split(' ');
  const colon = words.indexOf(':');
  const [step] = text.startsWith('docker ') ? stepsOf(text) : [];
  return {
    elevation: words.slice(0, Math.max(colon, 0)).map(word),
    words: words.slice(colon + 1).map(word),
    inner: step?.kind === 'command' ? step.inner : undefined,
  };
}
