import { randomUUID } from 'node:crypto';
import type { KeptContent, KeptKind, UndoEntry, UndoState } from '../store.ts';
import type { Query } from './driver.ts';
import { ABANDONED_MS, isDiskShort, FIRST_BYTES, wholeOf } from './inputs.ts';

/*
 * Content that is kept for a time, in pieces like an input. `hopgate_kept` has the first piece, and:
 *   pieces  The id of the others in `hopgate_input_pieces`. Null once the content has gone.
 *   state   `coming` until the last piece is stored, then an `UndoState`.
 * A preview's row goes with its content. The row of old content stays, to say what became of it.
 */

/** Of an agent's edits, only the latest are remembered, with or without their content. */
export const MAX_EDITS = 5000;

const EMPTIED = 'bytes = NULL, pieces = NULL';

/** A condition on a row, at the time `$1`. A preview follows its request, as soon as there is one. */
const IN_TIME = `COALESCE((SELECT CASE WHEN r.state = 'open' THEN r.expires_at ELSE 0 END FROM hopgate_requests r
  WHERE r.id = hopgate_kept.id AND hopgate_kept.kind = 'preview'), expires_at) > $1`;

/** The rows whose content `expire` removes at the time `$1`. The first condition lets an index find them. */
export const DUE = `pieces IS NOT NULL AND expires_at <= $1 AND NOT ${IN_TIME}`;

type Room = (query: Query) => Promise<number>;

/** The oldest that must go to make room, or undefined if there can be none. */
async function displaced(
  query: Query,
  { kind, agent, bytes }: KeptContent,
  maxBytes: number,
  now: number,
  room: Room,
): Promise<string[] | undefined> {
  const own = await query(
    `SELECT id, size FROM hopgate_kept WHERE agent = $2 AND kind = $3 AND pieces IS NOT NULL AND ${IN_TIME}
      ORDER BY kept_at, id`,
    [now, agent, kind],
  );
  let taken = own.reduce((sum, { size }) => sum + Number(size), bytes.length);
  const oldest: string[] = [];
  for (const { id, size } of kind === 'undo' ? own : []) {
    if (taken <= maxBytes) break;
    oldest.push(String(id));
    taken -= Number(size);
  }
  return taken > maxBytes || (await isDiskShort(query, taken, bytes.length, room)) ? undefined : oldest;
}

/** Stores the first piece. Gives the id for the others and how many rows lost their content, unless it does not fit. */
export async function begin(
  query: Query,
  content: KeptContent,
  maxBytes: number,
  now: number,
  room: Room,
): Promise<{ pieces?: string; dropped: number }> {
  const { id, kind, agent, approvalId = null, bytes, until } = content;
  const oldest = await displaced(query, content, maxBytes, now, room);
  if (!oldest && kind === 'preview') return { dropped: 0 };
  for (const old of oldest ?? []) await setUndoState(query, old, 'pushed-out');
  const pieces = oldest && randomUUID();
  const [state, first] = !oldest
    ? ['no-room', null]
    : [bytes.length > FIRST_BYTES ? 'coming' : 'kept', bytes.subarray(0, FIRST_BYTES)];
  await query(
    `INSERT INTO hopgate_kept (id, kind, agent, approval_id, state, kept_at, expires_at, size, pieces, bytes)
      VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
    [id, kind, agent, approvalId, state, now, until, bytes.length, pieces ?? null, first],
  );
  await query('UPDATE hopgate_clock SET seen = $1 WHERE seen < $1', [now]);
  const excess = await query(
    `DELETE FROM hopgate_kept WHERE kind = 'undo' AND id IN (SELECT id FROM hopgate_kept WHERE agent = $1 AND kind = 'undo'
      ORDER BY kept_at DESC, id DESC LIMIT ${MAX_EDITS} OFFSET ${MAX_EDITS}) RETURNING id`,
    [agent],
  );
  return { pieces, dropped: (oldest?.length ?? 0) + excess.length };
}

/** False if the content was dropped while its pieces were being stored. */
export async function finish(query: Query, { id, kind }: KeptContent): Promise<boolean> {
  const sql = "UPDATE hopgate_kept SET state = 'kept' WHERE id = $1 AND kind = $2 AND state = 'coming' RETURNING id";
  return (await query(sql, [id, kind])).length > 0;
}

export async function read(query: Query, id: string, kind: KeptKind, now: number): Promise<Buffer | undefined> {
  const [row] = await query(
    `SELECT bytes, size, pieces FROM hopgate_kept WHERE id = $2 AND kind = $3 AND pieces IS NOT NULL AND ${IN_TIME}`,
    [now, id, kind],
  );
  return row && wholeOf(query, String(row.pieces), row);
}

export async function dropPreview(query: Query, id: string): Promise<void> {
  await query("DELETE FROM hopgate_kept WHERE id = $1 AND kind = 'preview'", [id]);
}

/** For a draft that does not become a request. Its preview stops counting at once, and is left to `expire`. */
export async function abandonPreview(query: Query, id: string): Promise<void> {
  await query("UPDATE hopgate_kept SET expires_at = 0 WHERE id = $1 AND kind = 'preview'", [id]);
}

/** Expiry becomes a state, so that no clock brings the content back. Rows that expired by `longAgo` go altogether. */
export async function expire(query: Query, now: number, longAgo: number): Promise<void> {
  await query(`DELETE FROM hopgate_kept WHERE kind = 'preview' AND ${DUE}`, [now]);
  await query(`UPDATE hopgate_kept SET state = 'expired', ${EMPTIED} WHERE ${DUE}`, [now]);
  await query("DELETE FROM hopgate_kept WHERE state = 'coming' AND kept_at <= $1", [now - ABANDONED_MS]);
  await query("DELETE FROM hopgate_kept WHERE kind = 'undo' AND expires_at <= $1", [longAgo]);
}

export async function undoEntry(query: Query, id: string, now: number): Promise<UndoEntry | undefined> {
  const [row] = await query(
    `SELECT id, approval_id, state, expires_at, pieces FROM hopgate_kept
      WHERE kind = 'undo' AND state <> 'coming' AND (id = $1 OR approval_id = $1)`,
    [id],
  );
  if (!row) return undefined;
  const until = Number(row.expires_at);
  return {
    requestId: String(row.id),
    ...(typeof row.approval_id === 'string' && { approvalId: row.approval_id }),
    state: row.pieces !== null && until <= now ? 'expired' : (row.state as UndoState),
    until,
  };
}

export async function setUndoState(query: Query, id: string, state: UndoState): Promise<void> {
  const emptied = state === 'kept' || state === 'begun' ? '' : `, ${EMPTIED}`;
  const sql = `UPDATE hopgate_kept SET state = $2${emptied} WHERE id = $1 AND kind = 'undo' AND pieces IS NOT NULL`;
  await query(sql, [id, state]);
}
