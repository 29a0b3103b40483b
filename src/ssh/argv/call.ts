import { Refusal } from '../../model/reasons.ts';
import { baseName, valueOf, type Word } from '../../shell/word.ts';
import { readSsh } from './ssh.ts';
import { readAutossh } from './autossh.ts';
import { environmentRefusals } from './environment.ts';
import { readGit } from './git.ts';
import type { Call, CallReading, OptionPolicy } from './invocation.ts';
import { readRsync } from './rsync.ts';
import { readScp } from './scp.ts';
import { readSftp } from './sftp.ts';
import { readShim } from './shim.ts';

type Reader = (args: readonly Word[], env: Call['env'], policy: OptionPolicy) => CallReading;

function refuseMosh(): never {
  throw new Refusal('carrier-denied', 'mosh leaves ssh after logging in, so its session cannot be judged', {
    try: 'use ssh',
  });
}

const READERS = new Map<string, Reader>([
  ['ssh', (args, _env, policy) => readSsh(args, policy)],
  ['slogin', (args, _env, policy) => readSsh(args, policy)],
  ['scp', (args, _env, policy) => readScp(args, policy)],
  ['sftp', (args, _env, policy) => readSftp(args, policy)],
  ['rsync', readRsync],
  ['git', readGit],
  ['autossh', readAutossh],
  ['mosh', refuseMosh],
]);

/** sshpass has no reader here: it only starts another command, so src/shell handles it as a launcher. */
export const CARRIER_NAMES: readonly string[] = [...READERS.keys(), 'sshpass'];

function readShimCall(words: readonly Word[], policy: OptionPolicy): CallReading | undefined {
  const shim = readShim(words, policy);
  if (!shim || valueOf(shim.args[0]) === '--help') return undefined;
  const { invocations, refusals } = readSsh(shim.args, policy);
  return {
    invocations: invocations.map((each) => ({ ...each, options: [...each.options, shim.option] })),
    refusals,
  };
}

/** The ssh connections that a command would make. Undefined if its program is neither ssh nor a carrier. */
export function readCall({ words, env }: Call, options: OptionPolicy): CallReading | undefined {
  const read = READERS.get(baseName(valueOf(words[0]) ?? ''));
  try {
    const reading = read ? read(words.slice(1), env, options) : readShimCall(words, options);
    if (!reading?.invocations.length) return reading;
    return { ...reading, refusals: reading.refusals.concat(environmentRefusals(env)) };
  } catch (error) {
    if (error instanceof Refusal) return { invocations: [], refusals: [error.reason] };
    throw error;
  }
}
