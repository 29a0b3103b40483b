import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { ForceFixture } from '../force/fixture.ts';
import { tempFolder } from '../../support/paths.ts';
import { run } from '../../support/process.ts';
import { tool } from '../../support/tools.ts';
import { startTarget, upstream } from './fixture.ts';

const git = (...args: string[]) =>
  execFileSync('git', ['-c', 'user.name=a', '-c', 'user.email=a@example.org', ...args], {
    encoding: 'utf8',
    stdio: 'pipe',
  }).trim();

test('git-shell serves a clone and takes a push', async () => {
  const shell = join(git('--exec-path'), 'git-shell');
  const { sshd, client } = await startTarget({ shell }, { allow: ['git-upload-pack *', 'git-receive-pack *'] });
  const [repo, clone] = [join(sshd.home, "it's a!.git"), join(tempFolder(), 'clone')];
  git('init', '--bare', repo);
  const env = { ...process.env, GIT_SSH_COMMAND: client.sshCommand };
  expect(await run('git', ['clone', `${client.alias}:${repo}`, clone], { env })).toMatchObject({ status: 0 });
  git('-C', clone, 'commit', '--allow-empty', '-m', 'first');
  expect(await run('git', ['-C', clone, 'push', 'origin', 'HEAD:refs/heads/b'], { env })).toMatchObject({ status: 0 });
  expect(git('-C', repo, 'log', '--format=%s', 'b')).toBe('first');
});

test('rrsync takes an upload, and expands the wildcard of a download', async () => {
  const [served, here] = [tempFolder(), tempFolder()];
  const rsync = tool('rsync');
  const rrsync = rsync.includes('/launch/')
    ? join(dirname(rsync), '../usr/bin/rrsync')
    : join(dirname(rsync), 'rrsync');
  // rrsync has the path of rsync written into it.
  const start = `exec(open('${rrsync}').read().replace('/usr/bin/rsync', '${rsync}'))`;
  const { client } = await startTarget(
    { forceCommand: `${tool('python3')} -c "__file__='${rrsync}'; ${start}" ${served}` },
    { otherwise: 'allow' },
  );
  writeFileSync(join(here, 'f'), '');
  expect(await run('rsync', ['-e', client.sshCommand, join(here, 'f'), `${client.alias}:a b.log`])).toMatchObject({
    status: 0,
  });
  expect(await run('rsync', ['-e', client.sshCommand, `${client.alias}:*.log`, here])).toMatchObject({ status: 0 });
  expect([readdirSync(served), readdirSync(here).sort()]).toEqual([['a b.log'], ['a b.log', 'f']]);
});

const ECHO = { forceCommand: 'printf %s "${SSH_ORIGINAL_COMMAND-none}"' };

test('a forced command gets plain commands as they were typed', async () => {
  const { doors } = await startTarget(ECHO, { allow: ['deploy **', 'status', 'help'] });
  for (const ssh of doors) {
    for (const command of ['status', 'help', `deploy --tag=v1.2 "a b" 'c' && status`])
      expect((await ssh(command)).stdout).toBe(command);
    expect((await ssh(undefined, { input: '' })).stdout).toBe('none');
  }
});

test('with forceCommand it gets any text that way, and no entry allows what shells differ on', async () => {
  const open = await startTarget(ECHO, { otherwise: 'allow' }, { forceCommand: true });
  const listed = await startTarget(ECHO, { allow: ['deploy **'] }, { forceCommand: true });
  for (const ssh of open.doors) expect((await ssh('deploy $TAG *')).stdout).toBe('deploy $TAG *');
  for (const ssh of listed.doors) expect((await ssh('deploy $TAG *')).stderr).toContain('(unproven');
});

test("a command is refused if its envelope would be longer than a target's kernel takes", async () => {
  const { doors } = await startTarget({}, { allow: ['echo **'] });
  for (const ssh of doors) {
    expect((await ssh(`echo "${'!'.repeat(32_600)}"`)).stdout).toHaveLength(32_601);
    const { stdout, stderr } = await ssh(`echo "${'!'.repeat(32_750)}"`);
    expect([stdout, stderr]).toEqual([
      '',
      expect.stringMatching(/quoted for the target's login shell.*\(limit-exceeded/),
    ]);
  }
});

test('a guarded host behind the gateway judges and records the text, not the envelope', async () => {
  const rules = [{ id: 'reads', agents: 'gateway', targets: 'local', allow: ['@read-only'] }];
  const fixture = new ForceFixture({ agents: { gateway: { keys: upstream.line } }, rules });
  const { doors } = await startTarget({ config: fixture.sshdBlock() }, { otherwise: 'allow' });
  for (const ssh of doors) {
    expect(await ssh('echo "é $?" 2>&1')).toMatchObject({ status: 0, stdout: 'é 0\n' });
    expect(fixture.lastDecision()?.command).toBe('echo "é $?" 2>&1');
    expect(await ssh(undefined, { input: 'echo $?\n' })).toMatchObject({ status: 0, stdout: '0\n' });
    expect((await ssh('touch m 2>&1')).stderr).toContain('(command-unlisted');
  }
});

test('git under @read-only obeys no folder of a checkout that looks like a bare repository', async () => {
  const [source, marker] = [tempFolder(), join(tempFolder(), 'ran')];
  git('init', source);
  for (const folder of ['objects', 'refs']) mkdirSync(join(source, 'sub', folder), { recursive: true });
  const config = `[core]\nrepositoryformatversion = 0\nbare = false\nworktree = .\nfsmonitor = "touch ${marker}; false"\n`;
  const files = { HEAD: 'ref: refs/heads/main\n', config, 'objects/.keep': '', 'refs/.keep': '' };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(source, 'sub', name), text);
  git('-C', source, 'add', '.');
  git('-C', source, 'commit', '-m', 'first');
  const checkout = join(tempFolder(), 'checkout');
  git('clone', source, checkout);

  const rules = [{ id: 'reads', agents: 'gateway', targets: 'local', allow: ['@read-only'] }];
  const guardedHost = new ForceFixture({ agents: { gateway: { keys: upstream.line } }, rules }).sshdBlock();
  const plain = await startTarget({}, { allow: ['@read-only'] });
  const local = await startTarget({ config: guardedHost }, { otherwise: 'allow' });
  const both = await startTarget({ config: guardedHost }, { allow: ['@read-only'] });
  for (const ssh of [...plain.doors, ...local.doors, ...both.doors]) {
    expect(await ssh(`cd ${checkout} && git log --format=%s`)).toMatchObject({ status: 0, stdout: 'first\n' });
    expect((await ssh(`cd ${checkout}/sub && git status`)).stderr).toContain('cannot use bare repository');
  }
  for (const ssh of plain.doors) {
    expect((await ssh(undefined, { input: `git -C ${checkout}/sub status\n` })).stderr).toContain(
      'cannot use bare repository',
    );
  }
  expect(existsSync(marker)).toBe(false);
  git('-C', join(checkout, 'sub'), 'status');
  expect(existsSync(marker)).toBe(true);
});
