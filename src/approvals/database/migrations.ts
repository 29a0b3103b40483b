import type { Query } from './driver.ts';

/**
 * Entry N takes the schema to version N + 1. Add to the end, and never edit one that has been released. Both databases
 * read the same text: SQLite stores bytes unchanged in a column of any type.
 *
 * No index holds an instance, since a certificate's key ID can be longer than PostgreSQL lets an index entry be.
 */
const MIGRATIONS: readonly (readonly string[])[] = [
  [
    `CREATE TABLE hopgate_requests (
      id TEXT PRIMARY KEY, kind TEXT NOT NULL, agent TEXT NOT NULL, instance TEXT, digest TEXT NOT NULL,
      detail TEXT NOT NULL, created_at BIGINT NOT NULL, expires_at BIGINT NOT NULL, state TEXT NOT NULL,
      votes TEXT NOT NULL, closed_by TEXT, reason TEXT)`,
    'CREATE INDEX hopgate_requests_by_digest ON hopgate_requests (digest)',
    'CREATE INDEX hopgate_requests_by_state ON hopgate_requests (state, expires_at)',
    'CREATE INDEX hopgate_requests_by_expiry ON hopgate_requests (expires_at)',
    'CREATE TABLE hopgate_inputs (id TEXT PRIMARY KEY, bytes BYTEA NOT NULL)',
    `CREATE TABLE hopgate_revocations (
      agent TEXT NOT NULL, instance TEXT, revoked_by TEXT NOT NULL, revoked_at BIGINT NOT NULL)`,
  ],
  [
    // What a row still keeps: see forget.ts. Earlier rows keep all, and so are cleaned like any other.
    "ALTER TABLE hopgate_requests ADD COLUMN keeps TEXT NOT NULL DEFAULT 'all'",
    'ALTER TABLE hopgate_requests ADD COLUMN masked_detail TEXT',
    'CREATE INDEX hopgate_requests_by_keeps ON hopgate_requests (keeps)',
  ],
  [
    // See revocation.ts. A lift counts once it is recorded, and is kept for good.
    'ALTER TABLE hopgate_revocations ADD COLUMN id TEXT',
    'ALTER TABLE hopgate_revocations ADD COLUMN request_id TEXT',
    `CREATE TABLE hopgate_lifts (
      revocation TEXT PRIMARY KEY, lifted_by TEXT NOT NULL, lifted_at BIGINT NOT NULL, recorded INTEGER NOT NULL)`,
  ],
  [
    // See clock.ts.
    'CREATE TABLE hopgate_clock (seen BIGINT NOT NULL, steps INTEGER NOT NULL, changes BIGINT NOT NULL)',
    'INSERT INTO hopgate_clock VALUES (0, 0, 0)',
    'ALTER TABLE hopgate_requests ADD COLUMN changed BIGINT NOT NULL DEFAULT 0',
    'CREATE INDEX hopgate_requests_by_change ON hopgate_requests (changed)',
    // With these, `tidy` reads only the rows that are due, and `ask` only those of one agent.
    'DROP INDEX hopgate_requests_by_keeps',
    'CREATE INDEX hopgate_requests_by_keeps ON hopgate_requests (keeps, state)',
    'CREATE INDEX hopgate_requests_by_keeps_until ON hopgate_requests (keeps, expires_at)',
    'CREATE INDEX hopgate_requests_by_agent ON hopgate_requests (agent, state, expires_at)',
    // See inputs.ts. The input of an earlier version is one piece, and is not rewritten: it has no size, and no cost.
    'ALTER TABLE hopgate_inputs ADD COLUMN agent TEXT',
    'ALTER TABLE hopgate_inputs ADD COLUMN size BIGINT',
    'ALTER TABLE hopgate_inputs ADD COLUMN cost BIGINT',
    'ALTER TABLE hopgate_inputs ADD COLUMN begun_at BIGINT',
    'CREATE INDEX hopgate_inputs_by_agent ON hopgate_inputs (agent, begun_at, id, cost)',
    'CREATE INDEX hopgate_inputs_by_start ON hopgate_inputs (begun_at, cost)',
    `CREATE TABLE hopgate_input_pieces (
      id TEXT NOT NULL, start BIGINT NOT NULL, bytes BYTEA NOT NULL, PRIMARY KEY (id, start))`,
  ],
  [
    // See kept.ts.
    `CREATE TABLE hopgate_kept (
      id TEXT NOT NULL, kind TEXT NOT NULL, agent TEXT NOT NULL, approval_id TEXT, state TEXT NOT NULL,
      kept_at BIGINT NOT NULL, expires_at BIGINT NOT NULL, size BIGINT NOT NULL, pieces TEXT, bytes BYTEA,
      PRIMARY KEY (id, kind))`,
    'CREATE INDEX hopgate_kept_by_agent ON hopgate_kept (agent, kind, kept_at, id)',
    'CREATE INDEX hopgate_kept_by_approval ON hopgate_kept (approval_id)',
    'CREATE INDEX hopgate_kept_by_state ON hopgate_kept (state, kept_at)',
    'CREATE INDEX hopgate_kept_by_expiry ON hopgate_kept (kind, expires_at)',
    'CREATE INDEX hopgate_kept_with_content ON hopgate_kept (expires_at, pieces) WHERE pieces IS NOT NULL',
    // See `ApprovalRequest` in store.ts.
    'ALTER TABLE hopgate_requests ADD COLUMN agent_reason TEXT',
    'ALTER TABLE hopgate_requests ADD COLUMN repeat_votes TEXT',
    'ALTER TABLE hopgate_requests ADD COLUMN repeat_of TEXT',
    'ALTER TABLE hopgate_requests ADD COLUMN reopened_from TEXT',
  ],
];

/** Throws if a newer hopgate has migrated the database. */
export async function checkVersion(query: Query): Promise<number> {
  const [row] = await query('SELECT MAX(version) AS version FROM hopgate_migrations');
  const version = Number(row?.version ?? 0);
  if (version <= MIGRATIONS.length) return version;
  throw new Error(
    `its schema is version ${version}, from a newer hopgate; this one knows up to ${MIGRATIONS.length} and must be upgraded`,
  );
}

/** Call it inside `Driver.write`: of two processes that start together, the second then finds the work done. */
export async function migrate(query: Query): Promise<void> {
  await query('CREATE TABLE IF NOT EXISTS hopgate_migrations (version INTEGER PRIMARY KEY)');
  let version = await checkVersion(query);
  for (const statements of MIGRATIONS.slice(version)) {
    for (const statement of statements) await query(statement);
    await query('INSERT INTO hopgate_migrations (version) VALUES ($1)', [++version]);
  }
}
