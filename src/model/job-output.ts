/* What comes back from a job on a target's files. None of it may reach the agent or the log. */
import { Refusal } from './reasons.ts';
import { GrowingBuffer } from './streams.ts';

/** A job prints this on both outputs before anything else. Whatever comes earlier is from the account's start-up files. */
export const JOB_MARK = '\0hopgate\0';

/** A job that has not printed its mark by then is taken for another program, and ended. It is less than a read may take. */
export const MARK_MS = 8000;

/** Of stderr, only this much is kept. */
export const MAX_STDERR_BYTES = 16 * 1024;

export interface JobOutput {
  /** Absent if a signal ended the job. */
  readonly status?: number;
  readonly stdout: Buffer;
  readonly stderr: Buffer;
}

/** The target did not do a job. The message is for an approver only, since it may quote the target. */
export class TargetFailure extends Error {}

export function tooMuchOutput(): TargetFailure {
  return new TargetFailure('the output is too large (limits.previewBytes)');
}

/** Nothing of the job has been sent. */
export function forcedCommandAt(target: string): Refusal {
  const message = `${target} gives the gateway's commands to a forced command, so hopgate touches no files there`;
  return new Refusal('target-not-dialable', `${message}; set forceCommand: true on that target`);
}

/** Collects a job's outputs within their limits. */
export class OutputCollector {
  readonly #stdout = new GrowingBuffer();
  readonly #stderr = new GrowingBuffer();
  readonly #limit: number;
  readonly #fail: (failure: TargetFailure) => void;

  /** `fail` is called when stdout passes `limit`. */
  constructor(limit: number, fail: (failure: TargetFailure) => void) {
    this.#limit = limit;
    this.#fail = fail;
  }

  readonly stdout = (chunk: Buffer): void => {
    const room = this.#limit - this.#stdout.length;
    this.#stdout.append(chunk.subarray(0, room));
    if (chunk.length > room) this.#fail(tooMuchOutput());
  };

  readonly stderr = (chunk: Buffer): void => {
    this.#stderr.append(chunk.subarray(0, MAX_STDERR_BYTES - this.#stderr.length));
  };

  get hasMark(): boolean {
    return this.#stdout.bytes.includes(JOB_MARK);
  }

  ended(status: number | undefined): JobOutput {
    return { status, stdout: this.#stdout.bytes, stderr: this.#stderr.bytes };
  }
}
