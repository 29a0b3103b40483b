import { existsSync, readdirSync, readFileSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { makeKey } from '../../support/keys.ts';
import { tempFolder } from '../../support/paths.ts';
import { run, runHopgate, waitUntil, type Result } from '../../support/process.ts';
import { startProxy, targetFor, type Proxy } from '../../support/proxy.ts';
import { startSshd } from '../../support/sshd.ts';
import { linesIn, writeLines } from '../../unit/audit/chain-fixture.ts';
import { schemaErrors } from './chain-schema.ts';

const folder = tempFolder();
const [key, targetKey] = [makeKey(folder, 'a'), makeKey(folder, 't')];
const sshd = await startSshd({ authorizedKeys: [targetKey] });
afterAll(() => sshd.close());

async function gateway(more: object = {}): Promise<Proxy> {
  const proxy = await startProxy({
    agents: { bot: { keys: [key.line] } },
    targets: { app: targetFor(sshd, targetKey) },
    rules: [{ id: 'r', agents: 'bot', targets: 'app', allow: ['touch *', 'true'] }],
    ...more,
  });
  onTestFinished(async () => {
    await proxy.stop();
  });
  return proxy;
}

const ssh = (proxy: Proxy, command: string): Promise<Result> => proxy.client(key, 'app').ssh(command);

async function verdict(proxy: Proxy): Promise<string> {
  const { status, stdout, stderr } = await runHopgate(['audit', 'verify', '--config', proxy.policyFile]);
  return `${status} ${stdout}${stderr}`;
}

async function limitFiles(proxy: Proxy, bytes: number | 'unlimited'): Promise<void> {
  expect(await run('prlimit', ['--pid', String(proxy.pid), `--fsize=${bytes}:`])).toMatchObject({ status: 0 });
}

test('one chain runs through reloads, rotation and restarts, and fits the schema', async () => {
  const proxy = await gateway({ stateDir: 'state' });
  const { auditFile } = proxy;
  await ssh(proxy, 'true');
  await ssh(proxy, 'mysql --password=swordfish');
  await proxy.client(key, 'hopgate').ssh('whoami');
  await proxy.client(targetKey, 'app').ssh('true');
  await waitUntil('it signs unasked', () => proxy.records().at(-1)?.event === 'checkpoint');
  renameSync(auditFile, `${auditFile}.2`);
  await proxy.reload();
  await proxy.stop('SIGTERM');
  // Out of sight, so only the head file knows where the chain was.
  const away = join(tempFolder(), 'away');
  renameSync(auditFile, away);
  await proxy.start();
  await proxy.reload({ rules: 1 });
  await proxy.stop('SIGTERM');

  const files = [auditFile, `${auditFile}.2`, away];
  const records = files.flatMap(linesIn).map((line) => JSON.parse(line) as { id: string; event: string });
  const publicKey = join(proxy.folder, 'state', 'audit-signing-key.pub');
  const { status, stdout } = await runHopgate(['audit', 'verify', '--key', publicKey, ...files]);
  expect(`${status} ${stdout}`).toMatch(
    `0 whole: records 1 to ${records.length}, signed up to record ${records.length} `,
  );
  expect(new Set(records.map(({ id }) => id)).size).toBe(records.length);
  expect(records.flatMap(schemaErrors)).toEqual([]);
  expect([...new Set(records.map(({ event }) => event))].sort().join(' ')).toBe(
    'checkpoint decision end login login-failed query reload reload-failed start stop',
  );
  const derived = await run('ssh-keygen', ['-y', '-f', publicKey.slice(0, -4)]);
  expect(readFileSync(publicKey, 'utf8')).toBe(`${derived.stdout.trim()} hopgate-audit\n`);
});

test('a second service is refused, and a restart does not sign over a cut', async () => {
  const proxy = await gateway();
  const second = await runHopgate(['serve', '--config', proxy.policyFile], { timeoutMs: 20_000 });
  expect(second).toMatchObject({ status: 74, stderr: expect.stringContaining('another hopgate serve') as string });
  await proxy.stop('SIGTERM');
  expect(await verdict(proxy)).toMatch(/^0 whole: records 1 to 4,/);
  writeLines(proxy.auditFile, linesIn(proxy.auditFile).slice(0, 2));
  expect(await verdict(proxy)).toMatch(/^1 end-missing: records 3 to 4 /);
  await proxy.start();
  expect(await verdict(proxy)).toMatch(/^1 removed: records 3 to 4 /);
});

test('after kill -9 under load, all that ran has its decision and the chain verifies', async () => {
  const proxy = await gateway();
  const marks = tempFolder();
  const client = proxy.client(key, 'app');
  const load = ['a', 'b', 'c', 'd'].map(async (name) => {
    for (let count = 0; count < 50; count++)
      if ((await client.ssh(`touch ${marks}/${name}${count}`)).status !== 0) break;
  });
  await waitUntil('some have run', () => readdirSync(marks).length >= 12, 60_000);
  await proxy.stop('SIGKILL');
  await Promise.all(load);
  await proxy.start();
  const decided = new Set(proxy.records('decision').map(({ command }) => command));
  expect(readdirSync(marks).filter((name) => !decided.has(`touch ${marks}/${name}`))).toEqual([]);
  expect(await verdict(proxy)).toMatch(/^0 (note: .*\n)?whole: /);
});

test('a full disk gives 74, and the chain goes on when space returns, also over a restart', async () => {
  const proxy = await gateway();
  const mark = join(tempFolder(), 'mark');
  for (const restart of [false, true]) {
    await limitFiles(proxy, statSync(proxy.auditFile).size + 100);
    expect((await ssh(proxy, `touch ${mark}`)).status).toBe(74);
    expect(existsSync(mark)).toBe(false);
    expect(await verdict(proxy)).toMatch(/^1 torn: /);
    if (restart) await proxy.stop().then(() => proxy.start());
    else await limitFiles(proxy, 'unlimited');
    expect((await ssh(proxy, 'true')).status).toBe(0);
    expect(await verdict(proxy)).toMatch(/^0 note: \S+ is a torn write[^]*\nwhole: /);
  }
});
