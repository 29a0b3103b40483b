import { Refusal, type Reason } from '../../model/reasons.ts';
import type { Option, OptionSpec } from '../../shell/getopt.ts';
import { known, literalStart, showWords, textOf, type Word } from '../../shell/word.ts';
import { endsWithDashes, readArguments, requireKnown, valuesOf, type Arguments } from './arguments.ts';
import type { OptionsAroundHost } from './build-invocation.ts';
import { readUri } from './destination.ts';
import type { OptionPolicy, SshOption } from './invocation.ts';
import { readOperand, type Operand } from './operand.ts';
import { readShim } from './shim.ts';
import { optionRefusals, checkOptions, wordsOfOptions } from './refuse-options.ts';

/** The parsed arguments of scp or sftp. */
export interface CopyArguments extends Arguments {
  readonly placed: OptionsAroundHost;
  readonly refusals: readonly Reason[];
}

/** Flags that scp and sftp pass to ssh with the same meaning. Other letters differ: -p keeps times, -l is a rate. */
const PASSED_ON = new Set(['-1', '-2', '-4', '-6', '-A', '-C', '-c', '-F', '-i', '-J', '-o', '-q', '-v']);

const LOCAL_PROGRAMS = new Set(['-S', '-D']);

export function readCopyArguments(
  program: string,
  args: readonly Word[],
  spec: OptionSpec,
  policy: OptionPolicy,
): CopyArguments {
  const read = readArguments(program, args, spec);
  const dashes = endsWithDashes(args, read) ? [known('--')] : [];
  // Whether this is a file or an option depends on the getopt that the program was built with.
  const late = dashes.length > 0 ? undefined : read.operands.find((word) => /^-./s.test(literalStart(word)));
  if (late) throw new Refusal('ssh-syntax', `${textOf(late)} must come before the files and hosts of ${program}`);

  const before = checkOptions(
    read.options.filter(({ name }) => PASSED_ON.has(name)),
    policy,
  );
  // The last -P wins, and loses to a URI's port.
  const ports = valuesOf(read.options, '-P').map((value): Option => ({ name: '-p', value }));
  const after = checkOptions(ports.reverse(), policy);
  const shimOption = ({ name, value }: Option): SshOption | undefined =>
    name === '-S' && value ? readShim([value], policy)?.option : undefined;
  const isLocal = (option: Option): boolean => LOCAL_PROGRAMS.has(option.name) && !shimOption(option);
  const retry = (): string => {
    const dropped = (option: Option): boolean =>
      before.refused.has(option) || isLocal(option) || (option.name === '-P' && after.refused.size > 0);
    const kept = wordsOfOptions(read.options.filter((option) => !dropped(option)));
    return showWords([known(program), ...kept, ...dashes, ...read.operands]);
  };
  const refusals = optionRefusals([...before.refused.values(), ...after.refused.values()], retry);
  const local = read.options.find(isLocal);
  if (local) {
    const message = `${program} ${local.name} runs a program of the caller's choosing in place of ssh`;
    refusals.push({ code: 'carrier-denied', message, try: retry() });
  }
  const accepted = before.accepted.concat(read.options.flatMap((option) => shimOption(option) ?? []));
  return { ...read, placed: { before: accepted, after: after.accepted }, refusals };
}

/** Reads an operand of scp or sftp, which may be an `scp://` or `sftp://` URI respectively. */
export function readCopyOperand(program: string, word: Word): Operand {
  const scheme = `${program}://`;
  if (!literalStart(word).startsWith(scheme)) return readOperand(word);
  const { destination, path } = readUri(requireKnown(word, 'any host').slice(scheme.length));
  return { destination, path: known(path) };
}
