import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { gitTrailers } from '../../../src/attribution/git-trailers.ts';
import { fuzz } from '../../fuzz/runs.ts';
import { ENV } from '../../support/git-repo.ts';

/* Real git is the oracle. */

function parsedByGit(message: string, ...options: string[]): string {
  const args = ['interpret-trailers', '--parse', ...options];
  return execFileSync('git', args, { cwd: '/', env: ENV, input: message, encoding: 'utf8', timeout: 60_000 });
}

/** Returns whether git found a trailer. */
function expectSameAsGit(message: string): boolean {
  const hasDivider = /(?:^|\n)---[ \t\r\n]/.test(message);
  const theirs = parsedByGit(message) + (hasDivider ? parsedByGit(message, '--no-divider') : '');
  const ours = [...gitTrailers(message)].map(({ key, value }) => `${key}: ${value}\n`).join('');
  expect(ours, JSON.stringify(message)).toBe(theirs);
  return theirs !== '';
}

const SCISSORS = '# ------------------------ >8 ------------------------';

test.each([
  'Key: title',
  '\nKey: under an empty title',
  'Fix\n\nKey: a\n b\n\t c  \n \td',
  'Fix\r\n\r\nKey: a\r\n b\r\n',
  'Fix\n\nKey:\n\ra\u2028Other: b\rThird: c\u00a0',
  `Fix\n\n${'k'.repeat(99)}${' \t'.repeat(9)}: a\n-: b\n7: c`,
  'Fix\n\nKey: a\nprose',
  'Fix\n\n continuation\nKey: a',
  'Fix\n\nKey: a\n# comment\nOther: b',
  'Fix\n\nKey: a\n# comment\n b',
  'Fix\n\nKey: a\n \n# comment\n \n',
  'Fix\n\n1\n2\n3\nSigned-off-by: a',
  'Fix\n\n1\n2\n3\n 4\nSigned-off-by: a',
  'Fix\n\nprose\nKey: a\n(cherry picked from commit 1)',
  'Fix\n\nKey: a\n\nConflicts:\n\tfile\n\n# comment\n',
  'Fix\n\nKey: a\n\tb\n# comment\n',
  'Fix\n\nKey: a\n---\n\nOther: b\n',
  `Fix\n\nKey: a\n${SCISSORS}\n\nOther: b\n`,
])('%j is read as git reads it', (message) => {
  expectSameAsGit(message);
});

test('random messages are read as git reads them', () => {
  // prettier-ignore
  const trailer = fc.constantFrom(
    'Key: a', 'Key:', 'a-1 \t:b  c ', '-: é', 'Key: a\r', 'Key: a: b', 'Signed-off-by: M <m@x>', ' folded', '\t Key: folded ', '\r x',
  );
  // prettier-ignore
  const other = fc.constantFrom(
    '', '', '', ' ', '\r', 'prose', 'Two words: a', 'under_score: a', 'é: a', ': a', '\va', '\u00a0a', '```', '# comment', '#Key: a',
    'Signed-off-by:M', '(cherry picked from commit 1)', 'Conflicts:', '\tfile', '---', '--- a', '----', SCISSORS,
  );
  const lines = fc.array(fc.oneof({ arbitrary: trailer, weight: 2 }, other), { maxLength: 10 });
  const messages = fc.sample(fc.tuple(fc.constantFrom('Fix\n\n', 'Fix\n\nKey: a\n', ''), lines), fuzz(600));
  const found = messages
    .map(([start, rest]) => `${start}${rest.join('\n')}\n`)
    // git 2.39 never returns from a message with scissors below a divider.
    .filter((message) => !/^---\s[^]*>8/m.test(message))
    .map(expectSameAsGit);
  expect(new Set(found)).toEqual(new Set([true, false]));
});
