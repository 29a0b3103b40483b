/** So much in so many seconds. All of it may be spent at once, and it comes back at an even pace. */
export interface Rate {
  readonly amount: number;
  readonly seconds: number;
}

/** What each agent has spent of something that is limited by a rate: a token bucket for each name. */
export class RateBudget {
  readonly #spent = new Map<string, { readonly amount: number; readonly at: number }>();
  readonly #rate: () => Rate;
  readonly #now: () => number;

  /** `rate` is asked each time, since a reload may change it. */
  constructor(rate: () => Rate, now = (): number => performance.now()) {
    this.#rate = rate;
    this.#now = now;
  }

  /** A cost is often known only afterwards, so this may overdraw the budget. */
  spend(name: string, amount: number): void {
    this.#spent.set(name, { amount: this.spent(name) + amount, at: this.#now() });
  }

  /** What has not yet come back. */
  spent(name: string): number {
    const last = this.#spent.get(name);
    const { amount, seconds } = this.#rate();
    return last ? Math.max(0, last.amount - ((this.#now() - last.at) * amount) / (seconds * 1000)) : 0;
  }

  /** The whole seconds until some of the budget is left again; 0 if some is left now. */
  waitSeconds(name: string): number {
    const { amount, seconds } = this.#rate();
    return Math.ceil((Math.max(0, this.spent(name) - amount) * seconds) / amount);
  }
}
