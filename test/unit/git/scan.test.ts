import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { framed, LARGEST_OBJECT } from '../../../src/git/objects.ts';
import { MOST_FINDINGS, scanRevisions } from '../../../src/git/scan.ts';
import { tempFolder } from '../../support/paths.ts';
import {
  AGENT,
  commit,
  EMPTY_TREE,
  ENV,
  git,
  importHistory,
  newRepo,
  PERSON,
  store,
  type Draft,
} from '../../support/git-repo.ts';

const dir = newRepo();
const scan = (...revisions: string[]) => scanRevisions({ dir, env: ENV }, revisions);
const tag = (object: string, type: string, rest: string) =>
  store(dir, 'tag', `object ${object}\ntype ${type}\ntag v1\n${rest}`);

test.each<[string, Draft]>([
  ['ISO-8859-1', { author: 'Claudeé Bot <c@example.org>', headers: 'encoding ISO-8859-1\n', bytesAs: 'latin1' }],
  ['invalid UTF-8', { author: 'Claudeé Bot <c@example.org>', message: '\xff\xfe', bytesAs: 'latin1' }],
  ['a misspelt encoding', { headers: 'encoding uft-8\n' }],
  ['a DOS code page', { headers: 'encoding cp850\n', message: '\x82', bytesAs: 'latin1' }],
  ['malformed identities', { author: 'marta', committer: '<> <<marta>' }],
  ['a signature and a merged tag', { headers: `gpgsig a\n \n author ${AGENT}\nmergetag object 0\n parent 0\n` }],
  ['no message', { message: '' }],
  ['a message that looks like a record', { message: `${'0'.repeat(40)} commit 5 \nauthor ${AGENT}\n` }],
])('a commit with %s is clean', async (_, draft) => {
  expect(await scan(commit(dir, draft))).toEqual({ scanned: 1, findings: [] });
});

test.each<[Draft, string]>([
  [{ message: `Fix\0\n\nCo-authored-by: ${AGENT}\n` }, 'NUL'],
  [{ author: AGENT, headers: `author ${PERSON} 1 +0000\n` }, 'more than one author'],
  [{ headers: 'encoding IBM037\n', message: '\xc3\x96', bytesAs: 'latin1' }, 'ibm037, cannot be read'],
  [{ headers: 'encoding UTF-7\n', message: '+AEM-' }, 'utf-7, cannot be read'],
  [{ message: 'x'.repeat(LARGEST_OBJECT) }, 'larger than'],
])('unreadable commit %# is refused, also below a clean one', async (draft, cause) => {
  await expect(scan(commit(dir, { parents: [commit(dir, draft)] }))).rejects.toThrow(cause);
});

test('a commit with no author is refused', async () => {
  await expect(scan(store(dir, 'commit', `tree ${EMPTY_TREE}\n\nFix\n`))).rejects.toThrow('no author');
});

test('a message is also read in its declared encoding', async () => {
  const hidden = commit(dir, { headers: 'encoding ISO-2022-JP\n', message: 'Fix\n\nMade-with: Cur\x1b(Bsor\n' });
  expect((await scan(hidden)).findings).toEqual([{ commit: hidden, surface: 'message', match: 'Made-with: Cursor' }]);
});

test('every arm of an octopus is read, less the excluded ones', async () => {
  const arms = ['a', 'b', 'c'].map((message) => commit(dir, { author: AGENT, message }));
  const merge = commit(dir, { parents: [...arms, ...arms] });
  const result = await scan(merge, ...Array<string>(5000).fill(`^${arms[0] ?? ''}`));
  expect(result.scanned).toBe(3);
  expect(result.findings.map((finding) => finding.commit).sort()).toEqual(arms.slice(1).sort());
  expect(await scan()).toEqual({ scanned: 0, findings: [] });
});

test('tags are read through nested tags, even on an excluded commit', async () => {
  const base = commit(dir);
  const inner = tag(base, 'commit', `tagger ${AGENT} 1 +0000\n\nv1\n`);
  const outer = tag(inner, 'tag', '\nv1\n\nMade-with: Cursor\n');
  expect(await scan(outer, `^${base}`)).toEqual({
    scanned: 0,
    findings: [
      { commit: outer, surface: 'tag_message', match: 'Made-with: Cursor' },
      { commit: inner, surface: 'tagger', match: AGENT },
    ],
  });
});

test('what is not a commit is refused', async () => {
  await expect(scan(tag(store(dir, 'blob', 'x'), 'blob', '\nv1\n'))).rejects.toThrow('is a blob');
  await expect(scan('1'.repeat(40))).rejects.toThrow('missing');
  await expect(scan(commit(dir), `^${'1'.repeat(40)}`)).rejects.toThrow('rev-list failed');
  await expect(scan('', commit(dir))).rejects.toThrow('not an object id');
  await expect(scanRevisions({ dir, env: { PATH: '/nonexistent' } }, [commit(dir)])).rejects.toThrow('ENOENT');
});

test('a lost parent is refused', async () => {
  const lost = commit(dir, { message: 'lost' });
  rmSync(join(dir, '.git/objects', lost.slice(0, 2), lost.slice(2)));
  await expect(scan(commit(dir, { parents: [lost] }))).rejects.toThrow('rev-list failed');
});

test('replacement refs and grafts hide nothing', async () => {
  const credited = commit(dir, { author: AGENT, message: 'replaced' });
  const tip = commit(dir, { parents: [credited] });
  git(dir, ['replace', credited, commit(dir)]);
  writeFileSync(join(dir, '.git/info/grafts'), `${tip}\n`);
  expect(await scan(tip)).toEqual({ scanned: 2, findings: [{ commit: credited, surface: 'author', match: AGENT }] });
});

test('a shallow clone is refused only where the range crosses its edge', async () => {
  importHistory(dir, 'deep', 4, (n) => `Step ${n}`);
  const shallow = { dir: tempFolder(), env: ENV };
  git(shallow.dir, ['clone', '-q', '--depth=2', '-b', 'deep', `file://${dir}`, '.']);
  const range = git(shallow.dir, ['rev-parse', 'HEAD~1..HEAD']).split('\n');
  await expect(scanRevisions(shallow, range.slice(0, 1))).rejects.toThrow('shallow');
  expect(await scanRevisions(shallow, range)).toEqual({ scanned: 1, findings: [] });
});

test('findings are capped and the count is not, in a SHA-256 repository', async () => {
  const repo = { dir: newRepo('--object-format=sha256'), env: ENV };
  importHistory(repo.dir, 'main', 3000, () => 'Fix\n\nMade-with: Cursor\n');
  const { scanned, findings } = await scanRevisions(repo, [git(repo.dir, ['rev-parse', 'main'])]);
  expect([scanned, findings.length]).toEqual([3000, MOST_FINDINGS]);
});

test('records are framed alike a byte at a time, and a cut or wrong length is refused', async () => {
  const read = async (text: string): Promise<string[]> => {
    const bodies: string[] = [];
    const bytes = Readable.from([...Buffer.from(text)].map((byte) => Buffer.of(byte)));
    for await (const object of framed(bytes)) bodies.push(String(object.bytes));
    return bodies;
  };
  const head = `${'a'.repeat(40)} commit`;
  expect(await read(`${head} 3 \na\nb\n${head} 0 \n\n`)).toEqual(['a\nb', '']);
  await expect(read(`${head} 3 \na`)).rejects.toThrow('in the middle');
  await expect(read(`${head} 1 \nab\n`)).rejects.toThrow('not as long');
});
