// What clients do in a round. An act throws if its client sees anything but what it should.
import { equal, match, ok } from 'node:assert/strict';
import { randomInt } from 'node:crypto';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { EXIT } from '../../src/model/exit.ts';
import { run, start, waitUntil, type Result, type Running } from '../../test/support/process.ts';
import type { Sent } from './checks.ts';
import type { Site } from './site.ts';

export type Seen = Omit<Sent, 'mark'>;
export type Act = (site: Site, mark: string) => Promise<Seen>;

export const marked = ({ ran }: Site, mark: string, command: string): string => `echo ${mark} >>${ran}; ${command}`;

export function exited({ status, stderr }: Result, exitCode: number): Seen {
  equal(status, exitCode, `exited ${status}, not ${exitCode}: ${stderr}`);
  return { decision: 'allow', exitCode };
}

function refused({ status, stderr }: Result, code: string, expected: number = EXIT.denied): Seen {
  ok(status === expected && stderr.includes(code), `exited ${status}, not ${expected} for ${code}: ${stderr}`);
  return { decision: 'deny' };
}

export async function started(running: Running): Promise<Running> {
  await waitUntil('the command has started', () => running.stdout().includes('started'));
  return running;
}

async function kill({ child, result }: Running): Promise<void> {
  child.kill('SIGKILL');
  await result;
}

function startCopy(site: Site, mark: string, ...flags: string[]): Running {
  return start('scp', ['-F', site.clients.app.configFile, ...flags, site.sample, `server:${site.files}/${mark}`]);
}

function arrived({ sample }: Site, file: string): void {
  ok(readFileSync(file).equals(readFileSync(sample)), `${file} is not what was sent`);
  rmSync(file);
}

function startPush({ repo: { work, git, env } }: Site, ref: string): Running {
  const commit = git(work, 'commit-tree', '-p', 'main', '-m', ref, 'main^{tree}');
  return start('git', ['push', 'git@server:app.git', `${commit}:refs/heads/${ref}`], { cwd: work, env });
}

/** Starts a command that needs approval, and waits until it is held. */
async function held(site: Site, mark: string): Promise<{ running: Running; id: string }> {
  const running = site.clients.app.start(marked(site, mark, 'id'));
  let said = '';
  running.child.stderr.on('data', (chunk: Buffer) => (said += String(chunk)));
  running.child.stdin.end();
  await waitUntil('the request is held', () => /\(request \w+\)/.test(said));
  return { running, id: /\(request (\w+)\)/.exec(said)?.[1] ?? '' };
}

export const ACTS: Record<string, Act> = {
  async exec(site, mark) {
    const result = await site.clients.app.ssh(marked(site, mark, 'cat; exit 3'), { input: mark });
    equal(result.stdout, mark);
    return exited(result, 3);
  },
  async pty(site, mark) {
    const result = await site.clients.app.ssh(marked(site, mark, 'tty'), { flags: ['-tt'] });
    match(result.stdout, /\/dev\/pts\//);
    return exited(result, 0);
  },
  script: async (site, mark) => exited(await site.clients.app.ssh('sh', { input: marked(site, mark, 'exit 4') }), 4),
  bastion: async (site, mark) => exited(await site.clients.bastion.ssh(`ssh app '${marked(site, mark, 'exit 5')}'`), 5),
  refused: async (site, mark) => refused(await site.clients.app.ssh(marked(site, mark, 'uname')), 'command-denied'),

  async approved(site, mark) {
    const { running, id } = await held(site, mark);
    exited(await site.clients.approver.ssh(`approve ${id}`), 0);
    return exited(await running.result, 0);
  },
  async 'denied by the approver'(site, mark) {
    const { running, id } = await held(site, mark);
    exited(await site.clients.approver.ssh(`deny ${id}`), 0);
    return refused(await running.result, 'approval-denied');
  },

  async sftp(site, mark) {
    const [there, back] = [join(site.files, mark), `${site.sample}.${mark}`];
    const input = `put ${site.sample} ${there}\nget ${there} ${back}\n`;
    const seen = exited(await run('sftp', ['-F', site.clients.app.configFile, '-b', '-', 'server'], { input }), 0);
    for (const file of [there, back]) arrived(site, file);
    return seen;
  },
  async scp(site, mark) {
    const seen = exited(await startCopy(site, mark, '-O').result, 0);
    arrived(site, join(site.files, mark));
    return seen;
  },

  async push(site, mark) {
    const seen = exited(await startPush(site, `agent/${mark}`).result, 0);
    equal(site.repo.git(site.repo.bare, 'log', '-1', '--format=%s', `agent/${mark}`), `agent/${mark}`);
    return seen;
  },
  async 'refused push'(site, mark) {
    const seen = refused(await startPush(site, mark).result, 'push-denied', 1);
    equal(site.repo.git(site.repo.bare, 'for-each-ref', `refs/heads/${mark}`), '');
    return seen;
  },

  async 'killed while running'(site, mark) {
    await kill(await started(site.clients.app.start(marked(site, mark, 'echo started; cat'))));
    return { decision: 'allow' };
  },
  async 'killed in a download'(site, mark) {
    await kill(await started(site.clients.app.start(marked(site, mark, 'echo started; head -c 16M /dev/zero'))));
    return { decision: 'allow' };
  },
  async 'killed in an upload'(site, mark) {
    const [running, file] = [startCopy(site, mark, '-l', '2000'), join(site.files, mark)];
    await waitUntil('the upload has begun', () => existsSync(file));
    await kill(running);
    rmSync(file);
    return { decision: 'allow' };
  },
  async 'killed while held'(site, mark) {
    const { running, id } = await held(site, mark);
    await kill(running);
    // An agent may leave only so many requests open.
    exited(await site.clients.approver.ssh(`deny ${id}`), 0);
    return { decision: 'deny' };
  },
  async 'killed at any moment'(site, mark) {
    const running = site.clients.app.start(marked(site, mark, 'cat'));
    await sleep(2 ** randomInt(2, 10));
    await kill(running);
    return {};
  },
  async 'killed in a push'(site, mark) {
    const running = startPush(site, `agent/${mark}`);
    await sleep(randomInt(2000));
    await kill(running);
    return {};
  },
};

/** One command on the lasting connection. These are cheap, so they give a small leak the numbers to show. */
export const multiplexed: Act = async (site, mark) => {
  const denied = randomInt(4) === 0;
  const status = await new Promise((resolve, reject) => {
    site.clients.lasting.exec(marked(site, mark, denied ? 'uname' : 'exit 6'), (error, channel) => {
      if (error) reject(error);
      else channel.on('close', resolve).resume().stderr.resume();
    });
  });
  equal(status, denied ? EXIT.denied : 6);
  return denied ? { decision: 'deny' } : { decision: 'allow', exitCode: 6 };
};
