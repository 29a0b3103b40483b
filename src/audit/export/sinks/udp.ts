import { createSocket, type Socket } from 'node:dgram';
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Item, SinkTransport, Sink } from './transport.ts';
import { addressOf, messagesOf } from './rfc5424.ts';
import { encodeAll } from './truncate.ts';

/** The bytes sent between two pauses. A backlog sent at full speed would overrun the receiver's buffer. */
const BURST_BYTES = 16_384;
const PAUSE_MS = 4;

/** The socket is connected, so that a closed port is noticed where ICMP gets through. */
export class UdpTransport implements SinkTransport {
  readonly #sink: Sink;
  #socket: Socket | undefined;
  #failure: Error | undefined;

  constructor(sink: Sink) {
    this.#sink = sink;
  }

  async send(items: readonly Item[]): Promise<void> {
    const messages = await encodeAll(items, (item) => messagesOf(item, this.#sink));
    const socket = this.#socket ?? (await this.#connect());
    let burst = 0;
    for (const message of messages) {
      const error = await new Promise<Error | null>((resolve) => {
        socket.send(message, resolve);
      });
      const failure = error ?? this.#failure;
      if (failure) throw failure;
      burst += message.length;
      if (burst > BURST_BYTES) burst = await sleep(PAUSE_MS, 0);
    }
  }

  confirm(): Promise<void> {
    return this.#failure ? Promise.reject(this.#failure) : Promise.resolve();
  }

  close(): void {
    this.#socket?.close();
    this.#socket = this.#failure = undefined;
  }

  async #connect(): Promise<Socket> {
    const { host, port } = addressOf(this.#sink);
    const { address, family } = await lookup(host);
    const socket = (this.#socket = createSocket(family === 6 ? 'udp6' : 'udp4'));
    socket.on('error', (error) => (this.#failure = error)).connect(port, address);
    await once(socket, 'connect');
    return socket;
  }
}
