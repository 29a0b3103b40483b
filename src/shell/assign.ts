import { GIT_GUARD, holdsCode, isExpandedAgain, isHarmlessVariable, affectsPrograms } from './environment.ts';
import { isShellInteger, isShellManaged } from './environment.ts';
import { changed, emit, unproven, unreadable, type Frame } from './frame.ts';
import { isNumber } from './names.ts';
import { textOf, unknown, valueOf, type Word } from './word.ts';

export type Setting = readonly [name: string, value: Word];

/** Reports a value that programs or the shell will see, unless the value is harmless. */
export function reportExported(frame: Frame, name: string, value: Word): void {
  const literal = valueOf(value);
  const text = `${name}=${textOf(value)}`;
  if (holdsCode(name) || (isExpandedAgain(name) && (literal === undefined || /[$`\\]|stdin|fd\//.test(literal)))) {
    unreadable(frame, `the shell runs what ${name} holds`, text);
  }
  if (isShellInteger(name) && !isNumber(value)) unreadable(frame, `bash evaluates ${name} as arithmetic`, text);
  if (literal === undefined || !isHarmlessVariable(name, literal)) emit(frame, { kind: 'variable', name, value });
}

/**
 * Reports the effects of assigning a value to a variable of this shell. Returns false if the shell may not keep that
 * value.
 */
export function reportValue(frame: Frame, name: string, value: Word): boolean {
  const { facts } = frame.reading;
  facts.noteLiterals(name, [value]);
  if (name === 'IFS') {
    facts.mark('IFS is set');
    unproven(frame, 'setting IFS', `IFS=${textOf(value)}`, 'put IFS=... right before read');
  }
  const managed = isShellManaged(name);
  if (affectsPrograms(name) || facts.exported.has(name) || (managed && isShellInteger(name))) {
    facts.export(name, value);
    reportExported(frame, name, value);
  } else emit(frame, { kind: 'words', name, words: [value] });
  // `_` is the usual name for a value that is thrown away.
  if (managed && name !== '_' && !isHarmlessVariable(name, valueOf(value) ?? '?')) {
    unproven(frame, `setting the shell's own ${name}`, `${name}=${textOf(value)}`, 'use another name');
  }
  return !managed;
}

/** Assigns a variable of this shell. If `value` is omitted, the variable gets an unknown value. */
export function assign(frame: Frame, name: string, value: Word = unknown(`$${name}`), reported = value): void {
  frame.names.bind(frame, name, reportValue(frame, name, reported) ? value : unknown(`$${name}`));
}

/** Returns the frame for a command that has its own variables, as in `NAME=value command`. */
export function withVariables(frame: Frame, settings: readonly Setting[]): Frame {
  if (settings.length === 0) return frame;
  for (const [name, value] of settings) {
    frame.reading.facts.noteLiterals(name, [value]);
    if (!isNumber(value)) frame.reading.facts.mark(`given text: ${name}`);
    // A shell that is started with these settings must not treat $HOME or $PWD as its usual path.
    if (name === 'HOME' || name === 'PWD') frame.reading.facts.export(name, value);
    reportExported(frame, name, value);
  }
  return changed(frame, { env: new Map([...frame.env, ...settings]) });
}

/** The variables that the script may have put in the environment of a command, wherever in the text it sets them. */
export function environmentOf({ reading: { facts }, env }: Frame): ReadonlyMap<string, Word> {
  if (facts.exported.size === 0) return env;
  const all = new Map(env);
  for (const [name, value] of facts.exported) {
    // A hopgate earlier on the route sets GIT_GUARD in front of the text that it sends.
    if (!value || (name === GIT_GUARD.name && valueOf(value) === GIT_GUARD.value)) continue;
    all.set(name, env.has(name) ? unknown(`$${name}`) : value);
  }
  return all;
}
