import { appendFileSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CODES, type Code } from '../../../src/doctor/finding.ts';
import { ROOT } from '../../support/paths.ts';
import { DoctorFixture } from './fixture.ts';

const BLOCK = /^Match User agent$/m;
const FORCE = /^ +ForceCommand .*$/m;

test('the documented guarded host is clean', async () => {
  const fixture = new DoctorFixture();
  expect(await fixture.run(fixture.loginArgs)).toMatchObject({ status: 0, stdout: 'No holes found.\n', stderr: '' });
});

test.for<[Code, string | RegExp, string]>([
  ['tcp-forwarding', /DisableForwarding yes\s+AllowTcpForwarding no/, 'AllowTcpForwarding local'],
  ['socket-forwarding', /DisableForwarding yes([^]*)AllowStreamLocalForwarding no/, '$1'],
  ['agent-forwarding', 'AllowAgentForwarding no', ''],
  ['x11-forwarding', 'X11Forwarding no', ''],
  ['tunnel', 'PermitTunnel no', 'PermitTunnel point-to-point'],
  ['user-rc', 'PermitUserRC no', ''],
  ['user-environment', 'UsePAM yes', 'permituserenvironment=yes'],
  ['auth-info-off', 'ExposeAuthInfo yes', ''],
  ['keyless-login', 'AuthenticationMethods publickey', ''],
  ['keyless-login', 'AuthenticationMethods publickey', 'AuthenticationMethods publickey password'],
  ['accept-env', 'LC_*', 'LC_*\nAcceptEnv NODE_OPTIONS'],
  ['accept-env', /UsePAM yes([^]*)AcceptEnv .*/, 'AcceptEnv L*$1'],
  ['force-command-broken', '--config', '--confg'],
  ['force-command-broken', 'policy.yaml', 'policy.yaml --agent nobody'],
  ['force-command-broken', /--config \S+/, '--socket /run/unlisted'],
])('case %#: %s', async ([code, old, replacement]) => {
  const fixture = new DoctorFixture();
  fixture.editSshd(old, replacement);
  await fixture.expectCured([code]);
});

test.for<[Code, string]>([
  ['force-command-missing', ''],
  ['force-command-other', 'ForceCommand internal-sftp'],
  ['force-command-other', 'ForceCommand hopgate force --config /x; sh'],
])('%s, with "%s"', async ([code, line]) => {
  const fixture = new DoctorFixture();
  fixture.editSshd(FORCE, line);
  const { codes, findings } = await fixture.doctor();
  expect(codes).toEqual([code]);
  // The fix names the launcher that is running, and a checkout need not be fit for other accounts.
  fixture.apply(findings[0]?.fix);
  fixture.editSshd(join(ROOT, 'bin/hopgate'), fixture.path('lib/bin/hopgate'));
  expect(await fixture.doctor()).toMatchObject({ status: 0, findings: [] });
});

test("a stock sshd gets a block for the account, and nobody else's login changes", async () => {
  const fixture = new DoctorFixture();
  fixture.editSshd(/^Match User agent[^]*/m, '');
  const { codes, findings } = await fixture.doctor();
  expect(codes).toEqual(expect.arrayContaining(['force-command-missing', 'tcp-forwarding', 'keyless-login']));
  for (const { fix } of findings) expect(JSON.stringify(fix)).toContain('"text":"Match User agent\\n');
  for (const { fix } of findings) fixture.apply(fix);
  fixture.editSshd(join(ROOT, 'bin/hopgate'), fixture.path('lib/bin/hopgate'));
  expect(await fixture.doctor()).toMatchObject({ status: 0, findings: [] });
});

describe('other Match blocks', () => {
  test.for([
    'Address 10.1.0.0/16',
    'Address 192.168.*',
    'Address *,!127.0.0.1',
    'Address fd00::/8',
    'Host 10.9.9.9',
    'Group testers LocalPort 2200',
    'LocalAddress 10.0.0.1 Address 10.2.0.0/16',
  ])('a hole only under Match %s', async (criteria) => {
    const fixture = new DoctorFixture();
    fixture.editSshd(BLOCK, `Match ${criteria}\n  PermitTunnel yes\nMatch User agent`);
    await fixture.expectCured(['tunnel']);
    expect(readFileSync(fixture.sshdConfig, 'utf8')).toContain(`Match ${criteria}\n  PermitTunnel yes`);
  });

  test('in an included file', async () => {
    const fixture = new DoctorFixture();
    fixture.write('ssh/d/50 office.conf', 'Match Address 10.0.0.0/8\n  AcceptEnv *\n');
    fixture.editSshd('UsePAM yes', `Include "${fixture.path('ssh/d')}/*.conf"`);
    const { findings } = await fixture.expectCured(['accept-env']);
    expect(findings[0]?.message).toContain('addr=10.0.0.0');
    expect(findings[0]?.fix).toMatchObject({ file: fixture.path('ssh/d/50 office.conf'), line: 2 });
  });

  test("the account's block holds for one network, which is a hole unless sshd admits no other", async () => {
    const fixture = new DoctorFixture();
    fixture.editSshd(BLOCK, 'Match User agent Address 127.0.0.0/8');
    expect((await fixture.doctor()).codes).toContain('force-command-missing');
    fixture.editSshd('UsePAM yes', 'AllowUsers ana agent@127.0.0.0/8');
    expect(await fixture.doctor()).toMatchObject({ status: 0, findings: [] });
  });

  test('those of other accounts, or that come too late, are no holes', async () => {
    const fixture = new DoctorFixture();
    fixture.editSshd(BLOCK, 'Match User ana\n  PermitTunnel yes\n  AcceptEnv *\nMatch User agent');
    appendFileSync(fixture.sshdConfig, 'Match Address 10.0.0.0/8\n  PermitTunnel yes\n');
    expect(await fixture.doctor()).toMatchObject({ status: 0, findings: [] });
  });
});

test('pam_env, in an included file', async () => {
  const fixture = new DoctorFixture();
  fixture.write('pam/sshd', '# session required pam_env.so user_readenv=1\n@include common\n');
  fixture.write('pam/common', 'session required pam_env.so user_readenv=1 envfile=/etc/default/locale\n');
  expect((await fixture.expectCured(['pam-environment'])).findings).toHaveLength(1);
});

test.for<[string, Code, (fixture: DoctorFixture) => void]>([
  [
    'a config that sshd rejects',
    'sshd-unchecked',
    (fixture) => {
      appendFileSync(fixture.sshdConfig, 'Nonsense yes\n');
    },
  ],
  [
    'no config',
    'sshd-unchecked',
    (fixture) => {
      rmSync(fixture.sshdConfig);
    },
  ],
  [
    'no sshd',
    'sshd-unchecked',
    (fixture) => {
      rmSync(fixture.path('tools/sshd'));
    },
  ],
  [
    'no PAM file',
    'file-unchecked',
    (fixture) => {
      rmSync(fixture.path('pam/sshd'));
    },
  ],
  [
    'no account',
    'account-unchecked',
    (fixture) => {
      fixture.write('passwd', 'sshd:*:65533:65533::/:/bin/false\n');
    },
  ],
  [
    'another policy',
    'account-unchecked',
    (fixture) => {
      fixture.editSshd(fixture.policyFile, fixture.path('passwd'));
    },
  ],
  [
    'keys from a command',
    'key-unchecked',
    (fixture) => {
      fixture.editSshd('UsePAM yes', 'AuthorizedKeysCommand /bin/true\nAuthorizedKeysCommandUser sshd');
    },
  ],
])('%s is said, with exit 2', async ([, code, prepare]) => {
  const fixture = new DoctorFixture();
  prepare(fixture);
  expect(await fixture.doctor()).toMatchObject({ status: 2, codes: [code] });
});

test('the text names the line', async () => {
  const fixture = new DoctorFixture();
  fixture.editSshd('UsePAM yes', 'PermitUserEnvironment yes');
  const { stdout } = await fixture.run(fixture.loginArgs);
  expect(stdout).toContain(
    `(user-environment)\n  fix: replace line 2 of ${fixture.sshdConfig} with\n    PermitUserEnvironment no\n\n1 hole found.\n`,
  );
});

test('a bad policy exits 78, and a bad command line 64', async () => {
  const fixture = new DoctorFixture();
  for (const args of [
    ['--home', fixture.folder],
    ['--client', ...fixture.loginArgs],
    ['--user', 'a,addr=b'],
    ['--members', 'x'],
  ])
    expect((await fixture.run(args)).status).toBe(64);
  fixture.policy.version = 9;
  expect((await fixture.run(fixture.loginArgs)).status).toBe(78);
});

test('the manual explains every code', () => {
  const manual = readFileSync(join(ROOT, 'docs/guide/doctor.md'), 'utf8');
  expect(CODES.filter((code) => !manual.includes(`\`${code}\``))).toEqual([]);
});
