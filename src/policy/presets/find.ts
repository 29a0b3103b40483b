import { isSingle, literalStart, mayBeOption, textOf, valueOf, type Word } from '../../shell/word.ts';
import { unknownWord, type Mismatch } from './mismatch.ts';
import { byName } from './usage.ts';

/**
 * The allowed primaries of find, with the number of values that each takes. -delete, -fprint, -fprintf and -fls are
 * left out because they write, and -ok because it prompts.
 */
export const PRIMARIES: Readonly<Record<string, number>> = {
  '-H -L -P -a -and -not -o -or -daystart -depth -follow -ignore_readdir_race -mount -noleaf -nowarn -xdev': 0,
  '-empty -executable -false -nogroup -nouser -readable -true -writable -ls -print -print0 -prune -quit': 0,
  '-maxdepth -mindepth -regextype -name -iname -path -ipath -wholename -iwholename -regex -iregex -lname -ilname': 1,
  '-amin -atime -cmin -ctime -mmin -mtime -anewer -cnewer -newer -newerat -newerct -newermt -samefile -printf': 1,
  '-fstype -gid -group -inum -links -perm -size -type -uid -user -xtype': 1,
};

/** Returns the index of the word that ends an -exec, or the reason why the end is not certain. */
function endOfCommand(args: readonly Word[], start: number): number | Mismatch {
  let doubtful: Word | undefined;
  for (let at = start; at < args.length; at++) {
    const word = args[at];
    if (!word) break;
    const value = valueOf(word);
    if (value === ';' || (value === '+' && valueOf(args[at - 1]) === '{}')) return at;
    if (value === '+') return { why: 'finds differ on whether this + ends -exec' };
    // If an unknown word turns out to end the command, find reads the following words as its own options.
    if (doubtful && mayBeOption(word)) return unknownWord(doubtful);
    if (word.kind === 'known') continue;
    if (!isSingle(word) && mayBeOption(word)) return unknownWord(word);
    if (/^(?:[;+{]|$)/.test(literalStart(word))) doubtful = word;
  }
  return { why: '-exec has no end' };
}

/** Checks the arguments of find. The commands of -exec are judged separately. */
export function findMismatch(args: readonly Word[]): Mismatch | undefined {
  for (let at = 0; at < args.length; at++) {
    const word = args[at];
    if (!word || !mayBeOption(word)) continue;
    if (word.kind === 'unknown') return { ...unknownWord(word), try: `start the path with ./ or /, and quote it` };
    if (word.value === '-exec' || word.value === '-execdir') {
      const end = endOfCommand(args, at + 1);
      if (typeof end !== 'number') return end;
      at = end;
      continue;
    }
    const values = byName(PRIMARIES).get(word.value);
    if (values === undefined) return { why: `the option ${word.value} is not on its list` };
    const value = values > 0 ? args[++at] : undefined;
    if (value && !isSingle(value)) return { ...unknownWord(value), try: `quote ${textOf(value)}` };
    // Before any path, BSD's find reads -fstype as `-f stype`, and the next word as another option.
    if (value && word.value === '-fstype' && mayBeOption(value)) {
      return { why: `the value of -fstype, ${textOf(value)}, could be an option` };
    }
  }
  return undefined;
}
