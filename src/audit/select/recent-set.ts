/** A set that has at least the latest `limit` of its values, and at most twice as many. */
export class RecentSet {
  #newer = new Set<unknown>();
  #older = new Set<unknown>();
  readonly #limit: number;
  readonly #onForget: () => void;

  constructor(limit: number, onForget: () => void) {
    this.#limit = limit;
    this.#onForget = onForget;
  }

  has(value: unknown): boolean {
    return this.#newer.has(value) || this.#older.has(value);
  }

  /** Ignores what is not a text of a name's length, so that a forged record cannot take more memory than a real one. */
  add(value: unknown): void {
    if (typeof value !== 'string' || value.length > 300 || this.#newer.has(value)) return;
    this.#older.delete(value);
    if (this.#newer.size === this.#limit) {
      if (this.#older.size > 0) this.#onForget();
      [this.#older, this.#newer] = [this.#newer, new Set()];
    }
    this.#newer.add(value);
  }

  delete(value: unknown): void {
    this.#newer.delete(value);
    this.#older.delete(value);
  }
}
