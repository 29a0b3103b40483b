import { closeSync, existsSync, lstatSync, openSync, readSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { backUp } from '../../approvals/backup.ts';
import { loadPolicy } from '../../config/load.ts';
import { readWithOperands, required, UsageError } from '../../model/arguments.ts';
import { EXIT } from '../../model/exit.ts';
import { messageOf, visible } from '../../model/text.ts';
import { stateFile, stateFiles, type Policy, type StateSettings } from '../../policy/policy.ts';
import type { Usage } from '../help.ts';

export const usage: Usage = {
  summary: 'Copy the database of approvals and revocations, also while serve runs',
  usage: ['hopgate backup --config FILE [--force] DEST'],
  details: `DEST is the file to make, with mode 0600, or a folder in which to make state-TIME.db.

Options:
  --config FILE  The policy, which names stateDir
  --output DEST  The same as DEST; so are --out and --to
  --force        Replace an earlier backup

Keys, recordings and the audit log are not in the copy. For PostgreSQL, use pg_dump.

Exit status: 0 copied, 1 nothing was copied, 78 bad policy, 64 usage.`,
  example: 'hopgate backup --config /etc/hopgate/policy.yaml /var/backups/hopgate.db',
};

const OPTIONS = { config: 'string', output: 'string', out: 'string', to: 'string', force: 'boolean' } as const;
const SQLITE_HEADER = 'SQLite format 3\0';

function sqliteStateOf({ state, file }: Policy): StateSettings {
  if (!state) throw new Error(`${file} has no approvers or stateDir, so there is no database`);
  if (state.database !== undefined)
    throw new Error(`the database is PostgreSQL, which this command does not copy; use pg_dump --table='hopgate_*'`);
  // Unlike existsSync, this throws if the folder is closed to this account.
  if (statSync(stateFile(state, 'state.db'), { throwIfNoEntry: false })) return state;
  throw new Error(`there is no ${stateFile(state, 'state.db')}; serve makes it when it first starts`);
}

function isDatabase(file: string): boolean {
  if (!lstatSync(file).isFile()) return false;
  const [fd, start] = [openSync(file, 'r'), Buffer.alloc(SQLITE_HEADER.length)];
  readSync(fd, start);
  closeSync(fd);
  return start.toString() === SQLITE_HEADER;
}

/** The absolute path of the file to make. */
function destinationOf(given: string, state: StateSettings, force: boolean): string {
  const isFolder = given.endsWith('/') || statSync(given, { throwIfNoEntry: false })?.isDirectory();
  const path = resolve(given, isFolder ? `state-${new Date().toISOString().replace(/[-:]/g, '')}.db` : '');
  if (!existsSync(dirname(path))) throw new Error(`there is no folder ${dirname(path)}`);
  const file = join(realpathSync(dirname(path)), basename(path));
  const own = stateFiles({ folder: realpathSync(state.folder) }).concat(realpathSync(stateFile(state, 'state.db')));
  if (own.includes(file)) throw new Error(`${file} is the gateway's own state`);
  // SQLite would apply that file to the copy.
  if (existsSync(`${file}-wal`)) throw new Error(`${file}-wal exists, and belongs to another database`);
  if (!lstatSync(file, { throwIfNoEntry: false })) return file;
  if (!isDatabase(file)) throw new Error(`${file} exists, and is not an earlier backup`);
  if (!force) throw new Error(`${file} exists; give another name, or --force to replace it`);
  return file;
}

export async function run(args: readonly string[]): Promise<number> {
  const { options, operands } = readWithOperands(args, OPTIONS);
  const [given, ...more] = [options.output, options.out, options.to, ...operands].filter((word) => word !== undefined);
  if (!given || more.length > 0) throw new UsageError('give one destination');
  const policy = loadPolicy(required(options.config, '--config'));
  const replace = options.force ?? false;
  // The copy cannot be interrupted, and to die within it would leave half a file.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => undefined);
  try {
    const state = sqliteStateOf(policy);
    const destination = destinationOf(given, state, replace);
    await backUp(state, destination, { replace });
    process.stdout.write(`Copied the database to ${visible(destination)}\n`);
    return EXIT.ok;
  } catch (error) {
    process.stderr.write(`hopgate: no backup was made: ${visible(messageOf(error))}\n`);
    return 1;
  }
}
