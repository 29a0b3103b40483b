import type { LogIndex } from '../audit/search/log-index.ts';
import type { Approver } from '../service/approver.ts';
import type { Service } from '../service/service.ts';
import type { Markup } from './html.ts';
import type { Session } from './sign-in.ts';

/** One request of a browser that has signed in. */
export interface Exchange {
  readonly service: Service;
  readonly session: Session;
  /** The approver, with the browser's address as the source. */
  readonly who: Approver;
  /** Absent where the policy has no audit.file. */
  readonly logIndex: LogIndex | undefined;
  /** The request id in the path, if its route has one. */
  readonly id: string;
  /** A member of the query, or of a posted form. Undefined if it is empty. */
  readonly field: (name: string) => string | undefined;
}

export interface Reply {
  readonly status?: number;
  readonly headers?: Readonly<Record<string, string>>;
  /** Anything but markup is sent as plain text, unless a header says otherwise. */
  readonly body?: Markup | Iterable<string | Buffer> | AsyncIterable<Buffer>;
}

export type Handler = (exchange: Exchange) => Reply | Promise<Reply>;

/** Ends a request with this status and message. */
export class HttpError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}
