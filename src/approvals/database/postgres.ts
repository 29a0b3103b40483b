import { unescape } from 'node:querystring';
import type { PoolClient, PoolConfig } from 'pg';
import { messageOf } from '../../model/text.ts';
import { TIMEOUT_MS, type Driver, type Query, type Row } from './driver.ts';
import { splitTls, tlsAdvice, tlsOptions } from './postgres-tls.ts';

/** "hopg" in ASCII. People set the pace of writes, so one lock for all costs little and rules out races. */
const WRITERS_LOCK = 0x686f7067;

const BEGIN = [
  // At a stricter level, which a server may have as its default, the snapshot would date from before the lock.
  'BEGIN ISOLATION LEVEL READ COMMITTED',
  `SET LOCAL statement_timeout = ${TIMEOUT_MS}`,
  // Frees the lock of a gateway that froze or lost its network.
  `SET LOCAL idle_in_transaction_session_timeout = ${TIMEOUT_MS}`,
  // Otherwise a crash of the server could undo the spending of an approval.
  "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'",
  `SELECT pg_advisory_xact_lock(${WRITERS_LOCK})`,
].join('; ');

const ignore = (): void => undefined;

/** Each spelling of each password in the URL, longest first. */
function passwordsIn(url: string): string[] {
  const login = url.slice(url.indexOf('//') + 2, Math.max(url.lastIndexOf('@'), 0));
  const inLogin = login.includes(':') ? login.slice(login.indexOf(':') + 1) : '';
  const inQuery = new URLSearchParams(url.slice(url.indexOf('?') + 1)).getAll('password');
  return [inLogin, unescape(inLogin), ...inQuery].filter(Boolean).sort((a, b) => b.length - a.length);
}

interface Connections {
  readonly connect: () => Promise<PoolClient>;
  readonly end: () => Promise<void>;
}

async function makePool(url: string): Promise<Connections> {
  // Pieces of a password with a bare / ? or # would be read as host, port and database, and be quoted in errors.
  const rest = /^postgres(?:ql)?:\/\/[^/?#]*(.*)$/s.exec(url)?.[1];
  if (rest === undefined || rest.includes('@')) {
    throw new Error('the URL must be postgres://USER:PASSWORD@HOST/NAME, with any other / ? # or @ percent-encoded');
  }
  const { default: pg } = await import('pg');
  const { rest: connectionString, given } = splitTls(url);
  // The driver's own reading of the URL, of a `host=` in it and of PGHOST. This client never connects.
  const { host } = new pg.Client({ connectionString, ssl: true });
  const pool = new pg.Pool({
    connectionString,
    ssl: tlsOptions(given, host),
    // The driver refuses any other value.
    sslnegotiation: given.get('sslnegotiation') as PoolConfig['sslnegotiation'],
    fallback_application_name: 'hopgate',
    connectionTimeoutMillis: TIMEOUT_MS,
    query_timeout: TIMEOUT_MS,
    keepAlive: true,
    allowExitOnIdle: true,
  });
  // A lost connection is an event, which ends the process if nobody listens. The query that needs it fails by itself.
  pool.on('error', ignore);
  pool.on('connect', (client) => client.on('error', ignore));
  return {
    connect: () =>
      pool.connect().catch((error: unknown) => {
        // A certificate's file may be mended or renewed while hopgate runs.
        pool.options.ssl = tlsOptions(given, host);
        throw error;
      }),
    end: () => pool.end(),
  };
}

export function postgresDriver(url: string): Driver {
  let made: Promise<Connections> | undefined;

  async function use<T>(work: (query: Query) => Promise<T>): Promise<T> {
    made ??= makePool(url).catch((error: unknown) => {
      made = undefined;
      throw error;
    });
    const client = await (await made).connect();
    try {
      const result = await work(async (sql, values = []) => (await client.query<Row>(sql, [...values])).rows);
      client.release();
      return result;
    } catch (error) {
      // Dropping the connection rolls back, and needs no answer from the server.
      client.release(true);
      throw error;
    }
  }

  return {
    read: (sql, values) => use((query) => query(sql, values)),
    write: (work) =>
      use(async (query) => {
        await query(BEGIN);
        const result = await work(query);
        await query('COMMIT');
        return result;
      }),
    // Old row versions stay until the server vacuums them, and in its log and its backups.
    erase: () => Promise.resolve(true),
    timeSql: 'FLOOR(EXTRACT(EPOCH FROM clock_timestamp()) * 1000)',
    room: () => Promise.resolve(Infinity),
    explain(error) {
      // A host with several addresses fails with one error for each, and no message of its own.
      const message = messageOf(error instanceof AggregateError ? error.errors[0] : error);
      const cause = passwordsIn(url).reduce((text, password) => text.replaceAll(password, '***'), message);
      return `PostgreSQL: ${[cause, tlsAdvice(error) ?? []].flat().join('; ')}`;
    },
    async close() {
      await made?.then((pool) => pool.end(), ignore);
    },
  };
}
