import { textOf, type Word } from '../../shell/word.ts';

/** Why a command is outside `@read-only`, worded for the agent that reads the refusal. */
export interface Mismatch {
  readonly why: string;
  readonly try?: string;
}

export function sentWord(word: Word | string): Mismatch {
  const text = typeof word === 'string' ? word : textOf(word);
  return { why: `the value of ${text} is not known, and could carry data over the network`, try: `write out ${text}` };
}

export function unknownWord(word: Word | string, dashes = false): Mismatch {
  const text = typeof word === 'string' ? word : textOf(word);
  return {
    why: `the value of ${text} is not known, and could be an option or operand that writes or runs something`,
    try: `write out ${text}, or quote it if it is an option's value; ${dashes ? 'put -- before a file' : 'pipe a file in with cat'}`,
  };
}
