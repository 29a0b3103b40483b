import { say } from '../service/service.ts';
import { openOutcomeFile } from './reload-outcome.ts';
import { SUPERVISED, SUPERVISOR_OUTCOME_FD } from './supervisor.ts';

/** The requests to stop and to reload, which come as signals or from the supervisor. */
export interface Orders {
  readonly stopped: Promise<unknown>;
  /** The file in which `hopgate reload` looks for its answer. */
  readonly outcomeFd: number | undefined;
  /** Calls `reload` for each order from now on, and at once if one came during the start. */
  onReload(reload: () => void): void;
}

/** Must be called before the event loop's first turn, or a SIGHUP that came during the start is lost. */
export function listenForOrders(): Orders {
  let missed = false;
  let reload = (): void => {
    missed = true;
  };
  const order = (): void => {
    reload();
  };
  process.on('SIGHUP', order);
  // Without a listener, Node would open its debugger. And a log reader that goes away must not stop the service.
  process.on('SIGUSR1', () => undefined);
  process.stderr.on('error', () => undefined);
  if (process.env.SYSTEMD_EXEC_PID === String(process.pid))
    say('warning: this unit refuses logins for the whole drain of a restart; docs/guide/service.md has the new lines');

  // Unreferenced, or a start that fails would never end.
  const supervisor = process.env[SUPERVISED] ? process.stdin.unref() : undefined;
  const stopped = new Promise((resolve) => {
    // The unit's signal for a restart comes here if its ExecStart lacks --systemd.
    process.on('SIGTERM', resolve).on('SIGINT', resolve).on('SIGUSR2', resolve);
    supervisor?.on('data', order).on('end', resolve).on('error', resolve);
  });
  return {
    stopped,
    outcomeFd: supervisor ? SUPERVISOR_OUTCOME_FD : openOutcomeFile(),
    onReload(listener) {
      reload = listener;
      if (missed) reload();
    },
  };
}
