/** A mistake on the command line. hopgate prints it with the subcommand's usage and exits 64. */
export class UsageError extends Error {}

interface Values {
  string: string;
  boolean: true;
  /** It may be repeated, and takes every word up to the next option, as a shell's glob gives them. */
  list: readonly string[];
}

export type OptionKinds = Readonly<Record<string, keyof Values>>;

export interface Arguments<Kinds extends OptionKinds> {
  readonly options: { readonly [Name in keyof Kinds]?: Values[Kinds[Name]] };
  /** What follows `--`. Undefined where there is no `--`. */
  readonly rest?: readonly string[];
}

/**
 * Reads `--name value`, `--name=value` and `--flag`. An unknown, repeated or empty option is a UsageError, as is a word
 * before `--`: a second `--agent` must not quietly replace the first.
 */
export function readArguments<const Kinds extends OptionKinds>(
  args: readonly string[],
  kinds: Kinds,
): Arguments<Kinds> {
  const known = new Map(Object.entries(kinds));
  const end = args.indexOf('--');
  const words = end < 0 ? [...args] : args.slice(0, end);

  const values = new Map<string, string | true | string[]>();
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    if (!word.startsWith('-') || word === '-') throw new UsageError(`unexpected argument ${word}`);
    if (!word.startsWith('--')) throw new UsageError(`unknown option ${word.slice(0, 2)}`);
    const equals = word.indexOf('=', 3);
    const [option, inline] = equals < 0 ? [word] : [word.slice(0, equals), word.slice(equals + 1)];
    const name = option.slice(2);
    const kind = known.get(name);
    if (kind === undefined) throw new UsageError(`unknown option ${option}`);
    const earlier = values.get(name) ?? [];
    if (!Array.isArray(earlier)) throw new UsageError(`${option} is given twice`);
    if (kind === 'boolean' && inline !== undefined) throw new UsageError(`${option} takes no value`);
    const value = kind === 'boolean' || (inline ?? (words[0]?.startsWith('--') ? undefined : words.shift()));
    if (!value) throw new UsageError(`${option} needs a value`);
    if (kind === 'list' && value !== true) {
      const next = words.findIndex((each) => each.startsWith('-'));
      values.set(name, earlier.concat(value, words.splice(0, next < 0 ? words.length : next)));
    } else values.set(name, value);
  }
  const options = Object.fromEntries(values) as Arguments<Kinds>['options'];
  return end < 0 ? { options } : { options, rest: args.slice(end + 1) };
}

/** For a subcommand that also takes operands, which may stand among its options or after `--`. */
export function readWithOperands<const Kinds extends OptionKinds>(
  args: readonly string[],
  kinds: Kinds,
): { options: Arguments<Kinds>['options']; operands: string[] } {
  const end = args.includes('--') ? args.indexOf('--') : args.length;
  const takesValue = (word = ''): boolean => /^--[^=]+$/.test(word) && kinds[word.slice(2)] !== 'boolean';
  const isOperand = (word: string, at: number): boolean =>
    at < end && !word.startsWith('-') && !takesValue(args[at - 1]);
  const optionWords = args.filter((word, at) => !isOperand(word, at));
  const { options, rest = [] } = readArguments(optionWords, kinds);
  return { options, operands: [...args.filter(isOperand), ...rest] };
}

export function required(value: string | undefined, option: string): string {
  if (value === undefined) throw new UsageError(`${option} is required`);
  return value;
}
