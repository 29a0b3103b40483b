import { execFileSync, spawn, spawnSync, type ChildProcess, type SpawnOptions } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { chownSync, existsSync, mkdtempSync, readdirSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { CACHE, unpack } from './debian.ts';
import { removeFolder } from './paths.ts';
import { freePort } from './ports.ts';
import { waitUntil } from './process.ts';

const UNPACKED = join(CACHE, 'postgresql');
const NOBODY = 65534;

export interface Postgres {
  /** Of a superuser, with a password. */
  readonly url: string;
  /** Drops its clients and keeps its data. */
  stop(): Promise<void>;
  /** Again, on the same port. */
  start(): Promise<void>;
  /** Restarts it with this key and certificate. Clients may still do without TLS. */
  useTls(pair: { key: string; cert: string }): Promise<void>;
  /** Stops it and removes its folder. */
  close(): Promise<void>;
}

function children(folder: string): string[] {
  return existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [];
}

function serverIn(folders: readonly string[]): string | undefined {
  return folders.find((folder) => ['initdb', 'postgres'].every((name) => existsSync(join(folder, name))));
}

function debianFolders(tree: string): string[] {
  return children(join(tree, 'usr/lib/postgresql')).map((version) => join(version, 'bin'));
}

/** The folder of the server's programs, and where they find libraries that are not the machine's. */
function findServer(folder: string, account: SpawnOptions): { bin: string; libraries: string[] } {
  const installed = serverIn([...debianFolders('/'), ...(process.env.PATH ?? '').split(delimiter)]);
  if (installed !== undefined) return { bin: installed, libraries: [] };

  if (!existsSync(UNPACKED)) unpack([{ name: 'postgresql', destination: UNPACKED }]);
  let tree = UNPACKED;
  // A checkout in root's home is closed to nobody.
  if (spawnSync('test', ['-x', join(tree, 'usr')], account).status !== 0) {
    tree = join(folder, 'tree');
    execFileSync('cp', ['-a', UNPACKED, tree]);
  }
  const bin = serverIn(debianFolders(tree));
  if (bin === undefined) throw new Error(`${UNPACKED} holds no server. Remove it, or install postgresql.`);
  const libraries = ['usr/lib', 'lib'].flatMap((place) => children(join(tree, place)));
  return { bin, libraries: libraries.filter((place) => place.includes('-linux-')) };
}

/** Makes a cluster in the folder, and returns what starts its server. */
function makeCluster(folder: string, password: string): (port: number) => ChildProcess {
  // PostgreSQL will not run as root.
  const account = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  writeFileSync(join(folder, 'password'), password);
  if (account.uid) for (const file of [folder, join(folder, 'password')]) chownSync(file, NOBODY, NOBODY);
  const { bin, libraries } = findServer(folder, account);
  const env = { PATH: process.env.PATH, LC_ALL: 'C', LD_LIBRARY_PATH: libraries.join(delimiter) };
  const options = { ...account, cwd: folder, env };
  const setup = ['-D', 'data', '-U', 'hopgate', '--pwfile=password', '-A', 'scram-sha-256', '-E', 'UTF8', '--no-sync'];
  execFileSync(join(bin, 'initdb'), setup, { ...options, stdio: 'pipe' });
  const settings = ['-D', 'data', '-h', '127.0.0.1', '-k', '', '--fsync=off', '--jit=off', '--shared_buffers=16MB'];
  return (port) =>
    spawn(join(bin, 'postgres'), [...settings, '-p', String(port)], {
      ...options,
      stdio: ['ignore', 'ignore', 'pipe'],
    });
}

/** A real PostgreSQL on loopback: the machine's own programs, or else Debian's, unpacked into `.cache` on first use. */
export async function startPostgres(): Promise<Postgres> {
  // Not under the test run's folder, which only its owner can enter.
  const folder = mkdtempSync(join(tmpdir(), 'hopgate-postgres-'));
  const password = randomBytes(12).toString('hex');
  let server: ChildProcess | undefined;
  const isRunning = (): boolean => server?.exitCode === null && server.signalCode === null;
  const interrupt = (): void => void server?.kill('SIGINT');

  async function stop(): Promise<void> {
    interrupt();
    await waitUntil('PostgreSQL has stopped', () => !isRunning(), 60_000);
  }

  async function close(): Promise<void> {
    await stop();
    process.off('exit', interrupt);
    removeFolder(folder);
  }

  process.on('exit', interrupt);
  try {
    const launch = makeCluster(folder, password);
    const port = await freePort();
    const start = async (): Promise<void> => {
      if (isRunning()) return;
      let log = '';
      server = launch(port);
      server.stderr?.on('data', (chunk: Buffer) => (log += String(chunk)));
      await waitUntil('PostgreSQL is ready', () => log.includes('ready to accept connections') || !isRunning(), 60_000);
      if (!isRunning()) throw new Error(`PostgreSQL did not start:\n${log}`);
    };
    const useTls: Postgres['useTls'] = async ({ key, cert }) => {
      await stop();
      for (const [name, text] of Object.entries({
        'server.key': key,
        'server.crt': cert,
        'postgresql.auto.conf': 'ssl = on\n',
      })) {
        writeFileSync(join(folder, 'data', name), text, { mode: 0o600 });
        if (process.getuid?.() === 0) chownSync(join(folder, 'data', name), NOBODY, NOBODY);
      }
      await start();
    };
    await start();
    return { url: `postgres://hopgate:${password}@127.0.0.1:${port}/postgres`, stop, start, useTls, close };
  } catch (error) {
    await close();
    throw error;
  }
}
