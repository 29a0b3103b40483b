import { closeSync, openSync, truncateSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { expect, onTestFinished, test } from 'vitest';
import { chunksOf, linesBackwards, linesOf, parseEntry, type Line } from '../../../src/audit/lines.ts';
import { tempFolder } from '../../support/paths.ts';

const CHUNK = 64 * 1024;
const MAX_LINE = 128 * 1024 * 1024;

/** As it stands in the file. */
const textOf = ({ bytes, ended }: Line): string => `${String(bytes)}${ended ? '\n' : ''}`;

function fileOf(text: string): string {
  const file = join(tempFolder(), 'log');
  writeFileSync(file, text);
  return file;
}

async function all<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const list = [];
  for await (const item of items) list.push(item);
  return list;
}

function backwards(file: string): Line[] {
  const fd = openSync(file, 'r');
  try {
    return [...linesBackwards(fd)];
  } finally {
    closeSync(fd);
  }
}

test.each([[[]], [['a']], [['a\n']], [['\n', 'one\n', '\n', 'two\n', 'torn']]])(
  'the lines of %j are the same however they arrive',
  async (lines: string[]) => {
    const text = lines.join('');
    for (const chunks of [[text], Array.from(text), text.match(/.{1,3}/gs) ?? []]) {
      const read = await all(linesOf(Readable.from(chunks.map((chunk) => Buffer.from(chunk)))));
      expect(read.map((line) => [textOf(line), line.size])).toEqual(lines.map((line) => [line, line.length]));
    }
  },
);

const long = (length: number): string => '0123456'.repeat(length).slice(0, length);

test.each<[string, string[]]>([
  ['nothing', []],
  ['one torn line', ['a']],
  ['whole lines', ['one\n', 'two\n']],
  ['a torn end', ['one\n', 'two\n', 'torn']],
  ['empty lines, which are left out', ['\n', 'one\n', '\n', 'two\n']],
  ['lines of several chunks', [`${long(3 * CHUNK)}\n`, `${long(3 * CHUNK + 1)}\n`, long(2 * CHUNK + 2)]],
  ['a newline at each edge of a chunk', ['a\n', `${long(CHUNK - 2)}\n`, `${long(CHUNK)}\n`]],
])('a file of %s is read backwards', (_, lines) => {
  const expected = lines.filter((line) => line !== '\n').reverse();
  expect(backwards(fileOf(lines.join(''))).map(textOf)).toEqual(expected);
});

test('a file is read from an offset to its end', async () => {
  const text = long(2 * CHUNK + 5);
  const handle = await open(fileOf(text));
  onTestFinished(() => handle.close());
  expect(String(Buffer.concat(await all(chunksOf(handle, 3))))).toBe(text.slice(3));
});

test('of an endless line only so much is kept, and the next line is whole', async () => {
  const chunks = [...Array<Buffer>(MAX_LINE / CHUNK + 1).fill(Buffer.alloc(CHUNK)), Buffer.from('\nnext\n')];
  const read = await all(linesOf(Readable.from(chunks)));
  expect(read.map(({ bytes, size }) => [bytes.length, size])).toEqual([
    [MAX_LINE, MAX_LINE + CHUNK + 1],
    [4, 5],
  ]);
});

test('of an endless line only so much is kept when reading backwards', () => {
  const file = fileOf('');
  truncateSync(file, MAX_LINE + CHUNK);
  expect(backwards(file).map(({ bytes }) => bytes.length)).toEqual([MAX_LINE]);
});

test.each([
  '',
  '{',
  'null',
  '7',
  '[]',
  '{"time":"t"}',
  '{"event":"e"}',
  '{"time":1,"event":"e"}',
  '{"time":"t","event":1}',
])('%j is no record', (line) => {
  expect(parseEntry(line)).toBeUndefined();
});

test('a record needs only a time and an event', () => {
  expect(parseEntry('{"time":"t","event":"e","more":1}')).toEqual({ time: 't', event: 'e', more: 1 });
});
