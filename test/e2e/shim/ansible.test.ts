import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { tempFolder } from '../../support/paths.ts';
import { tool } from '../../support/tools.ts';
import { startBastion } from './fixture.ts';

const [python, program] = [tool('python3'), tool('ansible')];
const { fixture, target, agentKey, config, client } = await startBastion();
const home = tempFolder();

function ansible(host: string, args: readonly string[], settings: Record<string, string>) {
  const env = {
    HOME: home,
    LC_ALL: 'C.UTF-8',
    ANSIBLE_SSH_EXECUTABLE: 'hopgate-ssh',
    ANSIBLE_SSH_ARGS: `-C -F ${config} -o ControlMaster=auto -o ControlPersist=2s`,
    ANSIBLE_SSH_CONTROL_PATH_DIR: home,
    ANSIBLE_TIMEOUT: '60',
    ...settings,
  };
  const login = ['-i', `${host},`, '-u', target.user, '--private-key', agentKey.file];
  const variables = ['-e', `ansible_python_interpreter=${python} ansible_port=${target.port}`];
  return client(program, ['all', ...login, ...variables, ...args], { env, cwd: home, timeoutMs: 180_000 });
}

test.each([
  ['piped', { ANSIBLE_PIPELINING: 'true' }],
  ['sftp', { ANSIBLE_PIPELINING: 'false', ANSIBLE_SFTP_EXTRA_ARGS: '-Shopgate-ssh' }],
])(
  'copies a file, %s',
  async (method, settings) => {
    const [source, dest, bytes] = [join(home, method), join(target.home, `a ${method}`), randomBytes(70_000)];
    writeFileSync(source, bytes);
    const args = ['-m', 'copy', '-a', `src=${source} dest="${dest}"`];
    const result = await ansible('managed', args, { ...settings, ANSIBLE_SSH_TRANSFER_METHOD: method });
    expect(result, result.stdout).toMatchObject({ status: 0, stderr: '' });
    expect(readFileSync(dest).equals(bytes)).toBe(true);
  },
  200_000,
);

test('becomes another user', async () => {
  // The tests have no privileges to gain, so this takes sudo's place. ansible still waits for its marker.
  const sudo = join(home, 'sudo');
  writeFileSync(sudo, '#!/bin/sh\nwhile [ "$1" != -u ]; do shift; done\nexport BECAME=$2\nshift 2\nexec "$@"\n', {
    mode: 0o755,
  });
  const args = ['--become', '--become-user', 'other', '-m', 'command', '-a', 'printenv BECAME'];
  const result = await ansible('managed', args, { ANSIBLE_PIPELINING: 'true', ANSIBLE_BECOME_EXE: sudo });
  expect(result).toMatchObject({ status: 0, stdout: expect.stringContaining('\nother\n') as string });
});

test('shows why a pipelined module is refused', async () => {
  const { status, stdout } = await ansible('app', ['-m', 'ping'], { ANSIBLE_PIPELINING: 'true' });
  expect(stdout).toMatch(/FAILED[^]*command-unlisted[^]*"rc": 77/);
  expect(status).toBe(2);
});

test('runs a raw command under a narrow rule, and shows a refusal', async () => {
  const allowed = await ansible('app', ['-m', 'raw', '-a', 'cd /usr && pwd'], {});
  expect(allowed).toMatchObject({ status: 0, stdout: expect.stringContaining('/usr\r\n') as string });
  const refused = await ansible('app', ['-m', 'raw', '-a', 'touch made'], {});
  expect(refused.stdout).toMatch(/FAILED \| rc=77[^]*command-unlisted/);
  expect([fixture.lastDecision()?.decision, existsSync(join(target.home, 'made'))]).toEqual(['deny', false]);
});
