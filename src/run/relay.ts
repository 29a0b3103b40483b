import type { Readable, Writable } from 'node:stream';
import { LATE_INPUT } from '../gate/incoming-request.ts';
import { reasonOf } from '../gate/context.ts';
import type { Permit } from '../gate/gate.ts';
import type { RunResult } from '../model/run-result.ts';
import { EXIT } from '../model/exit.ts';
import type { Channel } from '../transport/channel.ts';
import type { ClientStreams } from '../model/program.ts';
import { runTransfer } from '../transfer/transfer.ts';
import { startRemote, type RemoteProgram, type Terminal, type Upstream } from './upstream.ts';

/** A client's session at the proxy. */
export interface ProxyClient extends ClientStreams {
  readonly terminal?: Terminal;
  /** Aborts when the client has gone, or the gateway ends the session. */
  readonly cancelled: AbortSignal;
  /** Sees each piece of a command's output before the client does. */
  readonly onOutput?: (stream: 'stdout' | 'stderr', chunk: Buffer) => void;
  /** Whether stdin ended because the client said so, and not because it vanished. */
  stdinIsWhole(): boolean;
  /** From now on, pass signals and window changes to this channel. */
  attach(channel: Channel): void;
  /** The command has closed both its outputs, and may go on running. */
  outputEnded(): void;
}

/** Resolves when `from` has ended. `to` stays open. */
function pass(from: Readable, to: Writable): Promise<void> {
  from.pipe(to, { end: false });
  return new Promise((resolve) => from.once('end', resolve));
}

/** ssh's rule, except that a judged script or approved input gets no terminal, which would edit it on the way. */
function terminalFor({ plan, input }: Permit, { terminal }: ProxyClient): Terminal | undefined {
  if (plan.git ?? input?.bytes.length) return undefined;
  if (plan.input !== undefined || plan.action.kind === 'subsystem' || plan.place.kind !== 'remote') return undefined;
  switch (plan.place.via?.tty ?? 'yes') {
    case 'force':
      return terminal ?? { name: 'dumb', size: [80, 24, 0, 0], modes: Buffer.of(0) };
    case 'yes':
      return terminal;
    case 'auto':
      return plan.action.kind === 'shell' ? terminal : undefined;
    case 'no':
      return undefined;
  }
}

/** Gives the program its stdin. Resolves only if input arrives that its approval does not cover. */
function feed(
  { plan: { input, place }, input: bound }: Permit,
  client: ProxyClient,
  program: RemoteProgram,
): Promise<RunResult> {
  return new Promise((resolve) => {
    const end = (): unknown => client.stdinIsWhole() && program.stdin.end();
    if (input !== undefined || (place.kind === 'remote' && place.via?.stdin === 'none')) program.stdin.end(input);
    else if (!bound) void pass(client.stdin, program.stdin).then(end);
    else if (!bound.open) program.stdin.end(bound.bytes);
    else {
      // Its stdin stays open meanwhile, so that it is not led to finish as if there were no input.
      client.stdin.once('end', end).once('data', () => {
        resolve({ kind: 'failure', code: EXIT.denied, reason: LATE_INPUT, started: true });
        program.channel.notify('signal', 'KILL');
        program.stop();
      });
    }
  });
}

async function relayProgram(permit: Permit, client: ProxyClient, upstream: Upstream): Promise<RunResult> {
  const { action } = permit.plan;
  const { cancelled } = client;
  const program = await startRemote(permit, upstream, action, { terminal: terminalFor(permit, client), cancelled });
  client.attach(program.channel);
  for (const stream of ['stdout', 'stderr'] as const) {
    if (client.onOutput) program[stream].on('data', client.onOutput.bind(undefined, stream));
  }
  const late = feed(permit, client, program);
  const ended = Promise.all([pass(program.stdout, client.stdout), pass(program.stderr, client.stderr)]).then(() => {
    // After the end of the output there would be no way to say that input came late.
    if (program.channel.sawEof && !program.channel.hasLeft && !permit.input?.open) client.outputEnded();
    return program.ended;
  });
  return Promise.race([late, ended]);
}

/** Carries out a permit through the pool. It never rejects: a failure is one way to end. */
export async function relay(permit: Permit, client: ProxyClient, upstream: Upstream): Promise<RunResult> {
  try {
    if (permit.plan.git?.pushes) throw new Error('a push is never relayed');
    if (!permit.plan.transfer) return await relayProgram(permit, client, upstream);
    return await runTransfer(permit, client, (action) =>
      startRemote(permit, upstream, action, { cancelled: client.cancelled }),
    );
  } catch (error) {
    return { kind: 'failure', code: EXIT.unreachable, reason: reasonOf(error), started: false };
  }
}
