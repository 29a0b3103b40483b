import { Alarm } from '../model/alarm.ts';
import type { Store } from './store.ts';

/**
 * Finds out for the whole gateway which requests have changed, at any gateway, and wakes those who wait for them.
 * While nothing changes, a check is one query for one row. What happened while the database was down is found afterwards.
 */
export class Watch {
  readonly #store: Store;
  readonly #alarms = new Map<string, Set<Alarm>>();
  #last: { readonly time: number; readonly changes: number; readonly at: number } | undefined;
  /** When each grant in force ends. */
  #grants: ReadonlyMap<string, number> = new Map();
  #running: Promise<void> | undefined;
  #next: Promise<void> | undefined;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Differs from an earlier value if a check has found a change since. */
  get changes(): number | undefined {
    return this.#last?.changes;
  }

  get hasGrants(): boolean {
    return this.#grants.size > 0;
  }

  /** The database's time, counted on from the last check. */
  now(): number {
    return this.#last ? this.#last.time + Math.floor(performance.now() - this.#last.at) : Date.now();
  }

  /** As of the last check. It needs no database, so a grant also ends on time while that is down. */
  isInForce(grantId: string): boolean {
    return (this.#grants.get(grantId) ?? 0) > this.now();
  }

  /** Resolves after a check that began after the call. Calls that come together share one. */
  check(): Promise<void> {
    if (!this.#running) return (this.#running = this.#read().finally(() => (this.#running = undefined)));
    return (this.#next ??= this.#running.finally(() => (this.#next = undefined)).then(() => this.check()));
  }

  /** While `work` runs, its alarm rings whenever the request may have changed. */
  async following<Result>(id: string, work: (alarm: Alarm) => Promise<Result>): Promise<Result> {
    const [alarm, alarms] = [new Alarm(), this.#alarms.get(id) ?? new Set<Alarm>()];
    this.#alarms.set(id, alarms.add(alarm));
    try {
      return await work(alarm);
    } finally {
      alarms.delete(alarm);
      if (alarms.size === 0) this.#alarms.delete(id);
    }
  }

  /** Without ids it wakes all, as after a reload. */
  wake(ids: Iterable<string> = this.#alarms.keys()): void {
    for (const id of ids) for (const alarm of this.#alarms.get(id) ?? []) alarm.ring();
  }

  async #read(): Promise<void> {
    const before = this.#last?.changes;
    const { time, changes } = await this.#store.clock();
    const at = performance.now();
    if (changes !== before) {
      const grants = await this.#store.grantEnds();
      // A count that has fallen is that of a restored database.
      this.wake(before === undefined || changes < before ? undefined : await this.#store.changedSince(before));
      // These change together with the time, since a step of the clock moves both.
      this.#grants = grants;
    }
    this.#last = { time, changes, at };
  }
}
