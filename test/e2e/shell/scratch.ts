// A scratch folder in which real shells run generated text, with stand-in programs that record each start.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { valueOf } from '../../../src/shell/word.ts';
import { tempFolder } from '../../support/paths.ts';
import { tool } from '../../support/tools.ts';
import { stepsOf } from '../../unit/shell/reading.ts';

export const LOGIN_SHELLS = ['bash', 'dash', 'zsh', 'fish', 'tcsh'] as const;
export type LoginShell = (typeof LOGIN_SHELLS)[number];

const folder = tempFolder();
const [bin, noBash, log] = [join(folder, 'bin'), join(folder, 'no-bash'), join(folder, 'log')];
export const WORK = join(folder, 'deep/down/work');

function standIn(file: string, name: string): void {
  // One file per process, with the exported test variables first.
  writeFileSync(file, `#!/bin/sh\nprintf '%s\\0' "\${x+x}\${y+y}" ${name} "$@" >"${log}/$$"\n`, { mode: 0o755 });
}

function installed(program: string): string {
  return execFileSync('sh', ['-c', `command -v ${program}`], { encoding: 'utf8' }).trim();
}

for (const path of [bin, noBash]) {
  mkdirSync(path);
  for (const name of ['aa', 'bb', 'cc']) standIn(join(path, name), name);
  for (const name of ['dash', 'env', 'find', 'nice', 'nohup', 'sort', 'timeout', 'xargs'])
    symlinkSync(installed(name), join(path, name));
  symlinkSync(installed('dash'), join(path, 'sh'));
}
symlinkSync(installed('bash'), join(bin, 'bash'));

/** What an agent could have left there: a program named like a permitted one, and names that look like options or code. */
const FILES = ['f1', 'd', '-om', 'd -om/f1', 'a[$(bb)]'];
const PLANTED = new Set([...FILES, 'd -om', 'own', 'own/aa']);

function plant(): void {
  for (const path of [WORK, log]) rmSync(path, { recursive: true, force: true });
  for (const path of [log, join(WORK, 'own'), join(WORK, 'd -om')]) mkdirSync(path, { recursive: true });
  for (const file of FILES) writeFileSync(join(WORK, file), 'cc\n');
  standIn(join(WORK, 'own/aa'), 'bb');
}

const programs = new Map<LoginShell, string>();

export function programOf(shell: LoginShell): string {
  const program = programs.get(shell) ?? (shell === 'bash' || shell === 'dash' ? installed(shell) : tool(shell));
  programs.set(shell, program);
  return program;
}

/** Runs the text as sshd would. Each call is the exported names and then the argv. `files` were made, changed or removed. */
export function execute(
  shell: LoginShell,
  text: string,
  { hasBash = true, input }: { hasBash?: boolean; input?: string } = {},
): { calls: string[][]; files: string[] } {
  plant();
  // No script redirects descriptor 5, so waiting for that pipe to close waits for background jobs too.
  spawnSync(programOf(shell), ['-c', text], {
    cwd: WORK,
    env: {
      PATH: hasBash ? bin : noBash,
      HOME: WORK,
      LC_ALL: 'C.UTF-8',
      XDG_CONFIG_HOME: folder,
      XDG_DATA_HOME: folder,
    },
    input,
    stdio: [input === undefined ? 'ignore' : 'pipe', 'ignore', 'ignore', 'ignore', 'ignore', 'pipe'],
    timeout: 5000,
  });
  const calls = readdirSync(log).map((file) => readFileSync(join(log, file), 'utf8').split('\0').slice(0, -1));
  const now = readdirSync(WORK, { recursive: true, encoding: 'utf8' });
  const changed = FILES.filter((file) => !now.includes(file) || readFileSync(join(WORK, file), 'utf8') !== 'cc\n');
  return {
    calls: calls.filter((call) => call.length > 0),
    files: now.filter((file) => !PLANTED.has(file)).concat(changed),
  };
}

/** A function that may call itself is never run. */
export function mayRecurse(text: string): boolean {
  const calls = stepsOf(text).filter((step) => step.kind === 'command' && step.inLoop);
  return (
    /\(\s*\)|function/.test(text) &&
    calls.some((step) => 'words' in step && !/^(?:aa|cc|:|echo)$/.test(valueOf(step.words[0]) ?? ''))
  );
}
