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
import { DESTRUCTIVE, type DestructiveUse, type DestructiveUses } from './destructive-table.ts';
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

function mayBeFlag(word: Word, { short = '', long = '' }: DestructiveUse): boolean {
  if (!mayBeOption(word) || short + long === '') return false;
  const start = literalStart(word);
  if (word.kind === 'unknown' && (word.splits || !start.startsWith('--'))) return true;
  if (!start.startsWith('--')) return short.split('').some((letter) => start.includes(letter));
  const name = start.slice(2).replace(/=.*/s, '');
  return long !== '' && long.split(' ').some((full) => full.startsWith(name));
}

function mayBeWord(word: Word, { words = [], written }: DestructiveUse): boolean {
  const plain = wordOf(
    piecesOf(word).map((piece) => (typeof piece === 'string' ? piece.toLowerCase().replace(/\s/g, ' ') : piece)),
  );
  if (written?.test(textOf(plain))) return true;
  return words.some((pattern) => splits(word) || mayMatchWord(pattern.split('*'), plain));
}

function mayBe(destructiveUse: DestructiveUse, args: readonly Word[]): boolean {
  let rest: readonly Word[] | undefined = args;
  for (const names of destructiveUse.verbs?.split(' ') ?? []) rest &&= afterVerb(rest, names.split('|'));
  if (!rest) return false;
  const { short, long, words, written, and } = destructiveUse;
  if (and && !mayBe(and, rest)) return false;
  if ((short ?? long ?? words ?? written) === undefined) return true;
  const dashes = rest.findIndex((word) => valueOf(word) === '--');
  return rest.some(
    (word, at) => ((dashes < 0 || at < dashes) && mayBeFlag(word, destructiveUse)) || mayBeWord(word, destructiveUse),
  );
}

function entryOf(program: string): DestructiveUses | undefined {
  for (const [name, entry] of byName(DESTRUCTIVE)) if (matchesText(name.split('*'), program)) return entry;
  return undefined;
}

/** Whether the command matches the table of destructive uses, for some value of its unknown words. */
export function mayDestroy([program, ...args]: readonly Word[]): boolean {
  if (program?.kind !== 'known') return program !== undefined;
  const entry = entryOf(baseName(program.value));
  if (!entry) return false;
  const kept = withoutValues(args, entry.valued?.split(' ') ?? []);
  return entry.uses.some((destructiveUse) => mayBe(destructiveUse, kept));
}
