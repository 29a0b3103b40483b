import { Refusal } from '../../model/reasons.ts';
import type { Store } from '../store.ts';
import { asking, keeping } from './ask.ts';
import { followStep, noteTime, readClock, stepBackOf, type Reading } from './clock.ts';
import type { Erasure, Query } from './driver.ts';
import { forget, forgetExpired, hasExpired, type MaskDetail } from './forget.ts';
import * as inputs from './inputs.ts';
import * as kept from './kept.ts';
import { checkVersion, migrate } from './migrations.ts';
import { postgresDriver } from './postgres.ts';
import * as queries from './queries.ts';
import { endUnusedGrants } from './repeat-grants.ts';
import * as revocationQueries from './revocation-queries.ts';
import { sqliteDriver } from './sqlite.ts';
import { withAnyText } from './text.ts';

export type Where =
  { readonly kind: 'sqlite'; readonly file: string } | { readonly kind: 'postgres'; readonly url: string };

type Operation<Args extends unknown[], T> = (query: Query, ...args: Args) => Promise<T>;

/** How often the time is written down while a request or a grant is live. */
const NOTE_TIME_MS = 10_000;

/** Returns at once. It connects and migrates on first use, and again after a failure. `onChange` follows its own writes. */
export function openStore(where: Where, mask: MaskDetail = (detail) => detail, onChange?: () => void): Store {
  const driver = where.kind === 'sqlite' ? sqliteDriver(where.file) : postgresDriver(where.url);
  const running = new Set<Promise<unknown>>();
  let migrated: Promise<void> | undefined;
  let closed: Promise<void> | undefined;
  /** False at first, since an earlier process may have stopped between forgetting and erasing. */
  let erased = false;
  /** How often inputs may have been dropped, and how many of those times have been swept up after. */
  let [drops, sweptAfter] = [1, 0];
  let sweeping: Promise<void> | undefined;
  let lastReading: Reading | undefined;
  let timeNotedAt = -Infinity;

  async function attempt<T>(work: () => Promise<T>): Promise<T> {
    try {
      if (closed) throw new Error('hopgate is shutting down');
      await (migrated ??= driver.write(migrate));
      return await work();
    } catch (error) {
      migrated = undefined;
      throw new Refusal('database-unavailable', `the approvals database is unavailable: ${driver.explain(error)}`, {
        try: "try again shortly, and tell the gateway's operator if it lasts",
      });
    }
  }

  function use<T>(work: () => Promise<T>): Promise<T> {
    const result = attempt(work).finally(() => running.delete(result));
    running.add(result);
    return result;
  }

  function reading<Args extends unknown[], T>(operation: Operation<Args, T>): (...args: Args) => Promise<T> {
    return (...args) => use(() => operation(withAnyText(driver.read), ...args));
  }

  function writing<Args extends unknown[], T>(operation: Operation<Args, T>): (...args: Args) => Promise<T> {
    return (...args) =>
      use(() =>
        driver.write(async (query) => {
          // A newer gateway may have migrated since this one started.
          await checkVersion(query);
          return operation(withAnyText(query), ...args);
        }),
      );
  }

  /** The write has counted, so a failure here must not fail it. `tidy` tries again. */
  async function erase(kind: Erasure): Promise<void> {
    erased = false;
    erased = await use(() => driver.erase(kind)).catch(() => false);
  }

  /** For a write that may make requests final. They lose their secrets in the same transaction. */
  function closing<Args extends unknown[], T>(operation: Operation<Args, T>): (...args: Args) => Promise<T> {
    const write = writing(async (query, ...args: Args) => {
      const result = await operation(query, ...args);
      await endUnusedGrants(query);
      return { result, forgotten: await forget(query, mask) };
    });
    return async (...args) => {
      const { result, forgotten } = await write(...args);
      drops += forgotten;
      if (forgotten > 0) await erase('quick');
      onChange?.();
      return result;
    };
  }

  async function clock(): Promise<Reading> {
    const [before, askedAt] = [lastReading, performance.now()];
    const found = await reading(readClock)(driver.timeSql);
    const step = stepBackOf(found, askedAt, before);
    if (!step) {
      const time = Math.max(found.time, before?.steps === found.steps ? before.time : 0);
      return (lastReading = { ...found, time });
    }
    await closing(followStep)(found, step);
    return clock();
  }

  function sweep(): Promise<void> {
    const deleteAll = async (): Promise<void> => {
      const before = drops;
      while (await writing(inputs.sweep)()) erased = false;
      sweptAfter = before;
    };
    return (sweeping ??= deleteAll().finally(() => (sweeping = undefined)));
  }

  /** `tidy` sweeps and erases after it. */
  function noteDrop(): void {
    erased = false;
    drops++;
  }

  async function tidy(now: number): Promise<void> {
    while (await reading(hasExpired)(now)) {
      await closing(forgetExpired)(now);
      noteDrop();
    }
    if (sweptAfter < drops) await sweep();
    if (!erased) await erase('whole');
    if (!lastReading || performance.now() < timeNotedAt + NOTE_TIME_MS) return;
    timeNotedAt = performance.now();
    await writing(noteTime)(lastReading);
  }

  const database = { write: <T>(work: Operation<[], T>) => writing(work)(), room: driver.room, sweep };
  return {
    ask: asking(database),
    keep: keeping(database, noteDrop),
    kept: reading(kept.read),
    undoEntry: reading(kept.undoEntry),
    async setUndoState(id, state) {
      await writing(kept.setUndoState)(id, state);
      if (state === 'undone') noteDrop();
    },
    clock,
    changedSince: reading(queries.changedSince),
    grantEnds: reading(queries.grantEnds),
    get: reading(queries.get),
    stdinOf: reading(inputs.stdinOf),
    hasInput: reading(inputs.isWhole),
    list: reading(queries.list),
    vote: closing(queries.vote),
    setAgentReason: writing(queries.setAgentReason),
    change: closing(queries.change),
    revoke: closing(revocationQueries.revoke),
    prepareLift: writing(revocationQueries.prepareLift),
    lift: writing(revocationQueries.lift),
    liftOf: reading(revocationQueries.liftOf),
    revocations: reading(revocationQueries.revocations),
    tidy,
    close: () =>
      (closed ??= Promise.allSettled(running).then(async () => {
        if (migrated && !erased) await driver.erase('last').catch(() => false);
        await driver.close();
      })),
  };
}
