import { execFileSync } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { deflateSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { containing } from '../approvals/fixture.ts';
import { bot, family, folder, other, upstream } from '../proxy/fixture.ts';
import { run, runHopgate, waitUntil } from '../../support/process.ts';
import { targetFor } from '../../support/proxy.ts';
import { AI, commit, ENV, git, startForge } from './fixture.ts';

const { proxy, sshd, policy, rule, url, bare, human, clone, at, approver } = await startForge();
const patient = await startForge({ approvals: { waitSeconds: 60 } });
const requestIn = ({ stderr }: { stderr: string }) => /waiting for approval, request (\w+)/.exec(stderr)?.[1] ?? stderr;
const refused = (code: string) => ({ status: 1, stderr: containing(`(${code}`) });

describe('reaching a repo', () => {
  test('a rule that names it permits clone and fetch, and not push', async () => {
    const work = await clone(other);
    expect(git(work.dir, 'rev-parse', 'HEAD')).toBe(at('main'));
    expect(proxy.last('decision')).toMatchObject({
      agent: 'other',
      target: 'app.git',
      user: sshd.user,
      decision: 'allow',
    });
    expect((await work.push('HEAD:agent/reader')).stderr).toContain('(push-denied)');
  });

  test.each([
    `git-upload-pack '${bare}'`,
    "git-upload-pack '../app.git'",
    "git-upload-pack 'app.git'; id",
    "git-upload-archive 'app.git'",
    'git-lfs-authenticate app.git upload',
    'id',
  ])('%s is refused', async (command) => {
    expect(await proxy.client(bot, 'git').ssh(command)).toMatchObject({
      status: 77,
      stderr: containing('(repo-denied)'),
    });
  });

  test("no target may be the repo's account", async () => {
    expect(await proxy.reload({ ...policy, targets: { forge: targetFor(sshd, upstream) } })).toContain(
      'would go around the push gate',
    );
    await proxy.reload(policy);
  });

  test('the lines of client-config send an existing remote through the gateway', async () => {
    const files = Object.fromEntries(
      ['ssh_config', 'known_hosts', 'gitconfig'].map((name) => [name, join(folder, name)]),
    );
    for (const [name, file] of Object.entries(files)) {
      const flags = [
        '--port',
        String(proxy.port),
        '--identity',
        bot.file,
        '--known-hosts',
        files.known_hosts ?? '',
        '--only',
        name,
      ];
      writeFileSync(
        file,
        (await runHopgate(['client-config', '--config', proxy.policyFile, '--agent', 'bot', ...flags])).stdout,
      );
    }
    const env = { ...ENV, GIT_CONFIG_GLOBAL: files.gitconfig, GIT_SSH_COMMAND: `ssh -F ${files.ssh_config ?? ''}` };
    expect((await run('git', ['ls-remote', url, 'main'], { env })).stdout).toContain(at('main'));
    expect(proxy.last('decision')).toMatchObject({ agent: 'bot', target: 'app.git' });
  });
});

describe('each kind of update is told apart', () => {
  test('create, fast-forward, force and delete, where all are allowed', async () => {
    const work = await clone();
    const steps = [
      () => commit(work.dir),
      () => commit(work.dir),
      () => git(work.dir, 'rev-parse', 'HEAD~1'),
      () => '',
    ];
    for (const step of steps) {
      const tip = step();
      expect((await work.push('-f', `${tip}:refs/heads/agent/a`)).status).toBe(0);
      expect(at('agent/a')).toBe(tip);
    }
    expect(proxy.records('push').map(({ change, result }) => `${String(change)} ${String(result)}`)).toEqual(
      ['create', 'fast-forward', 'force', 'delete'].map((change) => `${change} published`),
    );
    await waitUntil('the scratch is gone', () => readdirSync(join(proxy.folder, 'state/git')).length === 1);
  });

  test('force, delete and moving a tag need their own entry', async () => {
    const work = await clone();
    const first = commit(work.dir);
    git(work.dir, 'tag', '-am', 'Release', 'v1');
    expect((await work.push('HEAD:plain', 'v1')).status).toBe(0);
    commit(work.dir);
    git(work.dir, 'tag', '-fam', 'Moved forward', 'v1');
    const before = at('refs/tags/v1');
    for (const [spec, text] of [
      ['+HEAD~2:plain', 'push.force'],
      [':plain', 'push.delete'],
      ['+v1', 'push.force'],
      [':v1', 'push.delete'],
    ] as const) {
      expect((await work.push(spec)).stderr).toContain(`no ${text} entry covers`);
    }
    expect([at('plain'), at('refs/tags/v1')]).toEqual([first, before]);
  });

  test("the strictest answer applies to the whole push, and git's own output says why", async () => {
    const work = await clone();
    commit(work.dir);
    for (const second of ['agent/locked', 'unlisted']) {
      const { status, stderr } = await work.push('HEAD:agent/b', `HEAD:${second}`);
      expect([status, at('agent/b'), at(second)]).toEqual([1, '', '']);
      expect(stderr).toMatch(/\[remote rejected\] HEAD -> agent\/b \(hopgate: denied: push-denied, request \w+\)/);
    }
  });

  test('a ref that is no branch or tag, a confusing name, a tag of a blob, and an alias of main', async () => {
    const work = await clone();
    const tip = commit(work.dir);
    git(bare, 'symbolic-ref', 'refs/heads/agent/alias', 'refs/heads/main');
    const main = at('main');
    const blob = git(work.dir, 'hash-object', '-w', '/dev/null');
    for (const spec of [
      'HEAD:refs/notes/a',
      'HEAD:refs/heads/refs/heads/agent/a',
      `HEAD:refs/tags/${tip}`,
      `${blob}:refs/tags/v-blob`,
      'HEAD:agent/alias',
    ]) {
      expect(await work.push(spec)).toMatchObject(refused('push-invalid'));
    }
    expect(at('main')).toBe(main);
    git(bare, 'symbolic-ref', '-d', 'refs/heads/agent/alias');
  });

  test('a ref upstream that is named like the commit does not take its place', async () => {
    const work = await clone();
    const tip = commit(work.dir);
    git(bare, 'update-ref', `refs/tags/${tip}`, at('main'));
    await work.push('HEAD:agent/named');
    expect(at('agent/named')).toBe(tip);
    git(bare, 'update-ref', '-d', `refs/tags/${tip}`);
  });

  test('a shallow clone can push, and so can a sha256 repo', async () => {
    for (const [fixture, flags] of [
      [{ clone, at }, ['--depth=1']],
      [await startForge({}, 'sha256'), []],
    ] as const) {
      const work = await fixture.clone(bot, ...flags);
      const tip = commit(work.dir);
      await work.push('HEAD:agent/other-kind');
      expect(fixture.at('agent/other-kind')).toBe(tip);
    }
  });
});

describe('a push that git itself would not send', () => {
  const ZERO = '0'.repeat(40);
  const sendPack = (commands: string[], pack: Buffer) => {
    const lines = commands.map((command, index) => (index === 0 ? `${command}\0report-status` : command));
    const head = lines.map((line) => (line.length + 4).toString(16).padStart(4, '0') + line).join('');
    return proxy
      .client(bot, 'git')
      .ssh("git-receive-pack 'app.git'", { input: Buffer.concat([Buffer.from(`${head}0000`), pack]) });
  };

  /** Sends commands and a pack of exactly these objects. */
  const send = (dir: string, commands: string[], input: string) =>
    sendPack(commands, execFileSync('git', ['-C', dir, 'pack-objects', '--revs', '--stdout', '-q'], { input }));

  test('a small pack cannot make git hold an object of over 1 GiB', async () => {
    const sha1 = (...parts: (string | Buffer)[]) =>
      createHash('sha1')
        .update(Buffer.concat(parts.map((part) => Buffer.from(part))))
        .digest();
    const number = (value: number): number[] => (value < 128 ? [value] : [128 | (value % 128), ...number(value >>> 7)]);
    const header = (type: number, size: number) =>
      Buffer.from([128 | (type << 4) | (size % 16), ...number(size >>> 4)]);
    // Each byte 128 of a delta copies the first 64 KiB of its base.
    const [base, copies] = [Buffer.alloc(2 ** 16), 2 ** 14 + 1];
    const delta = Buffer.from([...number(base.length), ...number(base.length * copies), ...Buffer.alloc(copies, 128)]);
    const objects = Buffer.concat([
      Buffer.from('PACK\0\0\0\x02\0\0\0\x02'),
      ...[header(3, base.length), deflateSync(base)],
      ...[header(7, delta.length), sha1(`blob ${base.length}\0`, base), deflateSync(delta)],
    ]);
    const { stderr } = await sendPack(
      [`${ZERO} ${at('main')} refs/heads/agent/inflated`],
      Buffer.concat([objects, sha1(objects)]),
    );
    expect([at('agent/inflated'), stderr]).toEqual(['', containing('(limits.gitMemoryBytes)')]);
  });

  test('objects that no ref reaches do not go upstream', async () => {
    const { dir } = await clone();
    const [tip, hidden] = [commit(dir), commit(dir)];
    await send(dir, [`${ZERO} ${tip} refs/heads/agent/raw`], `${hidden}\n^origin/main\n`);
    expect(at('agent/raw')).toBe(tip);
    expect(() => git(bare, 'cat-file', '-e', hidden)).toThrow();
  });

  test('a stale old id, a ref named twice, a bad name, or one ref that git refuses stops all of it', async () => {
    const { dir } = await clone();
    const tip = commit(dir);
    const good = `${ZERO} ${tip} refs/heads/agent/half`;
    for (const bad of [
      `${ZERO} ${tip} refs/heads/agent/raw`,
      good,
      `${ZERO} ${tip} refs/heads/agent/a..b`,
      `${ZERO} ${'1'.repeat(40)} refs/heads/agent/missing`,
    ]) {
      expect((await send(dir, [good, bad], `${tip}\n^origin/main\n`)).stderr).toContain('(push-invalid)');
      expect(at('agent/half')).toBe('');
    }
  });
});

describe('attribution', () => {
  test('a credit on any surface refuses the push', async () => {
    const makers: [string, (dir: string) => unknown][] = [
      ['message', (dir) => [commit(dir, AI), commit(dir)]],
      [
        'author',
        (dir) => git(dir, 'commit', '--allow-empty', '-m', 'Change', '--author', 'Claude <noreply@anthropic.com>'),
      ],
      ['tag_message', (dir) => git(dir, 'tag', '-fam', AI, 'v-credit')],
    ];
    for (const [surface, make] of makers) {
      const work = await clone();
      git(work.dir, 'tag', 'v-credit');
      make(work.dir);
      expect((await work.push('HEAD:agent/credit', 'v-credit')).stderr).toMatch(
        new RegExp(`the ${surface} of \\w+ credits an AI.*\\(attribution`),
      );
      expect(at('agent/credit')).toBe('');
    }
  });

  test('commits that are already on another branch are scanned too', async () => {
    git(human, 'checkout', '-qb', 'side');
    commit(human, AI);
    git(human, 'push', '-q', 'origin', 'side');
    git(human, 'checkout', '-q', 'main');
    const work = await clone();
    for (const ref of ['agent/promoted', 'main'])
      expect(await work.push(`origin/side:refs/heads/${ref}`)).toMatchObject(refused('attribution'));
    await proxy.reload({ ...policy, rules: [{ ...rule, attribution: false }] });
    expect((await work.push('origin/side:refs/heads/agent/promoted')).status).toBe(0);
    await proxy.reload(policy);
  });

  test('main is not trusted where another agent can push to it unscanned', async () => {
    await proxy.reload({
      ...policy,
      rules: [rule, { id: 'loose', agents: 'other', repos: 'app.git', push: { allow: 'refs/heads/main' } }],
    });
    expect(await (await clone()).push('HEAD:agent/from-main')).toMatchObject(refused('attribution'));
    await proxy.reload(policy);
  });
});

describe('ask', () => {
  test('diff A approved for a review branch covers neither diff B nor main', async () => {
    const work = await clone();
    const main = at('main');
    const a = commit(work.dir, 'Diff A', 'line of A\n');
    const id = requestIn(await work.push('HEAD:refs/heads/review/x'));
    expect(await approver.pending()).toMatchObject([
      { id, agent: 'bot', target: 'app.git', command: containing(`refs/heads/review/x (create)`) },
    ]);
    expect((await approver.ssh(`show ${id}`)).stdout).toMatch(
      new RegExp(`commit ${a}[^]*Diff A[^]*\\| \\+line of A\\n`),
    );
    const noRepeats = { status: 1, stderr: containing('it is a push. Nothing has changed') };
    expect(await approver.ssh(`approve ${id} --for 10m`)).toMatchObject(noRepeats);
    await approver.approve(id);

    git(work.dir, 'reset', '-q', '--hard', main);
    commit(work.dir, 'Diff B');
    for (const specs of [
      ['HEAD:refs/heads/review/x'],
      [`${a}:refs/heads/main`],
      [`${a}:refs/heads/review/x`, `${a}:refs/heads/agent/extra`],
    ]) {
      expect(requestIn(await work.push(...specs))).toMatch(new RegExp(`^(?!${id})\\w+$`));
    }
    expect([at('review/x'), at('main')]).toEqual(['', main]);
    expect((await work.push(`${a}:refs/heads/review/x`)).status).toBe(0);
    expect(at('review/x')).toBe(a);
    expect(proxy.last('decision')).toMatchObject({
      kind: 'push',
      approvalId: id,
      approvers: ['ana'],
      updates: [{ ref: 'refs/heads/review/x', new: a }],
    });
    expect((await approver.ssh(`show ${requestIn(await work.push('+HEAD:review/x'))}`)).stdout).toMatch(
      new RegExp(`LOSES\\n.*commit ${a}`),
    );
  });

  test('the approver sees what was added and removed again, what a merge adds, and what follows a NUL', async () => {
    const { dir, push } = await clone();
    commit(dir, 'Add', 'short-lived\n', 'gone');
    git(dir, 'rm', '-q', 'gone');
    commit(dir, 'Remove', '\0after the NUL\x1b\n');
    const tip = git(dir, 'rev-parse', 'HEAD');
    commit(dir, 'Inner', 'only in the merge\n', 'merged');
    const merge = git(dir, 'commit-tree', '-m', 'Merge', '-p', tip, '-p', 'origin/main', 'HEAD^{tree}');
    git(dir, 'reset', '-q', '--hard', merge);
    git(dir, 'rm', '-q', 'merged');
    commit(dir);
    const { stdout } = await approver.ssh(`show ${requestIn(await push('HEAD:refs/heads/review/hidden'))}`);
    for (const text of ['+short-lived', '+\\x00after the NUL\\x1b', '+only in the merge'])
      expect(stdout).toContain(text);
  });

  test('a client that leaves during the hold publishes nothing', async () => {
    const work = await patient.clone();
    const tip = commit(work.dir);
    const held = work.startPush('HEAD:refs/heads/review/left');
    const id = await patient.approver.find(tip);
    for (const pid of family(held.child.pid ?? NaN)) process.kill(pid, 'SIGKILL');
    await waitUntil('it is over', () => patient.proxy.last('decision')?.reasons?.[0]?.code === 'session-ended');
    await patient.approver.approve(id);
    await waitUntil('the scratch is gone', () => readdirSync(join(patient.proxy.folder, 'state/git')).length === 1);
    expect([patient.at('review/left'), patient.proxy.records('push')]).toEqual(['', []]);
  });

  test('if upstream moves during the hold, nothing goes out', async () => {
    const work = await patient.clone();
    const tip = commit(work.dir);
    const held = work.push('HEAD:main', 'HEAD:agent/along');
    const id = await patient.approver.find(tip);
    const theirs = commit(patient.human);
    git(patient.human, 'push', '-q', 'origin', 'main');
    await patient.approver.approve(id);
    expect(await held).toMatchObject({ status: 1, stderr: containing('upstream has moved') });
    expect([patient.at('main'), patient.at('agent/along')]).toEqual([theirs, '']);
  });
});

test('two racing pushes lose nothing', async () => {
  const racers = await Promise.all([clone(), clone()]);
  const tips = racers.map(({ dir }) => commit(dir));
  const results = await Promise.all(racers.map(({ push }) => push('HEAD:agent/race')));
  expect(tips.filter((_, index) => results[index]?.status === 0)).toEqual([at('agent/race')]);
  await Promise.all(racers.map(({ push }, index) => push(`HEAD:agent/race-${index}`)));
  expect([at('agent/race-0'), at('agent/race-1')]).toEqual(tips);
});

test("the upstream's own refusal reaches the agent", async () => {
  const fixture = await startForge();
  writeFileSync(join(fixture.bare, 'hooks/pre-receive'), '#!/bin/sh\necho not today\nexit 1\n', { mode: 0o755 });
  const work = await fixture.clone();
  expect((await work.push('HEAD:agent/a')).stderr).toMatch(/remote: not today[^]*pre-receive hook declined/);
  expect(fixture.proxy.last('push')).toMatchObject({ result: 'rejected' });
});

test('limits, and an upstream with another host key', async () => {
  const work = await clone();
  commit(work.dir, 'Large', randomBytes(300_000).toString('hex'));
  const under = async (changes: object, ...specs: string[]) => {
    await proxy.reload({ ...policy, ...changes });
    return (await work.push(...specs)).stderr;
  };
  expect(await under({ limits: { packBytes: 100_000 } }, 'HEAD:agent/large')).toContain('limits.packBytes');
  expect(await under({ limits: { inputBytes: 100_000 } }, 'HEAD:refs/heads/review/large')).toContain(
    'limits.inputBytes',
  );
  expect(await under({ limits: { refsPerPush: 1 } }, 'HEAD:agent/large', 'HEAD:agent/more')).toContain(
    'limits.refsPerPush',
  );
  expect(
    await under({ repos: { 'app.git': { ...policy.repos['app.git'], hostKeys: other.line } } }, 'HEAD:agent/large'),
  ).toMatch(/target-unreachable/);
  expect(at('agent/large')).toBe('');
});
