import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ForceFixture } from '../force/fixture.ts';
import { knownHostsLine } from '../../support/client.ts';
import { runHopgate } from '../../support/process.ts';
import { startBastion } from './fixture.ts';

const { fixture, bastion, agentKey, folder, uploads, client } = await startBastion();
const print = (...flags: string[]) =>
  runHopgate(['client-config', '--config', fixture.policyFile, '--agent', 'bot', ...flags]);
const LOGIN = ['--bastion', `${bastion.user}@${bastion.host}:${bastion.port}`];

test('what it prints leads ssh and rsync through the bastion', async () => {
  const [config, knownHosts, profile] = [join(folder, 'printed'), join(folder, 'known hosts'), join(folder, 'profile')];
  const flags = [...LOGIN, '--identity', agentKey.file, '--known-hosts', knownHosts];
  const [block, env] = [await print(...flags, '--only', 'ssh_config'), await print(...flags, '--only', 'env')];
  writeFileSync(knownHosts, knownHostsLine(bastion));
  // OpenSSH 10 would warn that the tests' sshd offers no post-quantum key exchange.
  writeFileSync(config, `${block.stdout}BatchMode yes\nIdentityAgent none\nUpdateHostKeys no\nLogLevel ERROR\n`);
  writeFileSync(profile, env.stdout);
  const script = `. ./profile && hopgate ssh -F printed app echo hi && RSYNC_RSH="$RSYNC_RSH -F printed" rsync profile app:${uploads}/`;
  const result = await client('sh', ['-c', script], { env: { HOPGATE_BASTION: undefined } });
  expect(result).toMatchObject({ status: 0, stdout: 'hi\n', stderr: '' });
  expect(readFileSync(join(uploads, 'profile'), 'utf8')).toBe(env.stdout);

  const whole = await print(...flags);
  expect(whole.stderr).toBe('');
  for (const part of [block.stdout, env.stdout, 'scp -S hopgate-ssh FILE app:PATH', '# Targets: app, managed\n']) {
    expect(whole.stdout).toContain(part);
  }
});

test('a policy without listen leads to the same, with the bastion left to fill in', async () => {
  const { status, stdout, stderr } = await print();
  expect(status).toBe(0);
  expect(stdout).toContain('\n#export HOPGATE_BASTION=USER@HOST\n');
  expect(stderr).toContain('name it with --bastion');
});

test('a guarded host is told that it needs no stand-in', async () => {
  const { policyFile } = new ForceFixture({
    agents: { bot: {} },
    rules: [{ id: 'a', agents: 'bot', targets: 'local', allow: 'pwd' }],
  });
  expect((await runHopgate(['client-config', '--config', policyFile, '--agent', 'bot'])).stderr).toContain('plain ssh');
});

test.each([
  [['--bastion', 'a; true'], 'is not [USER@]HOST[:PORT]'],
  [[...LOGIN, '--host', 'a'], '--host is for a proxy'],
  [[...LOGIN, '--only', 'known_hosts'], '--only takes env or ssh_config'],
  [['--identity', '/key'], '--bastion is required'],
])('usage error %#', async (flags, cause) => {
  const result = await print(...flags);
  expect(result).toMatchObject({ status: 64, stdout: '' });
  expect(result.stderr).toContain(cause);
});
