import { appendFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { dirname, join } from 'node:path';
import { quote } from 'shell-quote';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { makeClient, type Client } from '../../support/client.ts';
import { tempFolder } from '../../support/paths.ts';
import { start, waitUntil, type Running } from '../../support/process.ts';
import { startProxy, targetFor } from '../../support/proxy.ts';
import { forceCommand, startSshd, type SshdOptions } from '../../support/sshd.ts';
import { pathWithTools, tool } from '../../support/tools.ts';
import { CONSOLE, signIn } from '../console/fixture.ts';
import { bot, family, isRunning, OPEN, other as ana, upstream } from '../proxy/fixture.ts';

const stops: (() => Promise<unknown>)[] = [];
afterAll(() => Promise.all(stops.map((stop) => stop())));

async function sshdWith(options: SshdOptions) {
  const sshd = await startSshd(options);
  stops.push(() => sshd.close());
  return sshd;
}

/** Before 9.8 sshd signals no command of root's, so as root the target gets a second account. */
async function startTarget(options: SshdOptions = {}) {
  const isRoot = userInfo().uid === 0;
  const config = [`AuthorizedKeysCommand /bin/echo ${upstream.line}`, 'AuthorizedKeysCommandUser root'];
  const sshd = await sshdWith({ ...(isRoot ? { config } : { authorizedKeys: [upstream] }), ...options });
  if (isRoot) appendFileSync(join(sshd.folder, 'passwd'), 'deploy:*:65534:65534::/:/bin/sh\n');
  return { sshd, entry: targetFor(sshd, upstream, isRoot ? { user: 'deploy' } : {}) };
}

const STUBBORN = `trap '' HUP; sleep 48 & echo pids $$ $! .; wait`;
const folder = tempFolder();
const target = await startTarget();
const forced = await startTarget({ forceCommand: STUBBORN });
const targets = { app: target.entry, forced: { ...forced.entry, host: 'localhost' } };

async function startGateway(more: object) {
  const socket = join(tempFolder(), 'socket');
  const proxy = await startProxy({
    agents: { bot: { keys: bot.line } },
    approvers: { ana: { keys: ana.line } },
    sockets: [{ path: socket, agents: ['bot'] }],
    local: { path: `${pathWithTools()}:${dirname(tool('sftp-server'))}` },
    rules: [{ ...OPEN, targets: ['*', 'local'], files: { read: [`${folder}/**`] } }],
    ...CONSOLE,
    ...more,
  });
  stops.push(() => proxy.stop());
  const sshd = await sshdWith({ authorizedKeys: [bot], forceCommand: `exec ${forceCommand('--socket', socket)}` });
  const approver = proxy.client(ana, 'hopgate');
  const web = await signIn(approver);

  /** Revokes the agent, and returns what each party is told. */
  const revoke = async (running: Running) => {
    const requestId = proxy.last('decision')?.requestId ?? '';
    const answer = await approver.ssh('revoke bot');
    const endOf = () => proxy.records('end').find((end) => end.requestId === requestId);
    await waitUntil('the end is recorded', () => endOf() !== undefined);
    running.child.stdin.end();
    running.child.stderr.resume();
    const { stdout, stderr, status } = await running.result;
    const page = (await web.get('/connections')).body;
    await approver.ssh('lift bot');
    expect(endOf()).toMatchObject({ exitCode: 77, reasons: [{ code: 'agent-revoked' }] });
    return { requestId, answer: answer.stdout, said: stdout + stderr, status, end: endOf(), page };
  };
  return { proxy, revoke, wrapped: makeClient(sshd, bot) };
}

const [gateway, guardedHost] = await Promise.all([startGateway({ targets }), startGateway({})]);
const app = gateway.proxy.client(bot, 'app');

type Told = Awaited<ReturnType<typeof gateway.revoke>>;

/** Starts a command that prints `pids PID... .`. What is left of it is killed after the test. */
async function startCommand(client: Client, command: string, flags: readonly string[] = []) {
  const running = client.start(command, { flags });
  await waitUntil('it runs', () => {
    if (running.child.exitCode !== null) throw new Error(running.stdout() + running.stderr());
    return /pids [\d ]+\./.test(running.stdout());
  });
  const pids = (/pids ([\d ]+) \./.exec(running.stdout())?.[1] ?? '').split(' ').map(Number);
  onTestFinished(() => {
    for (const pid of pids.filter(isRunning)) process.kill(pid, 'SIGKILL');
  });
  return { ...running, pids };
}

function expectConfirmed({ requestId, said, end, page }: Told): void {
  expect([end?.stop, end?.stopDetail]).toEqual(['confirmed', undefined]);
  expect(said).not.toContain('may still be running');
  expect(page).not.toContain(requestId);
}

function expectUnconfirmed({ requestId, answer, said, status, end, page }: Told, why: string): void {
  expect(end).toMatchObject({ stop: 'unconfirmed', stopDetail: expect.stringContaining(why) as string });
  expect(said).toContain(`hopgate: the command may still be running: ${String(end?.stopDetail)}`);
  expect(status).toBe(77);
  expect(answer).toContain(`Request ${requestId} may still be running`);
  expect(page).toMatch(new RegExp(`may still be running[^]*${requestId}[^]*${why}`));
}

describe.each([
  ['the proxy', gateway, app],
  ['force --socket', guardedHost, guardedHost.wrapped],
])('a revocation behind %s', (_, { revoke }, client) => {
  test.each([
    ['ignores SIGHUP', STUBBORN, []],
    ['ignores SIGHUP on a terminal', STUBBORN, ['-tt']],
    ['floods a client that does not read', `trap '' HUP; echo pids $$ .; sleep 0.2; exec yes >&2`, []],
  ])('kills a command that %s', async (_, command, flags) => {
    const running = await startCommand(client, command, flags);
    if (command.includes('yes')) {
      running.child.stderr.pause();
      await waitUntil('the flood has begun', () => running.child.stderr.readableLength > 0);
    }
    expectConfirmed(await revoke(running));
    expect(running.pids.filter(isRunning)).toEqual([]);
  });

  test('sends SIGHUP first', async () => {
    // Only the trap can end this process, which is out of the gateway's reach.
    const detach = 'outside=$(setsid sleep 48 >/dev/null 2>&1 & echo $!)';
    const command = `${detach}; trap 'kill -KILL $outside' HUP; sleep 48 & echo pids $outside .; wait`;
    const running = await startCommand(client, command);
    await revoke(running);
    expect(running.pids.filter(isRunning)).toEqual([]);
  });
});

describe('through the proxy', () => {
  test.each([
    ['a forced command', 'forced', 'true', [], 'refused to signal it'],
    ['a child that outlives the first process', 'app', `(${STUBBORN}) & wait`, [], 'lives on'],
    ['a terminal whose first process ends', 'app', `(${STUBBORN}) & wait`, ['-tt'], 'a terminal hides'],
    [
      'a nested hop',
      'app',
      `echo pids $$ .; sleep 48; ssh -p ${forced.sshd.port} localhost true`,
      [],
      'a further host',
    ],
  ])('everybody is told of %s', async (_, login, command, flags, why) => {
    const running = await startCommand(gateway.proxy.client(bot, login), command, flags);
    expectUnconfirmed(await gateway.revoke(running), why);
  });

  test.each([
    ['ends at SIGHUP', 'echo pids $$ .; exec sleep 48', undefined],
    ['ignores SIGHUP', STUBBORN, 'has not reported its end'],
    ['has a child that ignores SIGHUP', `(${STUBBORN}) & wait`, 'lives on'],
  ])('a later revocation knows of a command whose client left, and that %s', async (_, command, why) => {
    const { proxy } = gateway;
    const running = await startCommand(app, command);
    const requestId = proxy.last('decision')?.requestId ?? '';
    running.child.kill('SIGKILL');
    await waitUntil('the end is recorded', () => proxy.last('end')?.requestId === requestId);
    const end = proxy.last('end');
    const approver = proxy.client(ana, 'hopgate');
    const { stdout } = await approver.ssh('revoke bot');
    await approver.ssh('lift bot');
    expect(end).toMatchObject({ clientGone: true, reasons: [{ code: 'session-ended' }] });
    expect(end?.stop).toBe(why ? 'unconfirmed' : 'confirmed');
    expect(stdout.split('\n').filter((line) => line.includes(requestId))).toEqual(
      why ? [expect.stringMatching(`may still be running.*${why}`)] : [],
    );
    // A client that leaves brings no SIGKILL, which would defeat nohup.
    expect(running.pids.some(isRunning)).toBe(why !== undefined);
  });

  test('everybody is told of a target that hangs, which kills the command when it wakes up', async () => {
    const running = await startCommand(app, STUBBORN);
    const frozen = family(target.sshd.pid ?? NaN).filter((pid) => family(pid).includes(running.pids[0] ?? NaN));
    for (const pid of frozen) process.kill(pid, 'SIGSTOP');
    const told = await gateway.revoke(running).finally(() => {
      // The command first, since sshd kills it as soon as it wakes up.
      for (const pid of frozen.reverse()) process.kill(pid, 'SIGCONT');
    });
    expectUnconfirmed(told, 'has not reported its end');
    await waitUntil('it is dead', () => !running.pids.some(isRunning));
  });
});

test('a service that is stopping records the stop of its last command, whose client has left', async () => {
  const { proxy } = await startGateway({ targets });
  const running = await startCommand(proxy.client(bot, 'app'), STUBBORN);
  const stopped = proxy.stop('SIGTERM');
  await waitUntil('it drains', () => proxy.stderr.includes('stopping'));
  running.child.kill('SIGKILL');
  expect(await stopped).toBe(0);
  expect(proxy.records('end')).toMatchObject([{ stop: 'unconfirmed', reasons: [{ code: 'session-ended' }] }]);
});

test('force --socket also kills a child in a session of its own', async () => {
  const running = await startCommand(
    guardedHost.wrapped,
    `setsid sh -c "trap '' HUP; echo pids \\$\\$ .; sleep 48"; true`,
  );
  expectConfirmed(await guardedHost.revoke(running));
  expect(running.pids.filter(isRunning)).toEqual([]);
});

test('force --socket says so if its wrapper hangs', async () => {
  const running = await startCommand(guardedHost.wrapped, `echo pids $$ $PPID .; exec sleep 48`);
  const [, wrapper = NaN] = running.pids;
  process.kill(wrapper, 'SIGSTOP');
  const ends = guardedHost.proxy.records('end').length;
  const told = guardedHost.revoke(running);
  await waitUntil('the end is recorded', () => guardedHost.proxy.records('end').length > ends);
  process.kill(wrapper, 'SIGCONT');
  expectUnconfirmed(await told, 'has not reported its end');
});

test.each([[[]], [['-tt']]])('a bastion says that its ssh passes no signal on: %j', async (flags) => {
  const running = await startCommand(gateway.wrapped, quote(['ssh', ...flags, 'app', STUBBORN]), flags);
  expectUnconfirmed(await gateway.revoke(running), 'can pass no signal');
});

test.each([
  ['the proxy', gateway, app],
  ['force --socket', guardedHost, guardedHost.wrapped],
])('a transfer behind %s is seen to end', async (_, { revoke }, { configFile, alias }) => {
  const running = start('sftp', ['-F', configFile, '-b', '-', alias], { input: 'pwd\n', cwd: folder });
  await waitUntil('it runs', () => running.stdout().includes('Remote working directory'));
  expectConfirmed(await revoke(running));
});
