import type { OptionSpec } from '../../shell/getopt.ts';

/**
 * What a word must look like. Only a literal word fits a RegExp. `path` is a literal word other than `@file`, or one that
 * starts as a path does. `local` is such a word that no program takes for a URL or for `host:file`.
 */
export type Shape = RegExp | 'path' | 'local';

/** One way to call a program or subcommand that changes nothing. Whatever it does not list is outside the preset. */
export interface Usage extends Partial<Pick<OptionSpec, 'short' | 'long' | 'words'>> {
  /** No option or operand can make it write or run anything, so unknown words do no harm either. */
  readonly anything?: true;
  /** One of these options must be given. */
  readonly needs?: string;
  /** What the values of some options must look like. */
  readonly values?: Readonly<Record<string, Shape>>;
  /** It looks up or sends its words, so each must be literal: an unknown word could hold a file's content. */
  readonly sends?: true;
  /** With `sends`, the options whose values stay on this host. */
  readonly unsent?: string;
  /** Without an operand it takes commands from its input or fetches something, even after `--help` or `--version`. */
  readonly needsOperand?: true;
  /** It loads code from the current folder, so it may run only in the folder where the session starts. */
  readonly obeysFolder?: true;
  /** It reads on past an option that it does not know, so it may obey a word that the table takes for a value. */
  readonly lenient?: true;
  /** Options must come before operands. */
  readonly ordered?: true;
  /**
   * After `--` an operand may start with a dash. Not the default: `tar tf -- -I` takes `--` for the archive, and
   * `git stash list` drops it before it hands the rest to `git log`.
   */
  readonly dashes?: true;
  /** The most operands that it may have. */
  readonly most?: number;
  /** What each operand must look like. */
  readonly operands?: Shape;
  /** What to do about an operand that is refused, or an option that is missing. */
  readonly hint?: string;
  /** The first operand is one of these subcommands. */
  readonly commands?: Table;
  /** It may go without a subcommand. */
  readonly alone?: true;
  /** Its options may follow the subcommand too, which has none of its own. */
  readonly shared?: true;
  /** On a terminal it starts a pager, unless it has one of these options. */
  readonly pager?: string;
  /** Its operands are a language, or another command. */
  readonly reader?: 'awk' | 'sed' | 'find' | 'launcher' | 'container';
}

/** Keys are names separated by blanks. Of several usages one must fit, and a refusal speaks of the first. */
export type Table = Readonly<Record<string, Usage | readonly Usage[]>>;

export const ANYTHING: Usage = { anything: true };
export const NO_OPTIONS: Usage = {};
export const NO_ARGUMENTS: Usage = { most: 0 };

/** For a count written as an option, as in `git log -5`. */
export const DIGITS = '0123456789';

const indexes = new WeakMap<object, ReadonlyMap<string, unknown>>();

/** A table by single names, built on first use. */
export function byName<T>(table: Readonly<Record<string, T>>): ReadonlyMap<string, T> {
  let index = indexes.get(table) as ReadonlyMap<string, T> | undefined;
  if (!index) {
    index = new Map(Object.entries(table).flatMap(([names, value]) => names.split(' ').map((name) => [name, value])));
    indexes.set(table, index);
  }
  return index;
}
