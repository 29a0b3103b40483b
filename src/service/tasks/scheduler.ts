/* Shares the work of judging and masking among the agents. docs/guide/fairness.md states these rules. */
import type { RunTask, Task, TaskOwner } from '../../judge/task.ts';
import type { Limits } from '../../model/limits.ts';
import { RateBudget } from '../../model/rate-budget.ts';
import { Refusal } from '../../model/reasons.ts';
import { ifCheap } from '../../shell/budget.ts';
import { LoopTurns } from './loop-turns.ts';
import { notWanted, type Thread } from './thread.ts';

/** A task of this size, whose text expands to no more than SMALL_WORK, takes some milliseconds at most. */
export const SMALL_SIZE = 2048;
const SMALL_WORK = 10_000;
/** One agent's share of the event loop for small tasks. Those beyond it go to a thread. */
const LOOP_SHARE = { amount: 0.05, seconds: 0.2 };
/** A task above this size may fill a thread's heap, so only one runs at a time. */
export const LARGE_SIZE = 256 * 1024;

type AnyThread = Pick<Thread, 'run'>;

interface Job {
  readonly name: string;
  readonly isLarge: boolean;
  readonly goesFirst: boolean;
  /** Never rejects. */
  start(thread: AnyThread): Promise<void>;
}

export class Scheduler {
  readonly #limits: () => Limits;
  readonly #freeThreads: AnyThread[];
  readonly #seconds: RateBudget;
  readonly #loopSeconds = new RateBudget(() => LOOP_SHARE);
  readonly #turns = new LoopTurns();
  /** The jobs that wait, by name. The name whose last job ended longest ago comes first. */
  readonly #queues = new Map<string, Job[]>();
  readonly #running = new Set<Job>();

  constructor(threads: readonly AnyThread[], limits: () => Limits) {
    this.#limits = limits;
    this.#freeThreads = [...threads];
    this.#seconds = new RateBudget(() => ({ amount: limits().cpuSecondsPerMinute, seconds: 60 }));
  }

  get idle(): boolean {
    return this.#running.size === 0;
  }

  /** A small task is done on the event loop, where it waits for no other agent and costs no message. */
  readonly run: RunTask = async (task, input, owner) => {
    const size = task.sizeOf(input);
    if (size <= SMALL_SIZE) await this.#turns.take(owner.name);
    if (size <= SMALL_SIZE && this.#loopSeconds.waitSeconds(owner.name) === 0) {
      const stopClock = this.#startClock(task, owner);
      const done = ifCheap(SMALL_WORK, () => task.run(input, owner.policy));
      this.#loopSeconds.spend(owner.name, stopClock());
      if (done) return done.result;
    }
    return this.#inThread(task, input, owner, size > LARGE_SIZE);
  };

  /** Throws if the budget is spent. Returns the function that charges the seconds since, and returns them. */
  #startClock({ isOwed }: Pick<Task<unknown, unknown>, 'isOwed'>, { name }: TaskOwner): () => number {
    const wait = isOwed ? 0 : this.#seconds.waitSeconds(name);
    if (wait > 0) {
      const budget = `${this.#limits().cpuSecondsPerMinute} seconds of judging a minute`;
      throw new Refusal('limit-exceeded', `${name} has used its ${budget} (limits.cpuSecondsPerMinute)`, {
        try: `the same command in ${wait} seconds`,
      });
    }
    const startedAt = performance.now();
    return () => {
      const seconds = (performance.now() - startedAt) / 1000;
      this.#seconds.spend(name, seconds);
      return seconds;
    };
  }

  #inThread<Input, Output>(
    task: Task<Input, Output>,
    input: Input,
    owner: TaskOwner,
    isLarge: boolean,
  ): Promise<Output> {
    const { name, cancelled } = owner;
    const work = async (thread: AnyThread): Promise<Output> => {
      if (cancelled?.aborted) throw notWanted();
      const stopClock = this.#startClock(task, owner);
      return (await thread.run(task.name, input, owner).finally(stopClock)) as Output;
    };
    return new Promise((resolve, reject) => {
      const goesFirst = task.isOwed ?? owner.goesFirst ?? false;
      const queue = this.#queues.get(name) ?? [];
      const at = goesFirst ? queue.findLastIndex((job) => job.goesFirst) + 1 : queue.length;
      queue.splice(at, 0, { name, isLarge, goesFirst, start: (thread) => work(thread).then(resolve, reject) });
      this.#queues.set(name, queue);
      this.#dispatch();
    });
  }

  /** An agent has one thread at most, so another is always left for the others. */
  #dispatch(): void {
    for (const [name, queue] of this.#queues) {
      const [job] = queue;
      if (!job || [...this.#running].some((other) => other.name === name || (other.isLarge && job.isLarge))) continue;
      const thread = this.#freeThreads.pop();
      if (!thread) return;
      queue.shift();
      this.#running.add(job);
      void job.start(thread).then(() => {
        this.#running.delete(job);
        this.#freeThreads.push(thread);
        this.#queues.delete(name);
        if (queue.length > 0) this.#queues.set(name, queue);
        this.#dispatch();
      });
    }
  }
}
