import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { commit, startForge } from '../git/fixture.ts';
import { bot } from '../proxy/fixture.ts';
import { waitUntil } from '../../support/process.ts';
import { expectOver } from './refusal.ts';

const { proxy, policy, clone, at } = await startForge();
const client = proxy.client(bot, 'git');
const RECEIVE = "git-receive-pack 'app.git'";

test('a push may have limits.packBytes as sent, and not one more', async () => {
  const { dir } = await clone();
  const head = commit(dir, 'Large', randomBytes(300_000));
  const line = `${'0'.repeat(40)} ${head} refs/heads/agent/large\0report-status`;
  const input = Buffer.concat([
    Buffer.from(`${(line.length + 4).toString(16).padStart(4, '0')}${line}0000`),
    execFileSync('git', ['-C', dir, 'pack-objects', '-q', '--revs', '--stdout'], { input: 'HEAD\n^HEAD~\n' }),
  ]);

  await proxy.reload({ ...policy, limits: { packBytes: input.length - 1 } });
  expectOver(await client.ssh(RECEIVE, { input }), 'packBytes');
  expect(at('agent/large')).toBe('');

  await proxy.reload({ ...policy, limits: { packBytes: input.length } });
  expect((await client.ssh(RECEIVE, { input })).status).toBe(0);
  expect(at('agent/large')).toBe(head);
});

test('a push may change limits.refsPerPush refs', async () => {
  await proxy.reload({ ...policy, limits: { refsPerPush: 3 } });
  const { push } = await clone();
  const specs = (count: number) => Array.from({ length: count }, (_, number) => `HEAD:refs/heads/agent/many/${number}`);
  expectOver(await push(...specs(4)), 'refsPerPush', 1);
  expect(at('agent/many')).toBe('');
  expect((await push(...specs(3))).status).toBe(0);
  expect(at('agent/many').split('\n')).toHaveLength(3);
});

test('limits.pushesPerAgent admits that many at once, and another once they are over', async () => {
  await proxy.reload({ ...policy, limits: { pushesPerAgent: 2 } });
  const waiting = [client.start(RECEIVE), client.start(RECEIVE)];
  await waitUntil('both have been told the refs', () => waiting.every(({ stdout }) => stdout().endsWith('0000')));
  expectOver(await client.ssh(RECEIVE, { input: '0000' }), 'pushesPerAgent');
  for (const { child, result } of waiting) {
    child.stdin.end('0000');
    expect((await result).status).toBe(0);
  }
  expect((await client.ssh(RECEIVE, { input: '0000' })).status).toBe(0);
});
