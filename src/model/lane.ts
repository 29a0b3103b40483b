/** Runs a few jobs at a time, at most one for each name, and takes the names in turn. */
export class Lane {
  readonly #width: number;
  readonly #running = new Set<string>();
  /** The name whose turn is next comes first. */
  readonly #waiting = new Map<string, Set<() => void>>();

  constructor(width: number) {
    this.#width = width;
  }

  /** Rejects, with the job not run, if `signal` aborts before its turn. */
  async run<Result>(name: string, signal: AbortSignal, job: () => Promise<Result>): Promise<Result> {
    signal.throwIfAborted();
    await new Promise<void>((resolve, reject) => {
      const queue = this.#waiting.get(name) ?? new Set();
      const start = (): void => {
        signal.removeEventListener('abort', leave);
        resolve();
      };
      const leave = (): void => {
        queue.delete(start);
        reject(signal.reason as Error);
      };
      signal.addEventListener('abort', leave);
      this.#waiting.set(name, queue.add(start));
      this.#startNext();
    });
    try {
      return await job();
    } finally {
      const queue = this.#waiting.get(name);
      this.#running.delete(name);
      this.#waiting.delete(name);
      if (queue) this.#waiting.set(name, queue);
      this.#startNext();
    }
  }

  #startNext(): void {
    for (const [name, queue] of this.#waiting) {
      const [start] = queue;
      if (!start) this.#waiting.delete(name);
      else if (this.#running.size < this.#width && !this.#running.has(name)) {
        this.#running.add(name);
        queue.delete(start);
        start();
      }
    }
  }
}
