import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { join } from 'node:path';
import { describe, expect, test, type TestContext } from 'vitest';
import { Pool } from '../../../src/run/pool.ts';
import { readPrivateKey } from '../../../src/transport/private-key.ts';
import type { TestKey } from '../../support/keys.ts';
import { waitUntil } from '../../support/process.ts';
import { targetFor, type Proxy } from '../../support/proxy.ts';
import type { SshdOptions } from '../../support/sshd.ts';
import { bot, family, libraryClient, libraryExec, other, startProxyFixture, upstream } from '../proxy/fixture.ts';

const NO_ANSWER = /no answer in 2 seconds \(limits\.connectSeconds\) \(target-unreachable\)[^]*nothing ran/;

/** Runs the commands at once, on one connection of the agent. */
async function atOnce(proxy: Proxy, commands: readonly string[], key: TestKey = bot) {
  const client = await libraryClient(proxy, key);
  const results = await Promise.all(
    commands.map(async (command) => {
      const { ended, output } = await libraryExec(client, command);
      return { status: (await ended)[0], output: output() };
    }),
  );
  client.end();
  return results;
}

const times = (count: number, command: (index: number) => string) =>
  Array.from({ length: count }, (_, n) => command(n));

/** A proxy whose target is reached through a relay, which passes a connection on, holds it in silence, or drops it. */
async function behindRelay({ onTestFinished }: TestContext, limits: object, options: SshdOptions = {}) {
  const fixture = await startProxyFixture({}, options);
  const { sshd, proxy, policy } = fixture;
  const pass = (socket: Socket): void => {
    const onward = connect(sshd.port, sshd.host).on('error', () => socket.destroy());
    socket.pipe(onward.setNoDelay()).pipe(socket);
  };
  const relay = { handle: pass, pass, sockets: [] as Socket[] };
  const server = createServer({ noDelay: true }, (socket) => {
    relay.sockets.push(socket.on('error', () => undefined));
    relay.handle(socket);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of relay.sockets) socket.destroy();
  });
  const { port } = server.address() as AddressInfo;
  await proxy.reload({ ...policy, limits, targets: { app: targetFor(sshd, upstream, { port }) } });
  return { ...fixture, relay };
}

describe.concurrent('a target that hangs', () => {
  test.for(['cold', 'warm'])(
    'fails all requests, runs none, and is used again when it is back: %s',
    async (pool, { expect }) => {
      const { sshd, proxy, app } = await startProxyFixture({ limits: { connectSeconds: 2 } });
      if (pool === 'warm')
        await atOnce(
          proxy,
          times(20, () => 'sleep 0.2'),
        );
      const file = join(sshd.folder, 'ran');
      const pids = family(sshd.pid ?? NaN);
      for (const pid of pids) process.kill(pid, 'SIGSTOP');
      try {
        const refused = await Promise.all([
          atOnce(
            proxy,
            times(32, () => `echo early >>${file}`),
          ),
          atOnce(proxy, [`echo early >>${file}`], other),
        ]);
        for (const result of refused.flat())
          expect(result).toEqual({ status: 69, output: expect.stringMatching(NO_ANSWER) as string });
      } finally {
        for (const pid of pids) process.kill(pid, 'SIGCONT');
      }
      await expect.poll(async () => (await app.ssh(`echo late >>${file}`)).status, { timeout: 20_000 }).toBe(0);
      expect(readFileSync(file, 'utf8')).toBe('late\n');
    },
  );

  test('that accepts and says nothing gets a few attempts, however many requests come', async (context) => {
    const { proxy, app, relay } = await behindRelay(context, { connectSeconds: 2 });
    relay.handle = () => undefined;
    const began = performance.now();
    const results = await atOnce(
      proxy,
      times(200, () => 'true'),
    );
    for (let count = 0; count < 10; count++) results.push(...(await atOnce(proxy, ['true'], other)));
    for (const { output } of results) expect(output).toMatch(NO_ANSWER);
    // Four at first, and then one for each time limit that has passed.
    expect(relay.sockets.length).toBeLessThanOrEqual(4 + (performance.now() - began) / 2000);

    // No request is needed for the pool to find that the target is back.
    relay.handle = relay.pass;
    const before = relay.sockets.length;
    await waitUntil('the pool has logged in', () => (relay.sockets[before]?.bytesWritten ?? 0) > 1500);
    expect((await app.ssh('echo back')).stdout).toBe('back\n');
  });

  test('only on the warm connection costs no request, and no running command', async (context) => {
    const { sshd, app, relay } = await behindRelay(context, {});
    const running = app.start('echo up; cat');
    await waitUntil('it runs', () => running.stdout() !== '');
    const [warm] = relay.sockets;
    warm?.pause();
    const file = join(sshd.folder, 'ran');
    expect((await app.ssh(`echo once >>${file}`)).status).toBe(0);
    warm?.resume();
    running.child.stdin.end('on\n');
    expect(await running.result).toMatchObject({ status: 0, stdout: 'up\non\n' });
    expect(readFileSync(file, 'utf8')).toBe('once\n');
  });

  test('or drops every connection, is given up with the cause', async (context) => {
    const { app, relay } = await behindRelay(context, { connectSeconds: 1 });
    relay.handle = (socket) => socket.destroy();
    expect(await app.ssh('true')).toMatchObject({
      status: 69,
      stderr: expect.stringMatching(/closed every connection for 1 seconds.*target-unreachable/) as string,
    });
  });

  test('for longer than limits.queueSeconds has the request refused, and never run', async (context) => {
    const { sshd, app, relay } = await behindRelay(context, { connectSeconds: 60, queueSeconds: 1 });
    relay.handle = () => undefined;
    const file = join(sshd.folder, 'ran');
    expect((await app.ssh(`touch ${file}`)).stderr).toContain('(limits.queueSeconds) (limit-exceeded)');
    relay.sockets.forEach((relay.handle = relay.pass));
    await context.expect.poll(async () => (await app.ssh('true')).status, { timeout: 20_000 }).toBe(0);
    expect(existsSync(file)).toBe(false);
  });
});

describe.concurrent('MaxSessions 1', () => {
  test.for(['MaxStartups 10:30:100', 'MaxStartups 1'])('runs each of 40 commands once, with %s', async (line) => {
    const { sshd, proxy } = await startProxyFixture({}, { config: ['MaxSessions 1'] });
    // Of two such lines, some versions of sshd take the first and some the last.
    writeFileSync(sshd.configFile, readFileSync(sshd.configFile, 'utf8').replace(/^MaxStartups .*/m, line));
    await sshd.restart();
    const file = join(sshd.folder, 'ran');
    const results = await atOnce(
      proxy,
      times(40, (n) => `sleep 0.5; echo ${n} >>${file}`),
    );
    expect(results).toEqual(results.map(() => ({ status: 0, output: '' })));
    expect(readFileSync(file, 'utf8').trim().split('\n').sort()).toEqual(times(40, String).sort());
  });

  test('uses one connection for commands that follow each other', async () => {
    // Outside the bundle ssh2 lacks the hybrid exchange.
    const { sshd, logins } = await startProxyFixture(
      {},
      { config: ['MaxSessions 1', 'KexAlgorithms curve25519-sha256'] },
    );
    const { host, port, user } = sshd;
    const account = { host, port, user, key: readPrivateKey(upstream.file), hostKeys: [sshd.hostKey.blob] };
    const pool = new Pool();
    for (let count = 0; count < 20; count++) {
      const { channel } = await pool.lease('bot', account);
      await channel.request('exec', 'true');
      await channel.left;
    }
    pool.retire();
    expect(logins()).toBe(1);
  });

  test("does not keep one agent behind another's long sessions and queue", async (context) => {
    const { proxy, relay } = await behindRelay(context, { connectSeconds: 60 }, { config: ['MaxSessions 1'] });
    // The first two log in, and the next hang until the end.
    relay.handle = (socket) => {
      if (relay.sockets.length <= 2) relay.pass(socket);
    };
    const client = await libraryClient(proxy);
    await Promise.all(times(100, () => 'cat').map((command) => libraryExec(client, command)));
    await waitUntil('the agent has all the attempts that it may', () => relay.sockets.length >= 5);
    relay.handle = relay.pass;
    expect(await atOnce(proxy, ['echo served'], other)).toEqual([{ status: 0, output: 'served\n' }]);
    expect(relay.sockets.length).toBe(6);
    client.end();
  });
});

test.concurrent('MaxSessions 0 is refused with the cause', async () => {
  const { app } = await startProxyFixture({}, { config: ['MaxSessions 0'] });
  expect((await app.ssh('true')).stderr).toContain('it refused to open a session (target-unreachable)');
});

test.concurrent('a key that is removed on the target stops working for a busy agent', async ({ expect }) => {
  const { sshd, app } = await startProxyFixture({ limits: { upstreamSeconds: 1 } });
  const running = app.start('echo up; cat');
  await waitUntil('it runs', () => running.stdout() !== '');
  writeFileSync(join(sshd.folder, 'authorized_keys'), '');
  await expect
    .poll(async () => (await app.ssh('true')).stderr, { timeout: 20_000 })
    .toMatch(/does not accept the gateway's key.*target-unreachable/);
  running.child.stdin.end('on\n');
  expect(await running.result).toMatchObject({ status: 0, stdout: 'up\non\n' });
  await waitUntil('the old connection is closed', () => sshd.log().includes('no longer needed'));
});
