import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { accessSync, closeSync, constants, openSync, readSync, realpathSync, statSync } from 'node:fs';
import { constants as os } from 'node:os';
import { basename, delimiter, resolve } from 'node:path';
import { EXIT } from '../model/exit.ts';
import { formatReasons } from '../model/report.ts';
import { messageOf } from '../model/text.ts';

/** Counts the `hopgate ssh` processes above this one. */
const DEPTH_VARIABLE = 'HOPGATE_SSH_DEPTH';
const MAX_DEPTH = 8;

const FORWARDED_SIGNALS = [
  'SIGHUP',
  'SIGINT',
  'SIGQUIT',
  'SIGTERM',
  'SIGUSR1',
  'SIGUSR2',
  'SIGALRM',
  'SIGWINCH',
] as const;

const depth = (): number => Number(/^\d+$/.exec(process.env[DEPTH_VARIABLE] ?? '')?.[0] ?? 0);

/**
 * Whether our own first hop has led back to us, through a script named ssh or a ProxyCommand that runs one. The
 * arguments are then meant for the real ssh as they stand.
 */
export function isNested(): boolean {
  return depth() > 0;
}

function isScript(file: string): boolean {
  const [start, descriptor] = [Buffer.alloc(2), openSync(file, 'r')];
  readSync(descriptor, start);
  closeSync(descriptor);
  return start.toString() === '#!';
}

/** A script may be the user's own wrapper around ssh, so scripts are passed over only once one has led back here. */
function isRealSsh(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    const isOurs = basename(realpathSync(file)) === 'hopgate-ssh';
    return statSync(file).isFile() && !isOurs && !(isNested() && isScript(file));
  } catch {
    return false;
  }
}

function findSsh(): string {
  if (depth() >= MAX_DEPTH) throw new Error('the ssh on PATH keeps starting hopgate ssh');
  const folders = (process.env.PATH ?? '/usr/bin:/bin').split(delimiter).filter((folder) => folder !== '');
  const found = folders.map((folder) => resolve(folder, 'ssh')).find(isRealSsh);
  if (found === undefined) throw new Error("OpenSSH's client is not on PATH");
  return found;
}

/** Kills ssh if this process gets SIGKILL, which closes the pipe that a shell waits on. The result cancels that. */
function killOnOurDeath(pid: number): () => void {
  const watcher = spawn('/bin/sh', ['-c', `read _ || kill ${pid}`], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  watcher.on('error', () => undefined);
  return () => watcher.kill('SIGKILL');
}

/** Closes our copy of a stream, so that the caller sees ssh close it. /dev/null takes the descriptor's number. */
function closeStream(descriptor: 0 | 1): void {
  closeSync(descriptor);
  openSync('/dev/null', 'r+');
}

/** Runs the user's ssh on our own stdio, and ends as it ends. Node 20 has no exec. */
export async function runRealSsh(args: readonly string[]): Promise<number> {
  let forward: (signal: NodeJS.Signals) => void = () => undefined;
  // The handlers are set before ssh starts, so that no signal is missed.
  for (const signal of FORWARDED_SIGNALS) {
    process.on(signal, () => {
      forward(signal);
    });
  }
  try {
    const child = spawn(findSsh(), args, {
      stdio: 'inherit',
      env: { ...process.env, [DEPTH_VARIABLE]: `${depth() + 1}` },
    });
    forward = (signal) => child.kill(signal);
    const cancelKill = child.pid === undefined ? undefined : killOnOurDeath(child.pid);
    closeStream(0);
    closeStream(1);
    const [status, signal] = (await once(child, 'exit')) as [number, null] | [null, NodeJS.Signals];
    cancelKill?.();
    if (signal === null) return status;
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
    return 128 + os.signals[signal];
  } catch (error) {
    const message = `cannot start ssh: ${messageOf(error)}`;
    process.stderr.write(`${formatReasons([{ code: 'target-unreachable', message }])}hopgate: failed, nothing ran\n`);
    return EXIT.unreachable;
  }
}
