import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { quote } from 'shell-quote';
import { describe, expect, test } from 'vitest';
import { tempFolder } from '../../support/paths.ts';
import { startBastion } from './fixture.ts';

const { fixture, target, folder, uploads, config, client } = await startBastion();
const NAME = `it's a "naive" file.txt`;
const bytes = randomBytes(300_000);
const source = join(folder, NAME);
writeFileSync(source, bytes);
const outside = join(target.home, 'outside');
const ok = { status: 0, stderr: '' };

const holdsBytes = (file: string): boolean => readFileSync(file).equals(bytes);

function uploadFolder(name: string): string {
  mkdirSync(join(uploads, name));
  return join(uploads, name);
}

describe('scp', () => {
  const scp = (...args: string[]) => client('scp', ['-S', 'hopgate-ssh', '-F', config, ...args]);

  test('copies both ways over SFTP', async () => {
    const [there, back] = [join(uploadFolder('scp'), NAME), join(folder, 'scp.back')];
    expect(await scp('-P', String(target.port), source, `${target.user}@app:${there}`)).toMatchObject(ok);
    expect(await scp(`app:${join(uploads, 'scp')}/*.txt`, back)).toMatchObject(ok);
    expect([holdsBytes(there), holdsBytes(back)]).toEqual([true, true]);
    expect(fixture.lastDecision()).toMatchObject({ kind: 'transfer', target: 'app' });
  });

  test('copies both ways with -O', async () => {
    const [there, back] = [join(uploadFolder('legacy'), NAME), join(folder, 'legacy.back')];
    expect(await scp('-O', source, `app:${quote([there])}`)).toMatchObject(ok);
    expect(await scp('-O', '-T', `app:${quote([there])}`, back)).toMatchObject(ok);
    expect([holdsBytes(there), holdsBytes(back)]).toEqual([true, true]);
  });

  test.each([
    [[], 'Permission denied'],
    [['-O'], '(file-denied'],
  ])('%j is held to files', async (flags, shown) => {
    const result = await scp(...flags, source, `app:${outside}`);
    expect(result.stderr).toContain(shown);
    expect([result.status, existsSync(outside)]).toEqual([1, false]);
  });

  test('shows why a whole session is refused', async () => {
    const result = await scp(source, 'nobody@app:f');
    expect(result.stderr).toContain('(user-denied');
    expect(result.status).toBe(255);
  });
});

test('sftp copies both ways', async () => {
  const [there, back] = [join(uploadFolder('sftp'), NAME), join(folder, 'sftp.back')];
  const input = `put ${JSON.stringify(source)} ${join(uploads, 'sftp')}\nget ${JSON.stringify(there)} ${back}\n`;
  const args = ['-S', 'hopgate-ssh', '-F', config, '-P', String(target.port), '-b', '-', 'app'];
  expect(await client('sftp', args, { input })).toMatchObject(ok);
  expect([holdsBytes(there), holdsBytes(back)]).toEqual([true, true]);
});

describe('rsync', () => {
  const rsync = (...args: string[]) => client('rsync', ['-a', '-e', `hopgate ssh -F '${config}'`, ...args]);

  test.each([
    ['app', []],
    ['managed', ['-s']],
  ])('copies both ways on %s %j, under the whole name', async (host, flags) => {
    const [there, back] = [uploadFolder(`rsync-${host}`), join(folder, `${host}.back`)];
    expect(await rsync(...flags, source, `${target.user}@${host}:${there}/${NAME}`)).toMatchObject(ok);
    expect(readdirSync(there)).toEqual([NAME]);
    expect(await rsync(...flags, `${host}:${there}/${NAME}`, back)).toMatchObject(ok);
    expect(holdsBytes(back)).toBe(true);
  });

  test('shows a refusal', async () => {
    const result = await rsync(source, `app:${outside}`);
    expect(result.stderr).toContain('(file-denied');
    expect([result.status === 0, existsSync(outside)]).toEqual([false, false]);
  });
});

describe('git', () => {
  const repo = join(target.home, "it's a.git");
  const env = {
    GIT_SSH_COMMAND: `hopgate-ssh -F '${config}'`,
    GIT_CONFIG_GLOBAL: '/dev/null',
    GIT_CONFIG_SYSTEM: '/dev/null',
  };
  const git = (args: string[], more = {}) => client('git', args, { env: { ...env, ...more } });

  test('pushes, and clones with protocol 2, a path with a quote', async () => {
    const [work, clone] = [tempFolder(), tempFolder()];
    await git(['init', '--bare', '-b', 'main', repo]);
    await git(['init', '-b', 'main', work]);
    await git(['-C', work, '-c', 'user.name=A', '-c', 'user.email=a@example.org', 'commit', '--allow-empty', '-mone']);
    expect(await git(['-C', work, 'push', '-q', `app:${repo}`, 'main'])).toMatchObject(ok);
    // git passes a port only to a program that has answered its -G probe.
    const url = `ssh://${target.user}@app:${target.port}${repo}`;
    const cloned = await git(['clone', url, clone], { GIT_TRACE_PACKET: '1' });
    expect(cloned.stderr).toContain('< version 2');
    expect((await git(['-C', clone, 'log', '--format=%s'])).stdout).toBe('one\n');
  });

  test('shows a refusal', async () => {
    const result = await git(['ls-remote', `nobody@app:${repo}`]);
    expect(result.stderr).toContain('(user-denied');
    expect(result.status).toBe(128);
  });
});
