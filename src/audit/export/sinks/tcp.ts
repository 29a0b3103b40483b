import { connect, isIP, type Socket } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { TIMEOUT_MS, type Item, type SinkTransport, type Sink } from './transport.ts';
import { addressOf, framed, messagesOf } from './rfc5424.ts';
import { encodeAll } from './truncate.ts';

/** The time allowed for an orderly close, without which TLS receivers log an error. */
const CLOSE_GRACE_MS = 500;

interface Connection {
  readonly socket: Socket;
  /** Resolves when the connection is gone: with the error, or with nothing if both sides closed it. */
  readonly closed: Promise<Error | undefined>;
}

function closedError(): Error {
  return new Error('the receiver closed the connection');
}

/** Resolves when `begin` calls back. Rejects if the connection is lost first, or stalls. */
function during({ socket }: Connection, begin: (done: (error?: Error | null) => void) => void): Promise<void> {
  return new Promise((resolve, reject) => {
    const lost = (): void => {
      done(socket.errored ?? closedError());
    };
    const done = (error?: Error | null): void => {
      socket.off('close', lost);
      if (socket.writable) socket.setTimeout(0);
      if (error) reject(error);
      else resolve();
    };
    socket.once('close', lost).setTimeout(TIMEOUT_MS);
    if (socket.writable) begin(done);
    else lost();
  });
}

/**
 * Syslog has no acknowledgement. But a receiver closes its side only after it has read to the end of the stream, and
 * resets the connection if it leaves anything unread. So `confirm` closes the connection. It opens the next connection
 * first, so that one is always open and a receiver cannot restart unnoticed.
 */
export class TcpTransport implements SinkTransport {
  readonly #sink: Sink;
  readonly #sockets = new Set<Socket>();
  #connection: Connection | undefined;

  constructor(sink: Sink) {
    this.#sink = sink;
  }

  async send(items: readonly Item[]): Promise<void> {
    const bytes = framed(await encodeAll(items, (item) => messagesOf(item, this.#sink)));
    const connection = (this.#connection ??= await this.#connect());
    await during(connection, (done) => connection.socket.write(bytes, done));
  }

  async confirm(): Promise<void> {
    const old = this.#connection;
    if (!old) return;
    this.#connection = await this.#connect();
    if (!old.socket.writable || old.socket.readableEnded) throw old.socket.errored ?? closedError();
    old.socket.setTimeout(TIMEOUT_MS).end();
    const failure = await old.closed;
    if (failure) throw failure;
  }

  close(): void {
    for (const socket of this.#sockets) socket.setTimeout(CLOSE_GRACE_MS).end();
    this.#connection = undefined;
  }

  async #connect(): Promise<Connection> {
    const address = addressOf(this.#sink);
    const secure = this.#sink.destination.startsWith('tls:');
    const servername = isIP(address.host) === 0 ? address.host : undefined;
    const { ca, cert, key } = this.#sink;
    const socket = secure
      ? connectTls({ ...address, servername, ca, cert, key, rejectUnauthorized: true })
      : connect(address);
    this.#sockets.add(socket);
    socket.on('timeout', () => socket.destroy(new Error('the receiver does not answer')));
    socket.on('error', () => undefined).resume();
    const closed = new Promise<Error | undefined>((resolve) => {
      socket.once('close', () => {
        this.#sockets.delete(socket);
        resolve(socket.errored ?? undefined);
      });
    });
    const connection = { socket, closed };
    await during(connection, (done) => socket.once(secure ? 'secureConnect' : 'connect', done));
    return connection;
  }
}
