import { chmodSync, existsSync, mkdirSync, statfsSync, statSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../model/text.ts';
import { TIMEOUT_MS, type Driver, type Erasure, type Query, type Row, type Value } from './driver.ts';

/**
 * The part of libsql/promise that is used here, which its own types leave as `any`. `exec` runs in another thread. So it
 * gets all that waits for the disk: a commit, a checkpoint and a rebuild. The rest only changes pages in memory.
 */
interface Connection {
  readonly inTransaction: boolean;
  exec(sql: string): Promise<void>;
  prepare(sql: string): Promise<Statement>;
  close(): void;
}

interface Statement {
  columns(): unknown[];
  all(values: readonly Value[]): Promise<unknown[]>;
  run(values: readonly Value[]): unknown;
}

/** SQLite's own waiting holds up every other statement of this process, so most of the wait is between attempts. */
const BUSY_MS = 5;
const SQLITE_BUSY = 5;

/** Rebuilding the file holds them up too. So it is not done to a large file, and each is followed by a longer rest. */
const MAX_REBUILT_BYTES = 64 * 1024 * 1024;
const REST_FACTOR = 20;

/** With `temp_store`, a rebuild writes no copy of the rows to a temporary file. The log is kept to about 1 MiB. */
const SETTINGS = [
  `busy_timeout=${BUSY_MS}`,
  'journal_mode=WAL',
  'synchronous=FULL',
  'secure_delete=ON',
  'temp_store=MEMORY',
  'wal_autocheckpoint=256',
];

function hasCode(error: unknown, code: string): boolean {
  return error instanceof Error && 'code' in error && error.code === code;
}

function isBusy(error: unknown): boolean {
  return error instanceof Error && 'rawCode' in error && (Number(error.rawCode) & 0xff) === SQLITE_BUSY;
}

/** SQLite gives its -wal and -shm files the mode of this one. */
function makePrivate(file: string): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  try {
    // Never opens a file that exists: closing any descriptor of it would drop this process's locks.
    writeFileSync(file, '', { flag: 'wx', mode: 0o600 });
  } catch (error) {
    if (!hasCode(error, 'EEXIST')) throw error;
    const stat = statSync(file);
    if (!stat.isFile()) throw new Error('not a file', { cause: error });
    if ((stat.mode & 0o077) !== 0) chmodSync(file, 0o600);
  }
}

function freeBytes(file: string): number {
  const { bavail, bsize } = statfsSync(dirname(file));
  return bavail * bsize;
}

async function connect(file: string): Promise<Connection> {
  const { default: Sqlite } = await import('libsql/promise');
  makePrivate(file);
  const database = new Sqlite(file, {}) as unknown as Connection;
  try {
    for (const setting of SETTINGS) await database.exec(`PRAGMA ${setting}`);
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}

function toRow(row: unknown): Row {
  const columns = Object.entries(row as Record<string, Value | ArrayBuffer>);
  return Object.fromEntries(
    columns.map(([name, value]) => [name, value instanceof ArrayBuffer ? Buffer.from(value) : value]),
  );
}

function queryOn(database: Connection): Query {
  return async (sql, values = []) => {
    // SQLite would number `$2` by where it first appears.
    const statement = await database.prepare(sql.replaceAll('$', '?'));
    if (statement.columns().length > 0) return (await statement.all(values)).map(toRow);
    statement.run(values);
    return [];
  };
}

/**
 * Moves the -wal file's rows into the database, and removes that file. SQLite refuses the removal while another
 * connection is open, which then goes on undisturbed. The next `connect` returns to WAL mode.
 */
async function leaveOneFile(database: Connection): Promise<void> {
  await database.exec('PRAGMA wal_checkpoint(TRUNCATE)');
  await database.exec('PRAGMA journal_mode=DELETE');
}

export function sqliteDriver(path: string): Driver {
  // libsql would dial a path that looks like a URL.
  const file = resolve(path);
  let database: Connection | undefined;
  let nextRebuildAt = 0;
  let last: Promise<unknown> = Promise.resolve();

  /** There is one connection, and a statement from outside must not land in its transaction. */
  function inTurn<T>(work: () => T | Promise<T>): Promise<T> {
    const result = last.then(work);
    last = result.catch(() => undefined);
    return result;
  }

  function disconnect(): void {
    database?.close();
    database = undefined;
  }

  async function attempt<T>(work: (database: Connection) => Promise<T>): Promise<T> {
    database ??= await connect(file);
    try {
      return await work(database);
    } catch (error) {
      // libsql keeps a closed connection, and its locks, until its statements are garbage collected.
      if (database.inTransaction) await database.exec('ROLLBACK');
      if (!isBusy(error)) disconnect();
      throw error;
    }
  }

  async function use<T>(work: (database: Connection) => Promise<T>): Promise<T> {
    const deadline = performance.now() + TIMEOUT_MS;
    for (;;) {
      try {
        return await inTurn(() => attempt(work));
      } catch (error) {
        if (!isBusy(error) || performance.now() > deadline) throw error;
      }
      await sleep(10 + Math.random() * 40);
    }
  }

  /**
   * secure_delete zeroes a deleted row. But the log keeps each earlier version of a page until it is truncated, and a
   * page that was rebalanced may keep a stale copy of a row until the file is rebuilt.
   */
  async function erase(connection: Connection, kind: Erasure): Promise<boolean> {
    const query = queryOn(connection);
    const [size] = await query(
      'SELECT (page_count - freelist_count) * page_size AS bytes FROM pragma_page_count, pragma_freelist_count, pragma_page_size',
    );
    const startedAt = performance.now();
    // A rebuild writes all the rows to the log, and must not fill the disk with them.
    const rebuilds =
      Number(size?.bytes) <= Math.min(MAX_REBUILT_BYTES, freeBytes(file) / 2) &&
      (kind === 'last' || (kind === 'whole' && startedAt >= nextRebuildAt));
    if (rebuilds) await connection.exec('VACUUM');
    await connection.exec('PRAGMA wal_checkpoint(TRUNCATE)');
    if (rebuilds) nextRebuildAt = performance.now() + REST_FACTOR * (performance.now() - startedAt);
    return rebuilds && !statSync(`${file}-wal`, { throwIfNoEntry: false })?.size;
  }

  return {
    read: (sql, values) => use((connection) => queryOn(connection)(sql, values)),
    write: (work) =>
      use(async (connection) => {
        await connection.exec('BEGIN IMMEDIATE');
        const result = await work(queryOn(connection));
        await connection.exec('COMMIT');
        return result;
      }),
    erase: (kind) => inTurn(() => attempt((connection) => erase(connection, kind))),
    async room(query) {
      const [free] = await query(
        'SELECT freelist_count * page_size AS bytes FROM pragma_freelist_count, pragma_page_size',
      );
      return freeBytes(file) + Number(free?.bytes);
    },
    explain: (error) => `${file}: ${messageOf(error)}`,
    close: () =>
      inTurn(async () => {
        if (existsSync(`${file}-wal`)) await attempt(leaveOneFile).catch(() => undefined);
        disconnect();
      }),
  };
}
