import { expect, test } from 'vitest';
import { toBytes } from '../../../src/policy/file-scope.ts';
import { denied, FREE, play, type Setting } from './fixture.ts';

/* Globs and tildes, seen in the command that the target gets. */

const names = ['c', 'b', 'ab', '-', ']', '!', '.hid', 'é', 'd/x', 'e/y', 'dark/x', 'a.b'];
const files = {
  ...Object.fromEntries(names.map((name) => [toBytes(`ro/${name}`), ''])),
  ...{ 'ro/dark/': 'unlistable', 'ro/lnk': '-> e', 'ro/d/gone': '-> none', 'logs/a.log': '', 'logs/b.txt': '' },
};

async function expanded(word: string, setting: Setting = { files }): Promise<string> {
  const { commands, outcome } = await play(`scp -f ${word}`, '\0', [{ says: '' }, { says: '' }], setting);
  return commands.join(' ').replace(/scp -f |\/h\/ro\/|'/g, '') || outcome;
}

test.each([
  ['ro/a*', 'a a.b ab'],
  ['ro/*b', 'a.b ab b'],
  ['ro/?', '! - ] a b c d e é'],
  ['ro/a?', 'ab'],
  ['ro/*id', '*id'],
  ['ro/.h*', '.hid'],
  ['ro/[ac]', 'a c'],
  ['ro/[b]', 'b'],
  ['ro/[b-d]', 'b c d'],
  ['ro/[a-]', '- a'],
  ['ro/[a!]', '! a'],
  ['ro/[]a]', '] a'],
  ['ro/[!a-d]', '! - ] e é'],
  ['ro/[^a-d]', '! - ] e é'],
  ['ro/[!]a-e]', '! - é'],
  ['ro/[é]', 'é'],
  ['ro/[ab][ab]', 'ab'],
  ["ro/'?'*", '?*'],
  ["ro/'a*'", 'a*'],
  ['ro/*/x', 'd/x dark/x'],
  ['ro/*/y*', 'e/y e/y'],
  ['ro/d*/x*', 'd/x'],
  ['ro/lnk/*', 'e/y'],
  ['ro/a/*', '77: the way to /h/ro/a/* cannot be followed (transfer-denied)'],
  ['ro/*/none', '*/none'],
  ['/h/r*/b', 'b'],
  ['r?/b', 'b'],
  ['ro/[d]/gone', 'd/gone'],
  ['~/ro/[b]', 'b'],
  ['$HOME/ro/b', 'b'],
  ['${HOME}/ro/b', 'b'],
  ['~ann/b', 'b'],
  ['logs/*', '/h/logs/a.log'],
  ['out/*', '77: no files.read entry covers /h/out/* (file-denied)'],
  ['ro/[[:alpha:]]', `77: ${denied('the character class in [[:alpha:]] is not understood')}`],
])('%s is %s', async (word, expected) => {
  expect(await expanded(word)).toBe(expected);
});

test('a glob does not look into a denied folder', async () => {
  const reason = await expanded('ro/.env/*', { files: { 'ro/.env': '-> d', 'ro/d/name': '' } });
  expect(reason).toBe('77: /h/ro/.env/* matches the files.deny entry "**/.env" (file-denied)');
  const { records } = await play('scp -f ro/.env/*', '', [], { files: { 'ro/.env': '-> d', 'ro/d/name': '' } });
  expect(records.join()).not.toContain('name');
});

test('a match that is not UTF-8 cannot be put in a command', async () => {
  expect(await expanded('ro/z*', { files: { 'ro/z\xff': '' } })).toBe(
    '77: /h/ro/z\\xff is not valid UTF-8 (bad-encoding) try: copy its folder, or use sftp',
  );
});

test("a match reaches the target's shell in quotes", async () => {
  const { commands } = await play('scp -f ro/z*', '\0', '', { files: { 'ro/z $x;*': '' } });
  expect(commands).toEqual(["scp -f '/h/ro/z $x;*'"]);
});

test('a destination may match only one name', async () => {
  expect((await play('scp -t k*', '', '\0', { scope: FREE })).commands).toEqual(['scp -t /h/keep']);
  const { outcome } = await play('scp -t ./*o*', '', '\0', { scope: FREE });
  expect(outcome).toBe(`77: ${denied('the destination matches more than one name')}`);
});
