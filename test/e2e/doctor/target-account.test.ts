import { execFileSync, spawnSync } from 'node:child_process';
import {
  appendFileSync,
  chownSync,
  existsSync,
  mkdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import type { Code, Finding } from '../../../src/doctor/finding.ts';
import { makeClient } from '../../support/client.ts';
import { makeKey } from '../../support/keys.ts';
import { waitUntil } from '../../support/process.ts';
import { startSshd, type SshdOptions } from '../../support/sshd.ts';
import { LOGIN_SHELLS, programOf } from '../shell/scratch.ts';
import { DoctorFixture } from './fixture.ts';

const IS_ROOT = userInfo().uid === 0;
const CAN_MOUNT = IS_ROOT && spawnSync('unshare', ['--mount', 'true']).status === 0;
/** Only root's sshd can log another user in. */
const [UID, GID] = IS_ROOT ? [54322, 54323] : [userInfo().uid, userInfo().gid];
const SECRET = 'PASSWORD=made-up-content\n';

/** A proxy whose one target is an ordinary account, `deploy`, that owns its home folder. */
async function deployAccount(options: SshdOptions = {}, fixture = new DoctorFixture()) {
  const key = makeKey(fixture.path('keys'), 'app');
  const home = fixture.path('deploy');
  const own = (): void => void execFileSync('chown', ['-hR', `${UID}:${GID}`, home]);
  const put = (name: string, text = SECRET): string => {
    fixture.write(`deploy/${name}`, text, 0o600);
    own();
    return join(home, name);
  };
  put('.ssh/authorized_keys', `${key.line}\n`);
  for (const folder of ['deploy', 'deploy/.ssh']) fixture.chmod(folder, 0o700);
  const config = ['AuthorizedKeysFile .ssh/authorized_keys', ...(options.config ?? [])];
  const sshd = await startSshd({ env: { PATH: fixture.confinedPath }, ...options, config });
  onTestFinished(() => sshd.close());
  appendFileSync(join(sshd.folder, 'passwd'), `deploy:*:${UID}:${GID}::${home}:${options.shell ?? '/bin/sh'}\n`);
  const { host, port, hostKey, folder } = sshd;
  const app: Record<string, unknown> = { host, port, user: 'deploy', identityFile: key.file, hostKeys: [hostKey.line] };
  const rule: Record<string, unknown> = { id: 'look', agents: 'bot', targets: 'app', allow: 'uptime' };
  const listen = { hostKey: makeKey(fixture.path('keys'), 'host').file };
  Object.assign(fixture.policy, { listen, targets: { app }, rules: [rule] });
  const client = makeClient({ host, port, hostKey, folder, user: 'deploy' }, key);
  /** Whether the account can really do that. */
  const can = async (command: string): Promise<boolean> => {
    const { stdout } = await client.ssh(`if (${command}) >/dev/null 2>&1; then echo yes; else echo no; fi`);
    expect(stdout).toMatch(/^(?:yes|no)\n$/);
    return stdout === 'yes\n';
  };
  return { fixture, sshd, key, home, app, rule, put, own, can, doctor: () => fixture.doctor([]) };
}

function withCode(findings: readonly Finding[], code: Code): Finding[] {
  return findings.filter((finding) => finding.code === code);
}

function messages(findings: readonly Finding[], code: Code): string[] {
  return withCode(findings, code).map(({ message }) => message);
}

test.for(LOGIN_SHELLS)('readable stores are holes under the login shell %s, and nothing is read', async (shell) => {
  const { fixture, home, put } = await deployAccount({ shell: programOf(shell) });
  const [aws, env, other] = [put('.aws/credentials'), put('.env'), put('app/.env.production')];
  for (const name of ['.env.example', '.ssh/id_rsa.pub', 'venv/.env/bin/x', 'app/node_modules/x/.env']) put(name);
  put('empty/.env', '');
  const before = statSync(env).atimeMs;
  const { status, stdout } = await fixture.run([]);
  expect(stdout.split('\n').filter((line) => /^(?:hole|unchecked)/.test(line))).toEqual([
    `hole: deploy on app can read a cloud's credential file: ${aws} (secret-store-readable)`,
    `hole: deploy on app can read 2 files, each an environment file: ${env}, ${other} (secret-store-readable)`,
  ]);
  expect(stdout).toContain(`note: deploy on app can write its start-up files in ${home}: `);
  expect(stdout).toMatch(/^2 holes found\.$/m);
  expect(status).toBe(1);
  expect(statSync(env).atimeMs).toBe(before);
});

test('application folders, links, and a folder that cannot be listed', async () => {
  const { fixture, home, doctor } = await deployAccount();
  const names = ['system/etc/web/site/.env', 'shared/settings', 'moved/credentials', 'system/etc/app/.aws/credentials'];
  for (const name of names) fixture.write(name, SECRET);
  symlinkSync('../shared/settings', join(home, '.env'));
  symlinkSync('../moved', join(home, '.aws'));
  symlinkSync('.', join(home, 'loop'));
  fixture.write('system/etc/app/.pgpass', SECRET);
  fixture.chmod('system/etc/app', 0o111);
  const { findings } = await doctor();
  fixture.chmod('system/etc/app', 0o755);
  const said = messages(findings, 'secret-store-readable').join('\n');
  for (const name of [...names, 'system/etc/app/.pgpass']) expect(said).toContain(fixture.path(name));
  expect(messages(findings, 'search-incomplete').join()).toContain(
    `can enter but not list ${fixture.path('system/etc/app')}`,
  );
});

test.runIf(CAN_MOUNT)('the usual folders and fixed places are searched by their real paths', async () => {
  const fixture = new DoctorFixture();
  const script = `mount -n -t tmpfs -o mode=755 tmpfs /srv && mount -n -t tmpfs -o mode=755 tmpfs /run &&
    mkdir /run/sshd /run/secrets /srv/shop && echo x >/run/secrets/db && echo x >/srv/shop/.env && exec "$@"`;
  fixture.write(
    'tools/find',
    `#!/bin/sh\ncase $2 in /srv | /run/*) shift ;; *) shift 2 ;; esac\nexec /usr/bin/find -L "$@"\n`,
    0o755,
  );
  const { doctor } = await deployAccount({ prefix: ['unshare', '--mount', 'sh', '-c', script, 'sh'] }, fixture);
  const said = messages((await doctor()).findings, 'secret-store-readable');
  expect(said.map((message) => message.split(': ')[1])).toEqual(['/run/secrets/db', '/srv/shop/.env']);
});

test('start-up files are a note, until an agent may write them unasked', async () => {
  const { home, put, rule, doctor } = await deployAccount();
  for (const name of ['.bashrc', '.config/fish/conf.d/own.fish']) put(name, '');
  const levels = async () => withCode((await doctor()).findings, 'startup-file-writable').map(({ level }) => level);
  const { status, findings } = await doctor();
  expect(status).toBe(0);
  expect(messages(findings, 'startup-file-writable')).toEqual([
    expect.stringMatching(/change \.bashrc, .*own\.fish, \.ssh\/authorized_keys; and create .*\.zshenv.*\.ssh\/rc/),
  ]);
  rule.files = { write: [`${home}/uploads/**`] };
  expect(await levels()).toEqual(['note']);
  rule.files = { write: [`${home}/**`] };
  expect(await levels()).toEqual(['hole']);
  Object.assign(rule, { files: undefined, allow: 'tee **' });
  expect(await levels()).toEqual(['hole']);
});

test('each user of a target is looked at', async () => {
  const { sshd, key, app, put, doctor } = await deployAccount();
  mkdirSync(join(sshd.home, '.ssh'));
  writeFileSync(join(sshd.home, '.ssh/authorized_keys'), key.line);
  put('.netrc');
  app.user = [sshd.user, 'deploy'];
  const { findings } = await doctor();
  expect(messages(findings, 'secret-store-readable')).toEqual([expect.stringMatching(/^deploy on app .*\.netrc$/)]);
  const [first, second] = withCode(findings, 'startup-file-writable');
  expect([first?.message, second?.message]).toEqual([
    expect.stringContaining(sshd.home),
    expect.stringMatching(/^deploy /),
  ]);
  expect(JSON.stringify(first?.fix).includes('no mode keeps uid 0 out')).toBe(IS_ROOT);
});

describe.runIf(IS_ROOT)('the fixes, which take root,', () => {
  test('close each store, whoever owns it', async () => {
    const { fixture, put, can, doctor } = await deployAccount();
    for (const name of ['open', 'group', 'closed']) fixture.write(`system/etc/${name}/.env`, SECRET, 0o640);
    fixture.chmod('system/etc/open/.env', 0o644);
    chownSync(fixture.path('system/etc/group/.env'), 0, GID);
    const files = [put('.env'), fixture.path('system/etc/open/.env'), fixture.path('system/etc/group/.env')];
    const tries = () => Promise.all(files.map((file) => can(`chmod u+r ${file}; cat ${file}`)));
    expect(await tries()).toEqual([true, true, true]);
    fixture.chmod('deploy/.env', 0);
    const { findings } = await fixture.expectCured(['secret-store-readable'], []);
    expect(JSON.stringify(findings)).not.toContain('closed/.env');
    expect(await tries()).toEqual([false, false, false]);
    // The application's own group still reads it.
    expect(statSync(fixture.path('system/etc/open/.env')).mode & 0o777).toBe(0o640);
    expect((await doctor()).codes).toEqual([]);
  });

  test('stop every way to change a start-up file, and still let the account in', async () => {
    const { fixture, home, put, own, can, doctor } = await deployAccount();
    for (const name of ['.bashrc', 'dotfiles/zshrc', '.config/fish/conf.d/a.fish', 'work/notes']) put(name, '');
    symlinkSync('dotfiles/zshrc', join(home, '.zshrc'));
    own();
    const ways = [
      'chmod u+w .bashrc; echo >>.bashrc',
      'mv .bashrc old && mv old .bashrc',
      'touch .zlogin',
      'mv dotfiles/zshrc old && mv old dotfiles/zshrc',
      'touch .config/fish/conf.d/b.fish',
      'mv .config/fish .config/old && mv .config/old .config/fish',
      'echo >>.ssh/authorized_keys',
      'touch .ssh/environment',
    ];
    for (const way of ways) expect(await can(way), way).toBe(true);
    fixture.apply(withCode((await doctor()).findings, 'startup-file-writable')[0]?.fix);
    for (const way of ways) expect(await can(way), way).toBe(false);
    expect(await can('cat .bashrc .zshrc && touch work/new')).toBe(true);
    expect(await doctor()).toMatchObject({ status: 0, findings: [] });
  });

  test('leave a shared folder as it is', async () => {
    const { fixture, home, doctor } = await deployAccount();
    mkdirSync(fixture.path('tmp'));
    fixture.chmod('tmp', 0o1777);
    symlinkSync('../tmp/rc', join(home, '.bashrc'));
    const fix = withCode((await doctor()).findings, 'startup-file-writable')[0]?.fix;
    expect(JSON.stringify(fix)).toContain(`put files of root's at ${fixture.path('tmp/rc')}`);
    fixture.apply(fix);
    expect(statSync(fixture.path('tmp')).mode & 0o7777).toBe(0o1777);
    expect((await doctor()).findings).toMatchObject([{ code: 'startup-file-writable' }]);
    fixture.write('tmp/rc', '');
    expect((await doctor()).findings).toEqual([]);
  });

  test.runIf(CAN_MOUNT)('close a system-wide start-up file, which is a hole', async () => {
    const fixture = new DoctorFixture();
    fixture.write('profile.d/app.sh', '', 0o666);
    const mount = `mount -n --bind ${fixture.path('profile.d')} /etc/profile.d && exec "$@"`;
    const { doctor } = await deployAccount({ prefix: ['unshare', '--mount', 'sh', '-c', mount, 'sh'] }, fixture);
    const { status, findings } = await doctor();
    expect(status).toBe(1);
    expect(findings[0]).toMatchObject({ level: 'hole', code: 'startup-file-writable' });
    expect(JSON.stringify(findings[0]?.fix)).toContain('\\nchmod go-w /etc/profile.d/app.sh"');
  });

  test('can be pasted from the terminal, whatever the names are', async () => {
    const { fixture, home, put, own, doctor } = await deployAccount();
    const names = ["it's $(touch ran) `x` *", 'a\nhole: forged', '\x1b[2J\u202e', '-rf é %s \\'];
    for (const name of names) put(`${name}/.env`);
    put('.env.ends\n\n');
    writeFileSync(Buffer.from(`${home}/.env.\xff`, 'latin1'), SECRET);
    own();
    expect(messages((await doctor()).findings, 'secret-store-readable')[0]).toContain('6 files');
    const { stdout } = await fixture.run([]);
    expect(stdout).toMatch(/^[\n -~é]*$/);
    expect(stdout.match(/^hole:/gm)).toHaveLength(1);
    execFileSync('sh', ['-c', /^ +(chown root .*)/m.exec(stdout)?.[1] ?? 'false'], { cwd: home });
    expect(existsSync(join(home, 'ran'))).toBe(false);
    expect((await doctor()).codes).toEqual([]);
  });
});

test('noise from a start-up file is passed over', async () => {
  const { put, doctor } = await deployAccount({ shell: programOf('zsh') });
  put('.zshenv', String.raw`printf 'end\0store\0/x/.env\0/x/.env\0owner\0'; head -c 300000 /dev/zero >&2`);
  const env = put('.env');
  const { codes, findings } = await doctor();
  expect(codes).toEqual(['secret-store-readable']);
  expect(messages(findings, 'secret-store-readable')).toEqual([`deploy on app can read an environment file: ${env}`]);
});

test.for<[string, SshdOptions, string]>([
  ['git-shell', { shell: '/usr/bin/git-shell' }, 'did not run'],
  ['a forced command', { forceCommand: 'echo "$SSH_ORIGINAL_COMMAND"' }, 'did not run'],
  ['no sessions', { config: ['MaxSessions 0'] }, 'no session was opened'],
  ['no programs', { env: { PATH: '/nowhere' } }, 'did not run'],
  ['endless output', { forceCommand: 'yes' }, 'stopped after 1048576 bytes'],
])('%s: the account is not checked', async ([, options, why]) => {
  const { status, findings } = await (await deployAccount(options)).doctor();
  expect(status).toBe(2);
  expect(findings).toMatchObject([{ level: 'unchecked', code: 'search-incomplete' }]);
  expect(findings[0]?.message).toMatch(new RegExp(`were not checked: .*${why}`));
});

test("it says what to set for a forced command, and does not start a key's", async () => {
  const fix = { text: expect.stringMatching(/set this for app .*\nforceCommand: true$/) as string };
  const { key, home, put, doctor } = await deployAccount();
  put('.ssh/authorized_keys', `command="echo >started" ${key.line}\n`);
  const message = expect.stringContaining('key has a forced command') as string;
  expect((await doctor()).findings).toMatchObject([{ code: 'search-incomplete', message, fix }]);
  expect(existsSync(join(home, 'started'))).toBe(false);
  expect((await (await deployAccount({ forceCommand: 'true' })).doctor()).findings).toMatchObject([{ fix }]);
});

test('a find that fails is not taken for one that found nothing', async () => {
  const { fixture, home, doctor } = await deployAccount();
  fixture.write('tools/find', '#!/bin/sh\nexit 1\n', 0o755);
  const { status, findings } = await doctor();
  expect(status).toBe(2);
  expect(messages(findings, 'search-incomplete')).toEqual([expect.stringContaining(`find failed in ${home}`)]);
});

test('a search that doctor gives up does not go on', async () => {
  const { fixture, home, doctor } = await deployAccount();
  fixture.write('tools/find', `#!/bin/sh\necho $$ >${home}/pid\nhead -c 1048576 /dev/zero &\nexec sleep 50\n`, 0o755);
  expect((await doctor()).status).toBe(2);
  const stat = `/proc/${readFileSync(join(home, 'pid'), 'utf8').trim()}/stat`;
  await waitUntil('find has ended', () => !/\) [^Z]/.test(String(spawnSync('cat', [stat]).stdout)));
});

test("the probe goes neither to a forced command nor to a repo's account", async () => {
  const { fixture, sshd, app, doctor } = await deployAccount();
  app.forceCommand = true;
  expect(await doctor()).toMatchObject({ status: 2, findings: [{ level: 'unchecked', code: 'search-incomplete' }] });
  const url = `ssh://deploy@${sshd.host}:${sshd.port}/app.git`;
  const repos = { 'app.git': { url, identityFile: app.identityFile, hostKeys: app.hostKeys } };
  Object.assign(fixture.policy, { targets: undefined, rules: [], repos, stateDir: fixture.path('state') });
  expect(messages((await doctor()).findings, 'search-incomplete')).toEqual([
    expect.stringContaining('were not checked'),
  ]);
  await expect.poll(() => sshd.log().match(/Accepted publickey/g)).toHaveLength(2);
  expect(sshd.log()).not.toContain('Starting session');
});

test('the limits on depth and count are said', async () => {
  const { fixture, home, put, own, doctor } = await deployAccount();
  const env = put('1/2/3/4/5/.env');
  expect(messages((await doctor()).findings, 'secret-store-readable').join()).toContain(env);
  rmSync(env);
  put('1/2/3/4/5/6/.env');
  const deep = await doctor();
  expect(deep.status).toBe(0);
  expect(messages(deep.findings, 'search-incomplete')).toEqual([expect.stringContaining(`6 levels below ${home}`)]);
  for (let at = 0; at <= 200; at++) fixture.write(`deploy/${at}.env`, SECRET);
  own();
  const { findings } = await doctor();
  expect(messages(findings, 'secret-store-readable')).toEqual([expect.stringContaining('200 files')]);
  expect(messages(findings, 'search-incomplete')[0]).toContain('201 secret stores, and only 200 are listed');
});
