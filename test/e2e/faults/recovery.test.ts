import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmdirSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { commit, git, startForge } from '../git/fixture.ts';
import { bot, OPEN, upstream } from '../proxy/fixture.ts';
import { tempFolder } from '../../support/paths.ts';
import { runHopgate, start, waitUntil } from '../../support/process.ts';
import { targetFor, type Entry } from '../../support/proxy.ts';
import { startSshd } from '../../support/sshd.ts';

const forge = await startForge();
const { proxy, at, bare, human, sshd } = forge;
const app = await startSshd({ authorizedKeys: [upstream] });
const policy = {
  ...forge.policy,
  targets: { app: targetFor(app, upstream) },
  rules: [...forge.policy.rules, { ...OPEN, targets: 'app' }],
};
await proxy.reload(policy);
const { dir } = await forge.clone();

const CRASHED = { recovered: true, exitCode: 70, reasons: [{ code: 'gateway-crashed' }] };
const of = (id: string, event: string): Entry[] => proxy.records(event).filter(({ requestId }) => requestId === id);
const results = (id: string) => of(id, 'push').map(({ result }) => result);
const ended = (id: string) => waitUntil('the request has its end', () => of(id, 'end').length > 0);

/** Shell text that writes its parent's process id to a file, and waits until `release`. */
function barrier() {
  const file = join(tempFolder(), 'waiting');
  const release = (): void => {
    rmSync(file, { force: true });
  };
  onTestFinished(release);
  return {
    text: `echo $PPID >${file}; while [ -e ${file} ]; do sleep 0.05; done`,
    reached: () => waitUntil('it waits', () => existsSync(file) && readFileSync(file, 'utf8') !== ''),
    parent: () => Number(readFileSync(file, 'utf8')),
    release,
  };
}

/** Starts a push, and returns once a hook of the upstream's holds it. `then` is the rest of the hook. */
async function heldPush(hook: 'pre-receive' | 'post-receive', specs: string[], then = '') {
  const held = barrier();
  const file = join(bare, 'hooks', hook);
  writeFileSync(file, `#!/bin/sh\nrm ${file}\n${held.text}\n${then}\n`, { mode: 0o755 });
  start('git', ['push', 'origin', ...specs], { cwd: dir, env: forge.envFor() });
  await held.reached();
  const [first = '', id = ''] = proxy
    .records('decision')
    .slice(-2)
    .map(({ requestId }) => requestId);
  return { ...held, first, id };
}

/** Ends the upstream's sshd process for the connection that a hook holds. git's own process there lives on. */
function cutConnection(pid: number): void {
  const [, name, parent] = /\((.*)\) \S (\d+)/.exec(readFileSync(`/proc/${pid}/stat`, 'utf8')) ?? [];
  if (name?.startsWith('sshd')) process.kill(pid, 'SIGKILL');
  else if (/^(?:git|sh|dash)/.test(name ?? '')) cutConnection(Number(parent));
  else throw new Error(`${name} is not of the upstream's session`);
}

async function heldCommand() {
  const held = barrier();
  proxy.client(bot, 'app').start(held.text);
  await held.reached();
  return { ...held, id: proxy.last('decision')?.requestId ?? '' };
}

test('kill -9 while a push is published: each ref and both requests get their records', async () => {
  git(human, 'push', '-q', 'origin', 'main:refs/heads/agent/old');
  const tip = commit(dir);
  const { first, id } = await heldPush('post-receive', ['HEAD:agent/a', 'HEAD:agent/b', ':agent/old']);
  await proxy.stop('SIGKILL');
  git(human, 'pull', '-q', 'origin', 'agent/b');
  const later = commit(human);
  git(human, 'push', '-q', 'origin', 'HEAD:agent/b');
  await proxy.start();
  await ended(id);
  const published = { agent: 'bot', target: 'app.git', result: 'published', recovered: true };
  expect(of(id, 'push')).toMatchObject([
    { ...published, ref: 'refs/heads/agent/a', new: tip, change: 'create' },
    { ...published, ref: 'refs/heads/agent/b', detail: expect.stringContaining(later) as string },
    { ...published, ref: 'refs/heads/agent/old', change: 'delete' },
  ]);
  expect([...of(first, 'end'), ...of(id, 'end')]).toMatchObject([CRASHED, CRASHED]);
  expect(of(id, 'end')[0]).not.toHaveProperty('stop');
});

test("a push that the dead service's git lands after the start has one record, which says so", async () => {
  const tip = commit(dir);
  const { first, id, release } = await heldPush('pre-receive', ['HEAD:agent/slow']);
  await proxy.stop('SIGKILL');
  const logins = () => sshd.log().split('Disconnected from user').length;
  const before = logins();
  await proxy.start();
  await ended(first);
  await waitUntil('upstream has been asked', () => logins() > before);
  release();
  await ended(id);
  expect([at('agent/slow'), results(id)]).toEqual([tip, ['published']]);
});

test('with the upstream down the result is unknown, and the answer is recorded after a further crash', async () => {
  commit(dir);
  const { id, release } = await heldPush('post-receive', ['HEAD:agent/down']);
  await proxy.stop('SIGKILL');
  release();
  await sshd.stop();
  await proxy.start();
  await ended(id);
  expect(of(id, 'push')).toMatchObject([{ result: 'unknown', detail: expect.stringContaining('cannot be') as string }]);
  await proxy.stop('SIGKILL');
  await proxy.start();
  await sshd.start();
  await waitUntil('the answer is recorded', () => results(id).length > 1);
  expect(results(id)).toEqual(['unknown', 'published']);
  expect(of(id, 'end')).toMatchObject([{ ...CRASHED, stop: 'unconfirmed' }]);
});

test('a push that did not land is not credited with what the next one did', async () => {
  commit(dir);
  const { id, release } = await heldPush('pre-receive', ['HEAD:agent/again'], 'exit 1');
  await proxy.stop('SIGKILL');
  release();
  await proxy.start();
  await start('git', ['push', 'origin', 'HEAD:agent/again'], { cwd: dir, env: forge.envFor() }).result;
  await waitUntil('it has a result', () => results(id).some((result) => result !== 'unknown'));
  expect(results(id).filter((result) => result !== 'unknown')).toEqual(['rejected']);
});

test('a live push whose connection is lost is unknown, until the ref lands', async () => {
  const tip = commit(dir);
  const { id, parent, release } = await heldPush('pre-receive', ['HEAD:agent/cut']);
  cutConnection(parent());
  await ended(id);
  expect(results(id)).toEqual(['unknown']);
  release();
  await waitUntil('the answer is recorded', () => results(id).length > 1);
  expect([at('agent/cut'), results(id)]).toEqual([tip, ['unknown', 'published']]);
  expect(of(id, 'push')[1]).not.toHaveProperty('recovered');
});

test("a draining predecessor's requests are left to it, and closed once it is killed", async () => {
  const [finishing, staying] = [await heldCommand(), await heldCommand()];
  const old = proxy.process;
  old.child.kill('SIGTERM');
  await proxy.start();
  const own = await heldCommand();
  finishing.release();
  await ended(finishing.id);
  old.child.kill('SIGKILL');
  await ended(staying.id);
  own.release();
  await ended(own.id);
  expect([finishing, staying, own].flatMap(({ id }) => of(id, 'end'))).toMatchObject([
    { exitCode: 0 },
    { ...CRASHED, agent: 'bot', stop: 'unconfirmed' },
    { exitCode: 0 },
  ]);
});

test("an end that a dead service left in its backlog is the request's only one", async () => {
  const [unwritten, cut] = [await heldCommand(), await heldCommand()];
  renameSync(proxy.auditFile, `${proxy.auditFile}.away`);
  mkdirSync(proxy.auditFile);
  unwritten.release();
  await waitUntil('the end waits', () => proxy.stderr.includes('records wait'));
  await proxy.stop('SIGKILL');
  rmdirSync(proxy.auditFile);
  renameSync(`${proxy.auditFile}.away`, proxy.auditFile);
  await proxy.start();
  await ended(cut.id);
  expect(of(unwritten.id, 'end')).toMatchObject([{ exitCode: 0 }]);
});

test('a request in a gzipped file is closed, nothing is closed twice, and the chain verifies', async () => {
  const { id } = await heldCommand();
  await proxy.stop('SIGKILL');
  const earlier = proxy.records();
  renameSync(proxy.auditFile, `${proxy.auditFile}.1`);
  writeFileSync(`${proxy.auditFile}.1.gz`, gzipSync(readFileSync(`${proxy.auditFile}.1`)));
  rmSync(`${proxy.auditFile}.1`);
  await proxy.start();
  await ended(id);
  await proxy.stop('SIGTERM');
  const all = [...earlier, ...proxy.records()];
  const ids = (records: Entry[]) => records.map(({ requestId }) => requestId).sort();
  expect(ids(all.filter(({ event }) => event === 'end'))).toEqual(ids(all.filter((each) => each.decision === 'allow')));
  expect(await runHopgate(['audit', 'verify', '--config', proxy.policyFile])).toMatchObject({ status: 0 });
});

test('a request that is open when a reload names another log is closed there', async () => {
  await proxy.start();
  const { id } = await heldCommand();
  const file = join(proxy.folder, 'next.jsonl');
  await proxy.reload({ ...policy, audit: { file } });
  const state = join(proxy.folder, 'state');
  const saved = () => readdirSync(state).filter((name) => /^\.next.*\.open$/.test(name));
  await waitUntil('the open requests are saved', () => saved().length > 0);
  await proxy.stop('SIGKILL');
  await proxy.start();
  await expect.poll(() => readFileSync(file, 'utf8')).toMatch(new RegExp(`${id}.*gateway-crashed`));
});
