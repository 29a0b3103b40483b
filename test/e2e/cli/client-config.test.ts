import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { makeKey } from '../../support/keys.ts';
import { tempFolder } from '../../support/paths.ts';
import { run, runHopgate } from '../../support/process.ts';
import { startProxy, targetFor } from '../../support/proxy.ts';
import { startSshd } from '../../support/sshd.ts';

const folder = tempFolder();
const [agentKey, targetKey] = [makeKey(folder, 'agent 100%'), makeKey(folder, 'target')];
const sshd = await startSshd({ authorizedKeys: [targetKey] });
const { user } = sshd;
const target = (more: object): object => targetFor(sshd, targetKey, more);
const proxy = await startProxy({
  agents: { bot: { keys: [agentKey.line] }, other: {} },
  targets: {
    app: target({ aliases: ['app.example'] }),
    Two: target({ user: ['absent', user] }),
    narrowed: target({ user: ['absent', user] }),
    fleet: target({ host: 'localh*' }),
    secret: target({}),
    undialled: { host: 'undialled.example', user },
  },
  rules: [
    { id: 'a', agents: 'bot', targets: ['app', 'Two', 'fleet', 'undialled'], allow: 'echo *' },
    { id: 'b', agents: 'bot', targets: 'app', files: { read: `${sshd.home}/**`, write: `${sshd.home}/**` } },
    { id: 'c', agents: 'bot', targets: 'narrowed', users: user, allow: 'echo *' },
    { id: 'd', agents: 'other', targets: 'secret', allow: 'echo *' },
  ],
});
afterAll(() => Promise.all([proxy.stop(), sshd.close()]));

const [sshConfig, knownHosts] = [join(folder, 'ssh_config'), join(folder, 'known hosts')];
const print = (...flags: string[]) => runHopgate(['client-config', '--config', proxy.policyFile, ...flags]);
const BOT = ['--agent', 'bot', '--port', String(proxy.port)];
const FLAGS = [...BOT, '--identity', agentKey.file, '--known-hosts', knownHosts];
const printed = (await print(...FLAGS, '--only', 'ssh_config')).stdout;
writeFileSync(sshConfig, `${printed}BatchMode yes\nIdentityAgent none\nKexAlgorithms curve25519-sha256\n`);
writeFileSync(knownHosts, (await print(...FLAGS, '--only', 'known_hosts')).stdout);
const ssh = (...args: string[]) => run('ssh', ['-F', sshConfig, ...args]);

test.each([
  ['a name', ['app'], 'app'],
  ['a name with its default user', [`${user}@app`], 'app'],
  ['another user', [`${user}@Two`], 'Two'],
  ['another user as the login name', ['-l', `${user}@Two`, 'two'], 'Two'],
  ['the one user that a rule leaves', ['narrowed'], 'narrowed'],
  ['an alias', ['app.example'], 'app'],
  ['-J', ['-J', 'hopgate', `${user}@app.example`], 'app'],
  ["a fleet's member", ['localhost'], 'fleet'],
  ["the gateway's address", ['-p', String(proxy.port), 'app@127.0.0.1'], 'app'],
])('ssh reaches %s', async (_, args, name) => {
  expect(await ssh(...args, 'echo hello')).toMatchObject({ status: 0, stdout: 'hello\n', stderr: '' });
  expect(proxy.last('decision')).toMatchObject({ agent: 'bot', target: name, user });
});

test('a user that is not permitted is refused, not swapped for the default', async () => {
  expect((await ssh('unlisted@app', 'echo hello')).stderr).toContain('user-denied');
});

test('ssh hopgate help', async () => {
  expect(await ssh('hopgate', 'help')).toMatchObject({ status: 0, stdout: expect.stringContaining('why') as string });
});

test('scp f app:', async () => {
  writeFileSync(join(folder, 'f'), 'content');
  expect(await run('scp', ['-F', sshConfig, join(folder, 'f'), 'app:'])).toMatchObject({ status: 0, stderr: '' });
  expect(readFileSync(join(sshd.home, 'f'), 'utf8')).toBe('content');
});

test("other hosts, and other agents' targets, are left alone", async () => {
  expect(printed).not.toMatch(/secret|undialled/);
  expect((await ssh('-G', 'elsewhere.example')).stdout).not.toMatch(/hopgate|agent 100/);
  expect((await ssh('-G', 'elsewhere.example')).stdout).toContain('batchmode yes');
});

test('without --only it prints both parts', async () => {
  const { stdout } = await print(...FLAGS);
  expect(stdout).toContain(printed);
  expect(stdout).toContain(readFileSync(knownHosts, 'utf8'));
});

test.each([
  [['--agent', 'bot'], 'any free port'],
  [['--agent', 'bto'], 'did you mean "bot"'],
  [[...BOT, '--host', 'a\nProxyCommand x'], 'is not a host'],
  [[...BOT, '--identity', '/a"\nProxyCommand x'], 'cannot spell'],
  [[...BOT, '--identity', 'relative'], 'starts with /'],
  [[...BOT, '--name', 'two'], 'name of a target'],
  [[...BOT, '--only', 'both'], '--only takes'],
])('usage error %#: %j', async (flags, cause) => {
  const result = await print(...flags);
  expect(result).toMatchObject({ status: 64, stdout: '' });
  expect(result.stderr).toContain(cause);
});

test('--bastion wins over listen', async () => {
  const { stdout } = await print('--agent', 'bot', '--bastion', 'agent@[::1]:22');
  expect(stdout).toContain("export HOPGATE_BASTION='agent@[::1]:22'\n");
  expect(stdout).toContain(`# Targets: app, Two, localh*, ${user}@narrowed\n`);
});
