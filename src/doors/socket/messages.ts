import type { FileOperation } from '../../audit/record.ts';
import type { Reason } from '../../model/reasons.ts';
import type { RunResult } from '../../model/run-result.ts';

/* What the wrapper and the service say to each other: one JSON object to a line, with bytes in base64. */

/** An upgrade replaces the wrapper at once, and the service only at its restart. */
export const PROTOCOL = 3;

export const MAX_PROBLEM_LENGTH = 1024;

/** A session as the wrapper found it. The service has to trust whoever can reach the socket for all of it. */
export interface Arrive {
  readonly type: 'arrive';
  readonly action:
    | { readonly kind: 'exec'; readonly command: string }
    | { readonly kind: 'shell' }
    | { readonly kind: 'subsystem'; readonly name: string };
  readonly account: string;
  readonly holdsKeys: boolean;
  readonly pty: boolean;
  readonly env: Readonly<Record<string, string>>;
  readonly agentReason?: string;
  readonly source?: string;
  /** sshd's end of the connection, if it has one. */
  readonly reached?: { readonly host: string; readonly port: number };
  readonly authFile?: string;
  readonly keys: readonly string[];
  /** Why the keys could not be read. */
  readonly keysProblem?: string;
  readonly agent?: string;
}

/** Answers `job`: its outputs in pieces, and then its status, or why it could not be done. */
export type JobReport =
  | { readonly type: 'job-output'; readonly id: number; readonly stream: 'stdout' | 'stderr'; readonly bytes: string }
  | { readonly type: 'job-end'; readonly id: number; readonly status?: number; readonly problem?: string };

export type FromWrapper =
  | Arrive
  | JobReport
  /** After `watch`: stdin has a byte. */
  | { readonly type: 'input-begun' }
  /** After `read`. */
  | { readonly type: 'input'; readonly bytes: string }
  /** After either: the client has ended stdin, and all of it has been sent. */
  | { readonly type: 'input-ended' }
  /** Answers `listen`. */
  | { readonly type: 'input-paths'; readonly paths: readonly string[] }
  | { readonly type: 'note'; readonly operation: FileOperation }
  | { readonly type: 'end'; readonly ending: RunResult };

/** The service's last message, in place of a permit or after `stop`. */
export interface Exit {
  readonly type: 'exit';
  readonly status: number;
  readonly stdout?: string;
  readonly stderr?: string;
}

export type FromService =
  | { readonly type: 'hello'; readonly protocol: number; readonly keyFiles: readonly string[] }
  | { readonly type: 'say'; readonly text: string }
  /** Until one of these two, the wrapper leaves stdin alone. */
  | { readonly type: 'watch' }
  | { readonly type: 'read'; readonly limit: number }
  /** Asks which paths an SFTP client names, whose session is about to be refused. */
  | { readonly type: 'listen' }
  /** The terms of a FilePermit. It may come before the permit, or after `end`. */
  | { readonly type: 'job'; readonly id: number; readonly text: string }
  | { readonly type: 'job-stop'; readonly id: number }
  | { readonly type: 'permit'; readonly text: string }
  /** The wrapper stops the command, and sends `end`. */
  | { readonly type: 'stop' }
  /** Answers `note` and `end`. */
  | { readonly type: 'recorded'; readonly failure?: Reason }
  | Exit;

export function encode(message: FromWrapper | FromService): string {
  return `${JSON.stringify(message)}\n`;
}

/** Cuts a stream into lines, however it arrives. */
export class Lines {
  readonly #maxBytes: number;
  /** One character to a byte. */
  #partial = '';

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  /** Throws if a line is too long. */
  take(chunk: Buffer): string[] {
    const lines = chunk.toString('latin1').split('\n');
    lines[0] = this.#partial + (lines[0] ?? '');
    if (lines.some(({ length }) => length > this.#maxBytes))
      throw new Error(`a message is longer than ${this.#maxBytes} bytes`);
    this.#partial = lines.pop() ?? '';
    return lines.map((line) => Buffer.from(line, 'latin1').toString());
  }
}
