import { expect, test } from 'vitest';
import { ensureDigestKey, keyedDigest } from '../../../src/audit/digest.ts';
import { readTime } from '../../../src/audit/select/filter.ts';
import { hopgateBin } from '../../support/paths.ts';
import { runHopgate, start, waitUntil } from '../../support/process.ts';
import { linesIn, newChain, recordLine } from '../../unit/audit/chain-fixture.ts';

const { chain, file, folder, publicKey } = newChain();
ensureDigestKey(file);
chain.append(recordLine('uptime', { target: 'app', time: '2020-01-01T00:00:00.000Z' }));
chain.append(recordLine('rm \x1b[2J\nx\u202e', { agent: 'other', decision: 'deny', target: 'db' }));
chain.append(recordLine('mysql -p***', { target: 'db', commandHmac: keyedDigest(file, 'mysql -pswordfish') }));
chain.checkpoint();
const lines = linesIn(file).map((line) => line.replace('\u202e', '\\u202e'));

test.each([
  [['--agent', 'other'], [1]],
  [['--target', 'db', '--decision', 'allow'], [2]],
  [
    ['--since', '2h', '--event', 'decision'],
    [1, 2],
  ],
  [['--until', '2020-01-02'], [0]],
  [['--command', 'upt'], [0]],
  [['--command', 'mysql -pswordfish'], [2]],
])('filters by %j', async (args, found) => {
  const result = await runHopgate(['audit', '--file', file, '--json', ...args]);
  expect(result).toMatchObject({ status: 0, stdout: found.map((at) => `${lines[at]}\n`).join('') });
});

test('shows hostile text in the table, and exports', async () => {
  const { stdout } = await runHopgate(['audit', '--file', file]);
  expect(stdout.split('\n')).toHaveLength(5);
  expect(stdout).toContain('rm \\x1b[2J\\nx\\u{202e}');
  expect((await runHopgate(['audit', '--file', file, '--format', 'cef'])).stdout).toMatch(/^(CEF:.*\n){4}$/);
});

test.each([
  [['--file', file, '--decision', 'denied'], 64, 'allow, ask or deny'],
  [['--file', `${file}x`], 2, 'does not exist'],
  [['--file', file, `${file}x`], 2, 'does not exist'],
  [['--file', folder], 2, 'is not a regular file'],
  [['--json'], 64, 'give --config, or --file'],
  [['verify', file], 64, '--key is required'],
  [['verify', '--key', file, file], 2, 'not a public key'],
  [['verify', '--key', publicKey, `${file}x`], 2, 'is missing'],
])('refuses %j', async (args, status, text) => {
  const result = await runHopgate(['audit', ...args]);
  expect(result).toMatchObject({ status, stdout: '', stderr: expect.stringContaining(text) as string });
});

test('reads times', () => {
  expect(readTime('15m', 1_000_000)).toBe(100_000);
  expect(readTime('2026-01-31T09:00+01:00', 0)).toBe(Date.UTC(2026, 0, 31, 8));
  for (const text of ['2026-02-30', '12', 'yesterday', '2026-01-31T25:00'])
    expect(() => readTime(text, 0)).toThrow('not a time');
});

test('follows, and ends quietly when its reader goes', async () => {
  const log = newChain();
  log.chain.append(recordLine('first'));
  const follower = start(process.execPath, [hopgateBin(), 'audit', '--file', log.file, '--follow']);
  await waitUntil('it prints', () => follower.stdout().includes('first'));
  log.chain.append(recordLine('second'));
  await waitUntil('it follows', () => follower.stdout().includes('second'));
  follower.child.stdout.destroy();
  log.chain.append(recordLine('third'));
  expect(await follower.result).toMatchObject({ status: 0, stderr: '' });
});
