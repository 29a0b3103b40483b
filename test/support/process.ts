import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { hopgateBin } from './paths.ts';

// Each server that a test starts has a listener that ends it at exit.
process.setMaxListeners(100);

export interface RunOptions {
  /** Written to stdin. */
  readonly input?: string | Buffer;
  /** Added to this process's environment; undefined removes a variable. */
  readonly env?: NodeJS.ProcessEnv;
  readonly cwd?: string;
  /** The program is killed after this long. */
  readonly timeoutMs?: number;
}

export interface Result {
  readonly status: number | null;
  readonly signal: NodeJS.Signals | null;
  readonly stdout: string;
  readonly stderr: string;
  readonly stdoutBytes: Buffer;
  readonly stderrBytes: Buffer;
}

export interface Running {
  readonly child: ChildProcessWithoutNullStreams;
  /** What has arrived on stdout so far. */
  readonly stdout: () => string;
  readonly stderr: () => string;
  readonly result: Promise<Result>;
}

/** Starts a program and leaves its stdin open. */
export function start(program: string, args: readonly string[], options: RunOptions = {}): Running {
  const child = spawn(program, args, {
    cwd: options.cwd,
    env: { ...process.env, ...options.env },
    timeout: options.timeoutMs ?? 60_000,
    killSignal: 'SIGKILL',
  });
  const out: Buffer[] = [];
  const err: Buffer[] = [];
  child.stdout.on('data', (chunk: Buffer) => out.push(chunk));
  child.stderr.on('data', (chunk: Buffer) => err.push(chunk));
  // A program may exit without reading its input.
  child.stdin.on('error', () => undefined);
  if (options.input !== undefined) child.stdin.write(options.input);

  const result = new Promise<Result>((resolve, reject) => {
    child.on('error', reject);
    child.on('close', (status, signal) => {
      const [stdoutBytes, stderrBytes] = [Buffer.concat(out), Buffer.concat(err)];
      resolve({ status, signal, stdoutBytes, stderrBytes, stdout: String(stdoutBytes), stderr: String(stderrBytes) });
    });
  });
  return { child, result, stdout: () => String(Buffer.concat(out)), stderr: () => String(Buffer.concat(err)) };
}

/** Runs a program to its end, with stdin closed after `input`. */
export function run(program: string, args: readonly string[], options: RunOptions = {}): Promise<Result> {
  const { child, result } = start(program, args, options);
  child.stdin.end();
  return result;
}

export function runHopgate(args: readonly string[], options: RunOptions = {}): Promise<Result> {
  return run(process.execPath, [hopgateBin(), ...args], options);
}

export async function waitUntil(what: string, holds: () => boolean, timeoutMs = 20_000): Promise<void> {
  const deadline = Date.now() + timeoutMs;
  while (!holds()) {
    if (Date.now() > deadline) throw new Error(`Gave up waiting until ${what}`);
    await sleep(10);
  }
}
