import fs, { readdirSync, readFileSync, renameSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test, vi } from 'vitest';
import { LogFile } from '../../../src/audit/file.ts';
import { entriesFrom } from '../../../src/audit/reader.ts';
import { verifyLog } from '../../../src/history/verify.ts';
import { tempFolder } from '../../support/paths.ts';
import { replace, systemError } from './chain-faults.ts';
import { linesIn, newChain, recordLine } from './chain-fixture.ts';

/* Each test puts a writer between two of logrotate's steps. */

function rotatedLog(): { log: LogFile; file: string; folder: string } {
  const folder = tempFolder();
  const file = join(folder, 'audit.jsonl');
  writeFileSync(`${file}.1`, 'old\n');
  return { log: new LogFile(file, 'blocking'), file, folder };
}

const allLines = (folder: string): string[] => readdirSync(folder).flatMap((name) => linesIn(join(folder, name)));

test('a writer leaves it to logrotate to create the new file', () => {
  const { log, file, folder } = rotatedLog();
  utimesSync(folder, new Date(), new Date(Date.now() + 60_000));
  const clock = vi.spyOn(performance, 'now').mockReturnValue(0);
  onTestFinished(() => {
    clock.mockRestore();
  });
  replace(Atomics, 'wait', () => {
    writeFileSync(file, 'created\n', { flag: 'wx' });
  });
  log.append('new');
  expect(linesIn(file)).toEqual(['created', 'new']);
});

test('a slow logrotate that moves the new file away twice in an hour loses nothing', () => {
  const { log, file, folder } = rotatedLog();
  for (const line of ['a', 'b', 'c']) {
    log.append(line);
    renameSync(file, `${file}-2026013109.backup`);
  }
  expect(allLines(folder).sort()).toEqual(['a', 'b', 'c', 'old']);
});

test.each([
  ['an empty file is replaced', '', ['new', 'old']],
  ['a file with records stays, and the write fails', 'theirs\n', ['old', 'theirs']],
])('where the account may not write the new file, %s', (_, text, lines) => {
  const { log, file, folder } = rotatedLog();
  writeFileSync(file, text, { mode: 0o400 });
  const { openSync, statSync } = fs;
  // Root may write any file.
  replace(fs, 'openSync', (path: string, flags: number, mode?: number) => {
    const readOnly = statSync(path, { throwIfNoEntry: false })?.mode === 0o100400;
    if (readOnly && flags & fs.constants.O_WRONLY) throw systemError('EACCES');
    return openSync(path, flags, mode);
  });
  const append = (): void => {
    log.append('new');
  };
  if (text === '') append();
  else expect(append).toThrow('EACCES');
  expect([allLines(folder).sort(), readdirSync(folder).length]).toEqual([lines, 2]);
});

test.each([
  ['is renamed', { packed: 'never', removed: false }, 0],
  ['is read by gzip, which removes it later', { packed: 'before', removed: false }, 1],
  ['is compressed and removed', { packed: 'before', removed: true }, 1],
  ['is compressed just after the write', { packed: 'after', removed: true }, 1],
])('the chain verifies if the file that is open for a record %s', async (_, { packed, removed }, repeats) => {
  const { chain, file, folder, publicKey } = newChain();
  chain.append(recordLine('first'));
  const old = `${file}.1`;
  const pack = (): void => {
    writeFileSync(`${old}.gz`, gzipSync(readFileSync(old)));
    if (removed) rmSync(old);
  };
  const undo = replace(fs, 'writeSync', (fd: number, bytes: Buffer) => {
    undo();
    renameSync(file, old);
    if (packed === 'before') pack();
    const written = fs.writeSync(fd, bytes);
    if (packed === 'after') pack();
    return written;
  });
  chain.append(recordLine('late'));
  chain.checkpoint();
  if (packed !== 'never') rmSync(old, { force: true });
  expect(linesIn(file).filter((line) => line.includes('late'))).toHaveLength(repeats);
  const paths = readdirSync(folder).flatMap((name) => (name.startsWith('audit') ? [join(folder, name)] : []));
  expect(await verifyLog({ key: publicKey, paths })).toMatchObject({ findings: [], last: { seq: 3 } });
});

test('verify takes what a shell made of audit.jsonl* while gzip was at work', async () => {
  const { chain, file, publicKey } = newChain();
  for (const number of [2, 1]) {
    chain.checkpoint();
    renameSync(file, `${file}.${number}`);
  }
  writeFileSync(`${file}.2.gz`, gzipSync(readFileSync(`${file}.2`)));
  rmSync(`${file}.2`);
  writeFileSync(`${file}.1.gz`, gzipSync(readFileSync(`${file}.1`)).subarray(0, 40));
  writeFileSync(`${file}.hmac-key`, 'not a record\n');
  const paths = ['.1', '.1.gz', '.2', '.hmac-key'].map((ending) => file + ending);
  expect(await verifyLog({ key: publicKey, paths })).toMatchObject({ findings: [], first: 1, last: { seq: 2 } });
});

test.each([1, 2])('a record that is repeated after a file of %i is read once, and verifies', async (count) => {
  const { chain, file, folder, publicKey } = newChain();
  for (let seq = 1; seq <= 5; seq++) chain.append(recordLine('uptime'));
  chain.checkpoint();
  const lines = linesIn(file).map((line) => `${line}\n`);
  const paths = [`${file}.1.gz`, `${file}.2.gz`] as const;
  writeFileSync(paths[1], gzipSync(lines.slice(0, count).join('')));
  writeFileSync(paths[0], gzipSync(lines.slice(count - 1).join('')));
  utimesSync(paths[1], 1, 1);
  rmSync(file);
  expect(await verifyLog({ key: publicKey, paths })).toMatchObject({ findings: [], last: { seq: 6 } });
  const config = join(folder, 'policy.yaml');
  writeFileSync(config, JSON.stringify({ version: 1, audit: { file, signingKey: 'key' } }), { mode: 0o600 });
  expect(await verifyLog({ config, paths: [] })).toMatchObject({ findings: [], last: { seq: 6 } });
  const read = [];
  for await (const { entry, gap } of entriesFrom(file, undefined)) read.push(gap ?? entry.seq);
  expect(read).toEqual([1, 2, 3, 4, 5, 6]);
});
