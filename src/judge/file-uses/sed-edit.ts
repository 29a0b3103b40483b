/* Reads `sed -i`. The target's sed runs the resulting arguments before any approval, so they must only print. */
import type { Edit } from '../../model/file-use.ts';
import { readOptions, valuesOf, type Option } from '../../shell/getopt.ts';
import { readSedScript } from '../../shell/sed.ts';
import { literalStart, showWords, unknown, valueOf, type Word } from '../../shell/word.ts';
import { SED, SED_DROPPED, SED_PASSED } from './tables.ts';

export interface InPlace {
  readonly files: readonly Word[];
  readonly edit: Edit;
  /** The old content is kept under the file's name with this ending. */
  readonly backup?: Word;
}

/** With these, what sed does to one file depends on the others: it holds text, reads on or is within a range. */
const CARRIES_OVER = /[gGhHxnN,]/;

function unforeseen(why: string): Edit {
  return { kind: 'unknown', why };
}

/** The options keep their order, since GNU's sed applies -E only to the scripts after it. */
function editOf(options: readonly Option[], fileCount: number): Edit {
  const args: string[] = [];
  for (const { name, value } of options) {
    if (SED_PASSED.has(name)) args.push(name);
    else if (name === '-e' || name === '--expression') {
      const script = valueOf(value);
      if (script === undefined) return unforeseen('The sed script is worked out only when the command runs.');
      const { commands, unproven } = readSedScript(script, true);
      if (unproven !== undefined) return unforeseen('The sed script is not proven to do nothing but print.');
      if (commands.includes('F')) return unforeseen("The sed script prints the file's name.");
      // BusyBox's sed -i goes on after q, and prints the number of = to stdout.
      if (/[q=]/i.test(commands)) return unforeseen('Seds differ on what q and = do to the file.');
      if (fileCount > 1 && CARRIES_OVER.test(commands))
        return unforeseen('What this sed script does to one file may depend on the others.');
      args.push('-e', script);
    } else if (!SED_DROPPED.has(name)) return unforeseen(`sed is not run with ${name} before approval.`);
  }
  return { kind: 'sed', args };
}

/** For a command whose files cannot be told from its options. */
export function unclearInPlace(words: readonly Word[]): InPlace | undefined {
  if (!words.some((word) => /^-(?:[A-Za-z\d]*i|-in)/.test(literalStart(word)))) return undefined;
  return { files: [unknown(showWords(words))], edit: unforeseen('Its arguments are not understood.') };
}

/** Undefined if sed edits nothing in place. */
export function readSedEdit(words: readonly Word[]): InPlace | undefined {
  const args = words.slice(1);
  // BSD's -i takes the next word as the ending, and an empty one means no backup.
  const empty = args.findIndex((word, at) => /^-[nrE]*i$/.test(valueOf(word) ?? '') && valueOf(args[at + 1]) === '');
  const reading = readOptions(empty < 0 ? args : args.toSpliced(empty + 1, 1), SED);
  if (reading.kind === 'failed') return unclearInPlace(words);
  const { options, operands } = reading;
  const inPlace = options.findLast(({ name }) => name === '-i' || name === '--in-place');
  if (!inPlace) return undefined;
  const hasScript = valuesOf(options, '-e -f --expression --file').length > 0;
  const files = operands.slice(hasScript ? 0 : 1);
  const backup = valueOf(inPlace.value) === '' ? undefined : inPlace.value;
  if (empty >= 0 && !hasScript)
    return { files, edit: unforeseen("After -i '', BSD's sed makes the edit, and GNU's fails and changes nothing.") };
  const all = hasScript ? options : [...options, { name: '-e', value: operands[0] }];
  return { files, backup, edit: editOf(all, files.length) };
}
