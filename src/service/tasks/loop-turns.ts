/** Enough for a request to be judged and masked without a wait. */
const PER_TURN = 4;

/** Lets each agent do a few small tasks in each turn of the event loop, so that a thousand at once delay nobody else. */
export class LoopTurns {
  readonly #byName = new Map<string, { taken: number; readonly waiting: (() => void)[] }>();

  /** Resolves when the name may go on. */
  take(name: string): Promise<void> {
    if (this.#byName.size === 0) setImmediate(this.#nextTurn);
    const own = this.#byName.get(name) ?? { taken: 0, waiting: [] };
    this.#byName.set(name, own);
    return ++own.taken <= PER_TURN ? Promise.resolve() : new Promise((resolve) => own.waiting.push(resolve));
  }

  readonly #nextTurn = (): void => {
    for (const [name, own] of this.#byName) {
      if (own.waiting.length === 0) this.#byName.delete(name);
      own.taken = own.waiting.length;
      for (const resolve of own.waiting.splice(0, PER_TURN)) resolve();
    }
    if (this.#byName.size > 0) setImmediate(this.#nextTurn);
  };
}
