import type { ApprovalRequest, Asked, Change, Draft, RepeatVote, Scope, State, VoteEffect } from '../store.ts';
import { noteChange } from './clock.ts';
import type { Query, Row, Value } from './driver.ts';
import { dropUnanswered } from './forget.ts';
import * as inputs from './inputs.ts';
import { refill, reopen } from './reopen.ts';
import { addGrant, endGrantOf } from './repeat-grants.ts';
import { UNREVOKED } from './revocation-queries.ts';

/* The statements of the store's methods. Those that write run alone (`Driver.write`), so what they read stays true. */

function optional<Key extends string>(key: Key, value: Value | undefined): Partial<Record<Key, string>> {
  return typeof value === 'string' ? ({ [key]: value } as Record<Key, string>) : {};
}

function toScope(row: Row): Scope {
  return { agent: String(row.agent), ...optional('instance', row.instance) };
}

function toStored(row: Row): ApprovalRequest {
  return {
    id: String(row.id),
    kind: row.kind as ApprovalRequest['kind'],
    ...toScope(row),
    digest: String(row.digest),
    detail: String(row.detail),
    createdAt: Number(row.created_at),
    expiresAt: Number(row.expires_at),
    state: row.state as State,
    votes: JSON.parse(String(row.votes)) as string[],
    ...optional('closedBy', row.closed_by),
    ...optional('reason', row.reason),
    ...optional('agentReason', row.agent_reason),
    ...optional('repeatOf', row.repeat_of),
    ...optional('reopenedFrom', row.reopened_from),
    ...(typeof row.repeat_votes === 'string' && { repeatVotes: JSON.parse(row.repeat_votes) as RepeatVote[] }),
  };
}

async function select(query: Query, where: string, values: readonly Value[]): Promise<ApprovalRequest[]> {
  return (await query(`SELECT * FROM hopgate_requests WHERE ${where} ORDER BY created_at, id`, values)).map(toStored);
}

/** What the draft would become, unless that is a new request. */
export async function insteadOf(query: Query, draft: Draft, maxOpen: number): Promise<Asked | undefined> {
  const { agent, digest, createdAt } = draft;
  const standing = "digest = $1 AND expires_at > $2 AND state IN ('open', 'granted', 'denied')";
  const [same] = await select(query, standing, [digest, createdAt]);
  if (same?.state === 'open' && same.reopenedFrom !== undefined) return undefined;
  if (same && !(await inputs.voidIfGone(query, same.id))) return { request: same, created: false };

  const [open] = await query(
    "SELECT COUNT(*) AS total FROM hopgate_requests WHERE state = 'open' AND agent = $1 AND expires_at > $2",
    [agent, createdAt],
  );
  return Number(open?.total) >= maxOpen ? 'full' : undefined;
}

/** Makes the request for an input that has been stored. */
export async function create(query: Query, draft: Draft, maskedDetail?: string): Promise<Asked> {
  const { id, kind, agent, instance = null, digest, detail, createdAt, expiresAt, agentReason = null } = draft;
  if (!(await inputs.isWhole(query, id))) throw new Error('an input was dropped while it was being stored');
  await query('UPDATE hopgate_inputs SET begun_at = NULL WHERE id = $1', [id]);
  const refilled = await refill(query, draft, maskedDetail);
  const request = refilled === undefined ? undefined : await get(query, refilled);
  if (request) return { request, created: true };
  await query(
    `INSERT INTO hopgate_requests (id, kind, agent, instance, digest, detail, created_at, expires_at, state, votes,
      masked_detail, agent_reason, repeat_votes) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, 'open', '[]', $9, $10, '[]')`,
    [id, kind, agent, instance, digest, detail, createdAt, expiresAt, maskedDetail ?? null, agentReason],
  );
  await query('UPDATE hopgate_clock SET seen = $1 WHERE seen < $1', [createdAt]);
  await dropUnanswered(query, agent);
  return { request: { ...draft, state: 'open', votes: [], repeatVotes: [] }, created: true };
}

export async function get(query: Query, id: string): Promise<ApprovalRequest | undefined> {
  return (await select(query, 'id = $1', [id]))[0];
}

export async function changedSince(query: Query, changes: number): Promise<string[]> {
  return (await query('SELECT id FROM hopgate_requests WHERE changed > $1', [changes])).map(({ id }) => String(id));
}

export async function grantEnds(query: Query): Promise<Map<string, number>> {
  const rows = await query("SELECT id, expires_at FROM hopgate_requests WHERE state = 'granted'");
  return new Map(rows.map((row) => [String(row.id), Number(row.expires_at)]));
}

export function list(query: Query, state: State, now: number, agent?: string): Promise<ApprovalRequest[]> {
  const where = 'state = $1 AND expires_at > $2 AND agent = COALESCE($3, agent)';
  return select(query, where, [state, now, agent ?? null]);
}

export async function vote(
  query: Query,
  id: string,
  approver: string,
  now: number,
  effect: VoteEffect = () => ({ from: 'open', to: 'open' }),
): Promise<boolean> {
  const [request] = await select(query, "id = $1 AND state IN ('open', 'denied') AND expires_at > $2", [id, now]);
  if (!request || (await inputs.voidIfGone(query, id))) return false;
  const wanted = effect(request);
  if (!wanted || !(await change(query, id, wanted, now))) return false;
  const { votes = [...new Set([...request.votes, approver])], repeatVotes = request.repeatVotes, grant } = wanted;
  await query('UPDATE hopgate_requests SET votes = $2, repeat_votes = $3 WHERE id = $1', [
    id,
    JSON.stringify(votes),
    request.repeatVotes ? JSON.stringify(repeatVotes) : null,
  ]);
  if (grant !== undefined || request.votes.some((each) => !votes.includes(each))) await endGrantOf(query, id);
  if (grant) await addGrant(query, id, grant);
  return true;
}

export async function setAgentReason(query: Query, id: string, reason: string, now: number): Promise<boolean> {
  const where = "id = $1 AND state = 'open' AND votes = '[]' AND expires_at > $3";
  const sql = `UPDATE hopgate_requests SET agent_reason = $2 WHERE ${where} RETURNING id`;
  return (await query(sql, [id, reason, now])).length > 0;
}

export async function change(query: Query, id: string, wanted: Change, now: number): Promise<boolean> {
  const { from, to, expiresAt = null, closedBy = null, reason = null, ifVotes } = wanted;
  const reverses = from === 'denied' && to !== 'denied';
  const permits = to === 'spent' || to === 'granted' || reverses;
  const votes = ifVotes && (await get(query, id))?.votes;
  if (ifVotes?.some((each) => !votes?.includes(each))) return false;
  if (to === 'spent' && (await inputs.voidIfGone(query, id))) return false;
  const changed = await query(
    `UPDATE hopgate_requests SET state = $4, expires_at = COALESCE($5, expires_at),
        closed_by = COALESCE($6, closed_by), reason = COALESCE($7, reason)
      WHERE id = $1 AND state = $2 AND expires_at > $3 ${permits ? `AND ${UNREVOKED}` : ''} RETURNING id`,
    [id, from, now, to, expiresAt, closedBy, reason],
  );
  if (changed.length === 0) return false;
  if (reverses) await reopen(query, id);
  await noteChange(query, id);
  return true;
}
