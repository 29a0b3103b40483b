import { createHash, verify } from 'node:crypto';
import fs, { appendFileSync, cpSync, existsSync, readFileSync, renameSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Chain } from '../../../src/audit/chain.ts';
import { readHead } from '../../../src/audit/head.ts';
import type { ChainRecord } from '../../../src/audit/chain-record.ts';
import { fingerprintOf } from '../../../src/ssh/keys/public-key.ts';
import { tempFolder } from '../../support/paths.ts';
import { replace, systemError } from './chain-faults.ts';
import { chainIn, linesIn, publicKey, recordLine, signingKey, writeLines } from './chain-fixture.ts';

const RECORD = recordLine('é');
const TAKEN = 'another hopgate serve writes it';

const digest = (text: string): string => createHash('sha256').update(text).digest('hex');
const parse = (line: string): ChainRecord => JSON.parse(line) as ChainRecord;
const add = (chain: Chain): ChainRecord => parse(chain.append(RECORD));

/** A new service on what the old one left. It is a copy, since this process keeps its locks. */
function restart(folder: string): ReturnType<typeof chainIn> {
  const copy = tempFolder();
  cpSync(folder, copy, { recursive: true });
  return chainIn(copy);
}

/** Does the work on a disk with room for this many bytes. */
function withRoom(bytes: number, work: () => unknown): void {
  const { writeSync } = fs;
  const undo = replace(fs, 'writeSync', (fd: number, data: Buffer) => writeSync(fd, data.subarray(0, bytes)));
  expect(work).toThrow(`only ${bytes} of `);
  undo();
}

test('each line can be checked as the documentation says', () => {
  const { chain, file } = chainIn();
  const lines = [chain.append(RECORD), chain.append(RECORD), chain.checkpoint()];
  expect(linesIn(file)).toEqual(lines);
  const hashes = lines.map((line) => digest(line.split(',"hash":')[0] ?? ''));
  const [first = '', , last = ''] = lines;
  const { requestId: run, signature } = JSON.parse(last) as { requestId: string; signature: string };
  const places = ['0'.repeat(64), ...hashes]
    .slice(0, -1)
    .map((prev, index) => ({ seq: index + 1, id: `${run}-${index + 1}`, prev, hash: hashes[index] }));
  expect(lines.map(parse)).toMatchObject(places);
  expect(parse(first)).toEqual({ ...parse(RECORD), ...places[0] });
  expect(parse(last)).toMatchObject({
    event: 'checkpoint',
    agent: null,
    keyFingerprint: fingerprintOf(signingKey.blob),
  });
  expect(run).toMatch(/^[\da-f]{16}$/);
  const signed = `hopgate audit checkpoint 1\n${last.split(',"signature":')[0]}`;
  expect(verify(null, Buffer.from(signed), publicKey, Buffer.from(signature, 'base64'))).toBe(true);
});

test('counts the records since the last checkpoint', () => {
  const { chain } = chainIn();
  add(chain);
  add(chain);
  expect(chain.unsigned).toBe(2);
  chain.checkpoint();
  expect(chain.unsigned).toBe(0);
});

describe('the head file', () => {
  test('is not made until there is a record, and then names only what was synced', async () => {
    const { chain, headFile } = chainIn();
    await chain.sync();
    expect(existsSync(dirname(headFile))).toBe(false);
    const { seq, hash } = add(chain);
    expect([readHead(headFile), statSync(dirname(headFile)).mode & 0o777]).toEqual([undefined, 0o700]);
    const syncing = chain.sync();
    add(chain);
    await syncing;
    expect(readHead(headFile)).toEqual({ seq, hash });
    await chain.sync();
    expect(readHead(headFile)?.seq).toBe(2);
  });

  test('stays behind if the log does not reach the disk', async () => {
    const { chain, headFile } = chainIn();
    add(chain);
    replace(fs, 'fdatasync', (_: number, done: (error: Error) => void) => {
      done(systemError('EIO'));
    });
    await expect(chain.sync()).rejects.toThrow('EIO');
    expect(readHead(headFile)).toBeUndefined();
  });

  test('is tried again after a failure, which fails no request, and is then left alone', async () => {
    const { chain, headFile } = chainIn();
    add(chain);
    let attempts = 0;
    const failing = (): never => {
      attempts++;
      throw systemError('EIO');
    };
    const undo = replace(fs, 'writeSync', failing);
    await chain.sync();
    undo();
    await chain.sync();
    replace(fs, 'writeSync', failing);
    await chain.sync();
    expect([readHead(headFile)?.seq, attempts]).toEqual([1, 1]);
  });
});

describe('after a restart', () => {
  test('the chain goes on from records that the head file has not heard of, under new ids', async () => {
    const { chain, folder } = chainIn();
    add(chain);
    await chain.sync();
    const last = add(chain);
    const next = add(restart(folder).chain);
    expect(next).toMatchObject({ seq: 3, prev: last.hash });
    expect(next.id?.split('-')[0]).not.toBe(last.id?.split('-')[0]);
  });

  test('a cut log stays broken', async () => {
    const { chain, folder, file } = chainIn();
    add(chain);
    const last = add(chain);
    await chain.sync();
    writeLines(file, linesIn(file).slice(0, 1));
    expect(add(restart(folder).chain)).toMatchObject({ seq: 3, prev: last.hash });
  });

  test('a torn end is closed and owned up to', () => {
    const { chain, folder, file } = chainIn();
    const first = chain.append(RECORD);
    appendFileSync(file, '{"time');
    const again = restart(folder);
    const next = again.chain.append(RECORD);
    expect(linesIn(again.file)).toEqual([first, '{"time#torn', next]);
    expect(parse(next)).toMatchObject({ seq: 2, torn: [digest('{"time')] });
  });
});

describe('a full disk', () => {
  test('uses up no number, and the next record alone owns up to the torn line', () => {
    const { chain, file } = chainIn();
    const first = add(chain);
    withRoom(9, () => add(chain));
    expect(add(chain)).toMatchObject({ seq: 2, prev: first.hash, torn: [digest(RECORD.slice(0, 9))] });
    expect(add(chain)).not.toHaveProperty('torn');
    expect([linesIn(file)[1], chain.unsigned]).toEqual([`${RECORD.slice(0, 9)}#torn`, 3]);
  });

  test('is owned up to also if the file is moved away meanwhile', () => {
    const { chain, file } = chainIn();
    withRoom(9, () => add(chain));
    renameSync(file, join(tempFolder(), 'away'));
    const line = chain.append(RECORD);
    expect(readFileSync(file, 'utf8')).toBe(`${line}\n`);
    expect(parse(line)).toMatchObject({ seq: 1, torn: [digest(RECORD.slice(0, 9))] });
  });
});

test('a running chain does not go on from what somebody else put in its file', () => {
  const { chain, folder, file } = chainIn();
  const first = add(chain);
  appendFileSync(file, `${restart(folder).chain.append(recordLine('forged'))}\n`);
  expect(add(chain)).toMatchObject({ seq: 2, prev: first.hash });
});

describe('one writer', () => {
  test.each(['file', 'headFile'] as const)('a second with the same %s writes nothing and makes no key', (shared) => {
    const [first, second] = [chainIn(), chainIn()];
    add(first.chain);
    const key = (): never => {
      throw new Error('it made a key');
    };
    expect(() => add(new Chain({ ...second, [shared]: first[shared], key }))).toThrow(TAKEN);
    expect([linesIn(first.file).length, existsSync(second.file)]).toEqual([1, false]);
  });

  test('two logs can share a folder', () => {
    const { chain, folder } = chainIn();
    const other = new Chain({ ...chainIn(), file: join(folder, 'other.jsonl'), key: () => signingKey });
    expect([add(chain).seq, add(other).seq]).toEqual([1, 1]);
  });

  test('does not lock itself out when its key could not be read at first', () => {
    let reads = 0;
    const key = () => {
      if (++reads === 1) throw new Error('no key yet');
      return signingKey;
    };
    const chain = new Chain({ ...chainIn(), key });
    expect(() => add(chain)).toThrow('no key yet');
    expect([add(chain).seq, add(chain).seq, reads]).toEqual([1, 2, 2]);
  });

  test.each([
    ['EACCES', true],
    ['EROFS', true],
    ['EIO', false],
  ])("where the log's folder answers %s for a lock, it writes: %s", (code, writes) => {
    const { openSync } = fs;
    replace(fs, 'openSync', (...args: Parameters<typeof openSync>) => {
      if (String(args[0]).endsWith('/.audit.jsonl.lock')) throw systemError(code);
      return openSync(...args);
    });
    const { chain } = chainIn();
    if (writes) expect(add(chain).seq).toBe(1);
    else expect(() => add(chain)).toThrow(code);
  });
});
