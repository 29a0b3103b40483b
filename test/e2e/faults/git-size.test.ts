// Under the default limits, unless a test says otherwise.
import { createHash, randomBytes } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { commit, git, startForge } from '../git/fixture.ts';
import { objectsIn, type Entry } from '../git/objects.ts';
import { bot, other } from '../proxy/fixture.ts';
import { blobEntry, deltaEntry, MIB, packOf, pushOf, tagEntry } from '../../support/packs.ts';
import { run, waitUntil } from '../../support/process.ts';

const forge = await startForge();
const { proxy, rule, clone, at, bare } = forge;
const policy = { ...forge.policy, rules: [{ ...rule, agents: ['bot', 'other'] }] };
await proxy.reload(policy);
const RECEIVE = "git-receive-pack 'app.git'";
const client = proxy.client(bot, 'git');
const over = (words: string) => new RegExp(`${words}.*\\(limit-exceeded\\)[^]*try: `);

async function withLimits(limits: object): Promise<void> {
  await proxy.reload({ ...policy, limits });
  onTestFinished(async () => {
    await proxy.reload(policy);
  });
}

test('a small push that inflates to 30 MiB of text, and needs approval, is refused with its cause', async () => {
  const { dir, push } = await clone();
  commit(dir, 'Large', Buffer.alloc(30 * MIB, 'a\n'));
  expect((await push('HEAD:refs/heads/review/huge')).stderr).toMatch(over('limits.inputBytes'));
  expect(at('review/huge')).toBe('');
});

test('a photo that is too large for git to hold in memory is one line of a review, and is published once it is approved', async () => {
  // A forge of its own, so that no later test clones the photo.
  const own = await startForge();
  const { dir } = await own.clone();
  const push = () =>
    run('git', ['push', 'origin', 'HEAD:refs/heads/review/photo'], { cwd: dir, env: own.envFor(), timeoutMs: 300_000 });
  // A block that repeats, which keeps the test quick and costs git the same memory.
  const photo = Buffer.alloc(240e6, randomBytes(20_000));
  const tip = commit(dir, 'Photo', photo.fill('\xff\xd8\xff\xe0\0\x10JFIF', 0, 10, 'latin1'), 'photo.jpg');
  const id = /request (\w+)/.exec((await push()).stderr)?.[1] ?? 'none';
  const { stdout } = await own.approver.ssh(`show ${id}`);
  const digest = createHash('sha256').update(photo).digest('hex');
  expect(stdout).toContain(`photo.jpg | added | binary, 240000000 bytes, SHA-256 ${digest}`);
  expect(stdout.split('\n').length).toBeLessThan(40);
  await own.approver.approve(id);
  await push();
  expect(own.at('review/photo')).toBe(tip);
}, 600_000);

test('a small change to a file upstream is refused if its diff takes too much memory', async () => {
  const { dir, push } = await clone();
  const lines = '\n'.repeat(8 * MIB);
  commit(dir, 'Lines', `a${lines}a`, 'lines');
  git(dir, 'push', '-q', bare, 'HEAD:refs/heads/review/lines');
  commit(dir, 'Ends', `b${lines}b`, 'lines');
  expect((await push('HEAD:refs/heads/review/lines')).stderr).toMatch(over('limits.gitMemoryBytes'));
});

test('trees that repeat a changed file are refused before it is compared', async () => {
  const { dir, push } = await clone();
  const objects = objectsIn(dir);
  // 24 old versions and 24 new ones make 576 different pairs.
  const files = (text: string, pick: (n: number) => number) => {
    const blobs = Array.from({ length: 24 }, (_, n) => objects.blob(`${text}${n}`.padStart(2 * MIB, 'line\n')));
    const entry = (n: number): Entry => ['100644', String(1e6 + n), blobs[pick(n)] ?? ''];
    return objects.tree(...Array.from({ length: 576 }, (_, n) => entry(n)));
  };
  const parent = objects.commit({ tree: files('a', (n) => n % 24) });
  git(dir, 'push', '-q', bare, `${parent}:refs/heads/review/many`);
  const tip = objects.commit({ parents: [parent], tree: files('b', (n) => Math.floor(n / 24)) });
  expect((await push(`${tip}:refs/heads/review/many`)).stderr).toMatch(over('compare more than 2147483648 bytes'));
});

test('a huge tree is refused where nobody reviews it, and so is a message too long to scan', async () => {
  const { dir, push } = await clone();
  const objects = objectsIn(dir);
  const tree = objects.holding(['100644', 'a'.repeat(8 * MIB), objects.blob()]);
  expect((await push(`${tree}:refs/heads/agent/tree`)).stderr).toMatch(
    /tree \w+ is larger than 8388608.*\(push-invalid\)/,
  );
  const long = objects.commit({ body: `\n${'a'.repeat(256 * 1024)}` });
  expect((await push(`${long}:refs/heads/agent/long`)).stderr).toMatch(/larger than 262144.*\(push-invalid\)/);
});

test("an agent's pushes under way share its budget, which is no other agent's and comes back", async () => {
  const base = Buffer.alloc(2 ** 16);
  // Each states 3 GiB, and lacks its checksum.
  const wire = pushOf(packOf([blobEntry(base), ...Array<Buffer>(48).fill(deltaEntry(base, 64 * MIB))])).subarray(
    0,
    -20,
  );
  const pushes = [client.start(RECEIVE), client.start(RECEIVE)];
  for (const { child } of pushes) child.stdin.write(wire);
  expect((await Promise.race(pushes.map(({ result }) => result))).stderr).toMatch(over('limits.inflatedBytes'));
  expect((await proxy.client(other, 'git').ssh(RECEIVE, { input: wire })).stderr).toContain('ends in the middle');
  for (const { child } of pushes) child.stdin.end();
  await Promise.all(pushes.map(({ result }) => result));
  expect((await client.ssh(RECEIVE, { input: wire })).stderr).toContain('ends in the middle');
});

test("a client that does not read git's warnings keeps no other push waiting", async () => {
  // git warns of each name, on stderr unless the client asks for a side band. So many objects need the one large turn.
  const start = `object ${at('main')}\ntype commit\ntag ..${'a'.repeat(500)}`;
  const tags = Array.from({ length: 12_000 }, (_, count) => tagEntry(`${start}${count}\n\n`));
  const deaf = client.start(RECEIVE);
  onTestFinished(() => void deaf.child.kill('SIGKILL'));
  deaf.child.stderr.pause();
  deaf.child.stdin.end(pushOf(packOf(tags)));
  // Node resumes a paused output once its process has exited.
  await waitUntil('it has had its turn', () => deaf.child.stderr.readableLength > 0 || deaf.stderr() !== '');

  const { dir, push } = await clone(other);
  const tip = commit(dir, 'Large', Buffer.alloc(5 * MIB));
  await push('HEAD:agent/beside');
  expect(at('agent/beside')).toBe(tip);
  deaf.child.stderr.resume();
  expect((await deaf.result).stderr).toMatch(/too many faults.*\(push-invalid\)/);
});

test('a delta that understates its base in the mirror meets the memory limit of git itself', async () => {
  const base = Buffer.alloc(40 * MIB);
  const { dir } = await clone();
  commit(dir, 'Base', base);
  git(dir, 'push', '-q', bare, 'HEAD:refs/heads/base');
  await withLimits({ gitMemoryBytes: 32 * MIB });
  const input = pushOf(packOf([deltaEntry(base, MIB, MIB)]));
  expect((await client.ssh(RECEIVE, { input })).stderr).toMatch(over('the push takes.*limits.gitMemoryBytes'));
});

test('what git copies from the mirror into a pack counts as scratch space', async () => {
  const base = randomBytes(MIB);
  const { dir } = await clone();
  const tip = commit(dir, 'Base', base);
  git(dir, 'push', '-q', bare, 'HEAD:refs/heads/noise');
  await withLimits({ scratchBytes: MIB / 2 });
  const input = pushOf(packOf([deltaEntry(base, 2 ** 16)]), 'refs/heads/agent/thin', tip);
  expect((await client.ssh(RECEIVE, { input })).stderr).toMatch(over('limits.scratchBytes'));
  expect(at('agent/thin')).toBe('');
});

test('a binary of 50 MB passes, and so does a change to it', async () => {
  const { dir, push } = await clone();
  // A block that repeats, which keeps the test quick and costs git the same memory.
  const binary = Buffer.alloc(50e6, randomBytes(20_000));
  for (const version of [1, 2]) {
    const tip = commit(dir, 'Binary', binary.fill(version, 25e6, 25e6 + 100), 'binary');
    await push('HEAD:agent/binary');
    expect(at('agent/binary')).toBe(tip);
  }
  await waitUntil('the scratch is gone', () => readdirSync(join(proxy.folder, 'state/git')).length === 1);
});
