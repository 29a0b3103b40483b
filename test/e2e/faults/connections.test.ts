import { once } from 'node:events';
import { connect, type NetConnectOpts, type Socket } from 'node:net';
import { afterEach, expect, test } from 'vitest';
import { algorithmsFor } from '../../../src/transport/algorithms.ts';
import { Transport } from '../../../src/transport/transport.ts';
import { CONSOLE, signIn } from '../console/fixture.ts';
import { expectOver, RAN } from '../limits/refusal.ts';
import { libraryClient, other, rawClient } from '../proxy/fixture.ts';
import { startDoor } from '../secrets/every-door.ts';
import { waitUntil } from '../../support/process.ts';
import { startGateway } from './budget-fixture.ts';

const sockets: Socket[] = [];
afterEach(() => {
  for (const socket of sockets.splice(0)) socket.destroy();
});

/** Opens connections that never send a byte, one after another. */
async function silent(count: number, options: NetConnectOpts): Promise<Socket[]> {
  for (let opened = 0; opened < count; opened++) {
    const socket = connect(options).on('error', () => undefined);
    sockets.push(socket.resume());
    await once(socket, 'connect');
  }
  return sockets.slice(-count);
}

test('1,024 silent connections from each of four addresses shut nobody out, and the oldest go first', async () => {
  const gateway = await startGateway({ limits: { loginSeconds: 600 } });
  const { host, port } = gateway.proxy;
  const first = await silent(1024, { host, port });
  expect(await gateway.app().ssh('echo ran')).toMatchObject(RAN);
  await waitUntil('the oldest is dropped', () => first[0]?.destroyed === true);
  expect(first.filter(({ destroyed }) => destroyed)).toHaveLength(1);

  const underWay = await rawClient(gateway.proxy);
  for (const last of [2, 3, 4]) await silent(1024, { host, port, localAddress: `127.0.0.${last}` });
  expect((await gateway.approver().ssh('approvals')).status).toBe(0);
  expect(await underWay.logIn()).toBe(true);
  underWay.socket.destroy();
  expect(await gateway.metric('pending_logins')).toBe(1022);
  expect(await gateway.shed('pendingLogins')).toBe(4096 - 1022);
  expect(gateway.proxy.stderr).toContain('shed for limits.pendingLogins');
}, 120_000);

test("a flood pushes out neither another address's connection, nor a handshake from its own address", async () => {
  const gateway = await startGateway({ limits: { pendingLogins: 16 } });
  const { host, port } = gateway.proxy;
  const [elsewhere] = await silent(1, { host, port, localAddress: '127.0.0.2' });
  const underWay = await rawClient(gateway.proxy);
  await silent(100, { host, port });
  await expect.poll(() => gateway.shed('pendingLogins'), { timeout: 20_000 }).toBe(102 - 16);
  expect(elsewhere?.destroyed).toBe(false);
  expect(await underWay.logIn()).toBe(true);
  underWay.socket.destroy();
  // A client that waits for the server to speak first still gets the banner.
  const [waiting] = await silent(1, { host, port });
  await waitUntil('it is greeted', () => waiting?.bytesRead !== 0);
});

test('an approver logs in while more handshakes than the limit go on from its address', async () => {
  const gateway = await startGateway({ limits: { pendingLogins: 256 } });
  let flooding = true;
  const flood = Array.from({ length: 300 }, async () => {
    while (flooding) {
      const socket = connect(gateway.proxy.port, gateway.proxy.host);
      sockets.push(socket);
      const link = new Transport(
        socket,
        { kind: 'client', trusts: () => true },
        { ...algorithmsFor(['ssh-ed25519']), kex: ['curve25519-sha256'] },
      );
      await link.closed;
    }
  });
  await expect.poll(() => gateway.shed('pendingLogins'), { timeout: 30_000 }).toBeGreaterThan(0);
  const { status } = await gateway.approver().ssh('revoke bot');
  flooding = false;
  for (const socket of sockets) socket.destroy();
  await Promise.all(flood);
  expect(status).toBe(0);
});

test.each(['connections', 'connectionsPerSource'])(
  'an agent that holds limits.%s shuts out only itself',
  async (limit) => {
    const gateway = await startGateway({ limits: { [limit]: 2 } });
    const held = [await libraryClient(gateway.proxy), await libraryClient(gateway.proxy)];
    expect((await gateway.app().ssh('true')).stderr).toContain(`(limits.${limit})`);
    held.push(await libraryClient(gateway.proxy, other));
    expect((await gateway.otherApp().ssh('true')).stderr).toContain(`(limits.${limit})`);
    expect((await gateway.approver().ssh('approvals')).status).toBe(0);
    expect([await gateway.shed(limit, 'bot'), await gateway.shed(limit, 'other'), await gateway.shed(limit)]).toEqual([
      1, 1, 0,
    ]);
    for (const client of held) client.end();
  },
);

test('silent connections shut nobody out of the console or the health endpoint', async () => {
  const gateway = await startGateway(CONSOLE);
  const { base, get } = await signIn(gateway.approver());
  for (const { port } of [new URL(base), gateway.url('/')])
    await silent(300, { host: '127.0.0.1', port: Number(port) });
  expect((await get('/try')).status).toBe(200);
  expect(await gateway.health()).toBe('200 ok\n');
  expect(await gateway.shed('pendingLogins')).toBeGreaterThanOrEqual(2 * (300 - 256));
});

test('on a socket, silent connections give way, and those of an agent are limited', async () => {
  const door = await startDoor('force --socket', [{ otherwise: 'allow' }], {
    limits: { pendingLogins: 4, connectionsPerSource: 1 },
  });
  const path = /listening on (\/\S+)/.exec(door.service?.stderr ?? '')?.[1] ?? '';
  const running = door.start('echo started; cat');
  await waitUntil('it has started', () => running.stdout() !== '');
  const idle = await silent(10, { path });
  await waitUntil('the oldest are dropped', () => idle.slice(0, 6).every(({ destroyed }) => destroyed));
  expectOver(await door.ssh('echo ran'), 'connectionsPerSource');
  running.child.stdin.end();
  expect((await running.result).status).toBe(0);
  await expect.poll(() => door.ssh('echo ran')).toMatchObject(RAN);
});
