import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import type { TaskOwner } from '../../judge/task.ts';
import { tookTooLong } from '../../judge/time-limit.ts';
import { Refusal } from '../../model/reasons.ts';
import type { Policy } from '../../policy/policy.ts';
import type { FromThread, ToThread } from './messages.ts';

const THREADS = 2;
const MIB = 1024 * 1024;
const YOUNG_GENERATION_MIB = 12;
/** V8 is slow to give memory back, so a thread whose heap has grown past this is replaced. */
const KEPT_HEAP_BYTES = 48 * MIB;
const IDLE_MS = 60_000;

export function notWanted(): Refusal {
  return new Refusal('session-ended', 'the session ended before its text was judged');
}

function refusalFor(error: unknown, { policy: { limits }, cancelled }: TaskOwner): unknown {
  if (cancelled?.aborted) return notWanted();
  const { code } = error as NodeJS.ErrnoException;
  if (code === 'ABORT_ERR') return tookTooLong(limits.judgeSeconds);
  if (code !== 'ERR_WORKER_OUT_OF_MEMORY') return error;
  const message = `judging the text took more than ${limits.judgeBytes} bytes of memory (limits.judgeBytes)`;
  return new Refusal('limit-exceeded', message, { try: 'split it into smaller scripts' });
}

/** A worker thread that does one task at a time, within a deadline and a memory cap. It starts when it is needed. */
export class Thread {
  readonly #source: string;
  #worker: Worker | undefined;
  /** The policy that the worker has. */
  #policy: Policy | undefined;
  #idle: NodeJS.Timeout | undefined;

  constructor(source: string) {
    this.#source = source;
  }

  async run(task: string, input: unknown, owner: TaskOwner): Promise<unknown> {
    clearTimeout(this.#idle);
    const reply = await this.#ask(task, input, owner).catch(async (error: unknown) => {
      await this.#stop();
      throw refusalFor(error, owner);
    });
    if (reply.heapBytes > KEPT_HEAP_BYTES) await this.#stop();
    else this.#idle = setTimeout(() => void this.#stop(), IDLE_MS).unref();
    if ('output' in reply) return reply.output;
    const { code, message, ...detail } = reply.reason;
    throw new Refusal(code, message, detail);
  }

  async #ask(task: string, input: unknown, { policy, cancelled }: TaskOwner): Promise<FromThread> {
    if (policy.limits.judgeBytes !== this.#policy?.limits.judgeBytes) await this.#stop();
    cancelled?.throwIfAborted();
    const worker = (this.#worker ??= this.#start(policy));
    worker.postMessage({ task, input, policy: policy === this.#policy ? undefined : policy } satisfies ToThread);
    this.#policy = policy;
    const giveUp = new AbortController();
    const abort = (): void => {
      giveUp.abort();
    };
    const deadline = setTimeout(abort, policy.limits.judgeSeconds * 1000);
    cancelled?.addEventListener('abort', abort);
    try {
      const [reply] = (await once(worker, 'message', { signal: giveUp.signal })) as [FromThread];
      return reply;
    } finally {
      clearTimeout(deadline);
      cancelled?.removeEventListener('abort', abort);
    }
  }

  #start({ limits }: Policy): Worker {
    const resourceLimits = {
      maxOldGenerationSizeMb: limits.judgeBytes / MIB,
      maxYoungGenerationSizeMb: YOUNG_GENERATION_MIB,
    };
    // `#ask` reports an error during a task. One that comes while the worker is being stopped must not end the service.
    return new Worker(this.#source, { eval: true, env: {}, execArgv: [], resourceLimits }).on('error', () => undefined);
  }

  async #stop(): Promise<void> {
    const worker = this.#worker;
    this.#worker = this.#policy = undefined;
    await worker?.terminate();
  }
}

/** The program is read now, so that a thread which starts after an upgrade still matches the running service. */
export function judgingThreads(): Thread[] {
  const source = readFileSync(join(__dirname, 'judging-thread.cjs'), 'utf8');
  return Array.from({ length: THREADS }, () => new Thread(source));
}
