import { describe, expect, test } from 'vitest';
import { readObject, withoutDate } from '../../../src/attribution/object.ts';
import { annotation, findingAsJson, findingAsText, jsonText } from '../../../src/attribution/report.ts';

const PEOPLE = 'author A <a@x> 1 +0000\ncommitter C <c@x> 2 -0130\n';
const read = (type: 'commit' | 'tag', text: string) => readObject(type, Buffer.from(text, 'latin1'));
const commit = (headers: string, message: string) => read('commit', `tree 0\n${PEOPLE}${headers}\n${message}`);
const messages = (encoding: string, message: string): string[] =>
  commit(`encoding ${encoding}\n`, message).fields.flatMap(({ surface, text }) => (surface === 'message' ? text : []));

test('a commit has its parents, two identities and a message', () => {
  expect(commit('parent AB\nparent cd\nparents 0\ngpgsig x\n author B\nauthors B\n', 'Fix\n\nauthor B\n')).toEqual({
    links: ['ab', 'cd'],
    fields: [
      { surface: 'author', text: 'A <a@x>' },
      { surface: 'committer', text: 'C <c@x>' },
      { surface: 'message', text: 'Fix\n\nauthor B\n' },
    ],
  });
});

test('a tag needs neither a tagger nor a message', () => {
  expect(read('tag', 'object ab')).toEqual({ links: ['ab'], fields: [] });
  expect(read('tag', 'object ab\ntype commit\ntagger T\xc3\xa9 <t@x> 1 +0000\n\nv\xe9')).toEqual({
    links: ['ab'],
    fields: [
      { surface: 'tagger', text: 'Té <t@x>' },
      { surface: 'tag_message', text: 'vé' },
    ],
  });
});

test.each([
  [`tree 0\n${PEOPLE}\nFix\0`, 'it holds a NUL byte'],
  [`${PEOPLE}tree 0\n`, 'it does not start with "tree"'],
  [`trees 0\n${PEOPLE}`, 'it does not start with "tree"'],
  [`tree 0\n${PEOPLE}author B\n`, 'it has more than one author header'],
  ['tree 0\nauthor A\n\ncommitter C\n', 'it has no committer header'],
])('the commit %j is refused', (text, cause) => {
  expect(() => read('commit', text)).toThrow(cause);
});

test.each([
  ['A 1700000000 +0100', 'A'],
  ['A -1 --700', 'A'],
  ['A 1 +0100 B', 'A 1 +0100 B'],
])('without its date, %j is %j', (identity, expected) => {
  expect(withoutDate(identity)).toBe(expected);
});

describe('a declared encoding', () => {
  test('gives a second reading where that differs', () => {
    expect([messages('KOI8-R', '\xc1'), messages('KOI8-R', 'a')]).toEqual([['Á', 'а'], ['a']]);
  });

  test.each([
    ' CP850 ',
    'ibm-437',
    'cp861',
    'cp936',
    'utf_8',
    'utf8mb4',
    'latin-10',
    'latin8',
    'iso_8859_11',
    'iso8859_16',
    'euctw',
    'euc-tw',
  ])('%j leaves ASCII as it is', (encoding) => {
    expect(messages(encoding, 'a\xe9')).toEqual(['aé']);
  });

  test('that is unknown passes over plain ASCII', () => {
    expect(messages('uft-8', 'a')).toEqual(['a']);
  });

  test.each([
    ['uft-8', '\xe9'],
    ['xcp850', '\xe9'],
    ['cp8500', '\xe9'],
    ['iso-2022-kr', '\x1b'],
    ['utf7', 'a'],
    ['utf-7', 'a'],
    ['x'.repeat(41), '\xe9'],
  ])('%s is refused over %j', (encoding, message) => {
    expect(() => messages(encoding, message)).toThrow(`its encoding, ${encoding.slice(0, 40)}, cannot be read`);
  });
});

describe('a finding cannot form a workflow command', () => {
  const finding = { commit: '0123456789abcdef', surface: 'message', match: 'é\n::a ##[b] [c]' } as const;

  test('as text', () => {
    const shown = 'message: é\\n::a ##\\x5bb] [c]';
    expect(findingAsText(finding)).toBe(`0123456789ab ${shown}`);
    expect(findingAsText({ ...finding, commit: null })).toBe(shown);
  });

  test('as JSON', () => {
    expect(JSON.parse(findingAsJson(finding))).toEqual(finding);
    expect(jsonText(finding.match)).toBe('"\\u00e9\\n:\\u003aa ##\\u005bb] [c]"');
  });

  test('as an annotation', () => {
    expect(annotation('%0A\r\n')).toBe('::error title=AI attribution::%250A%0D%0A\n');
  });
});
