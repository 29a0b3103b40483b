import { chmodSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { makeKey, type TestKey } from '../../support/keys.ts';
import { tempFolder } from '../../support/paths.ts';
import { runHopgate, type Result, type RunOptions } from '../../support/process.ts';
import { ForceFixture } from './fixture.ts';

/* `force` started with the environment that sshd would give it, for cases that need no server. */

const folder = tempFolder();
const [one, two, stranger] = [makeKey(folder, 'one'), makeKey(folder, 'two'), makeKey(folder, 'stranger')];
const POLICY = {
  agents: { one: { keys: [one.line] }, two: { keys: [two.line] }, keyless: { keys: [] } },
  local: { shell: '/bin/bash' },
  rules: [{ id: 'all', agents: '*', targets: 'local', otherwise: 'allow', deny: ['rm **'] }],
};
const BY_NAME = ['--agent', 'keyless'];

function force(fixture: ForceFixture, command: string, args = BY_NAME, options: RunOptions = {}): Promise<Result> {
  const env = { SSH_ORIGINAL_COMMAND: command, SSH_USER_AUTH: undefined, HOME: fixture.folder, ...options.env };
  return runHopgate(['force', '--config', fixture.policyFile, ...args], { ...options, env, cwd: fixture.folder });
}

describe('who is calling', () => {
  const fixture = new ForceFixture(POLICY);
  const login = (keys: TestKey[], name?: string): Promise<Result> => {
    const file = join(folder, 'auth');
    const lines = keys.map(({ line }) => `publickey ${line.split(' ', 2).join(' ')}\n`);
    writeFileSync(file, `password\n${lines.join('')}`);
    return force(fixture, 'echo ran', name ? ['--agent', name] : [], { env: { SSH_USER_AUTH: file } });
  };

  test.each([
    ['a key and a second factor', [stranger, one], undefined, 'one'],
    ['a key and the same name', [one], 'one', 'one'],
    ['a name and no key', [], 'two', 'two'],
    ['the name of an agent that lists no keys', [stranger], 'keyless', 'keyless'],
  ])('is clear from %s', async (_, keys, name, agent) => {
    expect((await login(keys, name)).stdout).toBe('ran\n');
    expect(fixture.lastDecision()?.agent).toBe(agent);
  });

  test.each([
    ["two agents' keys", [one, two], undefined],
    ["a key and another agent's name", [one], 'keyless'],
    ["a name and a key that is not that agent's", [stranger], 'one'],
    ['a name that the policy lacks', [], 'nobody'],
    ['nothing', [], undefined],
  ])('is not clear from %s', async (_, keys, name) => {
    fixture.expectRefused(await login(keys, name), 'agent-unknown');
    expect(fixture.lastDecision()?.agent).toBeNull();
  });

  test('is not for a command to change, wherever the auth file is', async () => {
    const file = join(folder, 'protected');
    writeFileSync(file, '');
    fixture.expectRefused(
      await force(fixture, `echo >${file}`, BY_NAME, { env: { SSH_USER_AUTH: file } }),
      'file-protected',
    );
  });

  test('is not taken from the name when the auth file is unreadable', async () => {
    const env = { SSH_USER_AUTH: join(folder, 'missing') };
    fixture.expectRefused(await force(fixture, 'echo ran', BY_NAME, { env }), 'agent-unknown');
  });
});

describe('a gateway that is set up wrongly runs nothing', () => {
  async function expectStopped(fixture: ForceFixture, status: number, code: string): Promise<void> {
    const result = await force(fixture, 'touch made');
    expect(result.stderr).toContain(`(${code})`);
    expect(result.status).toBe(status);
    expect(existsSync(join(fixture.folder, 'made'))).toBe(false);
  }

  test('with a log that cannot be opened', async () => {
    const fixture = new ForceFixture(POLICY);
    mkdirSync(fixture.logFile);
    await expectStopped(fixture, 74, 'audit-failed');
    expect((await force(fixture, 'rm x')).stderr).toMatch(/audit-failed[^]*command-denied/);
  });

  test('with a full disk', () =>
    expectStopped(new ForceFixture({ ...POLICY, audit: { file: '/dev/full' } }), 74, 'audit-failed'));

  test('with syslog down, and then the file does not suggest that the command ran', async () => {
    const fixture = new ForceFixture({
      ...POLICY,
      audit: { file: 'audit.jsonl', syslog: { socket: join(folder, 'absent') } },
    });
    await expectStopped(fixture, 74, 'audit-failed');
    expect(fixture.lastEnd()).toMatchObject({ exitCode: 74, reasons: [{ code: 'audit-failed' }] });
  });

  test('with no audit section', () =>
    expectStopped(new ForceFixture({ ...POLICY, audit: undefined }), 78, 'policy-invalid'));

  test('with a policy that others can write', async () => {
    const fixture = new ForceFixture(POLICY);
    chmodSync(fixture.policyFile, 0o666);
    await expectStopped(fixture, 78, 'policy-invalid');
  });

  test('with a command on its own command line', async () => {
    expect((await force(new ForceFixture(POLICY), 'true', ['--', 'true'])).status).toBe(64);
  });
});

test('a command keeps its own status when its end cannot be recorded', async () => {
  const fixture = new ForceFixture({ ...POLICY, audit: { file: 'logs/audit.jsonl' } });
  mkdirSync(join(fixture.folder, 'logs'));
  const result = await force(fixture, 'mv logs moved; exit 6');
  expect(result.stderr).toMatch(/end record.*\(audit-failed\)/);
  expect(result.status).toBe(6);
});

test("a target's key stops local work only where this account can get at it", async () => {
  const db = { host: 'db.example', user: 'deploy', identityFile: 'key', hostKeys: [one.line] };
  const fixture = new ForceFixture({ ...POLICY, targets: { db } });
  expect((await force(fixture, 'echo ran')).stdout).toBe('ran\n');
  writeFileSync(join(fixture.folder, 'key'), '', { mode: 0 });
  fixture.expectRefused(await force(fixture, 'echo ran'), 'local-with-credentials');
});

test('nothing inherited changes how the shell reads the text', async () => {
  const fixture = new ForceFixture(POLICY);
  writeFileSync(join(fixture.folder, '.bashrc'), 'echo injected\n');
  const env = {
    BASH_ENV: join(fixture.folder, '.bashrc'),
    SHELLOPTS: 'xtrace',
    SSH_CLIENT: '127.0.0.1 1 22',
    'BASH_FUNC_echo%%': '() { printf injected; }',
  };
  const result = await force(fixture, `bash -c 'echo ran'`, BY_NAME, { env });
  expect(result).toMatchObject({ status: 0, stdout: 'ran\n', stderr: '' });
});

test.each(['internal-sftp', 'internal-sftp -l INFO', '/usr/lib/openssh/sftp-server -d /'])(
  '%s is judged as a transfer',
  async (command) => {
    const fixture = new ForceFixture({
      ...POLICY,
      rules: [{ id: 'any', agents: '*', targets: 'local', allow: ['echo **'] }],
    });
    expect((await force(fixture, command)).status).toBe(77);
    expect(fixture.lastDecision()).toMatchObject({ kind: 'transfer', subsystem: 'sftp', decision: 'deny' });
  },
);

test('text that only starts like the subsystem is a command', async () => {
  const fixture = new ForceFixture(POLICY);
  fixture.expectRefused(await force(fixture, 'internal-sftp -l INFO; rm x'), 'command-denied');
});
