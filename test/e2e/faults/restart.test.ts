import { existsSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { makeClient, type Client } from '../../support/client.ts';
import { makeKey } from '../../support/keys.ts';
import { hopgateBin, tempFolder } from '../../support/paths.ts';
import { freePort } from '../../support/ports.ts';
import { runHopgate, start, waitUntil, type Running } from '../../support/process.ts';
import { Proxy, targetFor } from '../../support/proxy.ts';
import { forceCommand, startSshd } from '../../support/sshd.ts';
import { bot, family, folder, isRunning, OPEN, other, upstream } from '../proxy/fixture.ts';

const ana = makeKey(folder, 'ana');
const containing = (text: string) => expect.stringContaining(text) as string;

/** A policy with every port, a socket and a sink. No service runs yet. */
async function gateway(more: object = {}) {
  const files = tempFolder();
  const [socket, sink] = [join(files, 'socket'), join(files, 'sink.jsonl')];
  const sshd = await startSshd({ authorizedKeys: [upstream] });
  onTestFinished(() => sshd.close());
  const proxy = new Proxy({});
  proxy.port = await freePort();
  const [metrics, web] = [await freePort(), await freePort()];
  const policy = {
    listen: { port: proxy.port, hostKey: proxy.hostKey.file },
    sockets: [{ path: socket, agents: ['bot'] }],
    metrics: { port: metrics },
    console: { port: web },
    stateDir: 'state',
    audit: { file: proxy.auditFile, sinks: { copy: { type: 'file', path: sink } } },
    agents: { bot: { keys: bot.line }, other: { keys: other.line } },
    approvers: { ana: { keys: ana.line } },
    targets: { app: targetFor(sshd, upstream) },
    rules: [{ ...OPEN, targets: 'app', ask: ['touch **'] }],
    ...more,
  };
  proxy.writePolicy(policy);
  const serve = (...flags: string[]): Running => {
    const running = start(process.execPath, [hopgateBin(), 'serve', '--config', proxy.policyFile, ...flags]);
    onTestFinished(() => void running.child.kill('SIGKILL'));
    return running;
  };
  const verify = async () => (await runHopgate(['audit', 'verify', '--config', proxy.policyFile])).stdout;
  const health = async () => (await fetch(`http://127.0.0.1:${metrics}/healthz`)).text();
  return { proxy, policy, socket, sink, web, serve, verify, health, app: proxy.client(bot, 'app') };
}

async function says(service: Running, text: string): Promise<Running> {
  await waitUntil(`it says ${text}`, () => {
    if (service.stderr().includes(text)) return true;
    if (service.child.exitCode !== null || service.child.signalCode) throw new Error(`it ended: ${service.stderr()}`);
    return false;
  });
  return service;
}

const listening = (service: Running) => says(service, 'listening on');
const reload = ({ child }: Running) => runHopgate(['reload', '--pid', String(child.pid)]);

async function session(client: Client, command = 'echo up; cat'): Promise<Running> {
  const running = client.start(command);
  await waitUntil('it runs', () => running.stdout() !== '' || running.child.exitCode !== null);
  expect([running.stdout(), running.stderr()]).toEqual(['up\n', '']);
  return running;
}

async function finish(running: Running): Promise<void> {
  running.child.stdin.end('last\n');
  expect(await running.result).toMatchObject({ status: 0, stdout: 'up\nlast\n' });
}

describe('a restart', () => {
  test('serves at once on every port and socket, twice within one drain, and keeps one whole record', async () => {
    const { proxy, socket, sink, web, serve, verify, health, app } = await gateway();
    const door = await startSshd({ authorizedKeys: [bot], forceCommand: `exec ${forceCommand('--socket', socket)}` });
    onTestFinished(() => door.close());
    const local = makeClient(door, bot);
    const first = await listening(serve());
    const oldest = await session(app);

    // The successor comes before the signal.
    const second = await says(serve('--debug'), 'waiting');
    first.child.kill('SIGTERM');
    await listening(second);
    const older = await session(local, "ssh app 'echo up; cat'");

    second.child.kill('SIGTERM');
    await says(second, 'stopping');
    expect(await health()).toBe('stopping\n');
    const third = await listening(serve());
    expect([await health(), (await fetch(`http://127.0.0.1:${web}/`)).status]).toEqual(['ok\n', 401]);

    await Promise.all([finish(oldest), finish(older), app.ssh('true'), app.ssh('true')]);
    expect([(await first.result).status, (await second.result).status]).toEqual([0, 0]);
    expect(await local.ssh('ssh app echo ran')).toMatchObject({ status: 0, stdout: 'ran\n' });
    third.child.kill('SIGTERM');
    expect((await third.result).status).toBe(0);

    expect(await verify()).toMatch(/^whole: [^\n]*\n$/);
    const ids = (event: string) => proxy.records(event).map(({ requestId }) => requestId);
    expect([ids('end').sort(), ids('end').length, ids('stop').length]).toEqual([ids('decision').sort(), 5, 3]);
    expect(readFileSync(sink, 'utf8')).toBe(readFileSync(proxy.auditFile, 'utf8'));
    expect(readdirSync(join(proxy.folder, 'state')).filter((name) => name.endsWith('.writer'))).toEqual([]);
  });

  test("lets the successor's approver release and revoke what the old process holds", async () => {
    const { proxy, serve, app } = await gateway();
    const first = await listening(serve());
    const running = await session(app);
    const marker = join(proxy.folder, 'marker');
    const held = await says(proxy.client(other, 'app').start(`touch ${marker}`), '(request ');
    first.child.kill('SIGTERM');
    await listening(serve());
    const approver = proxy.client(ana, 'hopgate');
    expect((await approver.ssh(`approve ${/\(request (\w+)\)/.exec(held.stderr())?.[1]}`)).status).toBe(0);
    expect([(await held.result).status, existsSync(marker)]).toEqual([0, true]);
    expect((await approver.ssh('revoke bot')).status).toBe(0);
    expect(await running.result).toMatchObject({ status: 77, stderr: containing('revoked') });
    expect((await first.result).status).toBe(0);
  });

  test('survives the death of either process', async () => {
    const { proxy, sink, serve, verify, app } = await gateway();
    const first = await listening(serve());
    const [ending] = [await session(app), await session(app)];
    first.child.kill('SIGTERM');
    const second = await listening(serve());
    second.child.kill('SIGKILL');
    await finish(ending);
    const third = await listening(serve());
    first.child.kill('SIGKILL');
    expect((await app.ssh('echo after')).status).toBe(0);
    await waitUntil('the sink goes on', () => readFileSync(sink, 'utf8').includes('echo after'));
    await waitUntil('the cut session is closed', () => proxy.records('end').some(({ recovered }) => recovered));
    third.child.kill('SIGTERM');
    await third.result;
    expect([await verify(), proxy.records('end').length]).toEqual([expect.stringMatching(/^whole: /m), 3]);
  });
});

describe('under --systemd', () => {
  test('the main process ends at once for a restart, and waits for the drain at a stop', async () => {
    const { serve, verify, app } = await gateway();
    const first = await listening(serve('--systemd'));
    const [, old = NaN] = family(first.child.pid ?? NaN);
    const running = await session(app);
    first.child.kill('SIGUSR2');
    const second = await listening(serve('--systemd'));
    expect([first.child.signalCode, isRunning(old)]).toEqual(['SIGUSR2', true]);
    expect(await reload(second)).toMatchObject({ status: 0, stderr: containing('reloaded policy') });
    await finish(running);
    await waitUntil('the old service has ended', () => !isRunning(old));

    const last = await session(app);
    second.child.kill('SIGTERM');
    await says(second, 'stopping');
    expect(second.child.exitCode).toBeNull();
    await finish(last);
    expect([(await second.result).status, await verify()]).toEqual([0, expect.stringMatching(/^whole: /)]);
  });

  test('the main process fails as its service does', async () => {
    const { proxy, serve } = await gateway();
    const main = await listening(serve('--systemd'));
    process.kill(family(main.child.pid ?? NaN)[1] ?? NaN, 'SIGKILL');
    expect((await main.result).status).toBe(137);
    proxy.writePolicy({ rules: 1 });
    expect(await serve('--systemd').result).toMatchObject({ status: 78, stderr: containing('policy-invalid') });
  });

  test('a service that is itself the main process says so, and stops cleanly on the signal for a restart', async () => {
    const { proxy } = await gateway();
    const command = [process.execPath, hopgateBin(), 'serve', '--config', proxy.policyFile];
    const service = start('/bin/sh', ['-c', 'SYSTEMD_EXEC_PID=$$ exec "$@"', 'sh', ...command]);
    onTestFinished(() => void service.child.kill('SIGKILL'));
    (await listening(service)).child.kill('SIGUSR2');
    expect(await service.result).toMatchObject({ status: 0, stderr: containing('warning: this unit refuses logins') });
  });

  test('sweep does nothing outside its unit', async () => {
    // With this status it would end nothing in any case.
    const env = { SERVICE_RESULT: 'success', EXIT_STATUS: 'USR2' };
    expect(await runHopgate(['sweep', '--unit', 'hopgate-none.service'], { env })).toMatchObject({
      status: 64,
      stderr: containing('not in the unit hopgate-none.service'),
    });
  });
});

describe('hopgate reload', () => {
  test("gives the service's own answer", async () => {
    const { proxy, policy, serve, app } = await gateway();
    // It waits for a service that is still starting.
    const service = serve();
    expect(await reload(service)).toMatchObject({ status: 0, stderr: containing('reloaded policy') });
    const refused = async (why: string): Promise<void> => {
      const { status, stderr } = await reload(service);
      expect([status, stderr]).toEqual([78, expect.stringMatching(`${why}[^]*policy-invalid[^]*old policy stays`)]);
    };
    writeFileSync(proxy.policyFile, 'rules: [');
    await refused('policy.yaml');
    proxy.writePolicy({ ...policy, stateDir: 'elsewhere' });
    await refused('needs a restart');
    proxy.writePolicy(policy);
    rmSync(proxy.hostKey.file);
    await refused(proxy.hostKey.file);
    expect((await app.ssh('true')).status).toBe(0);
  });

  test('sends no signal to another program, and says when there is no process', async () => {
    const bystander = start('cat', []);
    const refusal = (text: string) => ({ status: 69, stderr: containing(`${text} (service-unreachable)`) });
    expect(await reload(bystander)).toMatchObject(refusal('is not hopgate serve'));
    bystander.child.stdin.end();
    expect((await bystander.result).status).toBe(0);
    expect(await reload(bystander)).toMatchObject(refusal('is not running'));
    expect((await runHopgate(['reload', '--pid', '0'])).status).toBe(64);
  });
});

test.each([[[]], [['--systemd']]])('a SIGHUP while the bundle loads is carried out, with %j', async (flags) => {
  const { proxy } = await gateway();
  // The process signals itself when the launcher reads the bundle.
  const preload = join(proxy.folder, 'preload.cjs');
  writeFileSync(
    preload,
    `const fs = require('node:fs'), { readFileSync } = fs;
    fs.readFileSync = (file, ...rest) => {
      if (/serve(.systemd)?.js$/.test(file) && process.ppid === ${process.pid}) process.kill(process.pid, 'SIGHUP');
      return readFileSync(file, ...rest);
    };`,
  );
  const args = ['--require', preload, hopgateBin(), 'serve', '--config', proxy.policyFile, ...flags];
  const service = start(process.execPath, args);
  onTestFinished(() => void service.child.kill('SIGKILL'));
  await says(service, 'reloaded policy');
  service.child.kill('SIGTERM');
  expect((await service.result).status).toBe(0);
  const events = proxy.records().flatMap(({ event }) => (event === 'checkpoint' ? [] : [event]));
  expect(events).toEqual(['start', 'reload', 'stop']);
});
