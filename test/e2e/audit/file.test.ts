import { lchownSync, mkdirSync, readFileSync, renameSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { openAuditLog } from '../../../src/audit/log.ts';
import type { DecisionRecord } from '../../../src/audit/record.ts';
import { ROOT, tempFolder } from '../../support/paths.ts';
import { run, start, waitUntil } from '../../support/process.ts';
import { decision } from '../../unit/audit/records.ts';

const WRITER = ['--import', 'tsx', join(import.meta.dirname, 'writer.ts')];
let folder: string;
let file: string;

beforeEach(() => {
  folder = tempFolder();
  file = join(folder, 'audit.jsonl');
});
afterEach(() => vi.restoreAllMocks());

const lines = (): string[] => readFileSync(file, 'utf8').split('\n').slice(0, -1);
const parse = (line = ''): DecisionRecord => JSON.parse(line) as DecisionRecord;

test('a record is one line with its time and its own fields, in a private file', () => {
  const record = decision('A', 'é \n\r\x1b\x7f\x85\u2028\u202e "quoted" \\');
  openAuditLog({ file }).write(record);
  expect(lines()).toEqual([expect.stringMatching(/^[ -~é]+$/)]);
  expect(parse(lines()[0])).toEqual({ time: expect.stringMatching(/^\d{4}-.*T.*Z$/) as string, ...record });
  expect(statSync(file).mode & 0o777).toBe(0o600);
});

test('writers in several processes never interleave, with records of 1 MiB among them', async () => {
  const sizes = Array.from({ length: 40 }, (_, index) => String(index % 4 === 0 ? 1 << 20 : 100));
  const names = ['a', 'b', 'c', 'd'];
  const writers = names.map((name) => start(process.execPath, [...WRITER, file, name, ...sizes], { cwd: ROOT }));
  await waitUntil('all are ready', () => writers.every((writer) => writer.stdout() !== ''), 60_000);
  for (const { child } of writers) child.stdin.end();
  for (const { result } of writers) expect(await result).toMatchObject({ status: 0, stderr: '' });

  const found = lines().map((line) => {
    const { requestId, command = '' } = parse(line);
    return `${requestId} ${command.length} ${command.replaceAll(requestId.charAt(0), '')}`;
  });
  const expected = names.flatMap((name) => sizes.map((size, index) => `${name}-${index} ${size} `));
  expect(found.sort()).toEqual(expected.sort());
});

test('a write that is cut short fails, and the torn line does not swallow the next record', async () => {
  const limited = ['-c', 'ulimit -f 1024 && exec "$@"', 'sh', process.execPath, ...WRITER, file, 'a', '2000000'];
  const { stderr } = await run('sh', limited, { cwd: ROOT });
  expect(stderr).toMatch(/only \d+ of \d+ bytes were written[^]*audit-failed/);

  openAuditLog({ file }).write(decision('next', 'true'));
  expect(lines()).toHaveLength(2);
  expect(parse(lines()[1]).requestId).toBe('next');
});

test('the log can be rotated by renaming it', () => {
  const log = openAuditLog({ file });
  log.write(decision('old', 'true'));
  renameSync(file, `${file}.1`);
  log.write(decision('new', 'true'));
  expect(lines().map(parse)).toMatchObject([{ requestId: 'new' }]);
});

test.each([
  ['file', 'real/audit.jsonl', ''],
  ['folder', 'real', '/audit.jsonl'],
])("a link to the %s is followed if it is ours, and refused if it is another user's", (_, target, rest) => {
  const link = join(folder, 'link');
  mkdirSync(join(folder, 'real'));
  file = join(folder, 'real', 'audit.jsonl');
  writeFileSync(file, '');
  symlinkSync(target, link);
  const log = openAuditLog({ file: link + rest });
  log.write(decision('ours', 'true'));

  // Only root can give a link away. Anybody else pretends to be another user.
  if (process.getuid?.() === 0) lchownSync(link, 65534, 65534);
  else vi.spyOn(process, 'getuid').mockReturnValue(statSync(file).uid + 1);
  expect(() => {
    log.write(decision('planted', 'true'));
  }).toThrow("another user's symbolic link");
  expect(lines().map(parse)).toMatchObject([{ requestId: 'ours' }]);
});
