import type { JobOutput } from '../model/job-output.ts';
import { Refusal, type Reason } from '../model/reasons.ts';
import type { Action, Request } from '../model/request.ts';
import type { Failure } from '../model/run-result.ts';
import { LOGIN_SCRIPT, unseal } from '../shell/envelope.ts';
import type { FilePermit } from './file-permit.ts';

/** What the caller has proved, or what the operator has said about the caller. */
export interface Credentials {
  /** The public keys or certificates that authenticated, as they travel on the wire. */
  readonly keys: readonly Buffer[];
  /** An agent named by the operator, never by the caller. */
  readonly name?: string;
}

/** A request as a door received it. Every refusal is left to the gate, so that the refusal is recorded. */
export interface IncomingRequest extends Pick<Request, 'door' | 'gateway' | 'destination' | 'pty' | 'env' | 'push'> {
  readonly source?: string;
  readonly action:
    | Exclude<Action, { kind: 'exec' }>
    | { readonly kind: 'exec'; readonly command: Buffer }
    /** Always refused. `what` is for the record, as in `-L to db.example:5432`. */
    | { readonly kind: 'forward'; readonly what: string };
  /** The value of HOPGATE_REASON, if the client sent it. It is kept out of `env`, so it is neither bound nor passed on. */
  readonly agentReason?: string;
  /** The door's own reason to refuse, such as a limit on sessions. */
  readonly refusal?: Reason;
  /** The door's own files, which no command may touch. */
  readonly ownFiles: readonly string[];
  /** Which account `local` is, where one service speaks for several. */
  readonly account?: string;
  /** Present where the door may speak only for some agents. */
  readonly speaksFor?: (agent: string) => boolean;
  /** Absent where the door cannot hold a request. */
  readonly waiting?: Waiting;
  /** Does a job on the target's files. Once `cancelled` aborts, it ends the job and rejects. Absent where `waiting` is. */
  readonly runFileJob?: (permit: FilePermit, cancelled: AbortSignal) => Promise<JobOutput>;
  /** Says why the request must not run after all, such as that its client has left. */
  readonly stopped?: () => Failure | undefined;
  /** May throw a Refusal. */
  credentials(): Credentials;
  /**
   * Reads stdin to its end, or until it has more than `limit` bytes. Called only where they are judged or approved.
   * `onLength` is told how many have arrived, and ends the reading if it throws.
   */
  readInput(limit: number, onLength: (length: number) => void): Promise<Buffer>;
}

/** A caller who is kept waiting. */
export interface Waiting {
  /** Aborts when the caller has gone, or the door gives up on it. */
  readonly cancelled: AbortSignal;
  /** For an SFTP session that is about to be refused: talks to the client until it has named a path. */
  sftpPaths?(): Promise<readonly string[]>;
  /** Writes to its stderr. */
  say(text: string): void;
  /** What its stdin has done so far. `ended` is without a byte. */
  input(): 'silent' | 'ended' | 'arrived';
  /** Resolves when `input` is no longer `silent`. Absent where it never is. */
  readonly silenceEnded?: Promise<void>;
}

/** Behind another hopgate, the text in that one's envelope is what is judged, recorded and run. */
export function unsealed(incoming: IncomingRequest): IncomingRequest {
  const { action } = incoming;
  // One character to a byte, so that bytes that are no UTF-8 stay as they are, to be refused.
  const text = action.kind === 'exec' ? unseal(action.command.toString('latin1')) : undefined;
  if (text === undefined) return incoming;
  const command = Buffer.from(text, 'latin1');
  return { ...incoming, action: text === LOGIN_SCRIPT ? { kind: 'shell' } : { kind: 'exec', command } };
}

export function callerLeft(): Refusal {
  return new Refusal('session-ended', 'the session ended while it was being held');
}

export const LATE_INPUT: Reason = {
  code: 'input-late',
  message: 'input began to arrive after this action was taken to have none, and an approval covers its input',
  try: 'write the input to a file first, and give it with <FILE',
};
