import { Refusal, type Reason } from '../../model/reasons.ts';
import { baseName, isSystemProgram, showWords, textOf, valueOf, type Word } from '../../shell/word.ts';
import { endsWithDashes, readArguments } from './arguments.ts';
import { SSH_SPEC } from './ssh.ts';
import type { OptionPolicy, SshOption } from './invocation.ts';
import { readShim } from './shim.ts';
import { optionRefusals, checkOptions, wordsOfOptions } from './refuse-options.ts';

export interface SshCommand {
  readonly options: readonly SshOption[];
  readonly refusals: readonly Reason[];
}

/** Reads the ssh command to which rsync or git adds a destination. `source` is the option or variable that holds it. */
export function readSshCommand(source: string, words: readonly Word[], policy: OptionPolicy): SshCommand {
  const program = valueOf(words[0]) ?? '';
  const shim = readShim(words, policy);
  // Nothing else judges this program, so it must be the system's ssh, and not just any program named ssh.
  if (!shim && (baseName(program) !== 'ssh' || !isSystemProgram(program))) {
    throw new Refusal('carrier-denied', `${source} runs a program other than the system's ssh`);
  }
  const args = shim?.args ?? words.slice(1);
  const read = readArguments('ssh', args, SSH_SPEC);
  const [host] = read.operands;
  if (host || endsWithDashes(args, read)) {
    throw new Refusal('carrier-denied', `${host ? textOf(host) : '--'} in ${source} changes which word is the host`);
  }
  const { accepted, refused } = checkOptions(read.options, policy);
  const refusals = optionRefusals(refused.values(), () => {
    const kept = wordsOfOptions(read.options.filter((option) => !refused.has(option)));
    return `set ${source} to: ${showWords(words.slice(0, words.length - args.length).concat(kept))}`;
  });
  return { options: accepted.concat(shim?.option ?? []), refusals };
}
