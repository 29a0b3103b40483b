import { describe, expect, onTestFinished, test } from 'vitest';
import { git } from './fixture.ts';
import { ANA, type Entry, type Objects } from './objects.ts';
import { forge, policy, restorePolicy, objects, expectShown, expectRefused, newRef, work } from './review-fixture.ts';

const { proxy } = forge;

describe('a push is refused for', () => {
  test.each<[string, (make: Objects) => string, string]>([
    ['a NUL in a commit', ({ commit }) => commit({ body: '\nA\0MARK\n' }), 'nulInCommit'],
    ['a NUL in a header', ({ tag }) => tag({ headers: 'x \0MARK\n' }), 'nulInHeader'],
    ['two authors', ({ commit }) => commit({ author: `${ANA}\nauthor ${ANA}` }), 'multipleAuthors'],
    ['text after a date', ({ commit }) => commit({ author: `${ANA} MARK` }), 'badTimezone'],
    [
      'a name twice in a tree',
      ({ holding, blob }) => holding(['100644', 'a', blob()], ['100644', 'a', blob('b')]),
      'duplicateEntries',
    ],
    [
      'a tree out of order',
      ({ holding, blob }) => holding(['100644', 'b', blob()], ['100644', 'a', blob()]),
      'treeNotSorted',
    ],
    ['digits before a mode', ({ holding, blob }) => holding(['1234567000000100644', 'a', blob()]), 'the mode 1234567'],
    ['a mode of no type', ({ holding, main }) => holding(['644', 'a', main]), 'the mode 644'],
    ['a tag of a blob', ({ tag, blob }) => tag({ type: 'blob', object: blob() }), 'would lead to a blob'],
    [
      'a tag of a tag of a tree',
      ({ tag, empty }) => tag({ type: 'tag', object: tag({ type: 'tree', object: empty }) }),
      'would lead to a tree',
    ],
  ])('%s', async (_, make, why) => {
    await expectRefused(make(objects), 'push-invalid', why);
  });

  const nest = (depth: number, inner: string, wrap: (oid: string) => string): string =>
    depth === 0 ? inner : nest(depth - 1, wrap(inner), wrap);
  const folders = (count: number, oid: string) =>
    Array.from({ length: count }, (_, n): Entry => ['40000', String(1e6 + n), oid]);

  test('a merge of more than 100 parents', async () => {
    const parents = Array<string>(101).fill(objects.main);
    await expectRefused(objects.commit({ parents }), 'limit-exceeded', 'more than 100 parents');
  });

  test('tags more than 32 deep', async () => {
    const tip = nest(31, objects.tag({ name: 'INNERMOST' }), (object) => objects.tag({ type: 'tag', object }));
    await expectShown(tip, ['INNERMOST']);
    await expectRefused(objects.tag({ type: 'tag', object: tip }), 'limit-exceeded', 'more than 32 deep');
  });

  test('folders more than 128 deep', async () => {
    const tree = nest(128, objects.empty, (oid) => objects.tree(['40000', 'a', oid]));
    await expectShown(objects.commit({ tree }), [`"${'a/'.repeat(127)}a"`]);
    await expectRefused(objects.holding(['40000', 'a', tree]), 'limit-exceeded', 'more than 128 deep');
  });

  test('a few trees that stand for a billion folders', async () => {
    const tree = nest(3, objects.empty, (oid) => objects.tree(...folders(1000, oid)));
    await expectRefused(objects.commit({ tree }), 'limit-exceeded', 'more than 500000 files and folders');
  });

  test('more than 256 MiB of trees', async () => {
    const [same, blob] = [objects.blob(), objects.blob('b')];
    const large = (oid: string) => folders(35, objects.tree(['100644', 'a'.repeat(4e6), same], ['100644', 'b', oid]));
    const [ref, parent] = [newRef(), objects.holding(...large(same))];
    git(work.dir, 'push', '-q', forge.bare, `${parent}:${ref}`);
    const tip = objects.commit({ parents: [parent], tree: objects.tree(...large(blob)) });
    expect((await work.push(`${tip}:${ref}`)).stderr).toMatch(/more than 268435456 bytes of trees.*\(limit-exceeded\)/);
  });

  test('more than 32 MiB of paths', async () => {
    const long = objects.tree(['40000', 'a'.repeat(1e6), objects.tree(['100644', 'a', objects.blob()])]);
    await expectRefused(objects.holding(...folders(70, long)), 'limit-exceeded', 'paths of more than 33554432 bytes');
  });

  test('a commit of more than 8 MiB', async () => {
    await expectRefused(objects.commit({ body: `\n${'a'.repeat(2 ** 23)}` }), 'push-invalid', 'larger than 8388608');
  });

  test.each<[string, (make: Objects) => string]>([
    ['headers', ({ commit }) => commit({ headers: `x ${'a'.repeat(20_000)}\n` })],
    ['empty folders', ({ holding, empty }) => holding(...folders(1000, empty))],
    ['blanks, once they are spelt out', ({ holding, blob }) => holding(['100644', 'a', blob(' '.repeat(3000))])],
  ])('%s that pass limits.inputBytes', async (_, make) => {
    await proxy.reload({ ...policy, limits: { inputBytes: 10_000 } });
    onTestFinished(restorePolicy);
    await expectRefused(make(objects), 'limit-exceeded', 'the diffs to approve are longer than 10000 bytes');
  });
});
