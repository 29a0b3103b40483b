import { createHash } from 'node:crypto';
import { applyPatch } from 'diff';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { DIFF, MAX_RECORDED_BYTES, RECORDED_DIFF } from '../../../src/approvals/diff.ts';
import type { Policy } from '../../../src/policy/policy.ts';
import { CONFIG_FILES } from '../secrets/samples/config-files.ts';
import { armour, keyLines, unmarked } from '../secrets/samples/marked.ts';

const POLICY = {} as Policy;
const bytes = (text: string): string => Buffer.from(text).toString('latin1');
const diff = (before: string, after: string) => DIFF.run({ before, after }, POLICY);
const recorded = (before: string, after: string, more = {}) =>
  RECORDED_DIFF.run({ before, after, path: 'app.conf', real: '/srv/app.conf', sources: [], ...more }, POLICY);
const numbered = (count: number): string[] => Array.from({ length: count }, (_, at) => `line ${at + 1}\n`);
const patched = (before: string, hunks: string) => applyPatch(before, hunks, { autoConvertLineEndings: false });
const BINARY = bytes('\x7fELF') + Array.from({ length: 4096 }, (_, at) => String.fromCharCode((at * 7) % 256)).join('');

describe('the diff for an approver', () => {
  test.each([
    ['no change', 'a\n', 'a\n', '', 0, 0],
    ['a new file', '', 'a\nb\n', '@@ -0,0 +1,2 @@\n+a\n+b\n', 2, 0],
    ['an emptied file', 'a\n', '', '@@ -1 +0,0 @@\n-a\n', 0, 1],
    ['a lost newline', 'a\n', 'a', '@@ -1 +1 @@\n-a\n+a\n\\ No newline at end of file\n', 1, 1],
    ['an append to an open line', 'a', 'ab\n', '@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+ab\n', 1, 1],
    ['CRLF', 'a\r\nb\r\n', 'a\r\nb\n', '@@ -1,2 +1,2 @@\n a\r\n-b\r\n+b\n', 1, 1],
    ['a NUL', '', '\0\nreboot\n', '@@ -0,0 +1,2 @@\n+\0\n+reboot\n', 2, 0],
  ])('of %s', (_, before, after, hunks, added, removed) => {
    expect(diff(before, after)).toEqual({ hunks, added, removed });
  });

  test('has three lines of context, and joins hunks whose context meets', () => {
    const lines = numbered(40);
    const { hunks } = diff(lines.join(''), lines.with(9, 'x\n').with(16, 'y\n').with(24, 'z\n').join(''));
    expect(hunks.match(/^@.*/gm)).toEqual(['@@ -7,14 +7,14 @@', '@@ -22,7 +22,7 @@']);
  });

  test('turns the old text into the new', () => {
    const text = fc.array(fc.constantFrom('a\n', 'b\n', 'c\n', 'a\r\n', '\n', 'd', '-- e\n'), {
      maxLength: 40,
      size: 'max',
    });
    const property = fc.property(text, text, (a, b) => {
      const { hunks, added, removed } = diff(a.join(''), b.join(''));
      expect(patched(a.join(''), hunks)).toBe(b.join(''));
      expect([added, removed]).toEqual([/^\+/gm, /^-/gm].map((sign) => hunks.match(sign)?.length ?? 0));
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });

  test('is small for small changes to a large file, and exact for many', () => {
    const lines = numbered(90_000);
    const before = lines.join('');
    expect(diff(before, `${before}x\n`).hunks).toBe(
      '@@ -89998,3 +89998,4 @@\n line 89998\n line 89999\n line 90000\n+x\n',
    );
    expect(diff(before, lines.with(1, 'line 9\n').with(-2, 'line 7\n').join(''))).toMatchObject({
      added: 2,
      removed: 2,
    });
    expect(diff(before, before.replaceAll('0\n', '0;\n'))).toMatchObject({ added: 9000, removed: 9000 });
  });

  test('is coarser and still correct past the bound on work', () => {
    const [a, b] = ['a\n'.repeat(3000), 'b\n'.repeat(3000)];
    const [before, after] = [`first\n${a}${b}last\n`, `first\n${b}${a}last\n`];
    const { hunks, added } = diff(before, after);
    expect(added).toBe(6000);
    expect(patched(before, hunks)).toBe(after);
  });

  test('names binary content, and shows the text that it replaces or that is added to it', () => {
    const named = `binary, 4100 bytes, SHA-256 ${createHash('sha256').update(BINARY, 'latin1').digest('hex')}\n`;
    expect(diff('', BINARY).hunks).toBe(`\\ The new content is ${named}`);
    expect(diff('tls = on\n', BINARY).hunks).toBe(`\\ The new content is ${named}@@ -1 +0,0 @@\n-tls = on\n`);
    expect(diff(BINARY, 'reboot\n').hunks).toBe(`\\ The old content is ${named}@@ -0,0 +1 @@\n+reboot\n`);
    expect(diff(`${BINARY}\n`, `${BINARY}\nreboot\n`).hunks).toMatch(/\n\+reboot\n$/);
    expect(diff('', `#!/bin/sh\nreboot\n${BINARY}`).hunks).toContain('+reboot\n');
  });
});

describe('the diff for the record', () => {
  test('has no context, and shows a changed secret as a changed line', () => {
    expect(recorded('a = 1\npassword = swordfish\nb = 2\ntls = on\n', 'a = 1\npassword = hunter22\nb = 2\n')).toEqual({
      added: 1,
      removed: 2,
      diff: '@@ -2 +2 @@\n-password = %MASKED%\n+password = %MASKED%\n@@ -4 +3,0 @@\n-tls = on\n',
    });
  });

  const key = [armour('BEGIN'), ...keyLines(8), armour('END')].join('\n');
  test.each([
    ['a key', key.replace(/(?<=^.{200})./s, '«A»'), 'B'],
    ['a damaged key', key.replace(/(?<=^.{200})./s, '«A»'), ' ?'],
    ['a YAML block', 'password: |\n  first line\n  second «one»\n  third\nport: 1\n', 'two'],
    ['a value below its name', '- name: DB_PASSWORD\n  value: sword«fish»\n', 'play'],
    ['a variable that is used as a secret', 'T=sword«fish»\ndeploy --token $T\n', 'play'],
  ])('masks a line of %s', (_, marked, replacement) => {
    const { diff } = recorded(unmarked(marked), marked.replace(/«.*»/, replacement));
    expect(diff).toMatch(/^@@.*\n-( *| {2}value: |T=)%MASKED%\n\+\1%MASKED%\n$/);
  });

  test.each(Object.entries(CONFIG_FILES))('has no secret of %s', (_, marked) => {
    const text = bytes(unmarked(marked));
    const { diff = '' } = recorded(text, text.replaceAll('\n', '\r\n'));
    const whole = diff + (recorded('', text).diff ?? '');
    expect(marked.match(/(?<=«)[^»]+/g)?.filter((secret) => whole.includes(secret)) ?? []).toEqual([]);
  });

  test('hides a secret of the file or the command where it has no name', () => {
    expect(recorded('password = swordfish\n', 'word = swordfish\n').diff).toContain('+word = %MASKED%\n');
    expect(recorded('password = swordfish\n', 'password = swordfish\nswordfish\n').diff).toContain('+%MASKED%\n');
    expect(recorded('', bytes('Zq7xWäpL\n'), { sources: ["TOKEN='Zq7xWäpL'"] }).diff).toContain('+%MASKED%\n');
  });

  test('does not hide a common word because a setting with the name of a secret has it', () => {
    expect(recorded('use_password = true\n', 'use_password = true\ntls = true\n').diff).toContain('+tls = true\n');
  });

  test.each([
    ['an environment file', 'A=b\n', { path: '.env' }],
    ['an environment file', 'A=b\n', { real: '/srv/.env' }],
    ['named like a secret', 'swordfish\n', { path: '/srv/db_password' }],
    ['named like a secret', 'swordfish\n', { real: '/srv/smtp_pass' }],
    ['a private SSH key', 'A=b\n', { path: '~/.ssh/work' }],
    ['binary data', BINARY.replaceAll(/[\0\n]/g, '\x01'), {}],
    ['binary data', Buffer.from('password=swordfish', 'utf16le').toString('latin1'), {}],
    ['a Kubernetes Secret', '{"kind": "Secret", "data": {"a": "c3dvcmRmaXNo"}}', {}],
  ])('is only counts for %s', (why, text, more) => {
    const detail = expect.stringContaining(why) as string;
    expect(recorded('', text, more)).toEqual({ added: 1, removed: 0, detail });
    expect(recorded(text, '', more)).toEqual({ added: 0, removed: 1, detail });
  });

  test('has the settings in a file that is only named like a secret', () => {
    expect(recorded('a\nb\n', 'a\n', { path: '/etc/pam.d/common-password' }).diff).toContain('-b');
  });

  test('is valid Unicode, and is cut after masking, between characters', () => {
    expect(recorded('', `caf\xe9\n${bytes('café\n')}`).diff).toBe('@@ -0,0 +1,2 @@\n+caf\\xe9\n+café\n');
    const cut = recorded('', bytes(`${'😀'.repeat(5000)}\nmore\n`));
    expect(cut).toMatchObject({ added: 2, detail: 'the diff is cut at 16384 bytes' });
    expect(cut.diff).toMatch(/\n\+(?:😀)+\n$/u);
    expect(Buffer.byteLength(cut.diff ?? '')).toBeLessThanOrEqual(MAX_RECORDED_BYTES);
    const address = `${'x'.repeat(MAX_RECORDED_BYTES - 40)} https://bot:swordfishswordfish@host\n`;
    expect(recorded('', address).diff).toMatch(/bot:%MASKED%/);
  });
});
