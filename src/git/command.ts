import { spawn, type ChildProcess } from 'node:child_process';
import { Refusal } from '../model/reasons.ts';
import { findProgram } from '../run/find-program.ts';
import { OUT_OF_MEMORY, type Turn } from './turns.ts';

/** A bare repository of the gateway's own, and the environment in which git runs there. */
export interface Repository {
  readonly dir: string;
  readonly env: NodeJS.ProcessEnv;
  /** Bounds the memory and the priority of each git that is started, and stops it. */
  readonly turn?: Turn;
  /** A locked descriptor. git inherits it, so that the lock lasts while git outlives a killed service. */
  readonly lock?: number;
}

export interface Output {
  readonly status: number | null;
  readonly stdout: Buffer;
  readonly stderr: string;
  /** git wrote more than the limit, and was stopped. */
  readonly overflowed: boolean;
}

export interface Options {
  readonly input?: string | Buffer;
  readonly maxBytes?: number;
}

const MAX_BYTES = 64 * 1024 * 1024;
const MAX_STDERR = 16 * 1024;
/** A first fetch of a large repository takes long. ssh's keepalives notice a dead peer much sooner. */
const TIMEOUT_MS = 30 * 60_000;

export const SYSTEM_FOLDERS = ['/usr/bin', '/bin'];

/** git's defaults are for a workstation. With these it streams large files, and keeps small caches on one thread. */
const SETTINGS = Object.entries({
  'core.bigFileThreshold': '2m',
  'core.deltaBaseCacheLimit': '16m',
  'core.packedGitWindowSize': '4m',
  'core.packedGitLimit': '16m',
  'pack.threads': '1',
  'pack.windowMemory': '16m',
  'pack.deltaCacheSize': '4m',
  'gc.auto': '0',
  'maintenance.auto': 'false',
});

/** Built from nothing: no config of this machine's, no replaced objects, and no credential. */
export function cleanEnvironment(path: string): NodeJS.ProcessEnv {
  return {
    PATH: path,
    HOME: '/nonexistent',
    LC_ALL: 'C',
    TZ: 'UTC',
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_CONFIG_GLOBAL: '/dev/null',
    GIT_ATTR_NOSYSTEM: '1',
    GIT_NO_REPLACE_OBJECTS: '1',
    GIT_TERMINAL_PROMPT: '0',
    GIT_ALLOW_PROTOCOL: 'file',
    GIT_CONFIG_COUNT: String(SETTINGS.length),
    ...Object.fromEntries(
      SETTINGS.flatMap(([key, value], at) => [
        [`GIT_CONFIG_KEY_${at}`, key] as const,
        [`GIT_CONFIG_VALUE_${at}`, value] as const,
      ]),
    ),
  };
}

/** The command that runs a program within a turn's bounds. Its children inherit them, each for itself. */
function boundsOf({ memory, niceness }: Turn): string[] {
  const [nice, prlimit] = [findProgram('nice', SYSTEM_FOLDERS), findProgram('prlimit', SYSTEM_FOLDERS)];
  return [nice, `-n${niceness}`, ...(memory === Infinity ? [] : [prlimit, `--data=${memory}`, '--'])];
}

/** Within a turn git has a process group of its own, so that `stopGit` reaches its hooks and helpers too. */
export function spawnGit(
  { env, turn, lock }: Omit<Repository, 'dir'>,
  args: readonly string[],
  stdio: readonly ('pipe' | number)[] = ['pipe', 'pipe', 'pipe'],
): ChildProcess {
  turn?.signal?.throwIfAborted();
  const git = turn ? [...boundsOf(turn), findProgram('git', env.PATH?.split(':') ?? [])] : ['git'];
  const [program = '', ...rest] = [...git, ...args];
  const child = spawn(program, rest, {
    env,
    stdio: lock === undefined ? [...stdio] : [...stdio, lock],
    ...(turn && { cwd: '/', detached: true }),
  });
  child.on('error', () => undefined);
  if (!turn) return child;
  if (child.pid === undefined) throw new Refusal('target-unreachable', 'cannot start git on the gateway');
  const stop = (): void => {
    stopGit(child);
  };
  turn.signal?.addEventListener('abort', stop);
  child.once('close', () => turn.signal?.removeEventListener('abort', stop));
  child.stderr?.on('data', (chunk: Buffer) => (turn.outgrown ||= OUT_OF_MEMORY.test(chunk.toString())));
  return child;
}

export function stopGit(child: ChildProcess): void {
  const { pid, exitCode, signalCode } = child;
  if (pid === undefined || exitCode !== null || signalCode !== null) return;
  try {
    process.kill(-pid, 'SIGTERM');
  } catch {
    // It leads no group, or has just ended.
    child.kill();
  }
}

/** Rejects only if git cannot be started. */
export async function tryGit(
  repository: Repository,
  args: readonly string[],
  { input, maxBytes = MAX_BYTES }: Options = {},
): Promise<Output> {
  const child = spawnGit(repository, ['--git-dir', repository.dir, ...args]);
  const chunks: Buffer[] = [];
  let [length, stderr] = [0, ''];
  const stop = (): void => {
    stopGit(child);
  };
  const timer = setTimeout(stop, TIMEOUT_MS);
  child.stdout?.on('data', (chunk: Buffer) => {
    length += chunk.length;
    if (length > maxBytes) stop();
    else chunks.push(chunk);
  });
  child.stderr?.on('data', (chunk: Buffer) => (stderr = (stderr + chunk.toString()).slice(-MAX_STDERR)));
  child.stdin?.on('error', () => undefined).end(input);
  return new Promise<Output>((resolve) => {
    child.once('close', (status) => {
      resolve({ status, stdout: Buffer.concat(chunks), stderr, overflowed: length > maxBytes });
    });
  }).finally(() => {
    clearTimeout(timer);
  });
}

/** git's own error message, on one line. */
export function errorMessageOf({ stderr, status }: Output): string {
  const lines = stderr.split(/[\r\n]+/).filter((line) => line.trim() !== '');
  return lines.slice(0, 3).join('; ') || `git exited ${String(status)}`;
}

/** Runs git, and returns the lines of its output. Rejects unless git succeeds. */
export async function git(repository: Repository, args: readonly string[], options?: Options): Promise<string[]> {
  const output = await tryGit(repository, args, options);
  if (output.status === 0 && !output.overflowed)
    return output.stdout
      .toString()
      .split('\n')
      .filter((line) => line !== '');
  throw new Refusal(
    'target-unreachable',
    `git ${args.find((arg) => /^[a-z-]{3,}$/.test(arg)) ?? ''} failed at the gateway: ${errorMessageOf(output)}`,
  );
}
