import { setTimeout as sleep } from 'node:timers/promises';
import { EXIT } from '../model/exit.ts';
import type { Failure } from '../model/run-result.ts';
import { CONFIRMED, KILL_GRACE_MS, unconfirmed, type StopResult } from '../model/stop.ts';
import { followFamily, signalEach } from './processes.ts';

const POLL_MS = 25;
/** How often SIGKILL is sent, since a process may fork between the listing and the signal. */
const KILL_ROUNDS = 10;

/** The result of a stopped program whose own status is not waited for. */
export const STOPPED: Failure = {
  kind: 'failure',
  code: EXIT.denied,
  reason: { code: 'session-ended', message: 'the command was stopped' },
  started: true,
};

/**
 * Sends SIGHUP and then SIGKILL to the processes that `roots` lists and all that they have started, with `nohup` or
 * `setsid` too.
 */
export async function stopLocal(roots: () => readonly number[]): Promise<StopResult> {
  const family = followFamily();
  const killAt = performance.now() + KILL_GRACE_MS;
  let alive = family(roots());
  signalEach(alive, 'SIGHUP');
  signalEach(alive, 'SIGCONT');
  for (let rounds = 0; alive.length > 0;) {
    if (performance.now() >= killAt) {
      if (rounds++ === KILL_ROUNDS) return unconfirmed(`process ${String(alive[0])} outlived SIGKILL`);
      signalEach(alive, 'SIGKILL');
    }
    await sleep(POLL_MS);
    alive = family(roots());
  }
  return CONFIRMED;
}
