import { chmodSync, existsSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type Database from 'libsql';
import { messageOf } from '../../model/text.ts';
import { TIMEOUT_MS, type Driver, type Erasure, type Query, type Row, type Value } from './driver.ts';

/** SQLite's own waiting stops every connection that this process serves, so most of the wait is between attempts. */
const BUSY_MS = 5;
const SQLITE_BUSY = 5;

/** Rebuilding the file stops this process too. So it is not done to a large file, and each is followed by a longer rest. */
const MAX_REBUILT_BYTES = 64 * 1024 * 1024;
const REST_FACTOR = 20;

/** With `temp_store`, a rebuild writes no copy of the rows to a temporary file. */
const SETTINGS = [
  `busy_timeout=${BUSY_MS}`,
  'journal_mode=WAL',
  'synchronous=FULL',
  'secure_delete=ON',
  'temp_store=MEMORY',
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

async function connect(file: string): Promise<Database.Database> {
  const { default: Sqlite } = await import('libsql');
  makePrivate(file);
  const database = new Sqlite(file);
  try {
    for (const setting of SETTINGS) database.exec(`PRAGMA ${setting}`);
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

function queryOn(database: Database.Database): Query {
  return (sql, values = []) => {
    // SQLite would number `$2` by where it first appears.
    const statement = database.prepare(sql.replaceAll('$', '?'));
    if (statement.columns().length > 0) return Promise.resolve(statement.all(values).map(toRow));
    statement.run(values);
    return Promise.resolve([]);
  };
}

/**
 * Moves the -wal file's rows into the database, and removes that file. SQLite refuses the removal while another
 * connection is open, which then goes on undisturbed. The next `connect` returns to WAL mode.
 */
function leaveOneFile(database: Database.Database): Promise<void> {
  database.exec('PRAGMA wal_checkpoint(TRUNCATE)');
  database.exec('PRAGMA journal_mode=DELETE');
  return Promise.resolve();
}

export function sqliteDriver(path: string): Driver {
  // libsql would dial a path that looks like a URL.
  const file = resolve(path);
  let database: Database.Database | undefined;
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

  async function attempt<T>(work: (database: Database.Database) => Promise<T>): Promise<T> {
    database ??= await connect(file);
    try {
      return await work(database);
    } catch (error) {
      // libsql keeps a closed connection, and its locks, until its statements are garbage collected.
      if (database.inTransaction) database.exec('ROLLBACK');
      if (!isBusy(error)) disconnect();
      throw error;
    }
  }

  async function use<T>(work: (database: Database.Database) => Promise<T>): Promise<T> {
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
  async function erase(connection: Database.Database, kind: Erasure): Promise<boolean> {
    const query = queryOn(connection);
    const [size] = await query(
      'SELECT (page_count - freelist_count) * page_size AS bytes FROM pragma_page_count, pragma_freelist_count, pragma_page_size',
    );
    const startedAt = performance.now();
    const rebuilds =
      Number(size?.bytes) <= MAX_REBUILT_BYTES && (kind === 'last' || (kind === 'whole' && startedAt >= nextRebuildAt));
    if (rebuilds) connection.exec('VACUUM');
    const [checkpoint] = await query('PRAGMA wal_checkpoint(TRUNCATE)');
    if (rebuilds) nextRebuildAt = performance.now() + REST_FACTOR * (performance.now() - startedAt);
    return rebuilds && checkpoint?.busy === 0;
  }

  return {
    read: (sql, values) => use((connection) => queryOn(connection)(sql, values)),
    write: (work) =>
      use(async (connection) => {
        connection.exec('BEGIN IMMEDIATE');
        const result = await work(queryOn(connection));
        connection.exec('COMMIT');
        return result;
      }),
    erase: (kind) => inTurn(() => attempt((connection) => erase(connection, kind))),
    explain: (error) => `${file}: ${messageOf(error)}`,
    close: () =>
      inTurn(async () => {
        if (existsSync(`${file}-wal`)) await attempt(leaveOneFile).catch(() => undefined);
        disconnect();
      }),
  };
}
