import fs, { appendFileSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { ORIGIN, type ChainRecord } from '../../../src/audit/chain-record.ts';
import { Chain } from '../../../src/audit/chain.ts';
import { readHead } from '../../../src/audit/head.ts';
import { LockedError } from '../../../src/audit/lock.ts';
import { presenceFile, presenceFiles } from '../../../src/audit/presence.ts';
import { Turn } from '../../../src/audit/turn.ts';
import { tempFolder } from '../../support/paths.ts';
import { replace } from './chain-faults.ts';
import { chainIn, linesIn, recordLine, signingKey } from './chain-fixture.ts';

// Each stopping chain removes its file at exit, and this one process plays many.
process.setMaxListeners(100);

const add = (chain: Chain): ChainRecord => JSON.parse(chain.append(recordLine('true'))) as ChainRecord;
const runOf = ({ id }: ChainRecord): string => id?.split('-')[0] ?? '';

/** A chain that is stopping, and its successor. */
function restarting() {
  const { chain: old, ...files } = chainIn();
  // A successor watches these files until they go, and later test files share this process.
  onTestFinished(() => {
    for (const file of presenceFiles(dirname(files.headFile))) rmSync(file);
  });
  const run = runOf(add(old));
  old.share();
  const { chain: next } = chainIn(files.folder);
  return { old, next, run, ...files };
}

test('three writers make one chain, also when the log is moved away between them', () => {
  const { old, next, folder, file } = restarting();
  const records = [add(next), add(old)];
  expect([old.hasSuccessor, next.hasSuccessor]).toEqual([true, false]);
  next.share();
  const { chain: last } = chainIn(folder);
  for (const chain of [last, old, old, next, last]) {
    records.push(add(chain));
    rmSync(file);
  }
  expect(records.map(({ seq }) => seq)).toEqual([2, 3, 4, 5, 6, 7, 8]);
  expect(records.slice(1).map(({ prev }) => prev)).toEqual(records.slice(0, -1).map(({ hash }) => hash));
});

test('only one successor gets the log, and none that has another head file', () => {
  const { next, folder, file } = restarting();
  const stranger = new Chain({ file, headFile: join(tempFolder(), 'head'), key: () => signingKey });
  expect(() => add(stranger)).toThrow(LockedError);
  add(next);
  expect(() => add(chainIn(folder).chain)).toThrow(LockedError);
});

test("one writer owns up to the other's torn line", () => {
  const { old, next, file } = restarting();
  add(next);
  const { writeSync } = fs;
  const undo = replace(fs, 'writeSync', (fd: number, data: Buffer | string) =>
    typeof data === 'string' ? writeSync(fd, data, 0) : writeSync(fd, data.subarray(0, 9)),
  );
  expect(() => add(old)).toThrow('only 9 of');
  undo();
  expect(add(next)).toMatchObject({ seq: 3, torn: [expect.any(String)] });
  expect(linesIn(file)[2]).toMatch(/#torn$/);
});

test('the turn of a process that died is taken over, with what it left in the log', () => {
  const { next, file, headFile } = restarting();
  add(next);
  new Turn(headFile, 'dead').take();
  appendFileSync(file, '{"time');
  expect(add(next)).toMatchObject({ seq: 3, torn: [expect.any(String)] });
});

test('the turn of a process that lives is not taken, and records fail until it is back', () => {
  const { next, run, headFile } = restarting();
  add(next);
  const turn = new Turn(headFile, run);
  const end = turn.take();
  expect(() => add(next)).toThrow('hangs in a write');
  turn.release(end);
  expect(add(next).seq).toBe(3);
});

test('the head file never goes back', async () => {
  const { old, next, headFile } = restarting();
  add(old);
  add(next);
  await next.sync();
  await old.sync();
  expect(readHead(headFile)?.seq).toBe(3);
});

test("a successor goes on alone from its predecessor's last record", async () => {
  const { old, next, run, headFile } = restarting();
  add(next);
  const { hash } = add(old);
  renameSync(presenceFile(headFile, run), join(tempFolder(), 'ended'));
  await expect.poll(() => readdirSync(dirname(headFile)).filter((name) => name.endsWith('.writer'))).toEqual([]);
  // It no longer reads the turn's file.
  new Turn(headFile, 'other').reset({ head: ORIGIN, clean: true });
  expect(add(next)).toMatchObject({ seq: 4, prev: hash });
});
