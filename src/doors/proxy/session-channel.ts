import type { Readable, Writable } from 'node:stream';
import type { IncomingRequest, Waiting } from '../../gate/incoming-request.ts';
import type { Reply } from '../../model/outcome.ts';
import { Refusal } from '../../model/reasons.ts';
import { exitCodeOf, type ByteCounts } from '../../model/run-result.ts';
import { worstOf, type StopResult } from '../../model/stop.ts';
import { flushed, InputBuffer } from '../../model/streams.ts';
import type { ProxyClient, Terminal } from '../../run/proxy-client.ts';
import { REASON_READ, REASON_VARIABLE } from '../../model/agent-reason.ts';
import { isClientVariable, isHarmlessVariable } from '../../shell/environment.ts';
import type { WireReader } from '../../ssh/keys/wire.ts';
import { firstSftpPaths } from '../../transfer/sftp-intent.ts';
import type { Channel } from '../../transport/channel.ts';
import { paceInput } from './input-pace.ts';

/** RFC 4254, section 6.10. */
const SIGNALS = new Set('ABRT ALRM FPE HUP ILL INT KILL PIPE QUIT SEGV TERM USR1 USR2'.split(' '));
const MAX_VARIABLES = 32;
const MAX_MODES_BYTES = 2048;
/** How long a client that does not read gets to take the last output, once the gateway has ended its session. */
const CLOSE_GRACE_MS = 2000;
/** A multiplexing client that dies has its stdin ended first, and its channel closed a moment later. */
const SETTLE_MS = 10;

export interface SessionEvents {
  forwarding(what: string): void;
  left(): void;
}

function sizeOf(body: WireReader): Terminal['size'] {
  return [body.uint32(), body.uint32(), body.uint32(), body.uint32()];
}

/** The client's end of a session channel: what it asks for, its streams, and what is sent back to it at the end. */
export class SessionChannel implements ProxyClient, Waiting {
  readonly stdin: Readable;
  readonly stdout: Writable;
  readonly stderr: Writable;
  readonly env: Record<string, string> = {};
  readonly stoppers: ProxyClient['stoppers'] = new Set();
  terminal: Terminal | undefined;
  agentReason: string | undefined;
  onOutput: ProxyClient['onOutput'];
  redacted: ProxyClient['redacted'];
  module: ProxyClient['module'];
  onResize: (cols: number, rows: number) => void = () => undefined;
  /** The one command, shell or subsystem of the session. */
  readonly action: Promise<Exclude<IncomingRequest['action'], { kind: 'forward' }>>;

  readonly #channel: Channel;
  readonly #events: SessionEvents;
  readonly #cancel = new AbortController();
  #start: ((action: Awaited<SessionChannel['action']>) => void) | undefined;
  #upstream: Channel | undefined;
  /** Requests for the command that came before it started, by name. */
  readonly #early = new Map<string, (upstream: Channel) => void>();
  #stoppedReading = false;

  constructor(channel: Channel, events: SessionEvents) {
    this.#channel = channel;
    this.#events = events;
    this.stdin = channel.input;
    this.stdout = channel.output;
    this.stderr = channel.errorOutput;
    this.action = new Promise((resolve) => (this.#start = resolve));
    channel.onRequest = (name, body) => this.#request(name, body);
    void channel.left.then((how) => {
      // The upstream channel must stay open for SIGKILL.
      if (this.cancelled.aborted) return;
      // OpenSSH closes a channel once both its directions have ended, and still waits for the exit status.
      // Its input may not all have reached the command yet.
      if (how === 'closed' && this.#upstream && channel.sawEof && channel.sentEof) return;
      if (how === 'closed' && this.#upstream && (channel.sentEof || this.#stoppedReading)) this.#upstream.close();
      else events.left();
    });
  }

  get cancelled(): AbortSignal {
    return this.#cancel.signal;
  }

  get silenceEnded(): Promise<void> {
    return this.#channel.input.begun;
  }

  get bytes(): Required<ByteCounts> {
    const { input, written } = this.#channel;
    return { stdinBytes: input.total, stdoutBytes: written.stdout, stderrBytes: written.stderr };
  }

  /** Stops the session's programs. Returns undefined if none has started. */
  stopPrograms(clientGone: boolean): Promise<StopResult> | undefined {
    return this.stoppers.size > 0
      ? Promise.all([...this.stoppers].map((stop) => stop(clientGone))).then(worstOf)
      : undefined;
  }

  cancel(): void {
    this.#cancel.abort();
    this.#channel.input.finish();
  }

  stdinIsWhole(): boolean {
    return this.#channel.sawEof && !this.cancelled.aborted;
  }

  attach(upstream: Channel): void {
    this.#upstream = upstream;
    for (const send of this.#early.values()) send(upstream);
  }

  /** Resolves when all that was written to the two outputs has been sent. */
  drained(): Promise<unknown> {
    return Promise.all([this.stdout, this.stderr].map(flushed));
  }

  outputEnded(): void {
    void this.drained().then(() => {
      this.#channel.eof();
    });
  }

  /** Stdin to its end, or until there is more than `limit`. */
  async readInput(limit: number, onLength: (length: number) => void, agent: string): Promise<Buffer> {
    const input = new InputBuffer(limit, onLength);
    try {
      for await (const chunk of this.stdin as AsyncIterable<Buffer>) {
        input.append(chunk);
        if (input.length > limit) return await input.take();
        await paceInput(agent, chunk.length, input.length, this.cancelled);
      }
      await new Promise((resolve) => setTimeout(resolve, SETTLE_MS));
      if (this.stdinIsWhole()) return await input.take();
    } finally {
      input.clear();
    }
    throw new Refusal('input-incomplete', 'the session ended while its input was arriving, so that may be cut short');
  }

  input(): ReturnType<Waiting['input']> {
    return this.#channel.input.total > 0 ? 'arrived' : this.#channel.sawEof ? 'ended' : 'silent';
  }

  sftpPaths(): Promise<string[]> {
    return firstSftpPaths(this.stdin, this.stdout);
  }

  say(text: string): void {
    this.print(text, this.stderr);
  }

  print(text: string, to = this.stdout): void {
    // A client that asked for a terminal has put its own in raw mode.
    to.write(this.terminal ? text.replaceAll('\n', '\r\n') : text);
  }

  /** Sends the status once both outputs have gone out whole, since a client may exit as soon as it has it. */
  async finish({ result, stdout, stderr }: Reply): Promise<void> {
    const channel = this.#channel;
    if (stdout !== undefined) this.print(stdout);
    if (stderr !== '') this.say(stderr);
    // Input that nobody will read must not keep a client from getting to its own exit.
    this.stdin.unpipe().resume();
    const givenUp = new Promise((resolve) => {
      const soon = (): unknown => setTimeout(resolve, CLOSE_GRACE_MS).unref();
      if (this.cancelled.aborted) soon();
      else this.cancelled.addEventListener('abort', soon, { once: true });
    });
    const whole = await Promise.race([this.drained(), givenUp]);
    // With output missing, no status is sent, and the client reports a failure.
    if (whole && result.kind === 'signal')
      channel.notify('exit-signal', result.signal.replace(/^SIG/, ''), false, '', '');
    else if (whole) channel.notify('exit-status', exitCodeOf(result));
    if (whole) channel.eof();
    channel.close();
  }

  #pass(name: string, ...values: readonly (string | number)[]): boolean {
    const send = (upstream: Channel): void => {
      if (!this.cancelled.aborted) upstream.notify(name, ...values);
    };
    if (this.#upstream) send(this.#upstream);
    else this.#early.set(name, send);
    return true;
  }

  #request(name: string, body: WireReader): boolean {
    switch (name) {
      case 'window-change': {
        const size = sizeOf(body);
        this.onResize(size[0], size[1]);
        return this.#pass(name, ...size);
      }
      case 'signal': {
        const signal = body.text();
        return SIGNALS.has(signal) && this.#pass(name, signal);
      }
      case 'eow@openssh.com':
        this.#stoppedReading = true;
        return this.#pass(name);
      case 'x11-req':
      case 'auth-agent-req@openssh.com':
      case 'agent-req':
        this.#events.forwarding(name === 'x11-req' ? 'X11 forwarding (-X)' : 'agent forwarding (-A)');
        return false;
      default:
        // Nothing that was judged may change afterwards.
        return this.#start !== undefined && this.#setUp(name, body);
    }
  }

  #setUp(name: string, body: WireReader): boolean {
    if (name === 'env') {
      const [variable, value] = [body.string().toString(), body.string().toString()];
      if (variable === REASON_VARIABLE) {
        this.agentReason = value.slice(0, REASON_READ);
        return true;
      }
      const granted = isClientVariable(variable, value) && Object.keys(this.env).length < MAX_VARIABLES;
      if (granted) this.env[variable] = value;
      return granted;
    }
    if (name === 'pty-req') {
      const [kind, size, modes] = [body.string().toString(), sizeOf(body), body.string()];
      if (modes.length > MAX_MODES_BYTES) return false;
      this.terminal = { name: isHarmlessVariable('TERM', kind) ? kind : 'dumb', size, modes: Buffer.from(modes) };
      return true;
    }
    if (name !== 'shell' && name !== 'exec' && name !== 'subsystem') return false;
    const text = name === 'shell' ? Buffer.alloc(0) : Buffer.from(body.string());
    if (name === 'subsystem') this.#start?.({ kind: 'subsystem', name: text.toString('utf8', 0, 256) });
    // sshd takes an empty command for a shell.
    else this.#start?.(text.length === 0 ? { kind: 'shell' } : { kind: 'exec', command: text });
    this.#start = undefined;
    return true;
  }
}
