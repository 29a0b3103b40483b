import { hideSecrets } from '../../secrets/hide.ts';
import { LIVE, noteChange } from './clock.ts';
import type { Query } from './driver.ts';
import { ABANDONED_MS, drop } from './inputs.ts';
import * as kept from './kept.ts';

/*
 * A row keeps a secret no longer than its request needs it. The column `keeps` says what is left:
 *   all      The exact detail, the input and the digest.
 *   digest   A denied request, which refuses identical ones until it expires.
 *   nothing  Only the masked detail.
 */

/** For the rows of earlier versions, which have no `masked_detail`. */
export type MaskDetail = (detail: string) => string;

/** How long after its expiry a request can still be looked up. */
const KEPT_MS = 30 * 24 * 60 * 60 * 1000;

/** The most rows to mask in one transaction. `tidy` goes on until none is left. */
const BATCH = 25;

/** An agent can make any number of requests that nobody answers, so only its latest are kept, up to this size. */
const UNANSWERED_BYTES = 2 * 1024 * 1024;

const UNMASKED = "keeps = 'all' AND state IN ('spent', 'denied', 'void', 'expired')";

/** Masks the requests that are final, the latest first, and returns their number. */
export async function forget(query: Query, mask: MaskDetail): Promise<number> {
  // With `+ 0`, the database does not walk through all the live rows for the sake of their order.
  const rows = await query(
    `SELECT id, detail, masked_detail, reason, state FROM hopgate_requests WHERE ${UNMASKED} ORDER BY expires_at + 0 DESC LIMIT ${BATCH}`,
  );
  for (const { id = null, detail, masked_detail: masked, reason, state } of rows) {
    const left = state === 'denied' ? "keeps = 'digest'" : "keeps = 'nothing', digest = ''";
    const sql = `UPDATE hopgate_requests SET detail = $2, reason = $3, masked_detail = NULL, ${left} WHERE id = $1`;
    await query(sql, [id, masked ?? mask(String(detail)), typeof reason === 'string' ? hideSecrets(reason) : null]);
    await drop(query, String(id));
    await kept.dropPreview(query, String(id));
    await noteChange(query, String(id));
  }
  return rows.length;
}

/** Whether `forgetExpired` or `forget` has work. It reads only rows that are due. */
export async function hasExpired(query: Query, now: number): Promise<boolean> {
  const rows = await query(
    `SELECT 1 AS due FROM hopgate_requests WHERE keeps IN ('all', 'digest') AND expires_at <= $1
      UNION ALL SELECT 1 FROM hopgate_requests WHERE ${UNMASKED}
      UNION ALL SELECT 1 FROM hopgate_inputs WHERE begun_at <= $3
      UNION ALL SELECT 1 FROM hopgate_kept WHERE ${kept.DUE}
      UNION ALL SELECT 1 FROM hopgate_kept WHERE state = 'coming' AND kept_at <= $3
      UNION ALL SELECT 1 FROM hopgate_kept WHERE kind = 'undo' AND expires_at <= $2
      UNION ALL SELECT 1 FROM hopgate_requests WHERE expires_at <= $2 LIMIT 1`,
    [now, now - KEPT_MS, now - ABANDONED_MS],
  );
  return rows.length > 0;
}

/** Expiry becomes a state, so that no clock can bring a request or a grant back. */
export async function forgetExpired(query: Query, now: number): Promise<void> {
  await query(`UPDATE hopgate_requests SET state = 'expired' WHERE ${LIVE} AND expires_at <= $1`, [now]);
  await query(
    "UPDATE hopgate_requests SET keeps = 'nothing', digest = '' WHERE keeps = 'digest' AND expires_at <= $1",
    [now],
  );
  await query('DELETE FROM hopgate_inputs WHERE begun_at <= $1', [now - ABANDONED_MS]);
  await kept.expire(query, now, now - KEPT_MS);
  const old = 'FROM hopgate_requests WHERE expires_at <= $1';
  await query(`DELETE FROM hopgate_inputs WHERE id IN (SELECT id ${old})`, [now - KEPT_MS]);
  await query(`DELETE ${old}`, [now - KEPT_MS]);
}

export async function dropUnanswered(query: Query, agent: string): Promise<void> {
  await query(
    `DELETE FROM hopgate_requests WHERE id IN (SELECT id FROM (
      SELECT id, SUM(LENGTH(detail)) OVER (ORDER BY created_at DESC, id DESC) AS total FROM hopgate_requests
        WHERE agent = $1 AND state IN ('void', 'expired') AND keeps || votes = 'nothing[]' AND closed_by IS NULL
      ) AS unanswered WHERE total > $2)`,
    [agent, UNANSWERED_BYTES],
  );
}
