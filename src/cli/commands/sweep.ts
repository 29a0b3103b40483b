import { sweep } from '../../daemon/sweep.ts';
import { readArguments, required, UsageError } from '../../model/arguments.ts';
import { EXIT } from '../../model/exit.ts';
import type { Usage } from '../help.ts';

export const usage: Usage = {
  summary: 'For systemd: end what a stopped unit has left',
  usage: ['hopgate sweep --unit NAME'],
  details: `Options:
  --unit NAME  The unit, whose ExecStopPost this must be

Exit status: 0 done, 69 the service was killed by SIGHUP, 64 usage.`,
  example: 'hopgate sweep --unit hopgate.service',
};

export async function run(args: readonly string[]): Promise<number> {
  const { options, rest } = readArguments(args, { unit: 'string' });
  if (rest !== undefined) throw new UsageError('sweep takes no command');
  const unit = required(options.unit, '--unit');
  const { SERVICE_RESULT: result, EXIT_STATUS: status } = process.env;
  if (result === undefined) throw new UsageError('only systemd runs sweep, as ExecStopPost');
  await sweep(unit, result, status);
  if (status !== 'HUP') return EXIT.ok;
  // systemd counts that death as clean, unless this command fails.
  process.stderr.write('hopgate: the service was killed by a SIGHUP that came before Node had started\n');
  return EXIT.unreachable;
}
