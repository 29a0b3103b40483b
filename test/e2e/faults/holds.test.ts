import { randomBytes } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { driverOf, newPostgres, usePostgres } from '../../support/databases.ts';
import { makeKey } from '../../support/keys.ts';
import { waitUntil } from '../../support/process.ts';
import { startProxy } from '../../support/proxy.ts';
import { ana, approverOf, counter, idOf, startAsking } from '../approvals/fixture.ts';
import { bot, folder, libraryClient, libraryExec, other } from '../proxy/fixture.ts';
import { SocketFixture } from '../socket/fixture.ts';

const MIB = 1024 * 1024;
const postgres = usePostgres();

test('16 agents that each hold 64 requests cause no query, and an answer at another gateway still arrives', async () => {
  const where = await newPostgres(postgres());
  const keys = Array.from({ length: 16 }, (_, n) => makeKey(folder, `holder-${n}`));
  const agents = Object.fromEntries(keys.map(({ line }, n) => [`holder-${n}`, { keys: line }]));
  const { proxy, policy } = await startAsking({ agents, database: where.url, approvals: { waitSeconds: 600 } });
  const second = await startProxy(policy);
  onTestFinished(async () => {
    await second.stop();
  });
  const { file, runs } = counter();
  // No edit is named, or each hold would first read its file.
  const command = `echo ran | dd of=${file} oflag=append conv=notrunc status=none`;
  const holds = await Promise.all(
    keys.map(async (key) => {
      const client = await libraryClient(proxy, key);
      onTestFinished(() => void client.end());
      const sessions = await Promise.all(Array.from({ length: 64 }, () => libraryExec(client, command)));
      for (const { channel } of sessions) channel.end();
      return sessions;
    }),
  );
  await waitUntil('all are held', () => holds.flat().every(({ output }) => output() !== ''), 60_000);
  for (const { output } of holds.flat()) expect(output()).toContain('waiting up to');

  // A hold that read its request now would fail.
  const { read } = driverOf(where);
  await read('ALTER TABLE hopgate_requests RENAME COLUMN created_at TO hidden');
  await read('SELECT pg_sleep(1)');
  await read('ALTER TABLE hopgate_requests RENAME COLUMN hidden TO created_at');
  await postgres().stop();
  await waitUntil('the loss is seen', () => proxy.stderr.includes('database is unavailable'));
  await postgres().start();
  expect(proxy.records('decision').filter(({ decision }) => decision !== 'ask')).toEqual([]);

  const [own = []] = holds;
  await approverOf(second.client(ana, 'hopgate')).approve(idOf({ stderr: own[0]?.output() ?? '' }));
  const statuses = (await Promise.all(own.map(({ ended }) => ended))).map(([status]) => status);
  expect([statuses.sort(), runs()]).toEqual([[0, ...Array<number>(63).fill(75)], 1]);
}, 120_000);

test('of 64 inputs of 16 MiB, those past the budget are refused while they arrive, and only for their agent', async () => {
  const { proxy } = await startAsking({ limits: {} });
  const client = await libraryClient(proxy);
  onTestFinished(() => void client.end());
  const sessions = await Promise.all(Array.from({ length: 64 }, (_, n) => libraryExec(client, `wc -c # ${n}`)));
  const input = Buffer.alloc(16 * MIB, 'x');
  let refused = 0;
  for (const { channel, ended } of sessions) {
    channel.on('error', () => undefined).write(input);
    void ended.then(() => refused++);
  }
  await waitUntil('all but two are refused', () => refused >= 62, 60_000);
  const outputs = sessions.map(({ output }) => output()).filter(Boolean);
  for (const output of outputs) expect(output).toMatch(/\(limits.heldBytesPerAgent\)[^]*limit-exceeded/);
  expect((await proxy.client(other, 'app').ssh('wc -c', { input })).status).toBe(75);
}, 120_000);

test('inputs of 15 MiB that are left waiting have a budget, which an answer frees', async () => {
  const { proxy, app, approver } = await startAsking({ limits: {} });
  const input = randomBytes(15 * MIB);
  const first = await app.ssh('cat', { input });
  expect([first.status, (await app.ssh('wc -c', { input })).status]).toEqual([75, 75]);
  expect((await app.ssh('wc -l', { input })).status).toBe(77);
  expect(proxy.last('decision')?.reasons).toMatchObject([
    { code: 'limit-exceeded', message: expect.stringMatching(/\(limits.waitingBytesPerAgent\)$/) as string },
  ]);
  expect((await proxy.client(other, 'app').ssh('wc -l', { input: input.subarray(0, 3 * MIB) })).status).toBe(75);
  await approver.approve(idOf(first));
  expect((await proxy.client(bot, 'app').ssh('cat', { input })).stdoutBytes.equals(input)).toBe(true);
  expect((await app.ssh('wc -l', { input: input.subarray(0, 3 * MIB) })).status).toBe(75);
}, 120_000);

test('the socket door counts input too, and gives it back', async () => {
  const fixture = new SocketFixture();
  fixture.service.writePolicy(fixture.policy({ limits: { heldBytesPerAgent: MIB }, approvals: { waitSeconds: 0 } }));
  await fixture.start();
  onTestFinished(() => fixture.close());
  const tee = (bytes: number) => fixture.bot.ssh('tee /dev/null', { input: Buffer.alloc(bytes) });
  expect(await tee(2 * MIB)).toMatchObject({
    status: 77,
    stderr: expect.stringMatching(/\(limits.heldBytesPerAgent\)[^]*limit-exceeded/) as string,
  });
  expect((await tee(MIB)).status).toBe(75);
});
