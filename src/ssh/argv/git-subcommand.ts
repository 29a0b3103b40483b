import { Refusal } from '../../model/reasons.ts';
import {
  hasHole,
  isSingle,
  known,
  literalStart,
  mayBeOption,
  piecesOf,
  textOf,
  valueOf,
  wordOf,
  type Word,
} from '../../shell/word.ts';
import { hasOption, readArguments, requireKnown, unknownWord, valuesOf, type Arguments } from './arguments.ts';
import { showsHost } from './git-address.ts';
import { readAssignment, type GitSetting } from './git-config.ts';
import { LISTING_VERBS, type Subcommand } from './git-table.ts';

/** The parsed arguments of a git subcommand that can connect. */
export interface GitRequest {
  /** Words in the place of a repository. */
  readonly addresses: readonly Word[];
  readonly service: string;
  /** Shell text to run in place of the service. */
  readonly programs: readonly Word[];
  readonly settings: readonly GitSetting[];
  /**
   * Set if an unknown word could change the meaning of the arguments. It is thrown only if the command names an ssh
   * host.
   */
  readonly doubt?: Refusal;
}

export const NO_REQUEST: GitRequest = { addresses: [], service: '', programs: [], settings: [] };

/** The word as if it were in double quotes. */
export function asQuoted(word: Word): Word {
  return wordOf(piecesOf(word).map((piece) => (typeof piece === 'string' ? piece : { ...piece, fill: 'value' })));
}

export function unquotedValue(word: Word, program: string): Refusal {
  return unknownWord(textOf(word), `a repository for ${program}`, 'put it in double quotes');
}

/**
 * Reads each unknown word as it appears, as an operand or as the single value of an option, since
 * `git push origin "$branch"` and `git fetch --depth=$n` are everyday work.
 */
function readLoosely(program: string, args: readonly Word[], { spec }: Subcommand): Arguments & { doubt?: Refusal } {
  const originals = new Map<Word, Word>();
  const isDashed = (word: Word): boolean => literalStart(word).startsWith('-');
  const simplified = args.map((word) => {
    if (word.kind === 'known') return word;
    const placeholder = isDashed(word) ? asQuoted(word) : known('?');
    originals.set(placeholder, word);
    return placeholder;
  });
  const read = readArguments(program, simplified, spec);
  const restore = (word: Word): Word => originals.get(word) ?? word;
  const options = read.options.map(({ name, value }) => ({ name, value: value && restore(value) }));
  const operands = read.operands.map(restore);
  const values = new Set(options.map(({ value }) => value));
  const data = new Set([...values, ...operands]);

  // If a value expands to nothing, its option takes the next word, and the later words can change roles.
  const vanishing = args.find((word) => values.has(word) && !isSingle(word));
  const shifted = vanishing ? args.slice(args.indexOf(vanishing) + 1).filter((word) => data.has(word)) : [];
  if (vanishing && shifted.some((word) => isDashed(word) || showsHost(word))) throw unquotedValue(vanishing, program);

  const split = vanishing ?? args.find((word) => !data.has(word) && !isSingle(word));
  if (split) return { options, operands, doubt: unquotedValue(split, program) };
  const dashes = args.findIndex((word) => valueOf(word) === '--' && !values.has(word));
  const exposed = new Set(dashes < 0 ? args : args.slice(0, dashes));
  const loose = operands.find((word) => word.kind === 'unknown' && mayBeOption(word) && exposed.has(word));
  const doubt = loose && unknownWord(textOf(loose), `an option of ${program}`, 'put -- before the address');
  return { options, operands, doubt };
}

function addressOperands({ options, operands }: Arguments, { operand, verbs }: Subcommand): readonly Word[] {
  const verb = valueOf(operands[0]) ?? '';
  const at = verbs ? verbs.get(verb) : operand;
  if (at === undefined) return [];
  // After a word that can vanish or multiply, any operand can be in the place of the address.
  const shifting = operands.findIndex((word, index) =>
    index < at ? !isSingle(word) : index === at && hasHole(word, 'glob'),
  );
  if (shifting >= 0) return operands.slice(shifting);
  const several = verbs ? LISTING_VERBS.includes(verb) : hasOption(options, '--multiple', '-m');
  return operands.slice(at, several ? undefined : at + 1);
}

export function readSubcommand(name: string, args: readonly Word[], subcommand: Subcommand): GitRequest {
  const { verbs, programs = [], addressOptions = [] } = subcommand;
  const program = `git ${name}`;
  // The other verbs of submodule take no address, and have options of their own.
  const verb = valueOf(args.find((word) => valueOf(word)?.startsWith('-') !== true));
  if (name === 'submodule' && verb !== undefined && !verbs?.has(verb)) return NO_REQUEST;

  const read = readLoosely(program, args, subcommand);
  const { options, operands, doubt } = read;
  if (verbs && operands[0]) requireKnown(operands[0], `any command of ${program}`);
  const dashed = operands.find((word) => literalStart(word).startsWith('-'));
  // git pull hands its operands to git fetch without a `--`.
  if (dashed && name === 'pull')
    throw new Refusal('carrier-denied', `git fetch would read ${textOf(dashed)} as an option`);
  if (valuesOf(options, '--template').some((folder) => valueOf(folder) !== '')) {
    throw new Refusal('carrier-denied', `${program} --template loads settings that cannot be checked`);
  }
  const pushes = verbs !== undefined && (valueOf(operands[0]) === 'push' || hasOption(options, '--push'));
  return {
    addresses: addressOperands(read, subcommand).concat(valuesOf(options, ...addressOptions)),
    service: pushes ? 'git-receive-pack' : subcommand.service,
    programs: valuesOf(options, ...programs),
    settings: valuesOf(options, '-c', '--config').map(readAssignment),
    doubt,
  };
}
