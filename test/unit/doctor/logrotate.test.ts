import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadPolicy } from '../../../src/config/load.ts';
import { checkLogrotate } from '../../../src/doctor/logrotate.ts';
import { tempFolder } from '../../support/paths.ts';

const COPY = ['logrotate-copytruncate'];
const HIDES = ['logrotate-hides-files'];

/** In the texts, @ is the test's folder, and | ends a line. */
function codesFor(main: string, included: Record<string, string> = {}, audit: object = {}): string[] {
  const folder = tempFolder();
  const write = (name: string, text: string): void => {
    writeFileSync(join(folder, name), text.replaceAll('@', folder).replaceAll('|', '\n'), { mode: 0o600 });
  };
  for (const name of ['log', 'd']) mkdirSync(join(folder, name));
  symlinkSync('log', join(folder, 'link'));
  write('main', main);
  for (const [name, text] of Object.entries(included)) write(`d/${name}`, text);
  write(
    'policy',
    JSON.stringify({ version: 1, listen: { hostKey: 'k' }, audit: { file: 'log/audit.jsonl', ...audit } }),
  );
  return checkLogrotate(loadPolicy(join(folder, 'policy')), join(folder, 'main')).map(({ code }) => code);
}

test.each<[string, string[], Record<string, string>?]>([
  ['@/log/audit.jsonl {|copytruncate|}', COPY],
  ['@/log/audit.jsonl { copytruncate }', COPY],
  ['@/log/audit.jsonl {\r|\tcopytruncate\r|}\r', COPY],
  ['@/other "@/log/aud?t.[a-k]*"|# note|@/more|{|copy|}', COPY],
  ["'@/*/*.jsonl' {|copytruncate|}", COPY],
  ['@/link/*.jsonl {|copytruncate|}', COPY],
  ['copytruncate|@/log/* {|}', COPY],
  ['copytruncate|include @/d', COPY, { a: '@/log/* {|}' }],
  ['include @/d', COPY, { a: 'copytruncate', b: '@/log/* {|}' }],
  ['@/log/* {|postrotate|  f() {|}|nocopytruncate|endscript|copytruncate|}', COPY],
  ['tabooext .x|include @/d', COPY, { 'a.disabled': '@/log/* {|copy|}' }],
  ['@/log/* {|create 0600 a b|compress|}', []],
  ['@/log/*.log @/* {|copytruncate|}|@/log/* {|}', []],
  ['@/log/* {|# copytruncate|postrotate|copy a b|endscript|}', []],
  ['copytruncate|@/log/* {|nocopytruncate|}', []],
  ['include @/d|copytruncate', [], { a: '@/log/* {|}' }],
  ['tabooext + .x|include @/d', [], { 'a.dpkg-old': '@/log/* {|copy|}', 'a.x': '@/log/* {|copy|}' }],
  ['@/log/* {|olddir old|}', HIDES],
  ['@/log/* {|copytruncate|renamecopy|}', HIDES],
  ['compresscmd /usr/bin/xz|@/log/* {|compress|}', HIDES],
  ['@/log/* {|extension .jsonl|}', HIDES],
  ['addextension .log|@/log/* {|}', HIDES],
  ['@/log/* {|dateext|dateformat -week%V|}', HIDES],
  ['@/log/* {|compress|compressext .z|}', HIDES],
  ['@/log/* {|dateext|extension .jsonl|compress|}', []],
  ['@/log/* {|dateext|dateformat .%Y-%m-%d_%H-%s|extension .log|}', []],
  ['dateext|@/log/* {|nodateext|dateformat -week%V|compressext .z|}', []],
  ['@/log/* {|create 644|}', ['logrotate-mode']],
])('%j gives %j', (main, codes, included) => {
  expect(codesFor(main, included)).toEqual(codes);
});

test('logrotate together with audit.rotate is a hole', () => {
  expect(codesFor('@/log/* {|}', {}, { rotate: true })).toEqual(['logrotate-twice']);
  expect(codesFor('@/other {|}', {}, { rotate: true })).toEqual([]);
});

test('a loop of includes ends', () => {
  expect(() => codesFor('include @/main')).toThrow('included more than 16 deep');
});
