import { execFileSync } from 'node:child_process';
import { chownSync, mkdirSync, readFileSync, renameSync, symlinkSync } from 'node:fs';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { userInfo } from 'node:os';
import { describe, expect, onTestFinished, test } from 'vitest';
import type { Code } from '../../../src/doctor/finding.ts';
import { makeKey } from '../../support/keys.ts';
import { startSshd } from '../../support/sshd.ts';
import { tool } from '../../support/tools.ts';
import { AGENT_UID, Site } from './fixture.ts';

test.for<[string, number, Code[]]>([
  ['home', 0o775, ['home-writable', 'authorized-keys-writable']],
  ['home/.ssh', 0o777, ['authorized-keys-writable']],
  ['home/.ssh/authorized_keys', 0o664, ['authorized-keys-writable']],
  ['lib', 0o775, ['install-writable']],
  ['lib/dist/force.js', 0o666, ['install-writable']],
  ['bin', 0o775, ['install-writable', 'path-writable']],
  ['ssh/sshd_config', 0o664, ['sshd-config-writable']],
  ['log', 0o777, ['log-writable']],
  ['etc', 0o700, ['policy-unreadable']],
  ['lib', 0o700, ['force-command-broken']],
])('case %#: the mode of %s', async ([name, mode, codes]) => {
  const site = new Site();
  site.chmod(name, mode);
  await site.expectCured(codes);
});

test('access is that of the account: its groups, and the folders above', async () => {
  const site = new Site();
  site.policy.audit = { syslog: true };
  site.chmod('lib/dist/force.js', 0o664);
  site.setAccount({ inGroup: false });
  expect(await site.doctor()).toMatchObject({ status: 0, findings: [] });
  site.setAccount();
  site.chmod('lib/dist', 0o700);
  expect((await site.doctor()).codes).not.toContain('install-writable');
});

test('a link is followed to a folder that the account can write', async () => {
  const site = new Site();
  mkdirSync(site.path('open'));
  site.chmod('open', 0o775);
  renameSync(site.path('home/.ssh/authorized_keys'), site.path('open/keys'));
  symlinkSync('../../open/keys', site.path('home/.ssh/authorized_keys'));
  await site.expectCured(['authorized-keys-writable']);
});

test('an access control list that could let the account write is said', async () => {
  const site = new Site();
  site.policy.audit = { syslog: true };
  site.setAccount({ inGroup: false });
  // What `setfacl -m u:agent:rw` stores: a version, then the owner, the account, the group, the mask and the others.
  const script = `import os, struct, sys
entries = [(1, 6, -1), (2, 6, ${AGENT_UID}), (4, 4, -1), (16, 6, -1), (32, 4, -1)]
os.setxattr(sys.argv[1], 'system.posix_acl_access', struct.pack('<I', 2) + b''.join(struct.pack('<HHi', *e) for e in entries))`;
  execFileSync(tool('python3'), ['-c', script, site.path('home/.ssh/authorized_keys')]);
  expect(await site.doctor()).toMatchObject({ status: 2, codes: ['file-unchecked'] });
});

test('an AuthorizedKeysFile with a token and a blank', async () => {
  const site = new Site();
  site.write('etc/login keys/agent', `${site.key.line}\n`, 0o664);
  site.editSshd('UsePAM yes', `AuthorizedKeysFile .ssh/other "${site.path('etc/login keys')}/%u"`);
  await site.expectCured(['authorized-keys-writable']);
});

test('a start-up file', async () => {
  const site = new Site();
  site.write('home/.profile', '', 0o664);
  await site.expectCured(['startup-file-writable']);
});

test('a policy that the account owns, even without a write bit', async () => {
  const site = new Site();
  site.write('etc/policy.yaml', '');
  // Only root can give a file away, or take it back.
  if (userInfo().uid === 0) {
    chownSync(site.policyFile, AGENT_UID, 0);
    site.chmod('etc/policy.yaml', 0o444);
    await site.expectCured(['policy-writable']);
  } else {
    site.setAccount({ uid: userInfo().uid });
    expect((await site.doctor()).codes).toContain('policy-writable');
  }
});

test.for<[string, Code]>([
  ['/bin/bash', 'shell-reads-rc'],
  ['/bin/false', 'shell-refuses'],
])('the login shell %s', async ([shell, code]) => {
  const site = new Site();
  site.setAccount({ shell });
  const fix = { command: 'usermod --shell /bin/dash agent' };
  expect(await site.doctor()).toMatchObject({ status: 1, findings: [{ code, fix }] });
});

test('an account with uid 0', async () => {
  const site = new Site();
  site.setAccount({ uid: 0 });
  expect((await site.doctor()).codes).toEqual(['account-root']);
});

test('a log that cannot be written, or none', async () => {
  const site = new Site();
  site.chmod('log', 0o755);
  const fix = { command: `install -d -m 700 -o agent ${site.path('log')}` };
  expect(await site.doctor()).toMatchObject({ findings: [{ code: 'log-unwritable', fix }] });
  delete site.policy.audit;
  expect((await site.doctor()).codes).toEqual(['audit-missing']);
});

test('keys with command=', async () => {
  const site = new Site();
  const backup = makeKey(site.path('keys'), 'backup');
  const lines = [`no-pty,COMMAND="echo \\"a, b\\"" ${site.key.line}`, `command="true" ${backup.line}`];
  site.write('home/.ssh/authorized_keys', `${lines.join('\n')}\n${backup.line} command="comment"\n`);
  expect((await site.expectCured(['key-command-overridden'])).findings).toHaveLength(2);
  expect(readFileSync(site.path('home/.ssh/authorized_keys'), 'utf8')).toContain(`no-pty ${site.key.line}\n# command=`);
});

function addAgent(site: Site): void {
  const other = makeKey(site.path('keys'), 'other');
  site.policy.agents = { bot: { keys: [site.key.line] }, other: { keys: [other.line] } };
  site.write('home/.ssh/authorized_keys', `${site.key.line}\n${other.line}\n`);
}

test('agents share an account, which matters once one can write there', async () => {
  const site = new Site();
  addAgent(site);
  site.allow('uptime', 'uniq *', 'sed -n 1p /etc/hostname');
  expect(await site.doctor()).toMatchObject({ status: 0, findings: [] });
  site.allow('uptime', 'tee **');
  await site.expectCured(['shared-account', 'log-writable']);
});

describe('with a target', () => {
  async function withTarget(rulesFor: string, keyMode: number): Promise<Site> {
    const site = new Site();
    const key = makeKey(site.path('keys'), 'app');
    site.chmod('keys/app', keyMode);
    const sshd = await startSshd({ authorizedKeys: [key] });
    onTestFinished(() => sshd.close());
    const { host, port, user, hostKey } = sshd;
    site.policy.targets = { app: { host, port, user, identityFile: key.file, hostKeys: [hostKey.line] } };
    site.policy.rules = [{ id: 'look', agents: 'bot', targets: rulesFor, allow: ['uptime'] }];
    return site;
  }

  test('a guarded host must not read its key', async () => {
    await (await withTarget('local', 0o640)).expectCured(['upstream-key-readable']);
  });

  test("ssh refuses a bastion's own key that its group can read", async () => {
    const site = await withTarget('app', 0o640);
    if (userInfo().uid === 0) chownSync(site.path('keys/app'), AGENT_UID, 0);
    else site.setAccount({ uid: userInfo().uid });
    site.apply((await site.doctor()).findings.find(({ code }) => code === 'key-unusable')?.fix);
    expect((await site.doctor()).codes).not.toContain('key-unusable');
  });

  test('a bastion must read it', async () => {
    const site = await withTarget('app', 0o600);
    const { findings } = await site.doctor();
    expect(findings).toMatchObject([{ code: 'upstream-key-unreadable' }]);
    expect(JSON.stringify(findings)).toContain(`chmod g+rX ${site.path('keys/app')}`);
    site.chmod('keys/app', 0o640);
    expect(await site.doctor()).toMatchObject({ status: 0, findings: [] });
  });
});

describe('with the service', () => {
  async function withSocket(): Promise<Site> {
    const site = new Site();
    const path = site.path('run/socket');
    mkdirSync(site.path('run'), { mode: 0o750 });
    const server = createServer((socket) => socket.destroy()).listen(path);
    onTestFinished(() => void server.close());
    await once(server, 'listening');
    site.chmod('run/socket', 0o660);
    site.chmod('log', 0o700);
    site.policy.sockets = [{ path, agents: ['bot'] }];
    site.policy.stateDir = site.path('state');
    mkdirSync(site.path('state'), { mode: 0o700 });
    site.editSshd(/--config \S+/, `--socket ${path}`);
    return site;
  }

  test.for<[string, Code]>([
    ['run', 'socket-writable'],
    ['log', 'log-writable'],
    ['state', 'state-writable'],
  ])('%s is not for the account to write', async ([name, code]) => {
    const site = await withSocket();
    site.chmod(name, 0o770);
    await site.expectCured([code]);
  });

  test("the service's own key", async () => {
    const site = await withSocket();
    site.policy.listen = { hostKey: makeKey(site.path('keys'), 'host').file };
    site.chmod('keys/host', 0o640);
    await site.expectCured(['secret-readable']);
  });

  test('a socket that is out of reach, or gone', async () => {
    const site = await withSocket();
    site.chmod('run', 0o700);
    expect((await site.doctor()).findings).toMatchObject([
      { code: 'socket-unusable', message: `agent cannot connect to ${site.path('run/socket')}` },
    ]);
    site.chmod('run', 0o750);
    renameSync(site.path('run/socket'), site.path('run/moved'));
    expect((await site.doctor()).findings).toMatchObject([
      { code: 'socket-unusable', fix: { command: 'systemctl restart hopgate-sockets' } },
    ]);
  });

  test('agents that share a socket', async () => {
    const site = await withSocket();
    addAgent(site);
    site.allow('cp **');
    expect((await site.doctor()).codes).toEqual([]);
    site.policy.sockets = [{ path: site.path('run/socket'), agents: ['bot', 'other'] }];
    await site.expectCured(['shared-account']);
  });
});
