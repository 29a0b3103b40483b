import { hasOption, readOptions, valuesOf } from '../../shell/getopt.ts';
import { textOf, valueOf, type Word } from '../../shell/word.ts';
import { unclearInPlace, type InPlace } from './sed-edit.ts';
import { INTERPRETERS, SCRIPT_NAME } from './tables.ts';

export interface Interpreted {
  readonly scripts: readonly Word[];
  /** The script was told only by its name's ending. */
  readonly isGuess?: true;
  readonly runsStdin: boolean;
  readonly inPlace?: InPlace;
}

/** What an interpreter runs and edits. Undefined for any other program. */
export function readInterpreter(name: string, words: readonly Word[]): Interpreted | undefined {
  const spec = INTERPRETERS.get(name.replace(/\d[\d.]{0,16}$/, ''));
  if (!spec) return undefined;
  const args = words.slice(1);
  // The words after `-m name` are the module's own.
  const end = args.findIndex((word) => valueOf(word) === '-m');
  const reading = readOptions(end < 0 ? args : args.slice(0, end + 2), spec.options);
  if (reading.kind === 'failed') {
    const scripts = args.filter((word) => SCRIPT_NAME.test(textOf(word))).slice(0, 1);
    const inPlace = spec.inPlace === undefined ? undefined : unclearInPlace(words);
    return { scripts, isGuess: true, runsStdin: scripts.length === 0 && !spec.readsData, inPlace };
  }
  const { options, operands } = reading;
  const isInline = hasOption(options, spec.inline);
  const count = spec.inline === undefined || isInline ? 0 : 1;
  const scripts = [...valuesOf(options, spec.file), ...operands.slice(0, count)].filter((word) => textOf(word) !== '-');
  const edit = { kind: 'unknown', why: `${name} can run any code, so it is not run before approval.` } as const;
  const backup = valuesOf(options, spec.inPlace).at(-1);
  return {
    scripts,
    runsStdin: scripts.length === 0 && !isInline && !spec.readsData,
    inPlace: hasOption(options, spec.inPlace) ? { files: operands.slice(count), edit, backup } : undefined,
  };
}
