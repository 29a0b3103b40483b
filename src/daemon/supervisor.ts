import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { openSync } from 'node:fs';
import { constants } from 'node:os';
import { openOutcomeFile } from './reload-outcome.ts';

/** Set in the child's environment. Its stdin then carries orders: a byte to reload, and the end to stop. */
export const SUPERVISED = 'HOPGATE_SUPERVISED';
export const SUPERVISOR_OUTCOME_FD = 3;

/**
 * The unit's main process, with the service as its child. systemd starts a successor only when the main process has
 * ended, so that cannot be the process that drains. On SIGTERM this one waits for the drain. On a restart the unit sends
 * SIGUSR2, which kills it, and the child stops because its stdin ends.
 *
 * Orders go through a pipe, since a signal would kill a child that is still starting.
 */
export async function supervise(args: readonly string[]): Promise<number> {
  const stop = (): unknown => child.stdin?.end();
  process.on('SIGTERM', stop).on('SIGINT', stop);
  process.on('SIGHUP', () => child.stdin?.writable && child.stdin.write('\n'));
  process.on('SIGUSR1', () => undefined);
  const child = spawn(process.execPath, [...process.execArgv, process.argv[1] ?? '', ...args], {
    stdio: ['pipe', 'inherit', 'inherit', openOutcomeFile() ?? openSync('/dev/null', 'w')],
    env: { ...process.env, [SUPERVISED]: 'yes' },
  });
  child.stdin?.on('error', () => undefined);
  const [status, signal] = (await once(child, 'exit')) as [number, null] | [null, NodeJS.Signals];
  // `systemctl kill` can reach a child that has no listener yet. To systemd, only that death by SIGTERM is clean.
  if (signal === 'SIGTERM') return 0;
  return signal === null ? status : 128 + constants.signals[signal];
}
