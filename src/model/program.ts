import type { Readable, Writable } from 'node:stream';
import type { RunResult } from './run-result.ts';

/** The client's side of a session whose bytes pass through hopgate. Only the door ends its two outputs. */
export interface ClientStreams {
  readonly stdin: Readable;
  readonly stdout: Writable;
  readonly stderr: Writable;
}

/** Something running in the account that a permit names. Its streams emit no errors, and its outputs always end. */
export interface Program {
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly stderr: Readable;
  /** Never rejects. Output may still be unread when it resolves. */
  readonly ended: Promise<RunResult>;
  /** Ends the program early. */
  stop(): void;
}
