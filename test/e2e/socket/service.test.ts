import { once } from 'node:events';
import { chmodSync, existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ServiceClient } from '../../../src/doors/socket/service-client.ts';
import { Lines } from '../../../src/doors/socket/messages.ts';
import { ROOT, tempFolder } from '../../support/paths.ts';
import { run, runHopgate, waitUntil } from '../../support/process.ts';
import { Proxy } from '../../support/proxy.ts';
import { tool } from '../../support/tools.ts';

const policyFor = (path: string, more: object = {}) => ({
  listen: undefined,
  agents: { bot: { keys: [] } },
  sockets: [{ path, agents: ['bot'] }],
  rules: [{ id: 'here', agents: ['bot'], targets: ['local'], allow: ['echo **'], files: { read: ['/srv/**'] } }],
  ...more,
});
const socket = join(tempFolder(), 'socket');
const service = new Proxy(policyFor(socket));
beforeAll(() => service.start());
afterAll(() => service.stop());

const echo = () =>
  runHopgate(['force', `--socket=${socket}`, '--agent=bot'], { env: { SSH_ORIGINAL_COMMAND: 'echo ran' } });
const serve = (path: string) =>
  runHopgate(['serve', '--config', new Proxy(policyFor(path)).policyFile], { timeoutMs: 10_000 });

const line = (message: object) => `${JSON.stringify(message)}\n`;
const ARRIVE = { type: 'arrive', account: 'agent', holdsKeys: false, pty: false, env: {}, keys: [], agent: 'bot' };
const exec = (command: string, more: object = {}) =>
  line({ ...ARRIVE, action: { kind: 'exec', command: Buffer.from(command).toString('base64') }, ...more });
const SFTP = line({ ...ARRIVE, action: { kind: 'subsystem', name: 'sftp' } });
const OPERATION = { operation: 'read', path: '/srv/a', decision: 'allow' } as const;

/** Sends `first`, and `next` once there is a permit. Returns all that the service says until it hangs up. */
async function talk(first: string, next?: string): Promise<string> {
  const connection = connect({ path: socket });
  let said = '';
  connection.on('data', (chunk: Buffer) => (said += String(chunk)));
  // Even an empty write fails if the service has hung up already.
  if (first !== '') connection.write(first);
  const closed = once(connection, 'close');
  if (next !== undefined) await waitUntil('there is a permit', () => said.includes('"permit"'));
  if (next !== undefined) connection.write(next);
  await closed;
  return said;
}

describe('the socket file', () => {
  test('serves without listen, for its owner and group only', async () => {
    expect(service.stderr).toContain(`hopgate: listening on ${socket}\n`);
    expect(statSync(socket).mode & 0o777).toBe(0o660);
    expect(await echo()).toMatchObject({ status: 0, stdout: 'ran\n', stderr: '' });
  });

  test('is not taken from a live service', async () => {
    const second = await serve(socket);
    expect(second.stderr).toContain('another service listens there (service-unreachable)');
    expect([second.status, (await echo()).status]).toEqual([69, 0]);
  });

  test('replaces no other file, and needs a folder that others cannot write', async () => {
    const folder = tempFolder();
    writeFileSync(join(folder, 'file'), 'kept');
    expect((await serve(join(folder, 'file'))).stderr).toContain('not a socket');
    expect(readFileSync(join(folder, 'file'), 'utf8')).toBe('kept');
    chmodSync(folder, 0o770);
    expect((await serve(join(folder, 'socket'))).stderr).toContain('is writable by group or others');
    expect(existsSync(join(folder, 'socket'))).toBe(false);
  });
});

describe('a wrapper that misbehaves', () => {
  test.each([
    ['no JSON', 'hello\n', 'JSON'],
    ['null', 'null\n', 'unknown form'],
    ['no end of line', 'x'.repeat(2 * 1024 * 1024), 'longer than'],
    ['an unknown key', exec('echo', { approver: 'ana' }), 'unknown form'],
    ['a wrong type', exec('echo', { holdsKeys: 0 }), 'unknown form'],
    ['two requests', exec('echo') + exec('echo'), 'a second request'],
    ['input unasked', line({ type: 'input', bytes: '' }), 'unasked'],
    ['an end first', line({ type: 'end', ending: { kind: 'exit', code: 0 } }), 'nothing running'],
  ])('gets no permit for %s', async (_, text, cause) => {
    const said = await talk(text);
    expect(said).toContain(cause);
    expect(said).toContain('(internal-error)');
    expect(said).not.toContain('"permit"');
  });

  test('writes file records only for its own transfer', async () => {
    expect(await talk(exec('echo'), line({ type: 'note', operation: OPERATION }))).toContain('out of turn');
    expect(await talk(SFTP, line({ type: 'note', operation: { ...OPERATION, agent: 'x' } }))).toContain('unknown form');
    expect(service.records('file')).toEqual([]);
    expect(service.last('end')?.reasons?.[0]?.code).toBe('internal-error');
  });

  test('passes on only harmless variables', async () => {
    const end = line({ type: 'end', ending: { kind: 'exit', code: 0 } });
    const said = await talk(exec('echo', { env: { BASH_ENV: 'x', TERM: 'vt100' } }), end);
    expect(said).toContain('vt100');
    expect(said).not.toContain('BASH_ENV');
  });

  test('is held to a time and a number of connections', async () => {
    await service.reload(policyFor(socket, { limits: { loginSeconds: 1, pendingLogins: 1 } }));
    const [older, newer] = await Promise.all([talk(''), talk('')]);
    expect(newer).toContain('limits.loginSeconds');
    expect(older).toContain('limits.pendingLogins');
    expect((await echo()).stdout).toBe('ran\n');
  });
});

test('a file record fails if the service has gone', async () => {
  const path = join(tempFolder(), 'socket');
  const server = createServer().listen(path);
  const serviceClient = new ServiceClient(path, {
    message: () => undefined,
    permit: () => undefined,
    lost: () => undefined,
  });
  const [connection] = (await once(server, 'connection')) as [{ destroy(): void }];
  connection.destroy();
  expect(serviceClient.recordFileOperation(OPERATION)?.code).toBe('service-unreachable');
  server.close();
});

test('lines are the same when they arrive a byte at a time', () => {
  const lines = new Lines(16);
  expect([...Buffer.from('é€\n\nb\nc')].flatMap((byte) => lines.take(Buffer.of(byte)))).toEqual(['é€', '', 'b']);
});

test("the wrapper's bundle has no YAML, logger or costly built-in", () => {
  const heavy = /require\("node:(?:crypto|tty)"\)|YAMLParseError|pino\.levelVal/g;
  const found = (name: string) => readFileSync(join(ROOT, 'dist', name), 'utf8').match(heavy) ?? [];
  expect(found('force.socket.js')).toEqual([]);
  expect(found('force.js')).toEqual(
    expect.arrayContaining(['YAMLParseError', 'pino.levelVal', 'require("node:crypto")']),
  );
});

test('systemd finds nothing wrong with the unit, whose exposure is 2.0 or less', async () => {
  const [analyze, unit] = [tool('systemd-analyze'), join(ROOT, 'systemd/hopgate-sockets.service')];
  const { status, stderr } = await run(analyze, ['verify', unit]);
  expect(stderr).not.toContain('hopgate');
  expect(status).toBe(0);
  const { stdout } = await run(analyze, ['security', '--offline=true', '--no-pager', unit]);
  expect(Number(/exposure level for hopgate-sockets.service: ([\d.]+)/.exec(stdout)?.[1])).toBeLessThanOrEqual(2);
});
