import {
  closeSync,
  existsSync,
  fsyncSync,
  linkSync,
  mkdtempSync,
  openSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { syncFolder } from '../audit/file.ts';
import { revocationFiles, stateFile, type StateSettings } from '../policy/policy.ts';
import { TIMEOUT_MS } from './database/driver.ts';
import { openStore } from './database/open.ts';
import { Revocations } from './revocations.ts';

/** One read transaction, so the copy is of one moment and no writer waits for it. The schema stays as it is. */
async function copyDatabase(from: string, to: string): Promise<void> {
  const { default: Sqlite } = await import('libsql');
  // SQLite keeps the mode of an empty file.
  writeFileSync(to, '', { flag: 'wx', mode: 0o600 });
  const database = new Sqlite(from);
  try {
    database.exec(`PRAGMA busy_timeout=${TIMEOUT_MS}`);
    database.exec(`VACUUM INTO '${to.replaceAll("'", "''")}'`);
  } finally {
    database.close();
  }
}

/** Adds the revocations that the gateway has taken and the database has not yet been able to store. */
async function addUnstored(state: StateSettings, file: string): Promise<void> {
  const unstored = new Revocations(revocationFiles(state)).entries.filter(({ stored }) => !stored);
  const store = openStore({ kind: 'sqlite', file });
  try {
    for (const revocation of unstored) await store.revoke(revocation);
  } finally {
    await store.close();
  }
  if (existsSync(`${file}-wal`)) throw new Error('the copy could not be completed');
}

/** Unlike a rename, a link fails if the name has been taken meanwhile. Some file systems have no links. */
function publishNew(draft: string, destination: string): void {
  try {
    linkSync(draft, destination);
  } catch (error) {
    if (existsSync(destination)) throw error;
    renameSync(draft, destination);
  }
}

/** Copies the SQLite database to an absolute path, where the copy appears whole or not at all. */
export async function backUp(
  state: StateSettings,
  destination: string,
  { replace }: { replace: boolean },
): Promise<void> {
  const folder = mkdtempSync(join(dirname(destination), `.${basename(destination)}.partial-`));
  try {
    const draft = join(folder, 'state.db');
    await copyDatabase(stateFile(state, 'state.db'), draft);
    await addUnstored(state, draft);
    const fd = openSync(draft, 'r');
    fsyncSync(fd);
    closeSync(fd);
    if (replace) renameSync(draft, destination);
    else publishNew(draft, destination);
    syncFolder(dirname(destination));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
