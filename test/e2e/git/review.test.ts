import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { deflateSync } from 'node:zlib';
import { describe, expect, onTestFinished, test } from 'vitest';
import { cleanEnvironment } from '../../../src/git/command.ts';
import { review } from '../../../src/git/review.ts';
import { containing } from '../approvals/fixture.ts';
import { bot, folder } from '../proxy/fixture.ts';
import { makeKey } from '../../support/keys.ts';
import { ANA, objectsIn, type Objects } from './objects.ts';
import { commit, git, startForge } from './fixture.ts';
import {
  forge,
  policy,
  restorePolicy,
  browser,
  work,
  objects,
  requestIn,
  newRef,
  textOf,
  readAndApprove,
  expectShown,
} from './review-fixture.ts';

const { proxy, bare, clone, at, approver } = forge;

const ZERO = '0'.repeat(40);
const signature = (text: string) => `-----BEGIN PGP SIGNATURE-----\n \n ${text}\n -----END PGP SIGNATURE-----\n`;

describe('an approver is shown', () => {
  test.each<[string, (make: Objects) => string, ...string[]]>([
    ['an unknown header', ({ commit }) => commit({ headers: 'note MARK\n' }), 'note MARK'],
    [
      'a repeated, continued header',
      ({ commit }) => commit({ headers: 'x ONE\nx TWO\n THREE\n' }),
      'ONE',
      'TWO',
      'THREE',
    ],
    ['a second committer', ({ commit }) => commit({ committer: `MARK ${ANA}`, headers: `committer ${ANA}\n` }), 'MARK'],
    ['a parent after the committer', ({ commit }) => commit({ headers: 'parent MARK\n' }), 'MARK'],
    ['gpgsig', ({ commit }) => commit({ headers: `gpgsig ${signature('MARK')}` }), 'MARK'],
    ['gpgsig-sha256', ({ commit }) => commit({ headers: `gpgsig-sha256 ${signature('MARK')}` }), 'MARK'],
    [
      'mergetag',
      ({ commit, main }) => commit({ headers: `mergetag object ${main}\n type commit\n \n MARK\n` }),
      'MARK',
    ],
    ['an encoding', ({ commit }) => commit({ headers: 'encoding MARK\n' }), 'encoding MARK'],
    [
      'a message that its encoding would hide',
      ({ commit }) => commit({ headers: 'encoding IBM037\n', body: '\nMARK\n' }),
      'MARK',
    ],
    ['headers with no message', ({ commit }) => commit({ headers: 'x MARK\n', body: '' }), 'MARK'],
    [
      'a date as it is written',
      ({ commit }) => commit({ author: 'A <a@b> 999999999999999999 +9999' }),
      '999999999999999999 +9999',
    ],
    ['blanks around a name', ({ commit }) => commit({ author: 'A    <a@b> 1 +0000' }), 'A    <a@b>'],
    [
      'bytes that are not UTF-8',
      ({ commit }) => commit({ headers: 'x \xfe\n', body: '\ncaf\xe9\r\x1b\n' }),
      '\\xfe',
      'caf\\xe9\\r\\x1b',
    ],
    [
      'blank text around a message',
      ({ commit }) => commit({ body: '\n\n \t\nA \n\nB\n\n  ' }),
      '\n\n    \\n\n    \\x20\\t\n    A\\x20\n    \n    B\n    \n    \\x20\\x20\n\\ No newline at end of commit',
    ],
    ['empty lines that end a message', ({ commit }) => commit({ body: '\nA\n\n\n' }), '    A\n    \\n\n    \\n'],
    [
      'blanks that end a line of a file',
      ({ holding, blob }) => holding(['100644', 'a', blob('A \t \n')]),
      '+A\\x20\\t\\x20\n',
    ],
    ["a tag's unknown header", ({ tag }) => tag({ headers: 'x ONE\n TWO\n' }), 'ONE', 'TWO'],
    ["a tag's own name", ({ tag }) => tag({ name: 'MARK' }), 'MARK'],
    ["a tag's signature", ({ tag }) => tag({ body: `\nA\n${signature('ONE')}TWO` }), 'ONE', 'TWO'],
    ['what follows a NUL in a tag', ({ tag }) => tag({ body: '\nA\0MARK\n' }), 'A\\x00MARK'],
    [
      'a tag within a tag',
      ({ tag }) => tag({ type: 'tag', object: tag({ headers: 'x ONE\n', body: '\nTWO\n' }) }),
      'ONE',
      'TWO',
    ],
    ['the commit under a tag', ({ tag, commit }) => tag({ object: commit({ headers: 'x UNDER\n' }) }), 'UNDER'],
    ['an empty folder', ({ holding, empty }) => holding(['40000', 'MARK', empty]), 'added empty folder "MARK"'],
    [
      'an empty folder deep among files',
      ({ holding, tree, blob, empty }) =>
        holding(['40000', 'a', tree(['100644', 'b', blob()], ['40000', 'one\n', tree(['40000', 'TWO', empty])])]),
      '"a/one\\n/TWO"',
    ],
    [
      'an empty folder in a root commit',
      ({ commit, tree, empty }) => commit({ parents: [], tree: tree(['40000', 'ROOT', empty]) }),
      'ROOT',
    ],
    [
      'an empty folder that only a merge has',
      ({ commit, tree, empty, main }) =>
        commit({ parents: [commit({ parents: [main, commit()], tree: tree(['40000', 'MERGE', empty]) })] }),
      'added empty folder "MERGE"',
      'removed empty folder "MERGE"',
    ],
    [
      'a new name for a folder of empty folders',
      ({ commit, holding, tree, empty }) => {
        const inner = tree(['40000', 'a', empty]);
        return commit({
          parents: [commit({ parents: [holding(['40000', 'b', inner])], tree: tree(['40000', 'MARK', inner]) })],
        });
      },
      '"MARK/a"',
    ],
    ['a mode that early git wrote', ({ holding, blob }) => holding(['100664', 'a', blob()]), 'added mode 100664 "a"'],
    [
      'a change of such a mode alone',
      ({ commit, holding, tree, blob }) =>
        commit({ parents: [holding(['100644', 'a', blob()])], tree: tree(['100600', 'a', blob()]) }),
      'added mode 100600 "a"',
    ],
    [
      'a folder with permissions, and what is in it',
      ({ holding, tree, empty }) => holding(['40755', 'a', tree(['40000', 'MARK', empty])]),
      'added mode 40755 "a"',
      '"a/MARK"',
    ],
    ['a symbolic link', ({ holding, blob }) => holding(['120000', 'a', blob('MARK')]), '+MARK'],
    [
      'a gitlink that .gitmodules ignores',
      ({ holding, blob }) =>
        holding(
          ['100644', '.gitmodules', blob('[submodule "a"]\npath = a\nignore = all\n')],
          ['160000', 'a', 'ab'.repeat(20)],
        ),
      'ab'.repeat(20),
    ],
    [
      'a binary file that .gitattributes hides',
      ({ holding, blob }) =>
        holding(['100644', '.gitattributes', blob('* binary\n')], ['100644', 'a', blob('\0\xffMARK\n')]),
      '+\\x00\\xffMARK',
    ],
    [
      'a renamed file, and the name of an empty one',
      ({ commit, holding, tree, blob }) =>
        commit({
          parents: [holding(['100644', 'a', blob()])],
          tree: tree(['100644', 'ONE', blob()], ['100644', 'TWO', blob('')]),
        }),
      'b/ONE',
      'b/TWO',
    ],
    [
      "a file that only a merge's second parent has",
      ({ commit, holding, blob, main }) => commit({ parents: [main, holding(['100644', 'a', blob('SIDE\n')])] }),
      '+SIDE',
    ],
  ])('%s', async (_, make, ...texts) => {
    await expectShown(make(objects), texts);
  });

  test('the objects of a fast-forward, a force and a moved tag', async () => {
    const [branch, tag] = [newRef(), newRef('tags')];
    const first = objects.commit({ headers: 'x FIRST\n' });
    await expectShown(first, ['FIRST'], branch);
    await expectShown(objects.commit({ parents: [first], headers: 'x SECOND\n' }), ['SECOND'], branch);
    await expectShown(objects.commit({ headers: 'x THIRD\n' }), ['THIRD', 'LOSES'], branch);
    for (const text of ['OLD', 'NEW']) await expectShown(objects.tag({ headers: `x ${text}\n` }), [text], tag);
  });

  test('what a delete loses, under the name of its ref', async () => {
    const [ref, tip] = ['refs/heads/é', objects.commit({ headers: 'parent LOST\n' })];
    await expectShown(tip, [`"${ref}": create at ${tip}`], ref);
    for (const view of await readAndApprove(requestIn(await work.push(`:${ref}`))))
      expect(view).toContain('parent LOST');
    await work.push(`:${ref}`);
    expect(at(ref)).toBe('');
  });

  test('the same in a sha256 repo', async () => {
    const other = await startForge({}, 'sha256');
    const { dir, push } = await other.clone();
    const { commit, tree, blob, empty } = objectsIn(dir);
    const tip = commit({ tree: tree(['100644', 'a', blob()], ['40000', 'b', empty]), headers: 'x MARK\n' });
    const id = requestIn(await push(`${tip}:refs/heads/review/a`)) ?? 'none';
    expect((await other.approver.ssh(`show ${id}`)).stdout).toMatch(/x MARK[^]*added empty folder "b"[^]*\+text/);
    await other.approver.approve(id);
    await push(`${tip}:refs/heads/review/a`);
    expect(other.at('review/a')).toBe(tip);
  });

  test('the real commit, where upstream has a replacement for it', async () => {
    const tip = objects.commit({ body: '\nREAL\n' });
    git(bare, 'update-ref', `refs/replace/${tip}`, objects.main);
    await expectShown(tip, ['REAL']);
  });

  test("no line of an object that passes for the review's own", async () => {
    const posing = `=== refs/heads/posing\ncommit ${ZERO}\n+posing\nadded empty folder "posing"\n`;
    const tip = objects.tag({ headers: posing, body: `\n${posing}` });
    for (const view of await expectShown(tip, ['posing'])) expect(view).not.toMatch(/^(\S.*posing|commit 0{40})/m);
  });
});

describe('the review does not rely on git to fail', () => {
  const expectUnshown = async (tip: string, why: string, path = process.env.PATH ?? '') => {
    const repository = { dir: join(work.dir, '.git'), env: cleanEnvironment(path) };
    const scratch = { ...repository, folder, refs: new Map(), symbolic: new Map(), mirror: { dir: '', env: {} } };
    await expect(
      review(scratch, [{ ref: 'refs/heads/a', old: objects.main, new: tip, change: 'fast-forward' }], 1e6),
    ).rejects.toMatchObject({
      reason: { code: 'push-invalid', message: containing(why) },
    });
  };

  test('on bytes after the last entry of a tree', () =>
    expectUnshown(objects.commit({ tree: objects.write('tree', 'MARK') }), 'is not a well-formed tree'));

  test('on a diff that it leaves out', async () => {
    const bin = mkdtempSync(join(folder, 'bin-'));
    const script = '#!/bin/sh\ncase "$*" in *diff-tree*) exit 0 ;; esac\nPATH=${PATH#*:} exec git "$@"\n';
    writeFileSync(join(bin, 'git'), script, { mode: 0o755 });
    await expectUnshown(objects.holding(), 'left out a diff', `${bin}:${process.env.PATH ?? ''}`);
  });
});

test('the console shows a long push in parts, and offers Approve on the last', async () => {
  const lines = Array.from({ length: 14_000 }, (_, n) => `${n} ${'a'.repeat(90)}\n`);
  const tip = objects.holding(['100644', 'a', objects.blob(`${lines.join('')}THE END\n`)]);
  const id = requestIn(await work.push(`${tip}:${newRef()}`)) ?? '';
  const pages = [];
  for (
    let query: string | undefined = '';
    query !== undefined;
    query = /(\?part=\d+)"\s*>Read the next/.exec(pages.at(-1) ?? '')?.[1]
  )
    pages.push((await browser.get(`/requests/${id}${query}`)).body);
  expect(pages.map((page) => [page.includes('>Deny<'), />\s*Approve\s*</.test(page)])).toEqual([
    [true, false],
    [true, true],
  ]);
  const shown = pages
    .map((page) => textOf(page.slice(page.indexOf('class="diff"'))))
    .join('')
    .replace(/[\n…]/g, '');
  expect(shown.split(`+${lines.join('+').replaceAll('\n', '')}+THE END`)).toHaveLength(2);
  for (const part of ['0', '3', '1.5', 'x'])
    expect((await browser.get(`/requests/${id}?part=${part}`)).status).toBe(404);
});

test('a push with nothing to send is not taken for one that git refused', async () => {
  expect(await work.push('origin/main:main')).toMatchObject({ status: 0, stderr: 'Everything up-to-date\n' });
});

describe('what is sent beside the objects stays at the gateway', () => {
  const packet = (text: string) => (text.length + 4).toString(16).padStart(4, '0') + text;
  const send = (head: string, pack: Buffer) =>
    proxy
      .client(bot, 'git')
      .ssh("git-receive-pack 'app.git'", { input: Buffer.concat([Buffer.from(`${head}0000`), pack]) });
  const packOf = (input: string) =>
    execFileSync('git', ['-C', work.dir, 'pack-objects', '--revs', '--stdout', '-q'], { input });
  const sendApproved = async (head: string, pack: Buffer) => {
    await approver.approve(requestIn({ stderr: (await send(head, pack)).stdout }) ?? 'none');
    await send(head, pack);
  };

  test("bytes within an object's compression", async () => {
    const tip = objects.commit({ body: '\nCompressed by hand\n' });
    const bytes = execFileSync('git', ['-C', work.dir, 'cat-file', 'commit', tip]);
    // An empty stored block inflates to nothing, and five of its bits are free.
    const hidden = Buffer.from([...Buffer.from('MARK')].flatMap((byte) => [(byte % 32) << 3, 0, 0, 255, 255]));
    const zlib = deflateSync(bytes);
    const pack = Buffer.concat([
      Buffer.from('PACK\0\0\0\x02\0\0\0\x01'),
      Buffer.from([0x90 | (bytes.length % 16), bytes.length >> 4]),
      ...[zlib.subarray(0, 2), hidden, zlib.subarray(2)],
    ]);
    // Upstream then keeps each pack as it arrives.
    git(bare, 'config', 'receive.unpackLimit', '1');
    const ref = newRef();
    await sendApproved(
      packet(`${ZERO} ${tip} ${ref}\0report-status`),
      Buffer.concat([pack, createHash('sha1').update(pack).digest()]),
    );
    expect(at(ref)).toBe(tip);
    const packs = readdirSync(join(bare, 'objects/pack')).map((name) => readFileSync(join(bare, 'objects/pack', name)));
    expect(packs.length).toBeGreaterThan(0);
    expect(Buffer.concat(packs).includes(hidden)).toBe(false);
  });

  test('push options, capabilities, and objects that no ref reaches', async () => {
    const [tip, stray, ref] = [objects.commit({ body: '\nWanted\n' }), objects.commit({ body: '\nStray\n' }), newRef()];
    git(bare, 'config', 'receive.advertisePushOptions', 'true');
    writeFileSync(join(bare, 'hooks/pre-receive'), '#!/bin/sh\necho "options: $GIT_PUSH_OPTION_COUNT" >seen\n', {
      mode: 0o755,
    });
    expect((await work.push('-o', 'MARK', `${tip}:${ref}`)).stderr).toContain('does not support push options');
    await sendApproved(
      packet(`${ZERO} ${tip} ${ref}\0report-status push-options agent=MARK`),
      packOf(`${tip}\n${stray}\n^origin/main\n`),
    );
    expect([at(ref), readFileSync(join(bare, 'seen'), 'utf8')]).toEqual([tip, 'options: 0\n']);
    expect(spawnSync('git', ['-C', bare, 'cat-file', '-e', stray]).status).toBe(1);
  });

  test('a claim to be shallow hides no parent', async () => {
    const tip = objects.commit({ parents: [objects.commit({ body: '\nBEHIND\n' })] });
    const head = packet(`shallow ${tip}`) + packet(`${ZERO} ${tip} ${newRef()}\0report-status`);
    const { stdout, stderr } = await send(head, packOf(`${tip}\n^origin/main\n`));
    expect([stdout, stderr]).toEqual([containing('shallow update not allowed'), containing('(push-invalid)')]);
  });
});

describe('ordinary work passes, with the attribution scan on', async () => {
  const other = await clone();
  const passes = async (revision: string, texts: readonly string[], kind = 'heads') => {
    await proxy.reload({ ...policy, rules: policy.rules.map((each) => ({ ...each, attribution: true })) });
    onTestFinished(restorePolicy);
    return expectShown(git(other.dir, 'rev-parse', revision), texts, newRef(kind), other);
  };
  const signsAndMerges = async (name: string, armour: string, ...settings: string[]) => {
    const signing = (...args: string[]) => git(other.dir, ...settings.flatMap((setting) => ['-c', setting]), ...args);
    const linesOf = (revision: string) =>
      git(other.dir, 'cat-file', '-p', revision)
        .split('\n')
        .map((line) => line.trim());
    signing('checkout', '-q', '--detach', 'origin/main');
    signing('commit', '-qS', '--allow-empty', '-m', 'Signed');
    signing('tag', '-sm', 'Signed release', name);
    await passes(name, [`gpgsig ${armour}`, ...linesOf('HEAD'), ...linesOf(name)], 'tags');
    signing('checkout', '-q', '--detach', 'origin/main');
    signing('merge', '-qS', '--no-ff', '--no-edit', name);
    await passes('HEAD', ['mergetag object', ...linesOf('HEAD')]);
  };

  test('commits, tags and a merged tag, signed with ssh', () =>
    signsAndMerges(
      'by-ssh',
      '-----BEGIN SSH SIGNATURE-----',
      'gpg.format=ssh',
      `user.signingKey=${makeKey(folder, 'signer').file}`,
    ));

  test.skipIf(spawnSync('gpg', ['--version']).error)('the same, signed with gpg', async () => {
    const home = mkdtempSync(join(folder, 'gpg-'));
    onTestFinished(() => void execFileSync('gpgconf', ['--homedir', home, '--kill', 'gpg-agent']));
    const program = join(home, 'gpg');
    writeFileSync(program, `#!/bin/sh\nexec gpg --homedir '${home}' "$@"\n`, { mode: 0o755 });
    execFileSync(program, ['--batch', '--passphrase', '', '--quick-gen-key', 'Ana Lima <ana@example.org>', 'ed25519'], {
      stdio: 'pipe',
    });
    await signsAndMerges('by-gpg', '-----BEGIN PGP SIGNATURE-----', `gpg.program=${program}`);
  });

  test("jujutsu's and GitButler's headers, and the empty root tree", async () => {
    const { commit, empty } = objectsIn(other.dir);
    const headers = [
      `change-id ${'zyxw'.repeat(8)}`,
      'gitbutler-headers-version 2',
      'gitbutler-change-id 6f0c1d1e-5b5e-4c0a-9d55-0c8f3f1d2a47',
    ];
    const root = commit({ parents: [], tree: empty, body: '\n' });
    await passes(commit({ parents: [root], tree: empty, headers: `${headers.join('\n')}\n` }), headers);
  });

  test('a plain commit reads like git log', async () => {
    git(other.dir, 'checkout', '-q', '--detach', 'origin/main');
    commit(other.dir, 'Greet\n\nIn full: é.', 'hello\n', 'greeting');
    git(other.dir, 'commit', '-q', '--amend', '--no-edit', '--date=1700000000 +0100');
    const [tip, tree] = git(other.dir, 'rev-parse', 'HEAD', 'HEAD^{tree}').split('\n');
    const [shown] = await passes('HEAD', [
      `commit ${tip ?? ''}\n  tree ${tree ?? ''}\n  parent ${objects.main}\n  author Ana Lima <ana@example.org> 1700000000 +0100 (2023-11-14T22:13:20Z)\n`,
    ]);
    expect(shown).toEqual(containing('Z)\n\n    Greet\n    \n    In full: é.\n\n=== files: 1, lines +1 -0\n'));
  });
});
