import { expect, test } from 'vitest';
import { formatReasons, formatRefusal } from '../../../src/model/report.ts';
import { decodeUtf8, visible } from '../../../src/model/text.ts';

test.each([
  ['a\nb\r\t', 'a\\nb\\r\\t'],
  ['\x1b[2J\0\x7f', '\\x1b[2J\\x00\\x7f'],
  ['\x9b\xa0\u202e\u2028\u200b\u3164\ufe0f', '\\u{9b}\\u{a0}\\u{202e}\\u{2028}\\u{200b}\\u{3164}\\u{fe0f}'],
  ['\u{e0041}\ud800', '\\u{e0041}\\u{d800}'],
  ["grep 'a\\.b' café 日本 😀", "grep 'a\\.b' café 日本 😀"],
])('%j is shown as %s', (text, shown) => {
  expect(visible(text)).toBe(shown);
});

test('decoding keeps a BOM and a real U+FFFD', () => {
  expect(decodeUtf8(Buffer.from('\ufeffa\ufffd'))).toBe('\ufeffa\ufffd');
});

test.each(['ff', 'c0af', 'eda080', 'e282'])('the bytes %s are refused', (hex) => {
  expect(() => decodeUtf8(Buffer.from(hex, 'hex'))).toThrow('not valid UTF-8');
});

test('a refusal says what, where and what to do, and ends in a line of its own', () => {
  const reason = { code: 'ssh-option-denied', message: 'no -A', at: 'hop 2: ssh -A\ndb', try: 'ssh db' } as const;
  expect(formatRefusal({ decision: 'deny', hops: [], reasons: [reason] }, 'ID').split('\n')).toEqual([
    'hopgate: no -A (ssh-option-denied)',
    '  at hop 2: ssh -A\\ndb',
    '  try:      ssh db',
    'hopgate: denied, nothing ran (request ID)',
    '',
  ]);
});

test('a flood of long reasons is shortened, visibly', () => {
  const reason = { code: 'command-denied', message: `start ${'😀'.repeat(50_000)} end` } as const;
  const text = formatReasons(Array.from({ length: 1000 }, () => reason));
  expect(text.length).toBeLessThan(6000);
  expect(text).toMatch(/^hopgate: start 😀+\[\.\.\. \d+ characters left out \.\.\.\]😀+ end /u);
  expect(text).toMatch(/and 992 more reasons\n$/);
});

test("only a policy's mistakes get a line each", () => {
  const message = 'one\ntwo';
  expect(formatReasons([{ code: 'policy-invalid', message }]).split('\n')).toHaveLength(3);
  expect(formatReasons([{ code: 'command-denied', message }])).toBe('hopgate: one\\ntwo (command-denied)\n');
});
