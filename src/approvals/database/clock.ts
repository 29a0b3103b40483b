import type { Query } from './driver.ts';

/*
 * Every time in the database is by the database's clock. The one row of `hopgate_clock` has:
 *   seen     A time that the clock has shown while something was live.
 *   steps    How often the clock was found to have stepped back.
 *   changes  Grows with each change to a request, whose column `changed` then gets the new number.
 */

/** A smaller step back is waited out. */
const TOLERANCE_MS = 1000;

export const LIVE = "state IN ('open', 'granted')";

export interface Reading {
  readonly time: number;
  readonly seen: number;
  readonly steps: number;
  readonly changes: number;
  /** By this process's monotonic clock, when the answer had come. */
  readonly at: number;
}

export interface StepBack {
  readonly ms: number;
  /** False if no gateway was there to measure the step, which may then be any longer. */
  readonly isExact: boolean;
}

/** `timeSql` is absent where the database's clock is this machine's. */
export async function readClock(query: Query, timeSql = 'NULL'): Promise<Reading> {
  const [row] = await query(`SELECT seen, steps, changes, ${timeSql} AS moment FROM hopgate_clock`);
  if (!row) throw new Error('hopgate_clock has lost its row');
  return {
    time: Number(row.moment ?? Date.now()),
    seen: Number(row.seen),
    steps: Number(row.steps),
    changes: Number(row.changes),
    at: performance.now(),
  };
}

/** `askedAt` is when `reading` was asked for, and `before` is the last reading that had come by then. */
export function stepBackOf(reading: Reading, askedAt: number, before?: Reading): StepBack | undefined {
  const isExact = before?.steps === reading.steps;
  const ms = Math.ceil((isExact ? before.time + askedAt - before.at : reading.seen) - reading.time);
  return ms > TOLERANCE_MS ? { ms, isExact } : undefined;
}

/** Moves the stored times back with the clock, so that each keeps the time that it had left. One gateway does it. */
export async function followStep(query: Query, { time, steps }: Reading, { ms, isExact }: StepBack): Promise<void> {
  const sql = 'UPDATE hopgate_clock SET seen = $1, steps = steps + 1, changes = changes + 1 WHERE steps = $2';
  const [first] = await query(`${sql} RETURNING changes`, [time, steps]);
  if (!first) return;
  await query(
    'UPDATE hopgate_requests SET created_at = created_at - $2, expires_at = expires_at - $2, changed = $3 WHERE expires_at > $1',
    [time, ms, Number(first.changes)],
  );
  await query('DELETE FROM hopgate_inputs WHERE begun_at IS NOT NULL');
  await query('UPDATE hopgate_kept SET kept_at = kept_at - $1, expires_at = expires_at - $1', [ms]);
  if (!isExact)
    await query(`UPDATE hopgate_requests SET state = 'expired', reason = 'the clock went back' WHERE ${LIVE}`);
}

/** Lets the next gateway that starts see a step back. It writes nothing while nothing is live. */
export async function noteTime(query: Query, { time, steps }: Reading): Promise<void> {
  const isNeeded = `seen < $1 AND steps = $2 AND EXISTS (SELECT 1 FROM hopgate_requests WHERE ${LIVE})`;
  await query(`UPDATE hopgate_clock SET seen = $1 WHERE ${isNeeded}`, [time, steps]);
}

/** Call it in the transaction that changes the request, so that every gateway wakes those who wait for it. */
export async function noteChange(query: Query, id: string): Promise<void> {
  await query('UPDATE hopgate_clock SET changes = changes + 1');
  await query('UPDATE hopgate_requests SET changed = (SELECT changes FROM hopgate_clock) WHERE id = $1', [id]);
}
