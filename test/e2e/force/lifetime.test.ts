import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { makeClient, type Client, type SshOptions } from '../../support/client.ts';
import { makeKey } from '../../support/keys.ts';
import { tempFolder } from '../../support/paths.ts';
import { run, waitUntil, type Running } from '../../support/process.ts';
import { startSshd, type Sshd } from '../../support/sshd.ts';
import { isAlive, ForceFixture } from './fixture.ts';

const folder = tempFolder();
const key = makeKey(folder, 'key');
const fixture = new ForceFixture({
  agents: { bot: { keys: [key.line] } },
  limits: { scriptBytes: 8_000_000 },
  local: { shell: '/bin/bash' },
  rules: [{ id: 'all', agents: 'bot', targets: 'local', otherwise: 'allow', unreadable: 'allow' }],
});

/** Prints its pid and stays. */
const SLEEPER = `sh -c 'echo $$; exec sleep 100'`;

let sshd: Sshd;
let client: Client;

function serve(options: { exec: boolean }): void {
  beforeAll(async () => {
    sshd = await startSshd({ authorizedKeys: [key], config: fixture.sshdBlock(options) });
    client = makeClient(sshd, key);
  });
  afterAll(() => sshd.close());
}

/** Starts a command whose first line of output is a pid. */
async function startWithPid(command: string, options?: SshOptions): Promise<Running & { pid: number }> {
  const running = client.start(command, options);
  await waitUntil('it has started', () => running.stdout().includes('\n'));
  const pid = parseInt(running.stdout());
  expect(isAlive(pid), running.stdout()).toBe(true);
  onTestFinished(() => {
    if (isAlive(pid)) process.kill(pid, 'SIGKILL');
  });
  return { ...running, pid };
}

const ended = (): Promise<void> => waitUntil('the end is recorded', () => fixture.lastEnd() !== undefined);

describe.each([true, false])('when the client is killed (exec in ForceCommand: %s)', (exec) => {
  serve({ exec });

  test.each([
    ['a silent command', SLEEPER, []],
    ['one with a pty', SLEEPER, ['-tt']],
    ['one in a process group of its own', `timeout 100 ${SLEEPER}; true`, []],
    ['one left in the background', `${SLEEPER} &`, []],
    ['one that ignores SIGHUP', `trap '' HUP; ${SLEEPER}; true`, []],
    ['one with a pty that ignores SIGHUP', `trap '' HUP; ${SLEEPER}; true`, ['-tt']],
    ['one that writes elsewhere', 'echo $$; exec sleep 100 >/dev/null 2>&1', []],
  ])('%s ends', async (_, command, flags) => {
    const { child, pid } = await startWithPid(command, { flags });
    child.kill('SIGKILL');
    await waitUntil('the command has gone', () => !isAlive(pid));
    await ended();
    expect(fixture.lastEnd()?.clientGone).toBe(true);
  });
});

describe('with the shipped block', () => {
  serve({ exec: true });

  test.each(['-T', '-tt'])('a multiplexed command (%s) ends with its client, and its sibling goes on', async (pty) => {
    const socket = join(folder, `master${pty}`);
    const master = await startWithPid(SLEEPER, { flags: ['-M', '-S', socket] });
    const { child, pid } = await startWithPid(SLEEPER, { flags: [pty, '-S', socket] });
    child.kill('SIGKILL');
    await waitUntil('the command has gone', () => !isAlive(pid));
    expect(isAlive(master.pid)).toBe(true);
    master.child.kill('SIGKILL');
    await waitUntil('the sibling has gone', () => !isAlive(master.pid));
  });

  test.each(['nohup', 'setsid'])('a job started with %s outlives a normal end, and a killed client', async (detach) => {
    const job = `${detach} sh -c 'echo $$ >&3; exec sleep 100 3>&-' 3>&1 >/dev/null 2>&1 &`;
    const first = await startWithPid(job);
    expect((await first.result).status).toBe(0);

    const second = await startWithPid(`${job} trap '' HUP; sleep 100`);
    second.child.kill('SIGKILL');
    await ended();
    expect([isAlive(first.pid), isAlive(second.pid)]).toEqual([true, true]);
  });

  test('output from the background arrives after the shell has exited', async () => {
    expect(await client.ssh('(sleep 0.3; echo late) & exit 4')).toMatchObject({ status: 4, stdout: 'late\n' });
  });

  test('a command may finish after its client has stopped reading', async () => {
    const { child, result } = await startWithPid(
      `echo $$; trap '' PIPE; read; while echo; do :; done; sleep 0.2; exit 5`,
    );
    child.stdout.destroy();
    child.stdin.write('\n');
    expect((await result).status).toBe(5);
  });

  test('half a script does not run', async () => {
    const before = fixture.records().length;
    const { child } = client.start(undefined);
    // More than every buffer on the way holds, so the gateway is reading by the time the write is done.
    await new Promise((resolve) => child.stdin.write(`touch half\n#${'x'.repeat(6_000_000)}`, resolve));
    child.kill('SIGKILL');
    await waitUntil('it is recorded', () => fixture.records().length > before);
    expect(fixture.lastDecision()).toMatchObject({ decision: 'deny', reasons: [{ code: 'input-incomplete' }] });
    expect(existsSync(join(sshd.home, 'half'))).toBe(false);
  });

  test.each(['TERM', 'KILL', 'PIPE', 'USR1', 'HUP'])('death by SIG%s reaches the client as a signal', async (name) => {
    const result = await client.ssh(`kill -${name} $$`, { flags: ['-v'] });
    expect(result.stderr).toContain('rtype exit-signal');
    expect(fixture.lastEnd()?.signal).toBe(`SIG${name}`);
  });

  test.each(['TERM', 'USR1'])('SIG%s sent to hopgate goes to the command', async (name) => {
    const result = await client.ssh(`trap 'exit 9' ${name}; sleep 100 >/dev/null 2>&1 & kill -${name} $PPID; wait`);
    expect(result).toMatchObject({ status: 9, stderr: '' });
  });

  test('Ctrl-C interrupts the command and not the session', async () => {
    const { child, result } = await startWithPid(`trap 'exit 8' INT; ${SLEEPER}`, { flags: ['-tt'] });
    child.stdin.write('\x03');
    expect((await result).status).toBe(8);
  });

  test('git clones and pushes', async () => {
    const env = { GIT_SSH_COMMAND: client.sshCommand, GIT_CONFIG_GLOBAL: '/dev/null' };
    const script = `git init -q --bare "$0/r.git" && git clone -q "server:$0/r.git" work && cd work &&
      git -c user.name=bot -c user.email=bot@example.org commit -q --allow-empty -m first && git push -q origin HEAD &&
      git -C "$0/r.git" log --format=%s`;
    expect(await run('sh', ['-c', script, sshd.home], { env, cwd: folder })).toMatchObject({ stdout: 'first\n' });
  });
});
