import { expect, test } from 'vitest';
import { startAsking } from '../approvals/fixture.ts';
import { bot, OPEN, other, rawClient, startProxyFixture } from '../proxy/fixture.ts';
import type { Client } from '../../support/client.ts';
import { waitUntil, type Running } from '../../support/process.ts';
import { expectOver, RAN, textOf } from './refusal.ts';

async function occupy(client: Client): Promise<Running> {
  const running = client.start('echo started; cat');
  await waitUntil('it has started', () => running.stdout() !== '');
  return running;
}

async function release({ child, result }: Running): Promise<void> {
  child.stdin.end();
  expect((await result).status).toBe(0);
}

test('a command may have 32 KiB, and a script 1 MiB', async () => {
  const { app } = await startProxyFixture();
  expect(await app.ssh(textOf(32 * 1024))).toMatchObject(RAN);
  expectOver(await app.ssh(textOf(32 * 1024 + 1)), 'proxyCommandBytes');
  expect(await app.ssh('sh', { input: textOf(1024 * 1024) })).toMatchObject(RAN);
  expectOver(await app.ssh('sh', { input: textOf(1024 * 1024 + 1) }), 'scriptBytes');
});

test.each(['connections', 'connectionsPerSource'])(
  'limits.%s admits that many, and another once one has gone',
  async (key) => {
    const { app } = await startProxyFixture({ limits: { [key]: 2 } });
    const [first, second] = [await occupy(app), await occupy(app)];
    // Before a login, the protocol has only the text of a disconnect.
    expect(await app.ssh('echo ran')).toMatchObject({
      status: 255,
      stderr: expect.stringContaining(`(limits.${key})`) as string,
    });
    await release(first);
    await expect.poll(() => app.ssh('echo ran')).toMatchObject(RAN);
    await release(second);
  },
);

test("limits.channelsPerAgent admits that many of each agent's, and another once one has gone", async () => {
  const { app, proxy } = await startProxyFixture({ limits: { channelsPerAgent: 2 } });
  const [first, second] = [await occupy(app), await occupy(app)];
  expectOver(await app.ssh('echo ran'), 'channelsPerAgent');
  expect(await proxy.client(other, 'app').ssh('echo ran')).toMatchObject(RAN);
  await release(first);
  await expect.poll(() => app.ssh('echo ran')).toMatchObject(RAN);
  await release(second);
});

test('the sixth attempt may log in, and a sixth failure is the last', async () => {
  const { proxy } = await startProxyFixture();
  const [lucky, unlucky] = [await rawClient(proxy), await rawClient(proxy)];
  for (const client of [lucky, unlucky])
    for (let failed = 0; failed < 5; failed++) expect(await client.logIn(other, bot)).toBe(false);
  expect(await lucky.logIn()).toBe(true);
  lucky.socket.destroy();
  // No answer comes but the disconnect.
  unlucky.logIn(other, bot).catch(() => undefined);
  expect(await unlucky.link.closed).toContain('no login in 6 attempts (limits.loginAttempts)');
});

test('limits.loginSeconds ends no connection early, and none that has logged in', async () => {
  const { proxy, app } = await startProxyFixture({ limits: { loginSeconds: 5 } });
  const session = await occupy(app);
  const began = performance.now();
  const { link } = await rawClient(proxy);
  expect(await link.closed).toContain('no login in 5 seconds (limits.loginSeconds)');
  // A timer counts from the start of its turn of the event loop. A slow machine only makes this longer.
  expect(performance.now() - began).toBeGreaterThan(4500);
  await release(session);
});

test('an approval may bind 16 MiB of input', async () => {
  const { app } = await startAsking();
  expect((await app.ssh('wc', { input: Buffer.alloc(2 ** 24) })).status).toBe(75);
  expectOver(await app.ssh('wc', { input: Buffer.alloc(2 ** 24 + 1) }), 'inputBytes');
});

test('limits.holdsPerAgent holds that many, and stops no work that needs no approval', async () => {
  const { app, approver } = await startAsking({
    rules: [{ ...OPEN, ask: 'echo held **' }],
    approvals: { waitSeconds: 50 },
    limits: { holdsPerAgent: 2 },
  });
  const held = [app.ssh('echo held 1'), app.ssh('echo held 2')];
  const ids = [await approver.find('held 1'), await approver.find('held 2')];
  expectOver(await app.ssh('echo held 3'), 'holdsPerAgent');
  expect(await app.ssh('echo ran')).toMatchObject(RAN);
  for (const id of ids) await approver.approve(id);
  expect(await Promise.all(held)).toMatchObject([{ stdout: 'held 1\n' }, { stdout: 'held 2\n' }]);
});
