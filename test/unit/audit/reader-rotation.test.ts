import {
  appendFileSync,
  fstatSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { describe, expect, it, vi } from 'vitest';
import { seal, sha256 } from '../../../src/audit/chain-record.ts';
import { LogFolder } from '../../../src/audit/log-folder.ts';
import { entriesFrom, LogReader, type Position } from '../../../src/audit/reader.ts';
import { isRotated } from '../../../src/audit/rotated-names.ts';
import { tempFolder } from '../../support/paths.ts';
import { countReads, numbers, records, watchReads } from './log-fixture.ts';

function fixture() {
  const folder = tempFolder();
  const file = join(folder, 'audit.jsonl');
  const put = (ending: string, text: string): void => {
    writeFileSync(file + ending, ending.endsWith('.gz') ? gzipSync(text) : text);
  };
  const readerAt = (position?: Position) => new LogReader(new LogFolder(file), position);
  return { folder, file, put, readerAt, reader: readerAt() };
}

/** The records' numbers, with the text of each gap in its place. */
async function take(reader: LogReader, most = Infinity): Promise<unknown[]> {
  const seen: unknown[] = [];
  for (let count = 0; count < most; count++) {
    const read = await reader.next();
    if (!read) break;
    if (read.gap !== undefined) seen.push(read.gap.replaceAll(reader.folder.file, 'LOG'));
    seen.push(read.entry.seq ?? Number(read.entry.requestId));
  }
  return seen;
}

/** Runs `change` after each listing, with the count of listings so far. */
function afterListings(folder: LogFolder, change: (count: number) => void): void {
  const list = folder.list.bind(folder);
  let count = 0;
  vi.spyOn(folder, 'list').mockImplementation(async () => {
    const listing = await list();
    change(++count);
    return listing;
  });
}

describe.concurrent('a reader', () => {
  it.for([true, false])('misses no file that one listing lacks (numbered: %s)', async (numbered) => {
    const { file, put, reader } = fixture();
    put('.hidden', records(1, 2, numbered));
    put('.1', records(3, 4, numbered));
    afterListings(reader.folder, (count) => {
      if (count === 1) renameSync(`${file}.hidden`, `${file}.2`);
    });
    expect(await take(reader)).toEqual(numbers(1, 4));
  });

  it('looks again before it passes a hole', async () => {
    const { file, put, reader } = fixture();
    put('.3', records(1, 2));
    put('.hidden', records(3, 4));
    put('', records(5, 6));
    expect(await take(reader, 2)).toEqual([1, 2]);
    renameSync(`${file}.hidden`, `${file}.2`);
    expect(await take(reader)).toEqual(numbers(3, 6));
  });

  it('reports a real hole once, and goes on', async () => {
    const { file, put, reader } = fixture();
    put('.3.gz', records(1, 2));
    put('', records(5, 5));
    expect(await take(reader)).toEqual([1, 2, 'records 3 to 4 are missing', 5]);
    appendFileSync(file, records(6, 6));
    expect(await take(reader)).toEqual([6]);
  });

  it('goes on by the numbers in a folder that is never at rest', async () => {
    const { file, put, reader } = fixture();
    put('', records(1, 2));
    expect(await take(reader)).toEqual([1, 2]);
    renameSync(file, `${file}.1`);
    put('', records(3, 4));
    afterListings(reader.folder, (count) => {
      renameSync(`${file}.${count}`, `${file}.${count + 1}`);
    });
    expect(await take(reader)).toEqual([3, 4]);
  });

  it("reads a plain file and a .gz of the same name, and logrotate's .backup", async () => {
    const { put, reader } = fixture();
    put('.1.gz', records(1, 2));
    put('.1', records(3, 4));
    put('-2026013109.backup', records(5, 5));
    put('', records(6, 7));
    expect(await take(reader)).toEqual(numbers(1, 7));
  });

  it.for([0, 15, 3000])('takes no notice of a .gz of which gzip has written %i bytes', async (length) => {
    const { file, put, reader } = fixture();
    put('.1', records(1, 500));
    writeFileSync(`${file}.1.gz`, gzipSync(records(1, 500)).subarray(0, length));
    expect(await take(reader)).toEqual(numbers(1, 500));
    put('', records(501, 501));
    expect(await take(reader)).toEqual([501]);
  });

  it('takes from the .gz what gunzip has not yet written', async () => {
    const { put, reader } = fixture();
    put('.1.gz', records(1, 9));
    put('.1', records(1, 9).slice(0, 700));
    put('', records(10, 10));
    expect(await take(reader)).toEqual(numbers(1, 10));
  });

  it('follows its file into a .gz, and that through a rename', async () => {
    const { file, put, reader } = fixture();
    const text = records(1, 30_000);
    put('', text);
    expect(await take(reader, 10)).toEqual(numbers(1, 10));
    put('.1.gz', text);
    rmSync(file);
    put('', records(30_001, 30_001));
    expect(await take(reader, 3000)).toEqual(numbers(11, 3010));
    renameSync(`${file}.1.gz`, `${file}.2.gz`);
    expect(await take(reader)).toEqual(numbers(3011, 30_001));
  });

  it('reads nothing at its old offset in a file that was emptied and has grown again', async () => {
    const { put, reader } = fixture();
    put('', records(1, 3000));
    expect(await take(reader, 1)).toEqual([1]);
    put('.1', records(1, 3000));
    put('', records(3001, 7000));
    expect(await take(reader)).toEqual(numbers(2, 7000));
  });

  it('finds its place again in a file whose end was cut', async () => {
    const { file, put, reader } = fixture();
    put('', records(1, 9));
    await take(reader);
    truncateSync(file, records(1, 2).length);
    appendFileSync(file, records(10, 11));
    expect(await take(reader)).toEqual([10, 11]);
  });

  it('reads what was written to a file after its rename, and no line before it is whole', async () => {
    const { file, put, reader } = fixture();
    put('', records(1, 2).trimEnd());
    expect(await take(reader)).toEqual([1]);
    renameSync(file, `${file}.1`);
    put('', '');
    expect(await take(reader)).toEqual([]);
    appendFileSync(`${file}.1`, `\n${records(3, 3)}`);
    put('', records(4, 4));
    expect(await take(reader)).toEqual([2, 3, 4]);
  });

  it('gives a record once that ends one file and begins the next', async () => {
    const { put, reader } = fixture();
    put('.3.gz', records(1, 3));
    put('.2.gz', records(3, 3));
    put('.1.gz', records(3, 4));
    put('', records(4, 5));
    expect(await take(reader)).toEqual(numbers(1, 5));
  });

  it('reports no gap when retention has deleted a file that was read in full', async () => {
    const { file, put, reader, readerAt } = fixture();
    put('.2.gz', records(1, 3));
    put('.1.gz', records(4, 4, false) + records(4, 5));
    put('', records(6, 6));
    await take(reader, 3);
    const restarted = readerAt(reader.position);
    rmSync(`${file}.2.gz`);
    for (const one of [reader, restarted, readerAt()]) expect(await take(one)).toEqual([4, 4, 5, 6]);
  });

  it('says that records without numbers may have gone with their file', async () => {
    const { file, put, reader, readerAt } = fixture();
    put('', records(1, 2, false));
    await take(reader);
    const restarted = readerAt(reader.position);
    rmSync(file);
    put('', records(9, 9, false));
    for (const one of [reader, restarted])
      expect(await take(one)).toEqual([expect.stringMatching(/may be missing/), 9]);
  });

  it('tells two files apart whose first records differ only in their ends', async () => {
    const { file, put, reader, readerAt } = fixture();
    const line = (seq: number) =>
      `{"time":"2026-01-01T00:00:00Z","event":"file","path":"${'a'.repeat(300)}","seq":${seq}}\n`;
    put('.1', line(1));
    put('', line(2));
    await take(reader, 1);
    rmSync(`${file}.1`);
    expect(await take(readerAt(reader.position))).toEqual([2]);
  });

  it('keeps no file open while it waits', async () => {
    const { folder, put, reader } = fixture();
    put('.1', records(1, 3000));
    put('', records(3001, 3001));
    await take(reader, 1);
    const open = readdirSync('/proc/self/fd').flatMap((fd) => {
      try {
        return readlinkSync(`/proc/self/fd/${fd}`);
      } catch {
        return [];
      }
    });
    expect(open.filter((path) => path.startsWith(folder))).toEqual([]);
  });
});

describe.concurrent('a damaged .gz', () => {
  function damaged(damage: (whole: Buffer) => Buffer, text = records(3, 900)) {
    const made = fixture();
    made.put('.2.gz', records(1, 2));
    writeFileSync(`${made.file}.1.gz`, damage(gzipSync(text, { level: 0 })));
    made.put('', records(901, 901));
    return made;
  }

  it('that is cut short gives each whole record that it has', async () => {
    const { reader } = damaged((whole) => whole.subarray(0, whole.indexOf('"seq":700,')));
    const gap = 'records 700 to 900 are missing; LOG.1.gz is damaged (unexpected end of file)';
    expect(await take(reader)).toEqual([...numbers(1, 699), gap, 901]);
  });

  it('that is cut short gives them also to a reader that has paused', async () => {
    const { reader } = damaged((whole) => whole.subarray(0, whole.indexOf('"seq":440,')));
    await take(reader, 3);
    await sleep(100);
    expect(await take(reader)).toEqual([...numbers(4, 439), expect.stringContaining('records 440 to 900'), 901]);
  });

  it('that is no gzip file is named where its records lack', async () => {
    const { reader } = damaged(() => Buffer.from('no gzip'));
    const gap = 'records 3 to 900 are missing; LOG.1.gz is damaged (incorrect header check)';
    expect(await take(reader)).toEqual([1, 2, gap, 901]);
  });

  it.for([1, 7])('is named once also where the log starts at %i and has no hole', async (first) => {
    const { file, put, reader } = fixture();
    writeFileSync(`${file}.2.gz`, 'no gzip');
    put('.1', records(first, first));
    put('', records(first + 1, first + 1));
    const gaps = (await take(reader)).filter((seen) => typeof seen === 'string');
    expect(gaps).toEqual(['LOG.2.gz is damaged (incorrect header check)']);
  });

  it('is named although no record follows', async () => {
    const { file } = damaged((whole) => whole.subarray(0, 5000));
    rmSync(file);
    const said: string[] = [];
    for await (const { gap } of entriesFrom(file, undefined, (where) => said.push(where))) expect(gap).toBeUndefined();
    expect(said).toEqual([`${file}.1.gz is damaged (unexpected end of file)`]);
  });

  it('gives no record that the damage has changed', async () => {
    const lines = records(3, 900).trimEnd().split('\n');
    const text = lines.map((line) => `${seal(line.slice(0, -1)).line}\n`).join('');
    const { reader } = damaged(
      (whole) => whole.fill('x', whole.indexOf(sha256('5')), whole.indexOf(sha256('5')) + 1),
      text,
    );
    const gaps = ['records 5 to 5 are missing', 'LOG.1.gz is damaged (incorrect data check)'];
    expect(await take(reader)).toEqual([...numbers(1, 4), gaps[0], ...numbers(6, 900), gaps[1], 901]);
  });

  it('that is still being written is waited for', async () => {
    const { file, reader } = damaged((whole) => whole.subarray(0, 5000));
    afterListings(reader.folder, (count) => {
      if (count === 2) writeFileSync(`${file}.1.gz`, gzipSync(records(3, 900), { level: 0 }));
    });
    expect(await take(reader)).toEqual(numbers(1, 901));
  });
});

it('waits for a file that it cannot read, since its records are on disk', async () => {
  const { file, put, reader } = fixture();
  put('.2', records(1, 2));
  put('.1', records(3, 4));
  put('', records(5, 5));
  const { ino } = statSync(`${file}.1`);
  const failing = await watchReads((fd) => {
    if (fstatSync(fd).ino === ino) throw Object.assign(new Error('i/o error'), { code: 'EIO' });
  });
  await expect(take(reader).finally(failing.stop)).rejects.toThrow(`${file}.1 cannot be read: i/o error`);
  expect(await take(reader)).toEqual(numbers(1, 5));
});

it('lists each file of the log once, oldest first', async () => {
  const { file, put } = fixture();
  put('.2.gz', records(1, 2));
  put('.2', records(3, 4));
  put('.1', records(5, 6));
  writeFileSync(`${file}.1.gz`, readFileSync(`${file}.2.gz`).subarray(0, 12));
  put('', records(7, 7));
  const files = await new LogFolder(file).files();
  expect(files.map(({ path }) => basename(path).slice('audit.jsonl'.length))).toEqual(['.2.gz', '.2', '.1', '']);
});

it.each([
  ['audit.jsonl-2026013109.backup', true],
  ['audit.jsonl.1-2026013109.backup', true],
  ['audit.jsonl.backup', false],
  ['other.jsonl-2026013109.backup', false],
])('%s is a rotated file: %s', (name, expected) => {
  expect(isRotated('/log/audit.jsonl', name)).toBe(expected);
});

describe('the work of reading', () => {
  it('grows evenly with the number of files', async () => {
    const workFor = async (files: number): Promise<number> => {
      const { put, reader } = fixture();
      for (const seq of numbers(1, files)) put(`.${files - seq + 1}.gz`, records(seq, seq));
      const list = vi.spyOn(reader.folder, 'list');
      const work = await countReads(async () => {
        expect(await take(reader)).toEqual(numbers(1, files));
      });
      expect(list.mock.calls.length).toBeLessThan(6);
      return work.reads;
    };
    expect((await workFor(200)) / (await workFor(100))).toBeLessThan(2.1);
  });

  it.each(['', '.1.gz'])('is none for a poll at the end of audit.jsonl%s', async (ending) => {
    const { file, put } = fixture();
    put('.2.gz', records(1, 100));
    put(ending, records(101, 200));
    let position: Position | undefined;
    const poll = async (): Promise<void> => {
      for await (const { after } of entriesFrom(file, position)) position = after;
    };
    await poll();
    expect([position?.seq, (await countReads(poll)).reads]).toEqual([200, 0]);
  });
});
