import type { Socket } from 'node:net';
import type { IncomingRequest } from '../../gate/incoming-request.ts';
import { reasonOf } from '../../gate/context.ts';
import { authorize, type Permit } from '../../gate/gate.ts';
import { EXIT } from '../../model/exit.ts';
import type { Reason } from '../../model/reasons.ts';
import { formatFailure, formatReasons, formatRefusal } from '../../model/report.ts';
import type { Caller } from '../../model/request.ts';
import { messageOf } from '../../model/text.ts';
import { keyFilesOf } from '../../run/credentials.ts';
import { permitText } from '../../gate/permit-copy.ts';
import type { Answer } from '../../service/commands/command.ts';
import type { ClientConnection, ActiveRequest } from '../../service/connection.ts';
import type { Service } from '../../service/service.ts';
import type { Settings } from '../../service/settings.ts';
import { incomingRequestOf, whoIs } from './incoming-request.ts';
import { decode, MAX_MESSAGE_BYTES } from './decode.ts';
import { RemoteStdin } from './remote-stdin.ts';
import { encode, Lines, PROTOCOL, type Arrive, type FromService, type FromWrapper } from './messages.ts';
import { answerAgent, queryIn, reworded } from './queries.ts';
import { uncheckedKey, withdrawnPin } from '../../service/reload.ts';

/** How long a wrapper gets to take our last words. */
const CLOSE_GRACE_MS = 2000;

/** A wrapper that waits is sent an empty `say` this often, so that it can tell a hold from a frozen service. */
const HEARTBEAT_MS = 5000;

/** One wrapper's connection to the service, which carries one request. */
export class SocketSession implements ClientConnection, ActiveRequest {
  readonly work = [this];
  caller: Caller | undefined;
  permit: Permit | undefined;
  readonly #service: Service;
  readonly #path: string;
  readonly #socket: Socket;
  readonly #keyFiles: readonly string[];
  readonly #cancel = new AbortController();
  readonly #input: RemoteStdin;
  readonly #openedAt = performance.now();
  #heardAt = this.#openedAt;
  #incoming: IncomingRequest | undefined;
  #stopped: { readonly reason: Reason; readonly code: number } | undefined;
  /** The gate has the request, and is left to record its end. */
  #atGate = false;
  #over = false;
  #heartbeat: NodeJS.Timeout | undefined;
  #release: (() => void) | undefined;

  constructor(service: Service, path: string, socket: Socket) {
    this.#service = service;
    this.#path = path;
    this.#socket = socket;
    this.#keyFiles = keyFilesOf(service.policy);
    this.#input = new RemoteStdin(this.#send, this.#cancel.signal);
    const lines = new Lines(MAX_MESSAGE_BYTES);
    socket.on('data', (chunk: Buffer) => {
      try {
        if (this.#isOpen()) for (const line of lines.take(chunk)) if (this.#isOpen()) this.#receive(decode(line));
      } catch (error) {
        const message = `the service cannot follow the wrapper: ${messageOf(error)}`;
        this.stop({ code: 'internal-error', message }, EXIT.denied);
      }
    });
    const left = (): void => {
      const message = this.permit ? 'the wrapper went away without saying how the command ended' : 'the client left';
      this.stop({ code: 'session-ended', message }, EXIT.unreachable);
    };
    socket.once('end', left).once('close', left);
    service.connections.add(this);
    this.#send({ type: 'hello', protocol: PROTOCOL, keyFiles: this.#keyFiles });
  }

  stop(reason: Reason, code: number): void {
    if (!this.#isOpen()) return;
    this.#stopped = { reason, code };
    this.#cancel.abort();
    if (this.permit) this.#fail(this.permit, reason, code, true);
    else if (!this.#atGate) this.#exit({ status: code, stderr: formatReasons([reason]) });
  }

  review(before: Settings): void {
    const { settings } = this.#service;
    let objection = this.permit
      ? withdrawnPin(this.permit, before, settings)
      : uncheckedKey(this.#keyFiles, settings.policy);
    try {
      if (this.#incoming && this.caller) whoIs(this.#incoming, this.#service, this.caller);
    } catch (error) {
      objection = reasonOf(error);
    }
    if (objection) this.stop(objection, EXIT.denied);
  }

  checkTimeouts(now: number): void {
    const { loginSeconds, idleSeconds, sessionSeconds } = this.#service.policy.limits;
    const stop = (message: string): void => {
      this.stop({ code: 'limit-exceeded', message }, EXIT.denied);
    };
    const seconds = (now - this.#openedAt) / 1000;
    if (!this.#incoming && seconds > loginSeconds)
      stop(`no request came in ${loginSeconds} seconds (limits.loginSeconds)`);
    else if (seconds > sessionSeconds) stop(`the session has lasted ${sessionSeconds} seconds (limits.sessionSeconds)`);
    // The bytes of a running command do not pass through the service.
    else if (!this.permit && now - this.#heardAt > idleSeconds * 1000)
      stop(`no byte has moved for ${idleSeconds} seconds (limits.idleSeconds)`);
  }

  close(why: string): void {
    this.stop({ code: 'session-ended', message: why }, EXIT.denied);
  }

  closeIfIdle(): void {
    if (!this.#incoming)
      this.stop({ code: 'service-unreachable', message: 'the service is stopping' }, EXIT.unreachable);
  }

  #isOpen(): boolean {
    return !this.#over && !this.#stopped;
  }

  readonly #send = (message: FromService): void => {
    if (this.#socket.writable) this.#socket.write(encode(message));
  };

  /** Throws if the message is out of turn. */
  #receive(message: FromWrapper): void {
    const { permit } = this;
    this.#heardAt = performance.now();
    if (message.type === 'arrive') {
      if (this.#incoming) throw new Error('a second request came');
      this.#heartbeat = setInterval(this.#send, HEARTBEAT_MS, { type: 'say', text: '' }).unref();
      this.#serve(message).catch((error: unknown) => {
        this.#atGate = false;
        const stopped = this.#stopped;
        // A stop that came earlier has left the hanging up to `#serve`.
        if (stopped) this.#exit({ status: stopped.code, stderr: formatReasons([stopped.reason]) });
        else this.stop(reasonOf(error), EXIT.denied);
      });
    } else if (message.type === 'note') {
      // A wrapper waits for each answer, so they pile up only for one that does not read.
      if (!permit?.plan.transfer || this.#socket.writableNeedDrain) throw new Error('a file record came out of turn');
      this.#send({ type: 'recorded', failure: permit.note(message.operation) });
    } else if (message.type === 'end') {
      if (!permit) throw new Error('an end came with nothing running');
      this.#hangUp({ type: 'recorded', failure: permit.finish(message.ending) });
    } else {
      this.#input.receive(message);
    }
  }

  async #serve(message: Arrive): Promise<void> {
    const service = this.#service;
    const cancelled = this.#cancel.signal;
    const say = (text: string): void => {
      this.#send({ type: 'say', text: reworded(text) });
    };
    const incoming = (this.#incoming = incomingRequestOf(message, this.#path, service, {
      waiting: { cancelled, say, input: () => this.#input.state() },
      readInput: (limit) => this.#input.read(limit),
    }));
    const objection = this.#count(incoming);
    const query = queryIn(incoming);
    if (query !== undefined && this.caller && !objection) {
      this.#exit(await answerAgent(query, { who: this.caller, service, cancelled, say }));
      return;
    }

    this.#atGate = true;
    const authorization = await authorize({ ...incoming, objection }, service);
    this.#atGate = false;
    const stopped = this.#stopped;
    if (authorization.kind === 'refused') {
      const { verdict, requestId, exitCode } = authorization;
      const stderr = stopped
        ? formatFailure({ ...stopped, started: false }, requestId)
        : formatRefusal(verdict, requestId);
      this.#exit({ status: stopped?.code ?? exitCode, stderr });
      return;
    }
    const { permit } = authorization;
    // A reload may have come while the decision was on its way to the disk.
    const reason = stopped?.reason ?? permit.objection();
    if (reason) {
      this.#fail(permit, reason, stopped?.code ?? EXIT.denied, false);
      return;
    }
    this.permit = permit;
    clearInterval(this.#heartbeat);
    this.#send({ type: 'permit', text: permitText(permit) });
  }

  /** Counts the session against its agent, and returns the reason if that is one too many. */
  #count(incoming: IncomingRequest): Reason | undefined {
    const { channels, policy } = this.#service;
    try {
      this.caller = whoIs(incoming, this.#service);
    } catch (error) {
      // The gate finds the same, and records it.
      return reasonOf(error);
    }
    const { agent } = this.caller;
    const { channelsPerAgent } = policy.limits;
    this.#release = channels.add(agent);
    if (channels.of(agent) <= channelsPerAgent) return undefined;
    return {
      code: 'limit-exceeded',
      message: `${agent} has ${channelsPerAgent} sessions open (limits.channelsPerAgent)`,
    };
  }

  /** The end is recorded without waiting for the wrapper, which may never answer. */
  #fail(permit: Permit, reason: Reason, code: number, started: boolean): void {
    const ending = { kind: 'failure', code, reason, started } as const;
    const unrecorded = permit.finish(ending);
    const stderr = formatReasons(unrecorded ? [unrecorded] : []) + formatFailure(ending, permit.request.id);
    this.#exit({ status: code, stderr });
  }

  #exit({ status = EXIT.ok, stdout = '', stderr = '' }: Answer): void {
    this.#hangUp({ type: 'exit', status, stdout: reworded(stdout), stderr: reworded(stderr) });
  }

  #hangUp(last: FromService): void {
    if (this.#over) return;
    this.#over = true;
    clearInterval(this.#heartbeat);
    this.permit = undefined;
    this.#release?.();
    this.#service.connections.delete(this);
    sayLast(this.#socket, last);
  }
}

export function sayLast(socket: Socket, message: FromService): void {
  if (socket.destroyed) return;
  // Reading goes on, so that a wrapper that is still sending gets to see this.
  if (socket.writable) socket.end(encode(message)).resume();
  const timer = setTimeout(() => socket.destroy(), CLOSE_GRACE_MS);
  socket.once('close', () => {
    clearTimeout(timer);
  });
}
