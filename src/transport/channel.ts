import { Writable } from 'node:stream';
import type { WireReader } from '../ssh/keys/wire.ts';
import { ChannelInput } from './channel-input.ts';
import { fields, message, MSG, ProtocolError, type Field } from './messages.ts';

/** The most data in one packet, as OpenSSH has it. */
export const MAX_DATA = 32 * 1024;

/** The window bounds what a channel buffers. It starts small, and doubles while its reader keeps up. */
export const FIRST_WINDOW = 64 * 1024;
const MAX_WINDOW = 2 * 1024 * 1024;
const DISCARD_WINDOW = 512 * 1024;
/** The bytes by which the windows of all channels in this process may still grow, in total. */
let growthLeft = 128 * 1024 * 1024;

const STDERR = 1;

/** The part of a connection that a channel uses for sending. */
export interface ChannelSink {
  readonly congested: boolean;
  send(head: Buffer, body?: Buffer): void;
  /** Calls the channel's `flush` when there is room to send again. */
  awaitRoom(channel: Channel): void;
}

export interface Peer {
  readonly id: number;
  readonly window: number;
  readonly maxData: number;
}

interface Outgoing {
  bytes: Buffer;
  readonly stderr: boolean;
  readonly done: () => void;
}

/** One channel of RFC 4254, on the client or the server side. None of its streams emits an error. */
export class Channel {
  readonly input = new ChannelInput((bytes) => {
    this.#reopen(bytes);
  });
  readonly errorInput = new ChannelInput((bytes) => {
    this.#reopen(bytes);
  });
  readonly output = this.#newOutput(false);
  readonly errorOutput = this.#newOutput(true);
  /** Returns whether the request is granted. */
  onRequest: (name: string, body: WireReader) => boolean = () => false;
  /** Resolves when the other side has closed the channel, or the connection is lost. */
  readonly left: Promise<'closed' | 'lost'>;
  /** Whether the other side ended its data on purpose. */
  sawEof = false;
  sentEof = false;
  /** The bytes that have been written to the outputs, including those still queued. */
  readonly written = { stdout: 0, stderr: 0 };

  readonly #sink: ChannelSink;
  readonly #peer: Peer;
  readonly #released: () => void;
  #resolveLeft: (how: 'closed' | 'lost') => void = () => undefined;
  #queue: Outgoing[] = [];
  readonly #replies: ((granted: boolean) => void)[] = [];
  #mayWrite: number;
  #mayRead = FIRST_WINDOW;
  #window = FIRST_WINDOW;
  #taken = 0;
  #peerClosed = false;
  #closed = false;
  #discarding = false;

  /** `released` is called once both sides have closed the channel. */
  constructor(sink: ChannelSink, peer: Peer, released: () => void) {
    this.#sink = sink;
    this.#peer = peer;
    this.#mayWrite = peer.window;
    this.#released = released;
    this.left = new Promise((resolve) => (this.#resolveLeft = resolve));
  }

  get hasLeft(): boolean {
    return this.#peerClosed;
  }

  /** Sends a request that wants no reply. */
  notify(name: string, ...values: readonly Field[]): void {
    this.#send(MSG.request, name, false, ...values);
  }

  /** Sends a request. Resolves with undefined if the channel closes before the answer comes. */
  request(name: string, ...values: readonly Field[]): Promise<boolean | undefined> {
    this.#send(MSG.request, name, true, ...values);
    return Promise.race([
      new Promise<boolean>((resolve) => this.#replies.push(resolve)),
      this.left.then(() => undefined),
    ]);
  }

  /** Sends EOF. Call it only once both outputs have finished, or the EOF overtakes their data. */
  eof(): void {
    if (!this.sentEof && !this.#discarding) this.#send(MSG.eof);
    this.sentEof = true;
  }

  /**
   * Closes the channel, and drops any queued output. A channel is not released until its owner calls this, even if the
   * peer closed first.
   */
  close(): void {
    if (this.#closed) return;
    this.#send(MSG.close);
    this.#closed = true;
    this.flush();
    this.#release();
  }

  /**
   * From now on no data and no EOF is sent, and incoming data is dropped. Each call lets the peer send enough to empty
   * its buffers, which it must do before it can close the channel.
   */
  discardStreams(): void {
    this.#discarding = true;
    this.flush();
    this.input.finish();
    this.errorInput.finish();
    if (this.#peerClosed) return;
    this.#mayRead += DISCARD_WINDOW;
    this.#send(MSG.windowAdjust, DISCARD_WINDOW);
  }

  /** Called when the connection is lost. */
  lose(): void {
    const released = this.#closed && this.#peerClosed;
    this.#closed = true;
    this.#leave('lost');
    if (!released) this.#release();
  }

  receive(type: number, body: WireReader): void {
    if (this.#peerClosed) throw new ProtocolError('a message for a closed channel');
    switch (type) {
      case MSG.data:
        this.#accept(this.input, body.string());
        return;
      case MSG.extendedData:
        body.uint32();
        this.#accept(this.errorInput, body.string());
        return;
      case MSG.windowAdjust:
        this.#mayWrite += body.uint32();
        this.flush();
        return;
      case MSG.eof:
        this.sawEof = true;
        this.input.finish();
        this.errorInput.finish();
        return;
      case MSG.close:
        this.#leave('closed');
        this.#release();
        return;
      case MSG.request: {
        const [name, wantsReply] = [body.text(), body.take(1)[0] !== 0];
        const granted = this.onRequest(name, body);
        if (wantsReply) this.#send(granted ? MSG.success : MSG.failure);
        return;
      }
      default:
        this.#replies.shift()?.(type === MSG.success);
    }
  }

  /** Sends waiting output as far as the window and the connection allow. One queue keeps the two outputs in order. */
  flush(): void {
    for (let next = this.#queue[0]; next; next = this.#queue[0]) {
      const dropped = this.#closed || this.#peerClosed || this.sentEof || this.#discarding;
      if (!dropped && next.bytes.length > 0) {
        if (this.#mayWrite === 0) return;
        if (this.#sink.congested) {
          this.#sink.awaitRoom(this);
          return;
        }
        this.#sendData(next);
      } else {
        this.#queue.shift();
        next.done();
      }
    }
  }

  #sendData(outgoing: Outgoing): void {
    const length = Math.min(outgoing.bytes.length, this.#mayWrite, this.#peer.maxData, MAX_DATA);
    const head = Buffer.allocUnsafe(outgoing.stderr ? 13 : 9);
    head[0] = outgoing.stderr ? MSG.extendedData : MSG.data;
    head.writeUInt32BE(this.#peer.id, 1);
    if (outgoing.stderr) head.writeUInt32BE(STDERR, 5);
    head.writeUInt32BE(length, head.length - 4);
    const body = outgoing.bytes.subarray(0, length);
    outgoing.bytes = outgoing.bytes.subarray(length);
    this.#mayWrite -= length;
    this.#sink.send(head, body);
  }

  #newOutput(stderr: boolean): Writable {
    const output = new Writable({
      highWaterMark: 2 * MAX_DATA,
      // Chunks that gathered while the channel was blocked are joined, so that they are sent in full packets.
      writev: (chunks, done) => {
        const buffers = chunks.map(({ chunk }) => chunk as Buffer);
        const bytes = buffers.length === 1 && buffers[0] ? buffers[0] : Buffer.concat(buffers);
        this.written[stderr ? 'stderr' : 'stdout'] += bytes.length;
        this.#queue.push({ bytes, stderr, done });
        this.flush();
      },
    });
    // The only possible error is a write after the end, and by then nobody is listening.
    return output.on('error', () => undefined);
  }

  #send(type: number, ...values: readonly Field[]): void {
    if (!this.#closed) this.#sink.send(message(type, this.#peer.id), fields(...values));
  }

  #accept(stream: ChannelInput, data: Buffer): void {
    if (data.length > this.#mayRead) throw new ProtocolError('more data than the window allows');
    this.#mayRead -= data.length;
    if (!this.#closed) stream.deliver(data);
  }

  #reopen(bytes: number): void {
    this.#taken += bytes;
    if (this.#taken < this.#window / 4 || this.#peerClosed || this.#closed) return;
    const growth = Math.min(this.#window, MAX_WINDOW - this.#window, growthLeft);
    growthLeft -= growth;
    this.#window += growth;
    this.#mayRead += this.#taken + growth;
    this.#send(MSG.windowAdjust, this.#taken + growth);
    this.#taken = 0;
  }

  #leave(how: 'closed' | 'lost'): void {
    this.#peerClosed = true;
    this.#resolveLeft(how);
    this.input.finish();
    this.errorInput.finish();
    this.flush();
  }

  #release(): void {
    if (!this.#closed || !this.#peerClosed) return;
    growthLeft += this.#window - FIRST_WINDOW;
    this.#window = FIRST_WINDOW;
    this.#released();
  }
}
