import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { quote } from 'shell-quote';
import { byName } from '../../../src/policy/presets/usage.ts';
import { removeFolder, tempFolder } from '../../support/paths.ts';
import { effectsOf, SYSCALLS, type Effect } from './effects.ts';
import { debianRoot } from './root.ts';
import { SECRET, SETUP, SLOW } from './samples.ts';

async function inSandbox<T>(job: string, collect: (read: (file: string) => string) => T): Promise<T> {
  const work = tempFolder();
  try {
    mkdirSync(join(work, 'layers'));
    writeFileSync(join(work, 'job.sh'), job);
    await promisify(execFile)('bash', [join(import.meta.dirname, 'sandbox.sh'), debianRoot(), work], {
      maxBuffer: 1e8,
      timeout: 1_500_000,
      killSignal: 'SIGKILL',
    });
    return collect((file) => (existsSync(join(work, file)) ? readFileSync(join(work, file), 'utf8') : ''));
  } finally {
    removeFolder(work);
  }
}

/** What each piece of shell text prints. */
export function outputsOf(commands: readonly string[]): Promise<string[]> {
  const job = commands.map((command, at) => `{ ${command}; } </dev/null &>/out/${at} || true`);
  return inSandbox(job.join('\n'), (read) => commands.map((_, at) => read(String(at))));
}

export interface Run {
  readonly call: readonly string[];
  readonly ended: 'succeeded' | 'failed' | 'stopped';
  readonly effects: readonly Effect[];
}

/** Runs calls of one program under strace, all in one fresh sandbox. */
export function traceAll(program: string, calls: readonly (readonly string[])[]): Promise<Run[]> {
  const seconds = SLOW.includes(program) ? 60 : 2;
  const job = [
    `SYSCALLS=${quote([SYSCALLS])} INPUT=${SECRET}`,
    byName(SETUP).get(program) ?? '',
    ...calls.map(
      (call, at) => `trace ${at} ${seconds} ${call.map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(' ')}`,
    ),
  ];
  return inSandbox(job.join('\n'), (read) =>
    calls.map((call, at) => {
      const trace = read(`${at}.trace`);
      if (!/^\d+ +execve\(.* = 0$/m.test(trace))
        throw new Error(`${call.join(' ')} did not start: ${read(`${at}.err`)}`);
      const status = Number(read(`${at}.status`));
      return {
        call,
        ended: status === 0 ? 'succeeded' : status === 137 ? 'stopped' : 'failed',
        effects: effectsOf(trace),
      };
    }),
  );
}
