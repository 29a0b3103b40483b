import type { Permit } from '../gate/gate.ts';
import type { RunResult } from '../model/run-result.ts';
import { EXIT } from '../model/exit.ts';
import { Refusal } from '../model/reasons.ts';
import type { Action } from '../model/request.ts';
import { actionToSend } from '../judge/login-shell.ts';
import type { Channel } from '../transport/channel.ts';
import type { Keyring } from './keyring.ts';
import type { Pool } from './pool.ts';
import type { Program } from '../model/program.ts';

/** What the proxy reaches targets with. A reload makes a new one. */
export interface Upstream {
  readonly keyring: Keyring;
  readonly pool: Pool;
}

export interface Terminal {
  readonly name: string;
  /** Columns, rows, and the same in pixels. */
  readonly size: readonly [number, number, number, number];
  readonly modes: Buffer;
}

export interface RemoteProgram extends Program {
  readonly channel: Channel;
}

function resultOf(channel: Channel, where: string): Promise<RunResult> {
  let ending: RunResult | undefined;
  channel.onRequest = (name, body) => {
    if (name === 'exit-status') ending = { kind: 'exit', code: body.uint32() };
    if (name === 'exit-signal') ending = { kind: 'signal', signal: `SIG${body.text()}` };
    return false;
  };
  return channel.left.then((how) => {
    // A status can overtake the last of the output, so after a lost connection it counts only if the output had ended.
    if (ending && (how === 'closed' || channel.sawEof)) return ending;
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
 * Starts something in the account that a permit names, unless `cancelled` says by then that it is no longer wanted.
 * Rejects with a Refusal only if it is certain that nothing started.
 */
export async function startRemote(
  permit: Permit,
  { keyring, pool }: Upstream,
  action: Action,
  { terminal, cancelled }: { readonly terminal?: Terminal; readonly cancelled: AbortSignal },
): Promise<RemoteProgram> {
  const { request, plan } = permit;
  if (plan.place.kind !== 'remote') throw new Error('the proxy runs nothing on its own machine');
  const { target, host, user } = plan.place;
  const sent = actionToSend(plan, action);
  const lease = await pool.lease(request.caller.agent, keyring.accountOf(target, host, user));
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
