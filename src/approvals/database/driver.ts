export type Value = string | number | Buffer | null;

export type Row = Readonly<Record<string, Value>>;

/** Runs one statement, whose parameters are `$1`, `$2`, ..., and gives its rows. */
export type Query = (sql: string, values?: readonly Value[]) => Promise<Row[]>;

/** All that differs between SQLite and PostgreSQL. */
export type Erasure = 'quick' | 'whole' | 'last';

export interface Driver {
  /** One statement, which waits for no writer. */
  readonly read: Query;
  /** A transaction that runs alone among all writers, in any process, and is on disk when it resolves. */
  write<T>(work: (query: Query) => Promise<T>): Promise<T>;
  /**
   * Removes what past writes deleted from the database's files, as far as a client can. False if some of the work was
   * put off, and the call must be repeated. A `quick` one puts off all that is slow, and no call follows the `last`.
   */
  erase(kind: Erasure): Promise<boolean>;
  /** The database's time in milliseconds, as an expression. Absent where its clock is this machine's. */
  readonly timeSql?: string;
  /** How many more bytes its disk can take, as far as a client can tell. */
  readonly room: (query: Query) => Promise<number>;
  /** What went wrong, with no secret in it. */
  explain(error: unknown): string;
  close(): Promise<void>;
}

/** How long to wait for a connection, a lock or an answer. */
export const TIMEOUT_MS = 5000;
