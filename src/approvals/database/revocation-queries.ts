import type { Revocation, Scope } from '../store.ts';
import type { Query } from './driver.ts';

/** A condition on a row of `hopgate_requests`. */
export const UNREVOKED = `NOT EXISTS (SELECT 1 FROM hopgate_revocations r
  WHERE r.agent = hopgate_requests.agent AND (r.instance IS NULL OR r.instance = hopgate_requests.instance))`;

export async function revoke(query: Query, revocation: Revocation): Promise<void> {
  const { agent, instance = null, by, at } = revocation;
  await lift(query, revocation);
  await query('INSERT INTO hopgate_revocations (agent, instance, revoked_by, revoked_at) VALUES ($1, $2, $3, $4)', [
    agent,
    instance,
    by,
    at,
  ]);
  // Expired ones too: by another gateway's clock they may have time left.
  await query(
    `UPDATE hopgate_requests SET state = 'void', closed_by = $3, reason = 'revoked'
      WHERE state IN ('open', 'granted') AND agent = $1 AND (CAST($2 AS TEXT) IS NULL OR instance = $2)`,
    [agent, instance, by],
  );
}

export async function lift(query: Query, { agent, instance }: Scope): Promise<boolean> {
  const sql = 'DELETE FROM hopgate_revocations WHERE agent = $1 AND instance IS NOT DISTINCT FROM $2 RETURNING agent';
  return (await query(sql, [agent, instance ?? null])).length > 0;
}

export async function revocations(query: Query): Promise<Revocation[]> {
  const rows = await query('SELECT * FROM hopgate_revocations ORDER BY revoked_at');
  return rows.map((row) => ({
    agent: String(row.agent),
    ...(typeof row.instance === 'string' && { instance: row.instance }),
    by: String(row.revoked_by),
    at: Number(row.revoked_at),
  }));
}
