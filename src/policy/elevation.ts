import type { Option } from '../shell/getopt.ts';
import { isSudoOrDoas, readSudoArguments } from '../shell/sudo.ts';
import { piecesOf, valueOf, wordOf, type Word } from '../shell/word.ts';

/** One use of sudo or doas. */
export interface SudoPrefix {
  /** As written, perhaps with a folder. */
  readonly program: string;
  /** The options by their short names, without `-n`. Absent if they cannot be read. */
  readonly options?: readonly Option[];
}

/**
 * Splits the sudo and doas prefixes off a command, and normalises them in the same way for policy entries and for
 * requests.
 */
export function readElevation(words: readonly Word[]): { sudoPrefixes: SudoPrefix[]; rest: readonly Word[] } {
  const sudoPrefixes: SudoPrefix[] = [];
  let rest = words;
  for (;;) {
    const program = valueOf(rest[0]) ?? '';
    if (!isSudoOrDoas(program)) return { sudoPrefixes, rest };
    const reading = readSudoArguments(program, rest.slice(1));
    if (reading.kind === 'failed') return { sudoPrefixes: [...sudoPrefixes, { program }], rest: rest.slice(1) };
    sudoPrefixes.push({ program, options: reading.options });
    rest = [...reading.settings.map(([name, value]) => wordOf([`${name}=`, ...piecesOf(value)])), ...reading.command];
  }
}
