// `npm run fuzz -- [--seconds N] [--seed N] [PART...]` runs the property tests with one new seed after another. A PART
// narrows it to the files whose path has that text. When the time is up, the file under way is the last.
import { spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { EXIT } from '../../src/model/exit.ts';
import { ROOT, testFiles } from '../support/paths.ts';
import setUpE2e from '../support/setup-e2e.ts';
import setUpEnvironment from '../support/setup-environment.ts';
import { readSettings } from './settings.ts';

/** A parser that loops never yields to a test's own timeout. */
const TIMEOUT_MS = 15 * 60_000;

/** The tests of this folder are cheap for each input. The others have their own numbers. */
const RUNS_HERE = 4000;

/** Where a file's other tests are slow and take no seed. */
const ONLY = new Map([['test/e2e/proxy/service.test.ts', 'random bytes']]);

const isHere = (file: string): boolean => file.startsWith('test/fuzz/');

function seededFiles(): string[] {
  return testFiles().filter((file) => isHere(file) || /\bFUZZ|\bfuzz\(/.test(readFileSync(join(ROOT, file), 'utf8')));
}

/** What vitest said, if the file failed. */
async function failureOf(file: string, variables: Record<string, string>): Promise<string | undefined> {
  const only = ONLY.get(file);
  const args = ['run', '--config', 'test/fuzz/vitest.config.ts', file, ...(only ? ['-t', only] : [])];
  const child = spawn(process.execPath, ['node_modules/vitest/vitest.mjs', ...args], {
    cwd: ROOT,
    env: { ...process.env, ...variables },
    stdio: ['ignore', 'pipe', 'pipe'],
    // In a group of its own, so that its workers can be ended with it.
    detached: true,
  });
  const stop = (): boolean => child.pid !== undefined && process.kill(-child.pid, 'SIGKILL');
  const timer = setTimeout(stop, TIMEOUT_MS);
  process.once('exit', stop);
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]);
  process.off('exit', stop);
  clearTimeout(timer);
  if (child.signalCode) return `${stdout}${stderr}It did not end in ${TIMEOUT_MS / 60_000} minutes, or was killed.`;
  // vitest exits 0 where a name matches no test.
  return child.exitCode === 0 && /Tests.* \d+ passed/.test(stdout) ? undefined : stdout + stderr;
}

const { numbers, words } = readSettings({ seconds: 600, seed: randomInt(1, 2 ** 30) });
const files = seededFiles().filter((file) => words.length === 0 || words.some((part) => file.includes(part)));
if (files.length === 0) {
  console.error(`No seeded test file has ${words.join(' or ')} in its path.`);
  process.exit(EXIT.usage);
}
process.once('exit', setUpEnvironment());
setUpE2e();

const deadline = performance.now() + numbers.seconds * 1000;
const failures: string[] = [];
let runs = 0;
do {
  const [file = '', seed] = [files[runs % files.length], numbers.seed + Math.floor(runs / files.length)];
  const count = process.env.FUZZ_RUNS ?? (isHere(file) ? String(RUNS_HERE) : undefined);
  const variables = { FUZZ_SEED: String(seed), ...(count === undefined ? {} : { FUZZ_RUNS: count }) };
  const began = performance.now();
  const failure = await failureOf(file, { ...variables, NO_COLOR: '1' });
  console.log(
    `seed ${seed}  ${file}  ${failure ? 'FAILED' : 'ok'}  ${Math.round((performance.now() - began) / 1000)} s`,
  );
  if (failure) {
    console.log(failure);
    failures.push(
      `${Object.entries(variables)
        .map((pair) => pair.join('='))
        .join(' ')} npx vitest run ${file}`,
    );
  }
  runs++;
} while (performance.now() < deadline);

if (runs < files.length) console.log(`Not reached in ${numbers.seconds} seconds: ${files.slice(runs).join(' ')}`);
console.log(`${runs} runs, ${failures.length} failed.${failures.length > 0 ? ' To see each again:' : ''}`);
for (const command of failures) console.log(`  ${command}`);
process.exitCode = failures.length > 0 ? 1 : 0;
