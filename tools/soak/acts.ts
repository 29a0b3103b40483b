// What the proxy's clients do in a round. An act throws if its client sees anything but what it should.
import { equal, match, ok } from 'node:assert/strict';
import { randomInt } from 'node:crypto';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { EXIT } from '../../src/model/exit.ts';
import { run, start, waitUntil, type Result, type Running } from '../../test/support/process.ts';
import type { Sent } from './checks.ts';
import type { SoakFixture } from './fixture.ts';

export type Seen = Omit<Sent, 'mark'>;
export type Act = (fixture: SoakFixture, mark: string) => Promise<Seen>;

export const marked = ({ ran }: SoakFixture, mark: string, command: string): string =>
  `echo ${mark} >>${ran}; ${command}`;

export function exited({ status, stderr }: Result, exitCode: number): Seen {
  equal(status, exitCode, `exited ${status}, not ${exitCode}: ${stderr}`);
  return { decision: 'allow', exitCode };
}

export function refused({ status, stderr }: Result, code: string, expected: number = EXIT.denied): Seen {
  ok(status === expected && stderr.includes(code), `exited ${status}, not ${expected} for ${code}: ${stderr}`);
  return { decision: 'deny' };
}

export async function started(running: Running): Promise<Running> {
  await waitUntil('the command has started', () => running.stdout().includes('started'));
  return running;
}

export async function kill({ child, result }: Running): Promise<void> {
  child.kill('SIGKILL');
  await result;
}

function startCopy(fixture: SoakFixture, mark: string, ...flags: string[]): Running {
  return start('scp', [
    '-F',
    fixture.clients.app.configFile,
    ...flags,
    fixture.sample,
    `server:${fixture.files}/${mark}`,
  ]);
}

function arrived({ sample }: SoakFixture, file: string): void {
  ok(readFileSync(file).equals(readFileSync(sample)), `${file} is not what was sent`);
  rmSync(file);
}

function startPush({ repo: { work, git, env } }: SoakFixture, ref: string): Running {
  const commit = git(work, 'commit-tree', '-p', 'main', '-m', ref, 'main^{tree}');
  return start('git', ['push', 'git@server:app.git', `${commit}:refs/heads/${ref}`], { cwd: work, env });
}

/** Starts a command that needs approval, and waits until it is held. */
export async function held(
  fixture: SoakFixture,
  mark: string,
  begin: (command: string) => Running = fixture.clients.app.start,
): Promise<{ running: Running; id: string }> {
  const running = begin(marked(fixture, mark, 'id'));
  let said = '';
  running.child.stderr.on('data', (chunk: Buffer) => (said += String(chunk)));
  running.child.stdin.end();
  await waitUntil('the request is held', () => /\(request \w+\)/.test(said));
  return { running, id: /\(request (\w+)\)/.exec(said)?.[1] ?? '' };
}

export const ACTS: Record<string, Act> = {
  async exec(fixture, mark) {
    const result = await fixture.clients.app.ssh(marked(fixture, mark, 'cat; exit 3'), { input: mark });
    equal(result.stdout, mark);
    return exited(result, 3);
  },
  async pty(fixture, mark) {
    const result = await fixture.clients.app.ssh(marked(fixture, mark, 'tty'), { flags: ['-tt'] });
    match(result.stdout, /\/dev\/pts\//);
    return exited(result, 0);
  },
  script: async (fixture, mark) =>
    exited(await fixture.clients.app.ssh('sh', { input: marked(fixture, mark, 'exit 4') }), 4),
  bastion: async (fixture, mark) =>
    exited(await fixture.clients.bastion.ssh(`ssh app '${marked(fixture, mark, 'exit 5')}'`), 5),
  refused: async (fixture, mark) =>
    refused(await fixture.clients.app.ssh(marked(fixture, mark, 'uname')), 'command-denied'),

  async approved(fixture, mark) {
    const { running, id } = await held(fixture, mark);
    exited(await fixture.clients.approver.ssh(`approve ${id}`), 0);
    return exited(await running.result, 0);
  },
  async 'denied by the approver'(fixture, mark) {
    const { running, id } = await held(fixture, mark);
    exited(await fixture.clients.approver.ssh(`deny ${id}`), 0);
    return refused(await running.result, 'approval-denied');
  },

  async sftp(fixture, mark) {
    const [there, back] = [join(fixture.files, mark), `${fixture.sample}.${mark}`];
    const input = `put ${fixture.sample} ${there}\nget ${there} ${back}\n`;
    const seen = exited(await run('sftp', ['-F', fixture.clients.app.configFile, '-b', '-', 'server'], { input }), 0);
    for (const file of [there, back]) arrived(fixture, file);
    return seen;
  },
  async scp(fixture, mark) {
    const seen = exited(await startCopy(fixture, mark, '-O').result, 0);
    arrived(fixture, join(fixture.files, mark));
    return seen;
  },

  async push(fixture, mark) {
    const seen = exited(await startPush(fixture, `agent/${mark}`).result, 0);
    equal(fixture.repo.git(fixture.repo.bare, 'log', '-1', '--format=%s', `agent/${mark}`), `agent/${mark}`);
    return seen;
  },
  async 'refused push'(fixture, mark) {
    const seen = refused(await startPush(fixture, mark).result, 'push-denied', 1);
    equal(fixture.repo.git(fixture.repo.bare, 'for-each-ref', `refs/heads/${mark}`), '');
    return seen;
  },

  async 'killed while running'(fixture, mark) {
    await kill(await started(fixture.clients.app.start(marked(fixture, mark, 'echo started; cat'))));
    return { decision: 'allow' };
  },
  async 'killed in a download'(fixture, mark) {
    await kill(await started(fixture.clients.app.start(marked(fixture, mark, 'echo started; head -c 16M /dev/zero'))));
    return { decision: 'allow' };
  },
  async 'killed in an upload'(fixture, mark) {
    const [running, file] = [startCopy(fixture, mark, '-l', '2000'), join(fixture.files, mark)];
    await waitUntil('the upload has begun', () => existsSync(file));
    await kill(running);
    rmSync(file);
    return { decision: 'allow' };
  },
  async 'killed while held'(fixture, mark) {
    const { running, id } = await held(fixture, mark);
    await kill(running);
    // An agent may leave only so many requests open.
    exited(await fixture.clients.approver.ssh(`deny ${id}`), 0);
    return { decision: 'deny' };
  },
  async 'killed at any moment'(fixture, mark) {
    const running = fixture.clients.app.start(marked(fixture, mark, 'cat'));
    await sleep(2 ** randomInt(2, 10));
    await kill(running);
    return {};
  },
  async 'killed in a push'(fixture, mark) {
    const running = startPush(fixture, `agent/${mark}`);
    await sleep(randomInt(2000));
    await kill(running);
    return {};
  },
};

/** One command on the lasting connection. These are cheap, so they give a small leak the numbers to show. */
export const multiplexed: Act = async (fixture, mark) => {
  const denied = randomInt(4) === 0;
  const status = await new Promise((resolve, reject) => {
    fixture.clients.lasting.exec(marked(fixture, mark, denied ? 'uname' : 'exit 6'), (error, channel) => {
      if (error) reject(error);
      else channel.on('close', resolve).resume().stderr.resume();
    });
  });
  equal(status, denied ? EXIT.denied : 6);
  return denied ? { decision: 'deny' } : { decision: 'allow', exitCode: 6 };
};
