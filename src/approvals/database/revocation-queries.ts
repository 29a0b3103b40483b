import { GRANT_REVOCATION_KEPT_MS, idOf, type Lift, type Revocation, type RevocationStore } from '../revocation.ts';
import type { Store } from '../store.ts';
import type { Query, Value } from './driver.ts';

/* The statements of `RevocationStore`. `hopgate_revocations` has those in force, and `hopgate_lifts` every lift. */

/** A condition on a row of `hopgate_requests`. */
export const UNREVOKED = `NOT EXISTS (SELECT 1 FROM hopgate_revocations r
  WHERE r.agent = hopgate_requests.agent AND (r.instance IS NULL OR r.instance = hopgate_requests.instance))`;

/** Finds the row whose values are `keyOf` a revocation. A row of an earlier version has no id. */
const SAME = 'agent = $1 AND instance IS NOT DISTINCT FROM $2 AND revoked_at = $3 AND id IS NOT DISTINCT FROM $4';

function keyOf({ agent, instance, at, id }: Revocation): Value[] {
  return [agent, instance ?? null, at, id ?? null];
}

export async function revocations(query: Query): Promise<Revocation[]> {
  const rows = await query('SELECT * FROM hopgate_revocations ORDER BY revoked_at');
  return rows.map(({ id, agent, instance, request_id: request, revoked_by: by, revoked_at: at }) => ({
    ...(typeof id === 'string' && { id }),
    agent: String(agent),
    ...(typeof instance === 'string' && { instance }),
    ...(typeof request === 'string' && { request }),
    by: String(by),
    at: Number(at),
  }));
}

export async function liftOf(query: Query, revocation: Revocation): ReturnType<Store['liftOf']> {
  const [row] = await query('SELECT * FROM hopgate_lifts WHERE revocation = $1', [idOf(revocation)]);
  return row && { by: String(row.lifted_by), at: Number(row.lifted_at), counts: Number(row.recorded) === 1 };
}

export async function revoke(query: Query, revocation: Revocation): ReturnType<RevocationStore['revoke']> {
  const { agent, instance = null, request = null, by, at } = revocation;
  const lifted = await liftOf(query, revocation);
  if (lifted?.counts) return { by: lifted.by, at: lifted.at };
  if ((await query(`SELECT agent FROM hopgate_revocations WHERE ${SAME}`, keyOf(revocation))).length > 0)
    return 'known';

  await query(
    `INSERT INTO hopgate_revocations (agent, instance, revoked_at, id, request_id, revoked_by)
      VALUES ($1, $2, $3, $4, $5, $6)`,
    [...keyOf(revocation), request, by],
  );
  await query(
    `UPDATE hopgate_requests SET state = 'void', closed_by = $4, reason = 'revoked' WHERE state IN ('open', 'granted')
      AND (id = $3 OR repeat_of = $3 OR (agent = $1 AND (CAST($2 AS TEXT) IS NULL OR instance = $2)))`,
    [agent, instance, request, by],
  );
  // A denial that is reversed after a lift must not bring back an earlier yes.
  await query(
    `UPDATE hopgate_requests SET votes = '[]'
      WHERE agent = $1 AND state = 'denied' AND votes <> '[]' AND (CAST($2 AS TEXT) IS NULL OR instance = $2)`,
    [agent, instance],
  );
  await query('DELETE FROM hopgate_revocations WHERE request_id IS NOT NULL AND revoked_at < $1', [
    at - GRANT_REVOCATION_KEPT_MS,
  ]);
  return 'added';
}

/** Replaces a lift that was only prepared, and leaves one that counts. */
async function putLift(query: Query, revocation: Revocation, { by, at }: Lift, recorded: 0 | 1): Promise<void> {
  const id = idOf(revocation);
  await query('DELETE FROM hopgate_lifts WHERE revocation = $1 AND recorded = 0', [id]);
  await query(
    `INSERT INTO hopgate_lifts (revocation, lifted_by, lifted_at, recorded) VALUES ($1, $2, $3, $4)
      ON CONFLICT DO NOTHING`,
    [id, by, at, recorded],
  );
}

export async function prepareLift(query: Query, ended: readonly Revocation[], wanted: Lift): Promise<void> {
  for (const revocation of ended) await putLift(query, revocation, wanted, 0);
}

export async function lift(query: Query, revocation: Revocation, wanted: Lift): ReturnType<RevocationStore['lift']> {
  const known = await query('SELECT recorded FROM hopgate_lifts WHERE revocation = $1', [idOf(revocation)]);
  await putLift(query, revocation, wanted, 1);
  await query(`DELETE FROM hopgate_revocations WHERE ${SAME}`, keyOf(revocation));
  return known.length > 0 ? 'known' : 'added';
}
