import type { FilePermit } from '../../gate/file-permit.ts';
import { toText } from '../../gate/permit-copy.ts';
import { OutputCollector, TargetFailure, type JobOutput } from '../../model/job-output.ts';
import type { FromService, JobReport } from './messages.ts';

interface Pending {
  readonly output: OutputCollector;
  readonly settle: (outcome: JobOutput | TargetFailure) => void;
}

/** The jobs on files that the service has given to its wrapper. */
export class RemoteJobs {
  readonly #send: (message: FromService) => void;
  readonly #pending = new Map<number, Pending>();
  #lastId = 0;
  #loss: TargetFailure | undefined;

  constructor(send: (message: FromService) => void) {
    this.#send = send;
  }

  get isWaiting(): boolean {
    return this.#pending.size > 0;
  }

  readonly run = (permit: FilePermit, cancelled: AbortSignal): Promise<JobOutput> =>
    new Promise((resolve, reject) => {
      const terms = permit.start();
      cancelled.throwIfAborted();
      if (this.#loss) throw this.#loss;
      const id = ++this.#lastId;
      const settle: Pending['settle'] = (outcome) => {
        if (!this.#pending.delete(id)) return;
        if (outcome instanceof TargetFailure) {
          this.#send({ type: 'job-stop', id });
          reject(outcome);
        } else resolve(outcome);
      };
      cancelled.addEventListener('abort', () => {
        settle(new TargetFailure('the job was ended'));
      });
      this.#pending.set(id, { output: new OutputCollector(terms.job.outputBytes, settle), settle });
      this.#send({ type: 'job', id, text: toText(terms) });
    });

  /** Throws if the wrapper was never given the job. The report of one that has been given up is dropped. */
  receive(message: JobReport): void {
    if (message.id > this.#lastId) throw new Error('the output of a job came unasked');
    const job = this.#pending.get(message.id);
    if (!job) return;
    if (message.type === 'job-output') job.output[message.stream](Buffer.from(message.bytes, 'base64'));
    else if (message.problem === undefined) job.settle(job.output.ended(message.status));
    else job.settle(new TargetFailure(message.problem));
  }

  /** The wrapper has gone, or cannot be followed. */
  lose(): void {
    this.#loss = new TargetFailure('hopgate force, which reads the files, has gone');
    for (const { settle } of this.#pending.values()) settle(this.#loss);
  }
}
