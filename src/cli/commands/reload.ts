import { requestReload } from '../../daemon/reload-outcome.ts';
import { readArguments, required, UsageError } from '../../model/arguments.ts';
import { EXIT } from '../../model/exit.ts';
import { Refusal } from '../../model/reasons.ts';
import { formatReasons } from '../../model/report.ts';
import type { Usage } from '../help.ts';

export const usage: Usage = {
  summary: 'Have the running service reload its policy, and wait for the outcome',
  usage: ['hopgate reload --pid PID'],
  details: `Options:
  --pid PID  The process of \`hopgate serve\`. Run this as root or as that process's account

Exit status: 0 reloaded, 78 the old policy stays in force, 69 no answer, 64 usage.`,
  example: 'hopgate reload --pid 4242',
};

export async function run(args: readonly string[]): Promise<number> {
  const { options, rest } = readArguments(args, { pid: 'string' });
  if (rest !== undefined) throw new UsageError('reload takes no command');
  const pid = required(options.pid, '--pid');
  if (!/^[1-9]\d{0,8}$/.test(pid)) throw new UsageError(`--pid: ${pid} is not a process id`);
  try {
    const { reloaded, text } = await requestReload(Number(pid));
    process.stderr.write(text);
    return reloaded ? EXIT.ok : EXIT.badPolicy;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    process.stderr.write(formatReasons([error.reason]));
    return EXIT.unreachable;
  }
}
