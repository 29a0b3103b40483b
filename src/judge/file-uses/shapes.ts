/* Questions about the shape of a part of an outline. */
import type { Part } from '../../shell/outline.ts';
import { textOf, valueOf } from '../../shell/word.ts';

export type PartOf<Kind> = Part & { readonly kind: Kind };

/** The name of a call, as it is written. Empty for any other part. */
export function nameOf(part: Part): string {
  return (part.kind === 'call' ? valueOf(part.words[0]) : undefined) ?? '';
}

/** Whether one of the parts passes the test, at any depth. */
function holds(parts: readonly Part[], test: (part: Part) => boolean): boolean {
  return parts.some((part) => test(part) || holds(part.parts, test));
}

export function isMove(part: Part): boolean {
  return /^(?:cd|chdir|pushd|popd)$/.test(nameOf(part));
}

export function changesFolder(parts: readonly Part[]): boolean {
  return holds(parts, isMove);
}

/** Whether the call starts a command or a script. */
export function starts({ parts }: Part): boolean {
  return parts.some((part) => (part.kind === 'call' ? part.words.length > 0 : part.kind !== 'doubt'));
}

/** Whether the shell leaves out what follows this call. */
export function isJump(part: Part): boolean {
  return /^(?:break|continue|exit|logout|return)$/.test(nameOf(part)) || (nameOf(part) === 'exec' && starts(part));
}

export function mayJump(parts: readonly Part[]): boolean {
  return holds(parts, isJump);
}

export function mayLeaveLoop(parts: readonly Part[]): boolean {
  return holds(parts, (part) => /^(?:break|continue)$/.test(nameOf(part)));
}

/** Whether the shell always ends here, as in `exit 1` or `{ echo failed; exit 1; }`. */
export function exits(part: Part): boolean {
  if (part.kind === 'call') return part.lookup === 'builtins' && nameOf(part) === 'exit';
  const isPlain =
    part.kind === 'statement'
      ? part.operators.length === 0 && !part.background
      : part.kind === 'command' && (part.type === 'Command' || part.type === 'BraceGroup');
  return isPlain && part.parts.some(exits);
}

/** Whether a substitution runs anything but `date` and its like, which leave stdin alone. */
export function mayTakeInput(parts: readonly Part[]): boolean {
  return holds(parts, (part) => {
    if (part.kind !== 'call') return part.kind === 'redirection' && valueOf(part.target) !== '/dev/null';
    const isPlain = part.words.every((word) => word.kind === 'known' && !/^-(?:\w*f|-f)/.test(textOf(word)));
    return part.lookup === 'function' || !isPlain || !/^(?:date|hostname|pwd|whoami)$/.test(nameOf(part));
  });
}
