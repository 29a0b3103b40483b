import { existsSync, mkdirSync, renameSync, rmdirSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { message, MSG } from '../../../src/transport/messages.ts';
import type { Client } from '../../support/client.ts';
import { waitUntil } from '../../support/process.ts';
import { bot, folder, OPEN, other, rawClient, startProxyFixture } from './fixture.ts';

async function running(client: Client, command = 'echo up; cat') {
  const session = client.start(command);
  await waitUntil('it runs', () => session.stdout() !== '');
  return session;
}

const containing = (text: string) => expect.stringContaining(text) as string;

describe('SIGHUP', async () => {
  const { proxy, policy, app } = await startProxyFixture();

  test('a bad file leaves the old policy in force', async () => {
    writeFileSync(proxy.policyFile, 'version: 1\nrulez: []\n');
    expect(await proxy.reload()).toMatch(/policy.yaml:2[^]*the old policy stays/);
    expect((await app.ssh('echo ok')).stdout).toBe('ok\n');
    expect(proxy.last('reload-failed')?.reasons).toMatchObject([{ code: 'policy-invalid' }]);
  });

  test('drops what is no longer permitted, and nothing else', async () => {
    const [kept, dropped, removed] = [
      await running(app),
      await running(app, 'echo up; tee'),
      await running(proxy.client(other, 'app')),
    ];
    await proxy.reload({ ...policy, agents: { bot: policy.agents.bot }, rules: [{ ...OPEN, deny: 'tee **' }] });
    for (const session of [dropped, removed])
      expect(await session.result).toMatchObject({ status: 77, stderr: containing('(session-ended)') });
    kept.child.stdin.end('still here\n');
    expect(await kept.result).toMatchObject({ status: 0, stdout: 'up\nstill here\n' });
    expect((await app.ssh('tee')).stderr).toContain('command-denied');
    expect(proxy.last('decision')?.policyVersion).toBe(proxy.last('reload')?.policyVersion);
  });

  test('drops an idle connection whose key is gone, and a session whose host key is', async () => {
    await proxy.reload(policy);
    const logins = proxy.records('login').length;
    const idle = proxy.client(other, 'app').start(undefined, { flags: ['-N'] });
    const session = await running(app);
    await waitUntil('both are in', () => proxy.records('login').length === logins + 2);
    await proxy.reload({
      ...policy,
      agents: { bot: policy.agents.bot },
      targets: { app: { ...policy.targets.app, hostKeys: other.line } },
    });
    expect((await idle.result).stderr).toContain('no longer lets this key in');
    expect((await session.result).stderr).toContain('no longer pinned');
  });

  test('a script that arrives across a reload is held to the new policy', async () => {
    await proxy.reload(policy);
    const marker = join(folder, 'late');
    const { link, logIn, received } = await rawClient(proxy);
    await logIn();
    link.send(message(MSG.open, 'session', 0, 65_536, 32_768));
    link.send(message(MSG.request, 1, 'exec', true, 'sh'));
    await waitUntil('it waits for the script', () => received.includes(MSG.success));
    await proxy.reload({ ...policy, rules: [{ ...OPEN, deny: 'touch **' }] });
    link.send(message(MSG.data, 1, `touch ${marker}\n`));
    link.send(message(MSG.eof, 1));
    await waitUntil('it is over', () => received.includes(MSG.close));
    expect(proxy.last('end')).toMatchObject({ exitCode: 77, reasons: [{ code: 'session-ended' }] });
    expect(existsSync(marker)).toBe(false);
    link.close('done');
  });
});

describe('SIGTERM', () => {
  test('lets a running command finish, and takes no new one', async () => {
    const { proxy, app } = await startProxyFixture();
    const session = await running(app);
    const stopped = proxy.stop('SIGTERM');
    await waitUntil('it is stopping', () => proxy.stderr.includes('stopping'));
    expect((await app.ssh('true')).stderr).toContain('Connection refused');
    session.child.stdin.end('last\n');
    expect(await session.result).toMatchObject({ status: 0, stdout: 'up\nlast\n', stderr: '' });
    expect(await stopped).toBe(0);
    expect(
      proxy
        .records()
        .filter(({ event }) => event !== 'checkpoint')
        .slice(-2)
        .map(({ event }) => event),
    ).toEqual(['end', 'stop']);
  });

  test('ends one that takes too long, and says so', async () => {
    const { proxy, app } = await startProxyFixture({ limits: { drainSeconds: 1 } });
    const session = await running(app);
    expect(await proxy.stop('SIGTERM')).toBe(0);
    expect(await session.result).toMatchObject({ status: 69, stderr: containing('limits.drainSeconds') });
  });
});

describe('limits', () => {
  test('idle time, for a session and for a connection, and the length of a busy session', async () => {
    const { app } = await startProxyFixture({ limits: { idleSeconds: 3, sessionSeconds: 6 } });
    const sessions = [
      app.start('cat'),
      app.start(undefined, { flags: ['-N'] }),
      app.start('while echo .; do sleep 0.2; done'),
    ];
    const [idle, unused, busy] = await Promise.all(sessions.map(({ result }) => result));
    expect(idle).toMatchObject({ status: 77, stderr: containing('limits.idleSeconds') });
    expect(unused?.stderr).toContain('limits.idleSeconds');
    expect(busy).toMatchObject({ status: 77, stderr: containing('limits.sessionSeconds') });
  });

  test('channels of one agent', async () => {
    const { proxy, app } = await startProxyFixture({ limits: { channelsPerAgent: 2 } });
    const sessions = [await running(app), await running(app)];
    expect(await app.ssh('true')).toMatchObject({ status: 77, stderr: containing('limits.channelsPerAgent') });
    expect((await proxy.client(other, 'app').ssh('true')).status).toBe(0);
    for (const { child } of sessions) child.stdin.end();
    await Promise.all(sessions.map(({ result }) => result));
    expect((await app.ssh('true')).status).toBe(0);
  });
});

test('a request that cannot be recorded does not run, and the next one does once it can', async () => {
  const { proxy, app, gateway } = await startProxyFixture();
  const marker = join(folder, 'unrecorded');
  renameSync(proxy.auditFile, `${proxy.auditFile}.1`);
  mkdirSync(proxy.auditFile);
  expect(await app.ssh(`touch ${marker}`)).toMatchObject({ status: 74, stderr: containing('(audit-failed)') });
  expect(existsSync(marker)).toBe(false);
  expect((await gateway.ssh('whoami')).status).toBe(0);
  rmdirSync(proxy.auditFile);
  expect((await app.ssh('true')).status).toBe(0);
});

describe('a client that breaks the rules harms only itself', async () => {
  const { proxy, app } = await startProxyFixture();
  const session = async (window = 65_536) => {
    const client = await rawClient(proxy);
    await client.logIn(bot);
    client.link.send(message(MSG.open, 'session', 0, window, 32_768));
    return client;
  };

  test('a huge window that is never read holds the command back', async () => {
    const { link, socket } = await session(2 ** 30);
    socket.pause();
    const started = join(proxy.folder, 'started');
    link.send(message(MSG.request, 1, 'exec', false, `touch ${started}; head -c 1000000000 /dev/zero`));
    await waitUntil('it has started', () => existsSync(started));
    const id = proxy.last('decision')?.requestId;
    await sleep(2000);
    socket.destroy();
    const end = () => proxy.records('end').find(({ requestId }) => requestId === id);
    await waitUntil('its end is recorded', () => end()?.clientGone === true);
    expect(end()?.stdoutBytes).toBeLessThan(32 * 2 ** 20);
  });

  test('data beyond the window ends the connection', async () => {
    const { link } = await session();
    for (let count = 0; count < 3; count++) link.send(message(MSG.data, 1, Buffer.alloc(32_768)));
    expect(await link.closed).toContain('more data than the window allows');
  });

  test('a second command, or a terminal after the first, is refused', async () => {
    const { link, received } = await session();
    link.send(message(MSG.request, 1, 'exec', false, 'cat'));
    link.send(message(MSG.request, 1, 'exec', true, 'id'));
    link.send(message(MSG.request, 1, 'pty-req', true, 'xterm', 1, 1, 0, 0, ''));
    await waitUntil('both are refused', () => received.filter((type) => type === MSG.failure).length === 2);
    link.close('done');
  });

  test('sessions that are opened and never used are limited', async () => {
    const { link, received } = await session();
    for (let id = 1; id < 1200; id++) link.send(message(MSG.open, 'session', id, 0, 32_768));
    await waitUntil(
      'all are answered',
      () => received.filter((type) => type === MSG.openConfirmation || type === MSG.openFailure).length === 1200,
    );
    expect(received.filter((type) => type === MSG.openFailure).length).toBeGreaterThan(100);
    link.close('done');
    await expect.poll(async () => (await app.ssh('true')).status, { timeout: 20_000 }).toBe(0);
  });

  test('random bytes and random messages leave the service running', { timeout: 3_600_000 }, async () => {
    const name = fc.constantFrom(
      'session',
      'exec',
      'shell',
      'subsystem',
      'sftp',
      'pty-req',
      'env',
      'signal',
      'window-change',
      'direct-tcpip',
      'app',
      'true',
      'eow@openssh.com',
    );
    const field = fc.oneof(name, fc.boolean(), fc.constantFrom(0, 1, 2, 22, 32_768, 2 ** 32 - 1));
    const requests = fc
      .tuple(name, fc.boolean(), fc.array(field, { maxLength: 6 }))
      .map(([kind, reply, rest]) => message(MSG.request, 1, kind, reply, ...rest));
    const others = fc
      .tuple(fc.oneof(fc.integer({ min: 90, max: 100 }), fc.nat(255)), fc.array(field, { maxLength: 7 }))
      .map(([type, rest]) => message(type, 1, ...rest));
    const property = fc.asyncProperty(
      fc.array(fc.oneof(requests, requests, others), { maxLength: 6 }),
      fc.uint8Array(),
      async (messages, noise) => {
        const { link } = await session();
        for (const each of messages) link.send(each);
        const socket = connect(proxy.port, proxy.host)
          .on('error', () => undefined)
          .resume();
        socket.end(Buffer.concat([Buffer.from(noise.length % 2 === 0 ? 'SSH-2.0-OpenSSH_x\r\n' : ''), noise]));
        await sleep(5);
        link.close('done');
        expect(proxy.process.child.exitCode).toBeNull();
      },
    );
    await fc.assert(property, {
      numRuns: Number(process.env.FUZZ_RUNS ?? 150),
      seed: Number(process.env.FUZZ_SEED ?? 1),
      endOnFailure: true,
    });
    expect((await app.ssh('echo ok')).stdout).toBe('ok\n');
  });
});
