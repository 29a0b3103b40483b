import type { SinkSettings } from '../../../policy/policy.ts';

/** A sink's settings, with the contents of its token, CA, certificate and key files. */
export interface Sink extends SinkSettings {
  readonly token?: string;
  readonly ca?: string;
  readonly cert?: string;
  readonly key?: string;
}

export interface Item {
  readonly entry: object;
  /** The record's text in the log. */
  readonly line: string;
}

/** Sends records to one receiver. Its own error messages never quote a token or a URL. */
export interface SinkTransport {
  /** Resolves once the receiver has the items. If the transport has `confirm`, it resolves once they are sent. */
  send(items: readonly Item[]): Promise<void>;
  /** For protocols without acknowledgement. Rejects if anything sent since the last `close` may have been lost. */
  confirm?(): Promise<void>;
  /** Drops any connection. The next `send` makes a new one. */
  close(): void;
}

/** The timeout for connecting, and for a receiver that has stopped answering. */
export const TIMEOUT_MS = 30_000;

/** The receiver will not take these items as they are, however often they are sent. */
export class RejectedError extends Error {}

export class BusyError extends Error {
  readonly retryMs: number;

  constructor(message: string, retryMs: number) {
    super(message);
    this.retryMs = retryMs;
  }
}
