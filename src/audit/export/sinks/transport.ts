import type { SinkSettings } from '../../../policy/policy.ts';

/** A sink with the files that it names read. */
export interface Sink extends SinkSettings {
  readonly token?: string;
  readonly ca?: string;
}

export interface Item {
  readonly entry: object;
  /** The entry as the log has it. */
  readonly line: string;
}

/** The way to one receiver. No error of its own quotes a token or a URL. */
export interface SinkTransport {
  /** Resolves once the receiver has the items, or where there is `confirm`, once they are on their way. */
  send(items: readonly Item[]): Promise<void>;
  /** For protocols without acknowledgement. Rejects if anything sent since the last `close` may have been lost. */
  confirm?(): Promise<void>;
  /** Drops any connection. The next `send` makes a new one. */
  close(): void;
}

/** For a connection, and for a receiver that has gone quiet. */
export const TIMEOUT_MS = 30_000;

/** The receiver will not take these items as they are, however often they are sent. */
export class Rejected extends Error {}

export class Busy extends Error {
  readonly retryMs: number;

  constructor(message: string, retryMs: number) {
    super(message);
    this.retryMs = retryMs;
  }
}
