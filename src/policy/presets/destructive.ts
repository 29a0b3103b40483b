import {
  baseName,
  isSingle,
  literalStart,
  mayBeOption,
  piecesOf,
  textOf,
  valueOf,
  wordOf,
  type Word,
} from '../../shell/word.ts';
import { mayMatchWord } from '../match.ts';
import { matchesText } from '../wildcard.ts';
import { DESTRUCTIVE, type Danger, type Dangers } from './destructive-table.ts';
import { byName } from './usage.ts';

function splits(word: Word): boolean {
  return word.kind === 'unknown' && word.splits;
}

/** The arguments without the options that are known to take a value, and those values. */
function withoutValues(args: readonly Word[], valued: readonly string[]): Word[] {
  const kept: Word[] = [];
  let isValue = false;
  for (const word of args) {
    const takesValue: boolean = !isValue && valued.includes(valueOf(word) ?? '');
    if (isValue ? !isSingle(word) : !takesValue) kept.push(word);
    isValue = takesValue;
  }
  return kept;
}

/**
 * Returns the words after the subcommand. Any option before the subcommand might take a value, so a word after an
 * option may be skipped.
 */
function afterVerb(args: readonly Word[], names: readonly string[]): readonly Word[] | undefined {
  let mayBeValue = false;
  for (const [at, word] of args.entries()) {
    if (splits(word) || names.some((name) => mayMatchWord(name.split('*'), word)))
      return args.slice(isSingle(word) ? at + 1 : at);
    if (!mayBeOption(word) && !mayBeValue) return undefined;
    mayBeValue = mayBeOption(word) && !literalStart(word).includes('=');
  }
  return undefined;
}

function mayBeFlag(word: Word, { short = '', long = '' }: Danger): boolean {
  if (!mayBeOption(word) || short + long === '') return false;
  const start = literalStart(word);
  if (word.kind === 'unknown' && (word.splits || !start.startsWith('--'))) return true;
  if (!start.startsWith('--')) return short.split('').some((letter) => start.includes(letter));
  const name = start.slice(2).replace(/=.*/s, '');
  return long !== '' && long.split(' ').some((full) => full.startsWith(name));
}

function mayBeWord(word: Word, { words = [], written }: Danger): boolean {
  const plain = wordOf(
    piecesOf(word).map((piece) => (typeof piece === 'string' ? piece.toLowerCase().replace(/\s/g, ' ') : piece)),
  );
  if (written?.test(textOf(plain))) return true;
  return words.some((pattern) => splits(word) || mayMatchWord(pattern.split('*'), plain));
}

function mayBe(danger: Danger, args: readonly Word[]): boolean {
  let rest: readonly Word[] | undefined = args;
  for (const names of danger.verbs?.split(' ') ?? []) rest &&= afterVerb(rest, names.split('|'));
  if (!rest) return false;
  const { short, long, words, written, and } = danger;
  if (and && !mayBe(and, rest)) return false;
  if ((short ?? long ?? words ?? written) === undefined) return true;
  const dashes = rest.findIndex((word) => valueOf(word) === '--');
  return rest.some((word, at) => ((dashes < 0 || at < dashes) && mayBeFlag(word, danger)) || mayBeWord(word, danger));
}

function dangersOf(program: string): Dangers | undefined {
  for (const [name, dangers] of byName(DESTRUCTIVE)) if (matchesText(name.split('*'), program)) return dangers;
  return undefined;
}

/** Whether the command matches the table of destructive uses, for some value of its unknown words. */
export function mayDestroy([program, ...args]: readonly Word[]): boolean {
  if (program?.kind !== 'known') return program !== undefined;
  const dangers = dangersOf(baseName(program.value));
  if (!dangers) return false;
  const kept = withoutValues(args, dangers.valued?.split(' ') ?? []);
  return dangers.uses.some((danger) => mayBe(danger, kept));
}
