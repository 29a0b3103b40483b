import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import type { Fields } from '../../../src/audit/summary.ts';
import { startPostgres } from '../../support/postgres.ts';
import { run, runHopgate, waitUntil } from '../../support/process.ts';
import { startProxy } from '../../support/proxy.ts';
import { ana, approverOf, ASK, idOf, startAsking } from '../approvals/fixture.ts';
import { commit, startForge } from '../git/fixture.ts';
import { bot, folder, other } from '../proxy/fixture.ts';

async function search(...args: string[]): Promise<string[]> {
  const { status, stdout, stderr } = await runHopgate(['audit', '--json', ...args]);
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  return stdout
    .split('\n')
    .slice(0, -1)
    .map((line) => {
      const { event, decision, action, result, exitCode } = JSON.parse(line) as Fields;
      return `${String(event)} ${String(decision ?? action ?? result ?? exitCode)}`;
    });
}

const postgres = await startPostgres();
const one = await startAsking({ database: postgres.url });
const { app } = one.policy.targets;
const policy = {
  ...one.policy,
  targets: { app, jump: app, db: { host: 'db.example', user: 'deploy' } },
  rules: [{ ...ASK, allow: ['true', 'echo up', 'cat'], files: { read: `${folder}/public/**` } }],
};
await one.proxy.reload(policy);
const two = await startProxy(policy);
afterAll(async () => {
  await two.stop();
  await postgres.stop();
});
const there = approverOf(two.client(ana, 'hopgate'));
const both = ['--config', one.proxy.policyFile, '--file', two.auditFile];

test('a request is followed from the gateway that held it to the one that approved and ran it', async () => {
  const id = idOf(await one.app.ssh('id'));
  await there.approve(id);
  expect((await two.client(bot, 'app').ssh('id')).status).toBe(0);
  await one.proxy.client(bot, 'jump').ssh('true');
  const whole = ['decision ask', 'approval approve', 'decision allow', 'end 0'];
  await expect.poll(() => search(...both, '--target', 'app')).toEqual(whole);
  expect(await search('--file', one.proxy.auditFile, two.auditFile, '--request', id)).toEqual(whole);

  const { stdout } = await runHopgate(['audit', ...both, '--request', id]);
  const logs = stdout.split('\n').map((row) => row.split(' ')[0] ?? '');
  expect(logs[0]).toBe('LOG');
  expect([one.proxy.auditFile.endsWith(logs[1] ?? '?'), two.auditFile.endsWith(logs[2] ?? '?')]).toEqual([true, true]);
});

test("a nested hop is found by its target's name, without a policy", async () => {
  await one.proxy.client(bot, 'jump').ssh('ssh db.example rm x');
  expect(await search('--file', one.proxy.auditFile, '--target', 'db')).toEqual(['decision deny']);
});

test('late denials are found', async () => {
  await there.ssh(`deny ${idOf(await one.app.ssh('uptime'))}`);
  const scp = await run('scp', ['-F', one.app.configFile, `server:${folder}/private`, join(folder, 'copy')]);
  expect(scp.status).not.toBe(0);
  const session = one.proxy.client(other, 'app').start('echo up; cat');
  await waitUntil('it runs', () => session.stdout() !== '');
  await one.approver.ssh('revoke other');
  await session.result;
  await expect
    .poll(async () => [...new Set(await search(...both, '--target', 'app', '--decision', 'deny'))])
    .toEqual(['approval deny', 'file deny', 'end 77']);
});

test('a push that is denied at publishing is found by its repo', async () => {
  const forge = await startForge();
  const { dir, push } = await forge.clone();
  commit(dir);
  await push('HEAD:refs/heads/agent/locked');
  await push('HEAD:refs/heads/agent/open');
  const repo = ['--config', forge.proxy.policyFile, '--target', 'app.git'];
  expect(await search(...repo, '--decision', 'deny')).toEqual(['decision deny']);
  expect(await search(...repo, '--event', 'push')).toEqual(['push published']);
});
