/**
 * Stops a command on a target through its sshd, which signals the process group of the session's first process. sshd
 * refuses that for a forced command, a subsystem, root before OpenSSH 9.8, and once the first process has ended
 * (session_signal_req in session.c). A `kill` in a second session is no way out: it would be a command that nobody
 * judged, and a forced command would be run again in its place.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { CONFIRMED, KILL_GRACE_MS, STOP_WAIT_MS, unconfirmed, type StopResult } from '../model/stop.ts';
import type { Channel } from '../transport/channel.ts';
import type { Lease } from './pooled-connection.ts';

export interface RemoteSession {
  readonly lease: Lease;
  readonly host: string;
  /**
   * What may outlive the session's first process unseen. A `server` (of a transfer or a fetch) leaves nothing. sshd
   * reports the end of a `command` when nothing holds its outputs, but that of one on a `terminal` at once. The jobs of
   * an `interactive` shell are also outside its process group.
   */
  readonly kind: 'server' | 'command' | 'terminal' | 'interactive';
  /** Whether the target has reported the end of the first process. */
  hasExited(): boolean;
}

/**
 * `at once` leaves out SIGHUP, so that the command gets no chance to act on the input that it has. `hang-up` is for a
 * client that has left, and leaves out SIGKILL, which would defeat `nohup`.
 */
export type StopManner = 'with grace' | 'at once' | 'hang-up';

export async function stopRemote(session: RemoteSession, how: StopManner): Promise<StopResult> {
  const { lease, host } = session;
  if (lease.channel.hasLeft && session.hasExited()) return CONFIRMED;
  const result = await Promise.race([signalAndWait(session, how), sleep(STOP_WAIT_MS)]);
  lease.abandon();
  if (result) return result;
  return unconfirmed(
    session.hasExited()
      ? `a process that it started lives on, out of the reach of sshd on ${host}`
      : `${host} has not reported its end`,
  );
}

/** Resolves with whether the target has sent the signal, or with undefined if the session ends first. */
function signal(channel: Channel, name: 'HUP' | 'KILL'): Promise<boolean | undefined> {
  channel.discardStreams();
  return channel.request('signal', name);
}

/** Resolves with whether SIGKILL is due. A target that hangs gets both signals, and finds them when it wakes up. */
function hangUp(channel: Channel, how: StopManner): Promise<boolean> {
  const refusedOrOver = signal(channel, 'HUP')
    .then((sent) => (sent ? channel.left : undefined))
    .then(() => false);
  return how === 'hang-up' ? refusedOrOver : Promise.race([refusedOrOver, sleep(KILL_GRACE_MS, true)]);
}

async function signalAndWait(session: RemoteSession, how: StopManner): Promise<StopResult> {
  const { lease, host, kind } = session;
  const { channel } = lease;
  const killed = (how === 'at once' || (await hangUp(channel, how))) && (await signal(channel, 'KILL'));
  if (!killed && !channel.hasLeft && !session.hasExited()) {
    if (kind !== 'server') return unconfirmed(`${host} refused to signal it`);
    // A server ends with its input.
    channel.close();
  }
  if ((await channel.left) === 'lost') return unconfirmed(`the connection to ${host} was lost`);
  if (!session.hasExited()) return unconfirmed(`${host} ended the session without a status`);
  if (kind === 'interactive' || (kind === 'terminal' && !killed))
    return unconfirmed('its first process has ended, but a terminal hides whether the others have');
  return CONFIRMED;
}
