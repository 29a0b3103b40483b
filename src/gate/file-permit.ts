import type { OldFile } from '../approvals/undo.ts';
import type { RunLocation } from '../judge/plan.ts';
import type { FilePath } from '../model/file-use.ts';
import { freezeDeeply } from '../model/freeze.ts';
import { TargetFailure } from '../model/job-output.ts';
import type { Policy } from '../policy/policy.ts';

interface Bounds {
  /** After this long the job ends its own processes on the target. */
  readonly seconds: number;
  /** The executor gives up on a job that prints more. */
  readonly outputBytes: number;
}

/** The work that hopgate itself does on a target's files. A job is data: src/run has the text for each kind. */
export type FileJob = Bounds &
  (
    | {
        readonly kind: 'read';
        readonly paths: readonly FilePath[];
        readonly fileBytes: number;
        readonly totalBytes: number;
      }
    | { readonly kind: 'sed'; readonly args: readonly string[]; readonly input: Buffer }
    /** The one job that writes. Only an approver's `undo` makes it. */
    | { readonly kind: 'restore'; readonly files: readonly OldFile[]; readonly resumes: boolean }
  );

export interface FileTerms {
  readonly job: FileJob;
  readonly place: RunLocation;
  /** Whose pooled connections are used. */
  readonly agent: string;
  /** The client's variables, such as its locale. */
  readonly env: Readonly<Record<string, string>>;
  readonly local: Policy['local'];
}

/** A forced command would take a job's text for its own input, and might act on it. */
export function refuseForcedCommand(place: RunLocation): void {
  if (place.kind === 'remote' && place.target.forceCommand)
    throw new TargetFailure(
      `${place.target.name} has a forced command (forceCommand), so hopgate reads no files there`,
    );
}

/** Permission to do one job, once. The job has been recorded. Lint lists the files that may make one. */
export class FilePermit {
  readonly #terms: FileTerms;
  #started = false;

  constructor(terms: FileTerms) {
    freezeDeeply(terms);
    this.#terms = terms;
    Object.freeze(this);
  }

  /** The only way to the terms. It throws the second time, so a permit runs once. */
  start(): FileTerms {
    if (this.#started) throw new Error('this permit has already been used');
    this.#started = true;
    refuseForcedCommand(this.#terms.place);
    return this.#terms;
  }
}
