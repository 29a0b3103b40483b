import type { Permit } from '../gate/gate.ts';
import { actionToSend } from '../judge/login-shell.ts';
import { remoteLocationOf, type Plan } from '../judge/plan.ts';
import { EXIT } from '../model/exit.ts';
import type { Program } from '../model/program.ts';
import { Refusal } from '../model/reasons.ts';
import type { Action } from '../model/request.ts';
import type { RunResult } from '../model/run-result.ts';
import type { StopResult } from '../model/stop.ts';
import { actionFor, PLANNED, type ProgramChoice } from '../transfer/programs.ts';
import type { Channel } from '../transport/channel.ts';
import type { Lease } from './pooled-connection.ts';
import type { ProxyClient, Terminal } from './proxy-client.ts';
import { stopRemote, type RemoteSession, type StopManner } from './stop-remote.ts';

export interface RemoteProgram extends Program {
  readonly channel: Channel;
  /** Stops the program with SIGKILL at once. */
  kill(): Promise<StopResult>;
}

export function watchEnd(
  channel: Channel,
  where: string,
): Pick<RemoteProgram, 'ended'> & Pick<RemoteSession, 'hasExited'> {
  let result: RunResult | undefined;
  channel.onRequest = (name, body) => {
    if (name === 'exit-status') result = { kind: 'exit', code: body.uint32() };
    if (name === 'exit-signal') result = { kind: 'signal', signal: `SIG${body.text()}` };
    return false;
  };
  const ended = channel.left.then((how): RunResult => {
    // A status can overtake the last of the output, so after a lost connection it counts only if the output had ended.
    if (result && (how === 'closed' || channel.sawEof)) return result;
    const message =
      how === 'lost' ? `the connection to ${where} was lost` : `${where} ended the session without a status`;
    return { kind: 'failure', code: EXIT.unreachable, reason: { code: 'target-unreachable', message }, started: true };
  });
  return { ended, hasExited: () => result !== undefined };
}

function kindOf({ kind, action }: Plan, terminal: Terminal | undefined): RemoteSession['kind'] {
  if (kind !== 'command') return 'server';
  if (!terminal) return 'command';
  return action.kind === 'shell' ? 'interactive' : 'terminal';
}

function ask(channel: Channel, action: Action): Promise<boolean | undefined> {
  if (action.kind === 'shell') return channel.request('shell');
  return action.kind === 'exec' ? channel.request('exec', action.command) : channel.request('subsystem', action.name);
}

/**
 * Starts a permit's program on a leased session, unless the client's session is over by then. Rejects with a Refusal only if
 * it is certain that nothing started.
 */
export async function startRemote(
  { request, plan }: Permit,
  leaseSession: () => Promise<Lease>,
  { cancelled, stoppers }: Pick<ProxyClient, 'cancelled' | 'stoppers'>,
  { choice = PLANNED, terminal }: { choice?: ProgramChoice; terminal?: Terminal },
): Promise<RemoteProgram> {
  const { host } = remoteLocationOf(plan);
  const action = actionFor(plan, choice);
  const sent = actionToSend(plan, action);
  const lease = await leaseSession();
  const { channel } = lease;
  const { ended, hasExited } = watchEnd(channel, host);
  const refuse = (what: string): Refusal => {
    channel.close();
    return new Refusal('target-unreachable', what);
  };

  if (terminal && (await channel.request('pty-req', terminal.name, ...terminal.size, terminal.modes)) !== true) {
    throw refuse(`${host} gave no terminal`);
  }
  if (cancelled.aborted) throw refuse('the session was over before the command could start');
  for (const [name, value] of Object.entries(request.env)) channel.notify('env', name, value);
  const session = { lease, host, kind: kindOf(plan, terminal), hasExited };
  let stopping: Promise<StopResult> | undefined;
  const stopBy = (how: StopManner): Promise<StopResult> => (stopping ??= stopRemote(session, how));
  const stopper = (clientGone: boolean): Promise<StopResult> => stopBy(clientGone ? 'hang-up' : 'with grace');
  const kill = (): Promise<StopResult> => stopBy('at once');
  const stop = (): void => {
    // A closed channel would carry no SIGKILL.
    if (stopping) return;
    // What a terminal does when its line drops.
    channel.notify('signal', 'HUP');
    lease.abandon();
    channel.input.finish();
    channel.errorInput.finish();
  };
  stoppers.add(stopper);
  cancelled.addEventListener('abort', stop, { once: true });
  // With no answer at all it may have started, and `ended` says so.
  if ((await ask(channel, sent)) === false) {
    stoppers.delete(stopper);
    throw refuse(`${host} refused to start the ${action.kind === 'exec' ? 'command' : action.kind}`);
  }

  channel.output.on('finish', () => {
    channel.eof();
  });
  return { channel, stdin: channel.output, stdout: channel.input, stderr: channel.errorInput, ended, stop, kill };
}
