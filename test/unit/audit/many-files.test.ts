import { readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { findRotatedEnd } from '../../../src/audit/rotated-end.ts';
import { LogIndex } from '../../../src/audit/search/log-index.ts';
import { verifyLog, type Verification } from '../../../src/history/verify.ts';
import { replace } from './chain-faults.ts';
import { newChain, recordLine } from './chain-fixture.ts';
import { numbers, watchReads } from './log-fixture.ts';

const FILES = 60;

/** A record and a checkpoint in each file. The last is the log's own. */
function logOf(count: number) {
  const { chain, file, folder, publicKey } = newChain();
  const paths = numbers(1, count).map((number) => (number < count ? `${file}.${count - number}` : file));
  for (const path of paths) {
    chain.append(recordLine('uptime'));
    chain.checkpoint();
    renameSync(file, path);
  }
  const config = join(folder, 'policy.yaml');
  writeFileSync(config, JSON.stringify({ version: 1, audit: { file, signingKey: 'key' } }), { mode: 0o600 });
  const ways = { '--config': { config, paths: [] }, '--key': { key: publicKey, paths } };
  return { chain, file, paths, ways: ways satisfies Record<string, Verification> };
}

async function mostOpen(work: () => Promise<void>): Promise<number> {
  const open = (): number => readdirSync('/proc/self/fd').length;
  const before = open();
  let most = before;
  const { stop } = await watchReads(() => (most = Math.max(most, open())));
  await work().finally(stop);
  return most - before;
}

function pack(path: string, to = `${path}.gz`): void {
  writeFileSync(to, gzipSync(readFileSync(path)));
  rmSync(path);
}

describe.each(['--config', '--key'] as const)('verify %s', (way) => {
  test('holds few files open', async () => {
    const { ways } = logOf(FILES);
    const open = await mostOpen(async () => {
      expect(await verifyLog(ways[way])).toMatchObject({ findings: [], first: 1, last: { seq: 2 * FILES } });
    });
    expect(open).toBeLessThan(FILES / 3);
  });

  /** Acts when the first checkpoint has been read. */
  function meanwhile(act: () => void): void {
    const undo = replace(Buffer.prototype, 'lastIndexOf', function (this: Buffer, text: string) {
      undo();
      act();
      return this.lastIndexOf(text);
    });
  }

  test('follows the files that are rotated and compressed meanwhile', async () => {
    const { file, ways } = logOf(4);
    meanwhile(() => {
      pack(`${file}.2`);
      renameSync(`${file}.1`, `${file}.7`);
      pack(file, `${file}-20260131T090005.120Z.gz`);
    });
    expect(await verifyLog(ways[way])).toMatchObject({ findings: [], first: 1, last: { seq: 8 } });
  });

  test('begins again if files are deleted meanwhile', async () => {
    const { paths, ways } = logOf(4);
    meanwhile(() => {
      for (const path of paths.slice(0, 2)) rmSync(path);
    });
    expect(await verifyLog(ways[way])).toMatchObject({ findings: [{ fault: 'start-missing' }], first: 5 });
  });

  test('names a .gz whose end is damaged', async () => {
    const { file, ways } = logOf(3);
    pack(`${file}.1`);
    writeFileSync(`${file}.1.gz`, readFileSync(`${file}.1.gz`).subarray(0, -4));
    await expect(verifyLog(ways[way])).rejects.toThrow(`${file}.1.gz: unexpected end of file`);
  });

  test('reads a .gz that only has the name of a plain file', async () => {
    const { file, paths, ways } = logOf(3);
    writeFileSync(`${file}.1.gz`, gzipSync(`${recordLine('forged')}\n`));
    paths.push(`${file}.1.gz`);
    expect(await verifyLog(ways[way])).toMatchObject({ findings: [{ fault: 'unchained' }] });
  });
});

test('a start holds few files open', async () => {
  const { file } = logOf(FILES);
  const open = await mostOpen(async () => {
    expect((await findRotatedEnd(file, undefined)).head?.seq).toBe(2 * FILES);
  });
  expect(open).toBeLessThan(FILES / 3);
});

test("the console's index holds few files open", async () => {
  const { file } = logOf(FILES);
  const open = await mostOpen(async () => {
    const index = new LogIndex(file);
    await index.page({}, undefined, 1000);
    index.close();
    expect(index.status).toMatchObject({ records: 2 * FILES });
  });
  expect(open).toBeLessThan(FILES / 3);
});
