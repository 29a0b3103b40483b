import fc from 'fast-check';
import { expect, it } from 'vitest';
import { html, preformatted, type Markup } from '../../../src/console/html.ts';
import { colouredDiff } from '../../../src/console/pages/diff.ts';
import { marked } from '../../../src/console/pages/marks.ts';

const SEEDED = { seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: Number(process.env.FUZZ_RUNS ?? 300) };

const decoded = (source: string) => source.replace(/&#(\d+);/g, (_, code: string) => String.fromCharCode(Number(code)));
const codeIn = ({ source }: Markup) =>
  [...source.matchAll(/<(code|h4)\s*>([^<]*)</g)].map(([, , text = '']) => decoded(text)).join('\n');

it('no value becomes markup or hides a character', () => {
  fc.assert(
    fc.property(fc.oneof(fc.string({ unit: 'binary' }), fc.string(), fc.jsonValue()), (value) => {
      expect(html`${value as string}`.source).not.toMatch(/[<>"'\p{C}]|&(?!#\d+;)/u);
    }),
    SEEDED,
  );
  expect(preformatted('a\t<\r\n\u202e').source).toBe('a\t&#60;\\r\n\\u{202e}');
});

it.each([
  ['ls; systemctl  restart "app"; ls', 'systemctl restart app', 'ls; [systemctl  restart "app]"; ls'],
  ["ssh db 'rm -r x' # rm -r x", 'rm -r x', "ssh db '[rm -r x]' # [rm -r x]"],
  ['sudo -nu bob id; idle', 'sudo -n -u bob id', 'sudo -nu bob [id]; idle'],
  ['echo a > out', '>out', 'echo a [> out]'],
  ['c=id; $c -u', 'id -u', 'c=id; $c -u'],
])('in %s, the part %s is marked', (command, part, expected) => {
  expect(
    decoded(
      marked(command, [part, ''])
        .source.replace(/<mark\s*>/g, '[')
        .replace(/<\/mark\s*>/g, ']'),
    ),
  ).toBe(expected);
});

it('a diff loses no line, whatever poses as a header', () => {
  const lines = [
    '@@ -1,2 +1,2 @@',
    '@@ -1 +1 @@',
    '--- a/x',
    '+++ b/x',
    '-a',
    '+<b>',
    ' c',
    '\\ No newline',
    'diff --git a b',
    'Index: x',
    `commit ${'a'.repeat(40)}`,
  ];
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...lines), { minLength: 1, maxLength: 12 }), fc.nat(16), (review, most) => {
      expect(codeIn(colouredDiff(`${review.join('\n')}\n`, most))).toBe(review.join('\n'));
    }),
    SEEDED,
  );
  expect(colouredDiff('@@ -4,2 +4,2 @@\n--- a\n+++ b\n c\n', 4).source.match(/line \w*/g)).toEqual([
    'line hunk',
    'line removed',
    'line added',
    'line ',
  ]);
});

it('a diff of many short lines does not become a far larger page', () => {
  const review = `@@ -0,0 +1,100000 @@\n${'+\n'.repeat(100_000)}`;
  expect(colouredDiff(review, 5000).source.length).toBeLessThan(2 * review.length);
});
