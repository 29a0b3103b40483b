import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readConfig, wildcard } from '../../src/doctor/config-file.ts';
import { tempFolder } from '../support/paths.ts';
import { nearText, pick } from './inputs.ts';
import { forAll, forAllBothWays } from './runs.ts';

const folder = tempFolder();
const file = join(folder, 'config');

function read(text: string) {
  writeFileSync(file, text);
  return readConfig(file, () => join(folder, 'absent'));
}

test('each directive of a damaged file points at its own line, and stands under the last Match', () => {
  const valid = fc.constant(
    '# a\nPort=22\n"Include" a "b c"\nMatch User a,!b # c\n\tForceCommand \'x y\' z\nMatch all\n',
  );
  return forAll(nearText(valid, ['Match ', 'Include ']), (damaged) => {
    const text = Buffer.from(damaged).toString();
    const directives = read(text);
    for (const [at, directive] of directives.entries()) {
      expect(directive.text).toBe(text.split('\n')[directive.line - 1]);
      expect(directive.text.toLowerCase()).toContain(directive.keyword);
      expect(directive.block).toBe(directives.slice(0, at).findLast(({ keyword }) => keyword === 'match'));
    }
  });
});

test('the values of a directive are those that real ssh reads', () => {
  const values = fc.string({ unit: fc.constantFrom(...Array.from('aab  \t"\'\\#\xa0')), minLength: 1, maxLength: 8 });
  return forAllBothWays(
    fc.tuple(fc.constantFrom(' ', '=', ' = ', '\t'), values),
    ([separator, text]) => {
      const [ours] = read(`SendEnv${separator}${text}\n`);
      const { status, stdout } = spawnSync('ssh', ['-F', file, '-G', 'host'], { encoding: 'utf8' });
      if (status === 0)
        expect(ours?.values).toEqual([...stdout.matchAll(/^sendenv (.*)$/gm)].map(([, value]) => value));
      return status === 0;
    },
    1 / 4,
  );
});

test("a wildcard matches the names that the shell's does", () => {
  const pattern = fc.string({ unit: pick('a b . * * ? [ab] [!a] [a-c] [c-a] [ ] - + ('), minLength: 1, maxLength: 3 });
  const NAMES = ['a', 'b', 'ab', 'a.b', '-', '[', ']', '(', 'a+'];
  // Without --norc, a bash whose stdin is a socket reads ~/.bashrc.
  const script = 'p=$1; shift; for name; do case $name in $p) echo "$name"; esac; done';
  return forAllBothWays(
    pattern,
    (text) => {
      const { stdout } = spawnSync('bash', ['--norc', '-c', script, 'bash', text, ...NAMES], {
        encoding: 'utf8',
        env: { PATH: process.env.PATH },
      });
      expect(NAMES.filter((name) => wildcard(text, true).test(name))).toEqual(stdout.split('\n').slice(0, -1));
      return stdout !== '';
    },
    1 / 4,
  );
});

test.each([
  ['a\xa0b \xa0', ['a\xa0b', '\xa0']],
  [`"a\\"b" 'c\\'d' "e\\ f"`, ['a"b', "c'd", 'e\\ f']],
  ['a\\\tb\r', ['a\\', 'b']],
])('the values in %j are %j', (text, values) => {
  expect(read(`SendEnv ${text}\n`)).toMatchObject([{ values }]);
});

test.each([
  ['[c-a]', []],
  ['[!c-a]', ['a', ']', '*']],
  ['[]a]', ['a', ']']],
  ['[!]a]', ['*']],
  ['[*]', ['*']],
])('the class %s matches %j', (pattern, names) => {
  expect(['a', ']', '*'].filter((name) => wildcard(pattern, true).test(name))).toEqual(names);
});
