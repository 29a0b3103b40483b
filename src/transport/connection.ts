import type { WireReader } from '../ssh/keys/wire.ts';
import { Channel, FIRST_WINDOW, MAX_DATA, type ChannelSink, type Peer } from './channel.ts';
import type { Transport } from './transport.ts';
import { message, MSG, ProtocolError } from './messages.ts';

const PROHIBITED = 1;
const KEEPALIVE_MS = 30_000;
const KEEPALIVES_MISSED = 4;
/** The smallest packet size that a peer may ask for. Smaller packets would multiply the gateway's work. */
const MIN_DATA = 256;

/** A function that takes the new channel, or the reason to refuse it. */
export type OpenAnswer = ((channel: Channel) => void) | string;

export interface ConnectionEvents {
  /** The other side wants a channel of this type. */
  open(type: string, body: WireReader): OpenAnswer;
  /** The other side made a global request. None is granted. */
  refused(name: string, body: WireReader): void;
}

/** Manages the channels of a transport after login (RFC 4254), on the client or the server side. */
export class Connection implements ChannelSink {
  readonly transport: Transport;
  /** Called when a channel has been closed by both sides. */
  onRelease: () => void = () => undefined;
  readonly #events: ConnectionEvents;
  readonly #channels = new Map<number, Channel>();
  readonly #opening = new Map<number, (channel: Channel | string) => void>();
  #waiting = new Set<Channel>();
  #nextId = 0;

  constructor(transport: Transport, events: ConnectionEvents) {
    this.transport = transport;
    this.#events = events;
    transport.onMessage = (type, body) => {
      this.#receive(type, body);
    };
    transport.onRoom = () => {
      const waiting = this.#waiting;
      this.#waiting = new Set();
      for (const channel of waiting) channel.flush();
      // The channel that congested the connection again goes last next time.
      const [first] = this.#waiting;
      if (first && this.#waiting.delete(first)) this.#waiting.add(first);
    };
    const keepalive = this.#keepAlive();
    void transport.closed.then((why) => {
      clearInterval(keepalive);
      for (const answer of this.#opening.values()) answer(why);
      this.#opening.clear();
      for (const channel of [...this.#channels.values()]) channel.lose();
    });
  }

  /** Channels that are open, opening, or closed by one side only. */
  get size(): number {
    return this.#channels.size + this.#opening.size;
  }

  get congested(): boolean {
    return this.transport.congested;
  }

  send(head: Buffer, body?: Buffer): void {
    this.transport.send(head, body);
  }

  awaitRoom(channel: Channel): void {
    this.#waiting.add(channel);
  }

  /** Resolves with the channel, or with the reason why it could not be opened. */
  openSession(): Promise<Channel | string> {
    if (!this.transport.open) return this.transport.closed;
    const id = this.#newId();
    this.send(message(MSG.open, 'session', id, FIRST_WINDOW, MAX_DATA));
    return new Promise((resolve) => this.#opening.set(id, resolve));
  }

  #keepAlive(): NodeJS.Timeout {
    let missed = 0;
    return setInterval(() => {
      missed = this.transport.receivedData ? 0 : missed + 1;
      this.transport.receivedData = false;
      if (missed > KEEPALIVES_MISSED) this.transport.close('the other side has stopped answering');
      else if (missed > 0) this.send(message(MSG.globalRequest, 'keepalive@openssh.com', true));
    }, KEEPALIVE_MS).unref();
  }

  #newId(): number {
    do this.#nextId = (this.#nextId + 1) >>> 0;
    while (this.#channels.has(this.#nextId));
    return this.#nextId;
  }

  #add(id: number, peer: Peer): Channel {
    if (peer.maxData < MIN_DATA) throw new ProtocolError(`a packet size of ${peer.maxData} bytes is too small`);
    const channel = new Channel(this, peer, () => {
      this.#channels.delete(id);
      this.#waiting.delete(channel);
      this.onRelease();
    });
    this.#channels.set(id, channel);
    return channel;
  }

  #receive(type: number, body: WireReader): void {
    if (type >= MSG.windowAdjust && type <= MSG.failure) {
      const channel = this.#channels.get(body.uint32());
      if (!channel) throw new ProtocolError('a message for a channel that is not open');
      channel.receive(type, body);
    } else if (type === MSG.open) {
      this.#answerOpen(body.text(), readPeer(body), body);
    } else if (type === MSG.openConfirmation || type === MSG.openFailure) {
      const id = body.uint32();
      const answer = this.#opening.get(id);
      if (!answer) throw new ProtocolError('an answer for a channel that was not asked for');
      const result = type === MSG.openConfirmation ? this.#add(id, readPeer(body)) : 'it refused to open a session';
      this.#opening.delete(id);
      answer(result);
    } else if (type === MSG.globalRequest) {
      const [name, wantsReply] = [body.text(), body.take(1)[0] !== 0];
      this.#events.refused(name, body);
      if (wantsReply) this.send(message(MSG.requestFailure));
    } else if (type !== MSG.requestSuccess && type !== MSG.requestFailure && type !== MSG.authRequest) {
      // The first two types answer keepalives, and RFC 4252 says to ignore a login request that comes after success.
      throw new ProtocolError(`unexpected message ${type}`);
    }
  }

  #answerOpen(kind: string, peer: Peer, body: WireReader): void {
    const answer = this.#events.open(kind, body);
    if (typeof answer === 'string') {
      this.send(message(MSG.openFailure, peer.id, PROHIBITED, `hopgate: ${answer}`, ''));
      return;
    }
    const id = this.#newId();
    const channel = this.#add(id, peer);
    this.send(message(MSG.openConfirmation, peer.id, id, FIRST_WINDOW, MAX_DATA));
    answer(channel);
  }
}

function readPeer(body: WireReader): Peer {
  return { id: body.uint32(), window: body.uint32(), maxData: body.uint32() };
}
