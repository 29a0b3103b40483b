import type { VoteChange } from '../store.ts';
import { noteChange } from './clock.ts';
import type { Query } from './driver.ts';

/* A grant for repeats is a row of its own, in force from the start. Its column `repeat_of` names the request that was shown. */

const END = "UPDATE hopgate_requests SET state = 'void', reason = 'its approval has ended' WHERE state = 'granted'";

export async function addGrant(query: Query, of: string, grant: NonNullable<VoteChange['grant']>): Promise<void> {
  const { id, agent, instance = null, digest, detail, createdAt, expiresAt, votes, agentReason = null } = grant;
  await query(
    `INSERT INTO hopgate_requests (id, kind, agent, instance, digest, detail, masked_detail, created_at, expires_at, state,
      votes, agent_reason, repeat_of) VALUES ($1, 'grant', $2, $3, $4, $5, $5, $6, $7, 'granted', $8, $9, $10)`,
    [id, agent, instance, digest, detail, createdAt, expiresAt, JSON.stringify(votes), agentReason, of],
  );
  await noteChange(query, id);
}

export async function endGrantOf(query: Query, id: string): Promise<void> {
  await query(`${END} AND repeat_of = $1`, [id]);
}

/** Ends the grants whose requests were denied or made void. */
export async function endUnusedGrants(query: Query): Promise<void> {
  const shown = 'SELECT shown.state FROM hopgate_requests shown WHERE shown.id = hopgate_requests.repeat_of';
  await query(`${END} AND (${shown}) IN ('denied', 'void')`);
}
