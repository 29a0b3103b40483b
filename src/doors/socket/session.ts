import type { Socket } from 'node:net';
import { callerOf } from '../../gate/caller.ts';
import { reasonOf } from '../../gate/context.ts';
import type { Permit } from '../../gate/gate.ts';
import type { IncomingRequest } from '../../gate/incoming-request.ts';
import { handOver } from '../../gate/permit-copy.ts';
import { EXIT } from '../../model/exit.ts';
import { replyTo, type Outcome } from '../../model/outcome.ts';
import { queryAfterOwnName } from '../../model/queries.ts';
import type { Reason } from '../../model/reasons.ts';
import { formatAnswer } from '../../model/report.ts';
import type { Caller } from '../../model/request.ts';
import { exitCodeOf, type RunResult } from '../../model/run-result.ts';
import { CONFIRMED, STOP_WAIT_MS, unconfirmed, type StopResult } from '../../model/stop.ts';
import { messageOf } from '../../model/text.ts';
import { keyFilesOf } from '../../run/credentials.ts';
import { ActiveRequest } from '../../service/active-request.ts';
import type { Answer } from '../../service/commands/command.ts';
import { answerQuery } from '../../service/commands/dispatch.ts';
import type { ClientConnection } from '../../service/connection.ts';
import { uncheckedKey } from '../../service/reload.ts';
import type { Service } from '../../service/service.ts';
import { decode, MAX_MESSAGE_BYTES } from './decode.ts';
import { incomingRequestOf } from './incoming-request.ts';
import { encode, Lines, PROTOCOL, type Arrive, type FromService, type FromWrapper } from './messages.ts';
import { RemoteJobs } from './remote-jobs.ts';
import { RemoteStdin } from './remote-stdin.ts';
/** How long a wrapper gets to take the last message. */
const CLOSE_GRACE_MS = 2000;

/** A wrapper that waits is sent an empty `say` this often, so that it can tell a hold from a frozen service. */
const HEARTBEAT_MS = 5000;

const NO_REPORT = unconfirmed('hopgate force has not reported its end');

/** What a wrapper's report says of a stop. The command may have ended, or been lost, before the stop arrived. */
function stopResultOf(ending: RunResult): StopResult {
  if (ending.stop) return ending.stop;
  return ending.kind === 'failure' && ending.started && ending.code === EXIT.unreachable
    ? unconfirmed('the connection to its target was lost')
    : CONFIRMED;
}

/** One wrapper's connection to the service, which carries one request. */
export class SocketSession implements ClientConnection {
  caller: Caller | undefined;
  readonly #request: ActiveRequest;
  readonly #service: Service;
  readonly #path: string;
  readonly #socket: Socket;
  readonly #keyFiles: readonly string[];
  readonly #cancel = new AbortController();
  readonly #stdin: RemoteStdin;
  readonly #jobs: RemoteJobs;
  readonly #identified: () => void;
  readonly #openedAt = performance.now();
  #messageCount = 0;
  #incoming: IncomingRequest | undefined;
  /** `reported` follows the wrapper's report of how the command ended. */
  #phase: 'opening' | 'at-gate' | 'reported' | 'closed' = 'opening';
  #report: (result: RunResult) => void = () => undefined;
  /** Present from `stop` until the wrapper has answered it. */
  #confirm: ((result: StopResult) => void) | undefined;
  #heartbeat: NodeJS.Timeout | undefined;
  #release: (() => void) | undefined;

  constructor(service: Service, path: string, socket: Socket) {
    this.#service = service;
    this.#path = path;
    this.#socket = socket;
    this.#keyFiles = keyFilesOf(service.policy);
    this.#stdin = new RemoteStdin(this.#send, this.#cancel.signal);
    this.#jobs = new RemoteJobs(this.#send);
    this.#request = new ActiveRequest({
      // The bytes of a running command do not pass through the service.
      activity: () => (this.#request.permit ? undefined : this.#messageCount),
      stopCommand: () => this.#stopCommand(),
      onStop: ({ code, reason }) => {
        this.#cancel.abort();
        // Otherwise the gate has the request, and the session ends when the gate has recorded that.
        if (this.#phase === 'opening') this.#exit({ status: code, stderr: this.#explain(reason) });
      },
    });
    const lines = new Lines(MAX_MESSAGE_BYTES);
    socket.on('data', (chunk: Buffer) => {
      try {
        if (this.#listens()) for (const line of lines.take(chunk)) if (this.#listens()) this.#receive(decode(line));
      } catch (error) {
        const message = `the service cannot follow the wrapper: ${messageOf(error)}`;
        this.#stop({ code: 'internal-error', message }, EXIT.denied);
        this.#confirm?.(NO_REPORT);
        this.#jobs.lose();
      }
    });
    const left = (): void => {
      const running = this.#request.permit !== undefined;
      const message = running ? 'the wrapper went away without saying how the command ended' : 'the client left';
      this.#stop({ code: 'session-ended', message }, EXIT.unreachable);
      this.#confirm?.(NO_REPORT);
      this.#jobs.lose();
    };
    socket.once('end', left).once('close', left);
    // Each socket is one source, so that one account cannot push out another's connections.
    this.#identified = service.pendingLogins.add({
      source: path,
      stream: socket,
      progress: () => this.#messageCount,
      dropped: (message) => {
        this.#shed(message, EXIT.unreachable);
      },
    });
    service.connections.add(this);
    service.debug?.(`connection on ${path}`);
    this.#send({ type: 'hello', protocol: PROTOCOL, keyFiles: this.#keyFiles });
  }

  get requests(): ActiveRequest[] {
    return [this.#request];
  }

  onReload(): void {
    let reason = this.#request.permit ? undefined : uncheckedKey(this.#keyFiles, this.#service.policy);
    try {
      if (this.#incoming && this.caller) callerOf(this.#incoming, this.#service, { caller: this.caller });
    } catch (error) {
      reason = reasonOf(error);
    }
    if (reason) this.#stop(reason, EXIT.denied);
  }

  checkTimeouts(now: number): void {
    const { loginSeconds } = this.#service.policy.limits;
    if (this.#incoming || now - this.#openedAt <= loginSeconds * 1000) return;
    this.#shed(`no request came in ${loginSeconds} seconds (limits.loginSeconds)`, EXIT.denied);
  }

  close(why: string): void {
    this.#stop({ code: 'session-ended', message: why }, EXIT.denied);
  }

  closeIfIdle(): void {
    if (!this.#incoming)
      this.#stop({ code: 'service-unreachable', message: 'the service is stopping' }, EXIT.unreachable);
  }

  #isOpen(): boolean {
    return (this.#phase === 'opening' || this.#phase === 'at-gate') && !this.#request.failure;
  }

  #listens(): boolean {
    return this.#isOpen() || this.#confirm !== undefined || this.#jobs.isWaiting;
  }

  #stopCommand(): Promise<StopResult> | undefined {
    if (this.#phase !== 'at-gate') return undefined;
    this.#send({ type: 'stop' });
    return new Promise((resolve) => {
      const confirm = (this.#confirm = (result: StopResult): void => {
        this.#confirm = undefined;
        resolve(result);
      });
      setTimeout(confirm, STOP_WAIT_MS, NO_REPORT);
    });
  }

  #stop(reason: Reason, code: number): void {
    if (this.#isOpen()) this.#request.stop(reason, code);
  }

  /** Ends a connection that has no agent. */
  #shed(message: string, code: number): void {
    if (this.#isOpen() && !this.#incoming) this.#service.shed.count(message);
    this.#stop({ code: 'limit-exceeded', message }, code);
  }

  readonly #send = (message: FromService): void => {
    if (this.#socket.writable) this.#socket.write(encode(message));
  };

  /** Throws if the message is out of turn. */
  #receive(message: FromWrapper): void {
    const { permit, failure } = this.#request;
    this.#messageCount++;
    if (message.type === 'job-output' || message.type === 'job-end') {
      this.#jobs.receive(message);
      return;
    }
    // A request that is over listens only for its jobs.
    if (!this.#isOpen() && !this.#confirm) return;
    switch (message.type) {
      case 'arrive':
        if (this.#incoming) throw new Error('a second request came');
        this.#heartbeat = setInterval(this.#send, HEARTBEAT_MS, { type: 'say', text: '' }).unref();
        this.#serve(message).catch((error: unknown) => {
          const { code = EXIT.denied, reason = reasonOf(error) } = this.#request.failure ?? {};
          this.#exit({ status: code, stderr: this.#explain(reason) });
        });
        return;
      case 'note':
        // A wrapper waits for each answer, so answers pile up only for one that does not read.
        if (permit?.plan.kind !== 'transfer' || this.#socket.writableNeedDrain)
          throw new Error('a file record came out of turn');
        // A stop prevents further operations, but one that has failed is still recorded.
        if (failure && message.operation.error === undefined) this.#send({ type: 'recorded', failure: failure.reason });
        else this.#send({ type: 'recorded', failure: permit.recordFileOperation(message.operation) });
        return;
      case 'end':
        if (!permit) throw new Error('an end came with nothing running');
        if (this.#confirm) {
          this.#confirm(stopResultOf(message.ending));
          return;
        }
        this.#phase = 'reported';
        this.#report(message.ending);
        return;
      case 'input-begun':
      case 'input':
      case 'input-ended':
      case 'input-paths':
        this.#stdin.receive(message);
    }
  }

  async #serve(message: Arrive): Promise<void> {
    const service = this.#service;
    const cancelled = this.#cancel.signal;
    const say = (text: string): void => {
      this.#send({ type: 'say', text });
    };
    const incoming = (this.#incoming = incomingRequestOf(message, this.#path, service, {
      waiting: {
        cancelled,
        say,
        sftpPaths: () => this.#stdin.sftpPaths(),
        input: () => this.#stdin.state(),
        silenceEnded: this.#stdin.silenceEnded,
      },
      readInput: (limit, onLength) => this.#stdin.read(limit, onLength),
      runFileJob: this.#jobs.run,
    }));
    const refusal = this.#countSession(incoming);
    const query = incoming.action.kind === 'exec' ? queryAfterOwnName(incoming.action.command.toString()) : undefined;
    if (query !== undefined && this.caller && !refusal) {
      this.#exit(await answerQuery(query, { who: this.caller, gateway: incoming.gateway, service, cancelled, say }));
      return;
    }

    this.#phase = 'at-gate';
    this.#conclude(
      await this.#request.handle({ ...incoming, refusal }, service, (permit) => this.#runInWrapper(permit)),
    );
  }

  /** Counts the session against its agent. Returns the reason if the agent is unknown, or has too many. */
  #countSession(incoming: IncomingRequest): Reason | undefined {
    try {
      this.caller = callerOf(incoming, this.#service);
    } catch (error) {
      return reasonOf(error);
    }
    const [service, { agent }] = [this.#service, this.caller];
    const refusal = service.sessionLimit(agent) ?? service.agentConnections.refusal(agent, this.#path, service.policy);
    const releases = [service.sessions.add(agent), service.agentConnections.add(agent, this.#path)];
    this.#release = () => {
      for (const release of releases) release();
    };
    // A connection that is only waiting to be refused may still be dropped.
    if (!refusal) this.#identified();
    return refusal;
  }

  #runInWrapper(permit: Permit): Promise<RunResult> {
    clearInterval(this.#heartbeat);
    this.#send({ type: 'permit', text: handOver(permit) });
    return new Promise((resolve) => (this.#report = resolve));
  }

  /** A wrapper that has reported the end tells its client itself, and needs only to hear that the end is recorded. */
  #conclude(outcome: Outcome): void {
    if (this.#phase === 'reported' && outcome.kind === 'ended') {
      this.#hangUp({ type: 'recorded', failure: outcome.unrecorded });
      return;
    }
    const { result, stdout, stderr } = replyTo(outcome);
    this.#exit({ status: exitCodeOf(result), stdout, stderr });
  }

  #explain(reason: Reason): string {
    return formatAnswer([reason], { gateway: this.#incoming?.gateway });
  }

  #exit({ status = EXIT.ok, stdout = '', stderr = '' }: Answer): void {
    this.#hangUp({ type: 'exit', status, stdout, stderr });
  }

  #hangUp(last: FromService): void {
    if (this.#phase === 'closed') return;
    this.#phase = 'closed';
    clearInterval(this.#heartbeat);
    this.#release?.();
    this.#service.connections.delete(this);
    this.#service.debug?.(`connection on ${this.#path} closed`);
    sendLast(this.#socket, last);
  }
}

function sendLast(socket: Socket, message: FromService): void {
  if (socket.destroyed) return;
  // Reading goes on, so that a wrapper that is still sending gets to see this.
  if (socket.writable) socket.end(encode(message)).resume();
  const timer = setTimeout(() => socket.destroy(), CLOSE_GRACE_MS);
  socket.once('close', () => {
    clearTimeout(timer);
  });
}
