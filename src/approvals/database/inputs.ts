import { INPUT_GONE, type Draft, type NoRoom } from '../store.ts';
import type { Query, Row } from './driver.ts';

/*
 * An input is written, read and deleted in pieces, each in a transaction of its own. So a long one keeps nobody
 * waiting, and SQLite's log never needs as much room again. `hopgate_inputs` has the first piece, and:
 *   size      The length of the whole. Null for an input of an earlier version, which is one piece.
 *   cost      What the request takes of its agent's budget.
 *   begun_at  Set until the last piece and the request are stored.
 */

/** The first piece is deleted with many others, in the transaction that closes their requests. */
export const FIRST_BYTES = 32 * 1024;
export const PIECE_BYTES = 256 * 1024;

/** After this long, an input that is still not whole was left by a gateway that stopped. */
export const ABANDONED_MS = 5 * 60 * 1000;

/** An agent that has less waiting is never refused for the state of the disk. */
const SMALL_BYTES = 256 * 1024;

/** What inputs leave free of the disk, for revocations, small requests and SQLite's log. */
const RESERVED_BYTES = 4 * 1024 * 1024;

export interface Allowance {
  readonly cost: number;
  readonly maxBytes: number;
  /** How many more bytes the database's disk can take. */
  readonly room: (query: Query) => Promise<number>;
}

/** An agent must leave half as much of the disk free as it takes, so that no disk is too small to share. */
export async function isDiskShort(
  query: Query,
  taken: number,
  cost: number,
  room: Allowance['room'],
): Promise<boolean> {
  if (taken <= SMALL_BYTES) return false;
  const [coming] = await query(
    `SELECT (SELECT SUM(cost) FROM hopgate_inputs WHERE begun_at >= 0) AS inputs,
      (SELECT SUM(size) FROM hopgate_kept WHERE state = 'coming') AS kept`,
  );
  const left = (await room(query)) - Number(coming?.inputs) - Number(coming?.kept) - cost;
  return left < Math.max(RESERVED_BYTES, taken / 2);
}

export async function lackOfRoom(
  query: Query,
  { agent, createdAt }: Draft,
  { cost, maxBytes, room }: Allowance,
): Promise<NoRoom | undefined> {
  const [sums] = await query(
    `SELECT SUM(cost) AS own FROM hopgate_inputs WHERE agent = $1 AND (begun_at IS NOT NULL OR id IN
      (SELECT id FROM hopgate_requests WHERE agent = $1 AND state = 'open' AND expires_at > $2))`,
    [agent, createdAt],
  );
  const taken = Number(sums?.own) + cost;
  if (taken > maxBytes) return 'over-budget';
  return (await isDiskShort(query, taken, cost, room)) ? 'disk-short' : undefined;
}

export async function begin(query: Query, { id, agent, createdAt }: Draft, stdin: Buffer, cost: number): Promise<void> {
  await query('INSERT INTO hopgate_inputs (id, bytes, agent, size, cost, begun_at) VALUES ($1, $2, $3, $4, $5, $6)', [
    id,
    stdin.subarray(0, FIRST_BYTES),
    agent,
    stdin.length,
    cost,
    createdAt,
  ]);
}

export async function addPiece(query: Query, id: string, stdin: Buffer, start: number): Promise<void> {
  const piece = stdin.subarray(start, start + PIECE_BYTES);
  await query('INSERT INTO hopgate_input_pieces (id, start, bytes) VALUES ($1, $2, $3)', [id, start, piece]);
}

/** Its other pieces are left to `sweep`. */
export async function drop(query: Query, id: string): Promise<void> {
  await query('DELETE FROM hopgate_inputs WHERE id = $1', [id]);
}

/** Deletes one piece of an input, or of kept content, that was dropped. False if there is none. */
export async function sweep(query: Query): Promise<boolean> {
  const deleted = await query(
    `DELETE FROM hopgate_input_pieces WHERE (id, start) IN
      (SELECT id, start FROM hopgate_input_pieces WHERE id NOT IN (SELECT id FROM hopgate_inputs)
        AND id NOT IN (SELECT pieces FROM hopgate_kept WHERE pieces IS NOT NULL) LIMIT 1) RETURNING id`,
  );
  return deleted.length > 0;
}

export async function isWhole(query: Query, id: string): Promise<boolean> {
  const rest = 'SELECT COALESCE(SUM(LENGTH(bytes)), 0) FROM hopgate_input_pieces WHERE id = $1';
  const sql = `SELECT id FROM hopgate_inputs WHERE id = $1 AND (size IS NULL OR size = LENGTH(bytes) + (${rest}))`;
  return (await query(sql, [id])).length > 0;
}

/** Nobody can see what such a request would do, so nobody may approve it. Returns whether it was made void. */
export async function voidIfGone(query: Query, id: string): Promise<boolean> {
  if (await isWhole(query, id)) return false;
  const sql =
    "UPDATE hopgate_requests SET state = 'void', reason = $2 WHERE id = $1 AND kind = 'action' AND state = 'open'";
  return (await query(`${sql} AND reopened_from IS NULL RETURNING id`, [id, INPUT_GONE])).length > 0;
}

/** Undefined unless every piece is there. */
export async function stdinOf(query: Query, id: string): Promise<Buffer | undefined> {
  const [first] = await query('SELECT bytes, COALESCE(size, LENGTH(bytes)) AS size FROM hopgate_inputs WHERE id = $1', [
    id,
  ]);
  return first && wholeOf(query, id, first);
}

/** `first` has the first piece as `bytes`, and the `size` of the whole. */
export async function wholeOf(query: Query, id: string, first: Row): Promise<Buffer | undefined> {
  const whole = Buffer.alloc(Number(first.size));
  for (let start = (first.bytes as Buffer).copy(whole); start < whole.length;) {
    const [piece] = await query('SELECT bytes FROM hopgate_input_pieces WHERE id = $1 AND start = $2', [id, start]);
    const length = (piece?.bytes as Buffer | undefined)?.copy(whole, start);
    if (!length) return undefined;
    start += length;
  }
  return whole;
}
