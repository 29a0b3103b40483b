import type { ApprovalRequest, Change, Draft, Scope, State, Store } from '../store.ts';
import type { Query, Row, Value } from './driver.ts';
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
  };
}

async function select(query: Query, where: string, values: readonly Value[]): Promise<ApprovalRequest[]> {
  return (await query(`SELECT * FROM hopgate_requests WHERE ${where} ORDER BY created_at, id`, values)).map(toStored);
}

export async function ask(
  query: Query,
  draft: Draft,
  stdin: Buffer,
  maxOpen: number,
  maskedDetail?: string,
): ReturnType<Store['ask']> {
  const { id, kind, agent, instance = null, digest, detail, createdAt, expiresAt } = draft;
  const standing = "digest = $1 AND expires_at > $2 AND state IN ('open', 'granted', 'denied')";
  const [same] = await select(query, standing, [digest, createdAt]);
  if (same) return { request: same, created: false };

  const [open] = await query(
    "SELECT COUNT(*) AS total FROM hopgate_requests WHERE state = 'open' AND agent = $1 AND expires_at > $2",
    [agent, createdAt],
  );
  if (Number(open?.total) >= maxOpen) return 'full';

  await query(
    `INSERT INTO hopgate_requests (id, kind, agent, instance, digest, detail, created_at, expires_at, state, votes,
      masked_detail) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, 'open', '[]', $9)`,
    [id, kind, agent, instance, digest, detail, createdAt, expiresAt, maskedDetail ?? null],
  );
  await query('INSERT INTO hopgate_inputs (id, bytes) VALUES ($1, $2)', [id, stdin]);
  return { request: { ...draft, state: 'open', votes: [] }, created: true };
}

export async function get(query: Query, id: string): Promise<ApprovalRequest | undefined> {
  return (await select(query, 'id = $1', [id]))[0];
}

export async function stdinOf(query: Query, id: string): Promise<Buffer | undefined> {
  const [row] = await query('SELECT bytes FROM hopgate_inputs WHERE id = $1', [id]);
  return row?.bytes as Buffer | undefined;
}

export function list(query: Query, state: State, now: number, agent?: string): Promise<ApprovalRequest[]> {
  const where = 'state = $1 AND expires_at > $2 AND agent = COALESCE($3, agent)';
  return select(query, where, [state, now, agent ?? null]);
}

export async function vote(query: Query, id: string, approver: string, now: number): Promise<boolean> {
  const [request] = await select(query, "id = $1 AND state = 'open' AND expires_at > $2", [id, now]);
  if (!request) return false;
  const votes = [...new Set([...request.votes, approver])];
  await query('UPDATE hopgate_requests SET votes = $2 WHERE id = $1', [id, JSON.stringify(votes)]);
  return true;
}

export async function change(query: Query, id: string, wanted: Change, now: number): Promise<boolean> {
  const { from, to, expiresAt = null, closedBy = null, reason = null } = wanted;
  const permits = to === 'spent' || to === 'granted';
  const changed = await query(
    `UPDATE hopgate_requests SET state = $4, expires_at = COALESCE($5, expires_at),
        closed_by = COALESCE($6, closed_by), reason = COALESCE($7, reason)
      WHERE id = $1 AND state = $2 AND expires_at > $3 ${permits ? `AND ${UNREVOKED}` : ''} RETURNING id`,
    [id, from, now, to, expiresAt, closedBy, reason],
  );
  return changed.length > 0;
}
