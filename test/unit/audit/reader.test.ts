import { appendFileSync, copyFileSync, readFileSync, renameSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { entriesFrom, type Position } from '../../../src/audit/reader.ts';
import { newChain, recordLine } from './chain-fixture.ts';

function fixture(): { file: string; add: (count: number) => void; next: (most?: number) => Promise<unknown[]> } {
  const { chain, file } = newChain();
  let position: Position | undefined;
  return {
    file,
    add(count) {
      for (let done = 0; done < count; done++)
        chain.append(recordLine('é'.repeat(done * 40_000), { requestId: String(chain.unsigned) }));
    },
    async next(most = 100) {
      const entries = [];
      // A copy of the position, as a cursor file would give it.
      for await (const read of entriesFrom(file, position && { ...position })) if (entries.push(read) === most) break;
      position = entries.at(-1)?.after ?? position;
      return entries.flatMap(({ entry, gap }) => (gap === undefined ? [entry.seq] : [gap, entry.seq]));
    },
  };
}

test('reads on through renames, compression and copytruncate', async () => {
  const { file, add, next } = fixture();
  expect(await next()).toEqual([]);
  add(3);
  expect(await next(2)).toEqual([1, 2]);
  writeFileSync(`${file}.2.gz`, gzipSync(readFileSync(file)));
  rmSync(file);
  add(2);
  renameSync(file, `${file}.1`);
  add(2);
  expect(await next(4)).toEqual([3, 4, 5, 6]);
  copyFileSync(file, `${file}-20260131`);
  truncateSync(file);
  add(3);
  expect(await next()).toEqual([7, 8, 9, 10]);
  expect(await next()).toEqual([]);
});

test('reports what is gone or is no record, and waits for the end of a line', async () => {
  const { file, add, next } = fixture();
  add(3);
  expect(await next(1)).toEqual([1]);
  rmSync(file);
  add(1);
  expect(await next()).toEqual(['records 2 to 3 are missing', 4]);
  appendFileSync(file, 'junk\n');
  add(1);
  appendFileSync(file, recordLine('id', { seq: 6 }));
  expect(await next()).toEqual([expect.stringContaining('is not a record'), 5]);
  appendFileSync(file, '\n');
  expect(await next()).toEqual([6]);
});
