import type { Permit } from '../gate/gate.ts';
import { actionToSend } from '../judge/login-shell.ts';
import { remoteLocationOf } from '../judge/plan.ts';
import { EXIT } from '../model/exit.ts';
import type { Program } from '../model/program.ts';
import { Refusal } from '../model/reasons.ts';
import type { Action } from '../model/request.ts';
import type { RunResult } from '../model/run-result.ts';
import { actionFor, PLANNED, type ProgramChoice } from '../transfer/programs.ts';
import type { Channel } from '../transport/channel.ts';
import type { Lease } from './pooled-connection.ts';
import type { Terminal } from './proxy-client.ts';

export interface RemoteProgram extends Program {
  readonly channel: Channel;
}

function resultOf(channel: Channel, where: string): Promise<RunResult> {
  let result: RunResult | undefined;
  channel.onRequest = (name, body) => {
    if (name === 'exit-status') result = { kind: 'exit', code: body.uint32() };
    if (name === 'exit-signal') result = { kind: 'signal', signal: `SIG${body.text()}` };
    return false;
  };
  return channel.left.then((how) => {
    // A status can overtake the last of the output, so after a lost connection it counts only if the output had ended.
    if (result && (how === 'closed' || channel.sawEof)) return result;
    const message =
      how === 'lost' ? `the connection to ${where} was lost` : `${where} ended the session without a status`;
    return { kind: 'failure', code: EXIT.unreachable, reason: { code: 'target-unreachable', message }, started: true };
  });
}

function ask(channel: Channel, action: Action): Promise<boolean | undefined> {
  if (action.kind === 'shell') return channel.request('shell');
  return action.kind === 'exec' ? channel.request('exec', action.command) : channel.request('subsystem', action.name);
}

/**
 * Starts a permit's program on a leased session, unless `cancelled` has aborted by then. Rejects with a Refusal only if
 * it is certain that nothing started.
 */
export async function startRemote(
  { request, plan }: Permit,
  leaseSession: () => Promise<Lease>,
  { choice = PLANNED, terminal, cancelled }: { choice?: ProgramChoice; terminal?: Terminal; cancelled: AbortSignal },
): Promise<RemoteProgram> {
  const { host } = remoteLocationOf(plan);
  const action = actionFor(plan, choice);
  const sent = actionToSend(plan, action);
  const lease = await leaseSession();
  const { channel } = lease;
  const ended = resultOf(channel, host);
  const refuse = (what: string): Refusal => {
    channel.close();
    return new Refusal('target-unreachable', what);
  };

  if (terminal && (await channel.request('pty-req', terminal.name, ...terminal.size, terminal.modes)) !== true) {
    throw refuse(`${host} gave no terminal`);
  }
  if (cancelled.aborted) throw refuse('the session was over before the command could start');
  for (const [name, value] of Object.entries(request.env)) channel.notify('env', name, value);
  const stop = (): void => {
    // What a terminal does when its line drops. sshd passes it on, except to a forced command or to root's.
    channel.notify('signal', 'HUP');
    lease.abandon();
    channel.input.finish();
    channel.errorInput.finish();
  };
  cancelled.addEventListener('abort', stop, { once: true });
  // With no answer at all it may have started, and `ended` says so.
  if ((await ask(channel, sent)) === false)
    throw refuse(`${host} refused to start the ${action.kind === 'exec' ? 'command' : action.kind}`);

  channel.output.on('finish', () => {
    channel.eof();
  });
  return { channel, stdin: channel.output, stdout: channel.input, stderr: channel.errorInput, ended, stop };
}
