import { expect, test } from 'vitest';
import { sparedBy } from '../../../src/transfer/rsync-filters.ts';

/* By the PATTERN MATCHING RULES of rsync's manual. A name that ends in a slash is a folder. */

function spared(rules: readonly string[], names: string): string {
  const isSpared = sparedBy(rules);
  return names
    .split(' ')
    .filter((name) => isSpared(name.replace(/\/$/, ''), name.endsWith('/')))
    .join(' ');
}

test.each([
  ['a', 'a a/ d/a', 'ab ba a/b'],
  ['/a', 'a', 'd/a'],
  ['a/', 'a/ d/a/', 'a'],
  ['d/a', 'd/a e/d/a', 'a d/e/a'],
  ['*.o', 'a.o .o d/a.o', 'a.oo'],
  ['/d/*', 'd/a', 'd/ d/a/b'],
  ['**/a', 'a d/e/a', 'b'],
  ['/d/**', 'd/a d/a/b', 'd/ e/d/a'],
  ['a?', 'ab a?', 'a abc bb'],
  ['?*b', 'ab acdb', 'b abc'],
  ['[bd]', 'b d', 'a c e [ ]'],
  ['[b-d]x', 'bx cx dx', 'ax ex -x'],
  ['[!b-d]', 'a e !', 'b c d'],
  ['[^b]', 'a ^', 'b'],
  ['[a!]', 'a !', 'b'],
  ['[a-]', 'a -', 'b'],
  ['[d-b]', 'd', 'b c'],
  ['a]', 'a]', 'a'],
  ['a\nb', 'a\nb', 'a'],
  ['x'.repeat(1024), 'x'.repeat(1024), 'x'],
])('excluding %j spares %j and not %j', (pattern, yes, no) => {
  expect(spared([`- ${pattern}`], `${yes} ${no}`)).toBe(yes);
});

const NAMES = 'a b/ ab b/a [a] a] \\a [a x-a';
const UNCLEAR = [
  ...['\\a', 'a**', 'b/**/a', 'b/a**/', '[]a]', '[!]b]', '[[:alpha:]]', '[a', 'b//a', '/', '**/', 'b/\\a'].map(
    (text) => ` ${text}`,
  ),
  ...['! b', 's a', 'p a', '/ a', 'x a', 's + a', ` ${'a'.repeat(1025)}`],
];

test.each(UNCLEAR)('the rule -%s spares nothing, and as an include it might match anything', (rest) => {
  expect([spared([`-${rest}`], NAMES), spared([`-${rest}`, '- ab'], NAMES)]).toEqual(['', 'ab']);
  expect(spared([`+${rest}`, '- *'], NAMES)).toBe('');
});

test.each([
  [['-r a'], 'a'],
  [['+ a', '- *'], 'b'],
  [['- a', '+ a'], 'a'],
  [['+ a/', '- *'], 'a b'],
  [[':- .gitignore', '- a'], 'a'],
  [['- a', '!'], ''],
  [[], ''],
])('%j spares %j', (rules, expected) => {
  expect(spared(rules, 'a b')).toBe(expected);
});

test('only 4096 bytes of patterns with a class or ? are understood', () => {
  const filler = (last: number): string[] => [1023, 1023, 1023, last].map((length) => '- ?'.padEnd(length, 'x'));
  expect(spared([...filler(1024), '- ?'], 'a b')).toBe('a b');
  expect(spared([...filler(1025), '- ?', '- b'], 'a b')).toBe('b');
  expect(spared([...filler(1025), '+ ?x', '- b'], 'a b')).toBe('');
});
