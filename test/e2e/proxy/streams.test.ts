import { createHash, randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { makeClient, type Client, type SshOptions } from '../../support/client.ts';
import { run, waitUntil } from '../../support/process.ts';
import { bot, folder, libraryClient, libraryExec, startProxyFixture, upstream } from './fixture.ts';

const { sshd, proxy, app } = await startProxyFixture({}, { config: ['AcceptEnv *', 'RekeyLimit 24M'] });
const direct = makeClient(sshd, upstream);
const digest = (bytes: Buffer) => `${bytes.length} ${createHash('sha1').update(bytes).digest('hex')}`;

async function summary(client: Client, command: string, options: SshOptions = {}) {
  const { status, stdoutBytes, stderrBytes } = await client.ssh(command, options);
  return { status, stdout: digest(stdoutBytes), stderr: digest(stderrBytes) };
}

const data = randomBytes(32 * 2 ** 20);
const file = join(folder, 'data');
writeFileSync(file, data);

test.each<[string, string, SshOptions?]>([
  ['64 MiB on stdout and stderr together', `cat ${file} & cat ${file} >&2; wait; exit 3`],
  ['much stdout, then stderr', `cat ${file}; echo last >&2`],
  ['binary data both ways, with rekeying on both legs', 'cat', { input: data, flags: ['-o', 'RekeyLimit=4M'] }],
  ['-n', 'cat; echo after', { flags: ['-n'] }],
  ['input that is never read', 'echo no', { input: data }],
  ['half-close', 'cat >/dev/null; echo after', { input: 'a' }],
  ['outputs that close long before the exit', 'echo a; exec >&- 2>&-; sleep 0.3; exit 9'],
  ['status 255', 'exit 255'],
  ['death by a signal', 'kill -TERM $$'],
  ['death by a signal that SSH has no name for', 'kill -BUS $$'],
  ['a terminal', 'test -t 0 && echo yes >&2', { flags: ['-tt'] }],
  ['compression asked for', 'echo a', { flags: ['-C'] }],
  ['a cipher without GCM', `cat ${file}`, { flags: ['-c', 'aes256-ctr'] }],
])('%s is as with direct ssh', async (_, command, options) => {
  expect(await summary(app, command, options)).toEqual(await summary(direct, command, options));
});

test('a command ends when nobody reads it any more', async () => {
  expect((await run('sh', ['-c', `${app.sshCommand} server yes | head -n 1`])).stdout).toBe('y\n');
  expect(proxy.last('end')).toMatchObject({ exitCode: 141 });
});

test('the end of the output arrives while the command still runs', async () => {
  const client = await libraryClient(proxy);
  const { channel, ended } = await libraryExec(client, 'exec >&- 2>&-; read x; exit "$x"');
  channel.on('end', () => channel.write('7\n'));
  expect(await ended).toEqual([7]);
  client.end();
});

test('no status or stderr is lost, over many channels of one connection', async () => {
  const shared = proxy.client(bot, 'app', ['ControlMaster auto', `ControlPath ${folder}/mux`]);
  const master = shared.start('echo up; cat');
  await waitUntil('the master is up', () => master.stdout() !== '');
  const logins = proxy.records('login').length;
  const numbers = Array.from({ length: 40 }, (_, index) => index);
  const results = await Promise.all(numbers.map((number) => shared.ssh(`head -c 100000 ${file} >&2; exit ${number}`)));
  expect(results.map(({ status, stderrBytes }) => [status, stderrBytes.length])).toEqual(
    numbers.map((number) => [number, 100_000]),
  );
  expect(proxy.records('login')).toHaveLength(logins);
  master.child.stdin.end();
  expect((await master.result).status).toBe(0);
});

test('a multiplexed command that closes its outputs still gets all its input', async () => {
  const shared = proxy.client(bot, 'app', ['ControlMaster auto', `ControlPath ${folder}/mux-input`]);
  const master = shared.start('echo up; cat');
  await waitUntil('the master is up', () => master.stdout() !== '');
  const input = data.subarray(0, 2 ** 24);
  expect((await shared.ssh(`exec >${folder}/whole 2>&1; exec gzip`, { input })).status).toBe(0);
  expect(digest(gunzipSync(readFileSync(`${folder}/whole`)))).toBe(digest(input));
  master.child.stdin.end();
});

test('only harmless variables are passed on', async () => {
  const flags = ['-o', 'SetEnv=LANG=C.UTF-8 LC_ALL=zh_TW.Big5 GIT_PROTOCOL=version=2 BASH_ENV=/x'];
  const command = 'echo "$LANG,$LC_ALL,$GIT_PROTOCOL,$BASH_ENV"';
  expect((await direct.ssh(command, { flags })).stdout).toBe('C.UTF-8,zh_TW.Big5,version=2,/x\n');
  expect((await app.ssh(command, { flags })).stdout).toBe('C.UTF-8,,version=2,\n');
});

test('a terminal has its size, its modes and its changes of size', async () => {
  const client = await libraryClient(proxy);
  const pty = { term: 'vt100', rows: 11, cols: 77, modes: { ECHO: 0 as const } };
  const { channel, output, ended } = await libraryExec(client, 'echo "$TERM"; stty size; read x; stty size', { pty });
  await waitUntil('it has the first size', () => output().includes('77'));
  channel.setWindow(22, 99, 0, 0);
  channel.write('unseen\n');
  await ended;
  expect(output()).toBe('vt100\r\n11 77\r\n22 99\r\n');
  client.end();
});

test('an interactive shell works', async () => {
  const { status, stdout } = await app.ssh(undefined, { flags: ['-tt'], input: 'echo $((6 * 7)); exit 4\n' });
  expect({ status, stdout }).toEqual({ status: 4, stdout: expect.stringContaining('42\r\n') as string });
});

test('a signal reaches sshd', async () => {
  const client = await libraryClient(proxy);
  const { channel, output, ended } = await libraryExec(client, 'echo up; exec sleep 1');
  await waitUntil('it runs', () => output() !== '');
  channel.signal('USR1');
  // Before 9.8, sshd takes no signal for a session of root's, and says so.
  const [, signal] = await ended;
  expect(signal === 'SIGUSR1' || sshd.log().includes('signalling requires privilege separation')).toBe(true);
  client.end();
});
