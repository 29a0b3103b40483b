import { hasLeft, type HangupWatch } from '../force/hangup.ts';
import type { ServiceClient } from './service-client.ts';

/** The wrapper's stdin, once the service has asked about it. From then on no command inherits it. */
export class LocalStdin {
  /** Resolves at the first byte. */
  readonly begun: Promise<void>;
  /** Resolves if the client ends stdin, and not if it vanishes. */
  readonly ended: Promise<void>;
  hasBegun = false;
  readonly #serviceClient: ServiceClient;
  /** How many more bytes the service wants. */
  #wanted = 0;

  constructor(serviceClient: ServiceClient, client: HangupWatch) {
    this.#serviceClient = serviceClient;
    const { stdin } = process;
    this.begun = new Promise((resolve) => {
      stdin.on('readable', () => {
        if (!this.hasBegun && stdin.readableLength > 0) {
          this.hasBegun = true;
          serviceClient.send({ type: 'input-begun' });
          resolve();
        }
        this.#pump();
      });
    });
    this.ended = new Promise((resolve) => {
      stdin
        .on('error', () => undefined)
        .once('end', () => {
          void hasLeft(client).then((left) => {
            if (left) return;
            serviceClient.send({ type: 'input-ended' });
            resolve();
          });
        });
    });
  }

  /** Sends it to its end, or until more than `limit` bytes have gone. */
  send(limit: number): void {
    this.#wanted = limit + 1;
    this.#pump();
  }

  #pump(): void {
    const { stdin } = process;
    while (this.#wanted > 0 && stdin.readableLength > 0) {
      const chunk = stdin.read(Math.min(this.#wanted, stdin.readableLength, 64 * 1024)) as Buffer;
      this.#wanted -= chunk.length;
      this.#serviceClient.send({ type: 'input', bytes: chunk.toString('base64') });
    }
    // A stream reports its end, or its next byte, only after a read that finds nothing.
    if (stdin.readableLength === 0) stdin.read();
  }
}
