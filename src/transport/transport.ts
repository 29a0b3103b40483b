import type { Duplex } from 'node:stream';
import { messageOf } from '../model/text.ts';
import { tellsOfForcedCommand } from '../ssh/key-options.ts';
import { WireError, WireReader } from '../ssh/keys/wire.ts';
import { narrowedFor } from './algorithms.ts';
import { Engine, type Algorithms, type Role } from './internals.ts';
import { message, MSG } from './messages.ts';

/**
 * OpenSSH's client reports that nobody reads a command's output any more (`ssh app yes | head`), but only to a server
 * whose banner starts like this.
 */
const BANNER = 'OpenSSH-compatible_hopgate';

/** Channels hold their data back while this much waits to be written. */
const CONGESTED_BYTES = 256 * 1024;
/**
 * The transport stops reading when this much waits to be written. Only replies to a peer that sends requests and does
 * not read can add up to it.
 */
const PAUSE_READING_BYTES = 1024 * 1024;
const MAX_QUEUED = 8192;
/** RFC 4253, section 9. ssh2 never rekeys by itself. */
const REKEY_BYTES = 2 ** 30;
const MAX_OFFER_BYTES = 16 * 1024;
const LINGER_MS = 5000;
const BY_APPLICATION = 11;

export type MessageHandler = (type: number, body: WireReader) => void;

/**
 * One encrypted connection. Any error on it, or in a handler of its messages, closes this connection and affects
 * nothing else.
 */
export class Transport {
  /** Gets each message above the transport layer. Logging in replaces it. */
  onMessage: MessageHandler = () => undefined;
  /** Called when there is room to send again. */
  onRoom: () => void = () => undefined;
  /** Resolves after the first key exchange. */
  readonly keyed: Promise<void>;
  /** Resolves with the cause. */
  readonly closed: Promise<string>;
  /** Whether any bytes have arrived since this was last set to false. */
  receivedData = false;
  /** Whether the server has said that it gives every command to a forced one. It does so before it opens a session. */
  hasForcedCommand = false;

  readonly #stream: Duplex;
  readonly #engine: Engine;
  readonly #algorithms: Algorithms;
  #resolveClosed: (why: string) => void = () => undefined;
  #open = true;
  #corked = false;
  #bytesUnderKey = 0;
  /** On a server, the bytes received from the client while `#awaitOffer` waits for its list of algorithms. */
  #opening: Buffer | undefined;

  constructor(stream: Duplex, role: Role, algorithms: Algorithms) {
    this.#stream = stream;
    this.#algorithms = algorithms;
    this.#opening = role.kind === 'server' ? Buffer.alloc(0) : undefined;
    this.closed = new Promise((resolve) => (this.#resolveClosed = resolve));
    let resolveKeyed = (): void => undefined;
    this.keyed = new Promise((resolve) => (resolveKeyed = resolve));
    this.#engine = new Engine(role, BANNER, algorithms, {
      write: (bytes) => {
        this.#write(bytes);
      },
      keyed: () => {
        this.#bytesUnderKey = 0;
        resolveKeyed();
        this.onRoom();
      },
      message: (payload) => {
        if (this.#open) this.#dispatch(payload);
      },
      failed: (why) => {
        this.#finish(why);
      },
    });
    stream.on('data', (chunk: Buffer) => {
      this.#read(chunk);
    });
    stream.on('drain', () => {
      stream.resume();
      this.onRoom();
    });
    for (const event of ['end', 'close', 'error']) {
      stream.on(event, (error?: unknown) => {
        this.#finish(error instanceof Error ? error.message : 'the connection was closed');
      });
    }
    this.#engine.start();
  }

  get open(): boolean {
    return this.#open;
  }

  get sessionId(): Buffer {
    return this.#engine.sessionId;
  }

  get congested(): boolean {
    return this.#stream.writableLength >= CONGESTED_BYTES || this.#engine.exchanging;
  }

  send(head: Buffer, body?: Buffer): void {
    if (!this.#open) return;
    this.#engine.send(head, body);
    if (this.#engine.queued > MAX_QUEUED) this.close('the key exchange does not end');
    else if (this.#bytesUnderKey > REKEY_BYTES && !this.#engine.exchanging) this.#engine.rekey();
  }

  /** Sends the reason, which OpenSSH's client prints, and disconnects. */
  close(why: string): void {
    if (this.#open) this.#engine.send(message(MSG.disconnect, BY_APPLICATION, `hopgate: ${why}`, ''));
    this.#finish(why);
  }

  #finish(why: string): void {
    if (!this.#open) return;
    this.#open = false;
    this.#engine.stop();
    // The unwritten bytes may hold the reason for closing, so allow them some time to drain.
    const linger = setTimeout(() => this.#stream.destroy(), LINGER_MS).unref();
    this.#stream.once('close', () => {
      clearTimeout(linger);
    });
    this.#stream.end().resume();
    this.#resolveClosed(why);
  }

  /**
   * ssh2 writes a packet in three pieces. Corking sends them, and all else from this turn of the event loop, in one
   * system call.
   */
  #write(bytes: Buffer): void {
    if (!this.#open) return;
    if (!this.#corked) {
      this.#corked = true;
      this.#stream.cork();
      process.nextTick(() => {
        this.#corked = false;
        this.#stream.uncork();
      });
    }
    this.#bytesUnderKey += bytes.length;
    this.#stream.write(bytes);
  }

  #read(received: Buffer): void {
    if (!this.#open) return;
    this.receivedData = true;
    this.#bytesUnderKey += received.length;
    try {
      const chunk = this.#opening ? this.#awaitOffer(Buffer.concat([this.#opening, received])) : received;
      if (chunk) this.#engine.feed(chunk);
    } catch (error) {
      this.close(error instanceof WireError ? `a message ${error.message}` : messageOf(error));
    }
    if (this.#stream.writableLength > PAUSE_READING_BYTES && this.open) this.#stream.pause();
  }

  /**
   * OpenSSH sends its list of algorithms without waiting for the server's, so the server can wait for that list and
   * adapt its own.
   */
  #awaitOffer(opening: Buffer): Buffer | undefined {
    const packet = opening.indexOf('\n') + 1;
    const whole = opening.length >= packet + 4 && opening.length >= packet + 4 + opening.readUInt32BE(packet);
    const waits = packet === 0 || (opening.toString('latin1', 0, packet).startsWith('SSH-2.0-OpenSSH_') && !whole);
    this.#opening = waits && opening.length < MAX_OFFER_BYTES ? opening : undefined;
    if (this.#opening) return undefined;
    this.#engine.offer(narrowedFor(this.#algorithms, opening));
    return opening;
  }

  #dispatch(payload: Buffer): void {
    const type = payload[0] ?? MSG.ignore;
    const body = new WireReader(payload.subarray(1));
    if (type === MSG.disconnect) {
      body.uint32();
      this.#finish(`the other side said: ${body.string().toString('utf8', 0, 200)}`);
    } else if (type === MSG.debug) {
      this.hasForcedCommand ||= tellsOfForcedCommand(payload.toString('latin1'));
    } else if (type !== MSG.ignore && type !== MSG.unimplemented) {
      this.onMessage(type, body);
    }
  }
}
