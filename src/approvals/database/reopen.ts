import type { Draft } from '../store.ts';
import type { Query } from './driver.ts';

/*
 * A denial drops a request's input, preview and exact detail at once (forget.ts). So a request whose denial is reversed
 * is open without them, until the agent sends the identical action again.
 */

/** Follows the change of state. With `keeps = 'all'`, `forget` comes to the row again when it closes. */
export async function reopen(query: Query, id: string): Promise<void> {
  await query(
    `UPDATE hopgate_requests SET reopened_from = COALESCE(reopened_from, closed_by, ''), closed_by = NULL, reason = NULL,
      keeps = 'all' WHERE id = $1`,
    [id],
  );
}

/** Gives what has been stored for the draft to the reopened request with its digest. Returns that one's id, if there is one. */
export async function refill(query: Query, draft: Draft, maskedDetail?: string): Promise<string | undefined> {
  const [row] = await query(
    `UPDATE hopgate_requests SET detail = $3, masked_detail = $4, reopened_from = NULL
      WHERE digest = $1 AND expires_at > $2 AND state = 'open' AND reopened_from IS NOT NULL RETURNING id`,
    [draft.digest, draft.createdAt, draft.detail, maskedDetail ?? null],
  );
  if (!row) return undefined;
  const id = String(row.id);
  for (const table of ['hopgate_inputs', 'hopgate_input_pieces']) {
    await query(`DELETE FROM ${table} WHERE id = $1`, [id]);
    await query(`UPDATE ${table} SET id = $1 WHERE id = $2`, [id, draft.id]);
  }
  await query("UPDATE hopgate_kept SET id = $1 WHERE id = $2 AND kind = 'preview'", [id, draft.id]);
  return id;
}
