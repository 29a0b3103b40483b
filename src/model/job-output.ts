/* What comes back from a job on a target's files. None of it may reach the agent or the log. */
import { GrowingBuffer } from './streams.ts';

/** A job prints this on both outputs before anything else. Whatever comes earlier is from the account's start-up files. */
export const JOB_MARK = '\0hopgate\0';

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

  ended(status: number | undefined): JobOutput {
    return { status, stdout: this.#stdout.bytes, stderr: this.#stderr.bytes };
  }
}
