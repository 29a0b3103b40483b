import fs, {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { basename, join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test, vi } from 'vitest';
import { linkOf } from '../../../src/audit/chain-record.ts';
import { compressRotated } from '../../../src/audit/compress.ts';
import { openAuditLog } from '../../../src/audit/log.ts';
import { LogFolder } from '../../../src/audit/log-folder.ts';
import { expiredFiles, isStored } from '../../../src/audit/retention.ts';
import { rotateIfDue } from '../../../src/audit/rotate.ts';
import { isRotated } from '../../../src/audit/rotated-names.ts';
import { loadPolicy } from '../../../src/config/load.ts';
import { verifyLog } from '../../../src/history/verify.ts';
import { LogKeeper } from '../../../src/service/log-keeper.ts';
import { starterPolicy } from '../../../src/setup/starter.ts';
import { tempFolder } from '../../support/paths.ts';
import { waitUntil } from '../../support/process.ts';
import { replace, systemError } from './chain-faults.ts';
import { linesIn, newChain, recordLine } from './chain-fixture.ts';

function policyFrom(text: string): ReturnType<typeof loadPolicy> {
  const file = join(tempFolder(), 'policy.yaml');
  writeFileSync(file, text, { mode: 0o600 });
  return loadPolicy(file);
}

const policyWith = (audit: object, more: object = {}) =>
  policyFrom(JSON.stringify({ version: 1, listen: { hostKey: 'k' }, audit, ...more }));

/** Records 1 to 6 in three old files, and 7 and 8 in the log's own. */
function oldLog(now = 1000) {
  const made = newChain();
  const { chain, file, publicKey } = made;
  const old = [3, 2, 1].map((number) => `${file}.${number}`);
  vi.useFakeTimers({ now, toFake: ['Date'] });
  for (const path of [...old, file]) {
    chain.append(recordLine('uptime'));
    chain.checkpoint();
    renameSync(file, path);
    utimesSync(path, 1, 1);
  }
  vi.useRealTimers();
  const rotated = (): string[] =>
    readdirSync(made.folder).flatMap((name) => (isRotated(file, name) ? [join(made.folder, name)] : []));
  return {
    ...made,
    old: old as [string, string, string],
    rotated,
    expired: async () => (await expiredFiles(new LogFolder(file), 5000, () => true)).map(({ path }) => path),
    faults: async () =>
      (await verifyLog({ key: publicKey, paths: [file, ...rotated()] })).findings.map(({ fault }) => fault),
    keeper: (audit: object) => {
      const said: string[] = [];
      const settings = { chains: new Map([[file, chain]]), feeds: [] };
      const log = openAuditLog({ file, chain });
      const context = { policy: policyWith({ file, ...audit }), log, stopping: false, settings };
      new LogKeeper(context, (text) => said.push(text)).review();
      return said;
    },
  };
}

describe('the policy', () => {
  test('that init writes rotates, and deletes nothing', () => {
    const { rotate, logRetentionSeconds } = policyFrom(starterPolicy('127.0.0.1', 22, 'audit.jsonl'));
    expect([rotate, logRetentionSeconds]).toEqual([{ bytes: 64 * 2 ** 20 }, undefined]);
  });

  test.each([
    [{ file: 'a', retention: '0d' }, {}, 'not a length of time'],
    [{ file: 'a', rotate: { every: 'daily' } }, {}, 'not a length of time'],
    [{ syslog: true, rotate: true }, {}, 'add audit.file'],
    [{ file: 'a', retention: '1d' }, { listen: undefined }, 'retention needs serve'],
  ])('is refused with %j and %j', (audit, more, message) => {
    expect(() => policyWith(audit, more)).toThrow(message);
  });
});

describe('rotating', () => {
  test('is due by size or in a new period, and keeps the mode', () => {
    const { file, rotated } = oldLog();
    const { size } = statSync(file);
    chmodSync(file, 0o640);
    rotateIfDue(file, { bytes: size + 1 });
    rotateIfDue(file, { bytes: size + 1, seconds: 2 ** 40 });
    expect(rotated()).toHaveLength(3);
    rotateIfDue(file, { bytes: size + 1, seconds: 86_400 });
    expect(statSync(file)).toMatchObject({ size: 0, mode: 0o100640 });
    for (let count = 0; count < 20; count++) {
      writeFileSync(file, 'x\n');
      rotateIfDue(file, { bytes: 2 });
    }
    expect(rotated()).toHaveLength(24);
  });

  test('does not move a link', () => {
    const { file } = oldLog();
    symlinkSync(file, `${file}.link`);
    expect(() => {
      rotateIfDue(`${file}.link`, { bytes: 1 });
    }).toThrow('symbolic link');
  });

  test.each(['renameSync', 'openSync'] as const)('warns once if %s fails, and records go on', async (name) => {
    const { chain, file, keeper, faults, rotated } = oldLog();
    const said = keeper({ rotate: { bytes: 1 } });
    const real = fs[name] as (...args: unknown[]) => unknown;
    const undo = replace(fs, name, (path: string, second: unknown, ...rest: unknown[]) => {
      if (path === file && (typeof second === 'string' || Number(second) & fs.constants.O_CREAT))
        throw systemError('EPERM');
      return real(path, second, ...rest);
    });
    chain.checkpoint();
    chain.checkpoint();
    undo();
    expect(said).toEqual([`warning: cannot rotate ${file}: EPERM`]);
    expect([linesIn(file).length, rotated().length, await faults()]).toEqual([4, 3, []]);
  });
});

describe('compressing', () => {
  test("finishes what a crash left, keeps the time, and leaves logrotate's files alone", async () => {
    const { file, folder, old, rotated } = oldLog();
    const text = readFileSync(file, 'utf8');
    rotateIfDue(file, { bytes: 1 });
    const own = rotated().find((path) => !old.includes(path)) ?? '';
    writeFileSync(`${own}.gz`, 'stale');
    writeFileSync(join(folder, '.audit.jsonl.compressing'), 'half');
    await compressRotated(file);
    expect(rotated().sort()).toEqual([`${own}.gz`, ...old].sort());
    expect([String(gunzipSync(readFileSync(`${own}.gz`))), statSync(`${own}.gz`).mtimeMs]).toEqual([text, 1000]);
  });

  test('keeps a plain file that has grown meanwhile', async () => {
    const { file, old, rotated } = oldLog();
    rotateIfDue(file, { bytes: 1 });
    const own = rotated().find((path) => !old.includes(path)) ?? '';
    const undo = replace(fs.promises, 'rename', (from: string, to: string) => {
      undo();
      fs.appendFileSync(own, 'late\n');
      return fs.promises.rename(from, to);
    });
    await compressRotated(file);
    await compressRotated(file);
    expect([existsSync(own), String(gunzipSync(readFileSync(`${own}.gz`))).slice(-5)]).toEqual([false, 'late\n']);
  });
});

describe('retention', () => {
  test('takes the oldest files up to one that is young, and never the current one', async () => {
    const { old, expired } = oldLog();
    expect(await expired()).toEqual(old);
    utimesSync(old[1], 9, 9);
    expect(await expired()).toEqual([old[0]]);
  });

  test('keeps young records, whatever the time of their file', async () => {
    expect(await oldLog(Date.now()).expired()).toEqual([]);
  });

  test('makes no hole behind a file that cannot be read just now', async () => {
    const { old, expired } = oldLog();
    const { open } = fs.promises;
    const undo = replace(fs.promises, 'open', (path: string, flags: number) =>
      path === old[1] ? Promise.reject(systemError('EMFILE')) : open(path, flags),
    );
    await expect(expired()).rejects.toThrow('EMFILE');
    undo();
    expect(await expired()).toEqual(old);
  });

  test("of another chain's files excuses no missing start in this one", async () => {
    const { file, old, keeper, faults } = oldLog();
    const other = oldLog(1).old.map((path, at) => {
      renameSync(path, `${file}-2020010${at}`);
      return `${file}-2020010${at}`;
    });
    for (const path of old) utimesSync(path, new Date(), new Date());
    keeper({ retention: '1d' });
    await waitUntil('it deletes', () => !existsSync(other[1] ?? ''));
    for (const path of [other[2] ?? '', old[0]]) rmSync(path);
    expect(await faults()).toEqual(['start-missing']);
  });

  test('leaves what only has the name of a rotated file', async () => {
    const { file, old, expired } = oldLog();
    renameSync(oldLog().old[0], `${file}-20200101`);
    writeFileSync(`${file}.old`, `${recordLine('unchained')}\n`);
    writeFileSync(`${file}.9.gz`, 'no gzip');
    for (const ending of ['.old', '.9.gz']) utimesSync(file + ending, 1, 1);
    mkdirSync(`${file}.8`);
    expect(await expired()).toEqual(old);
  });

  test('does not cover up a file that somebody removed', async () => {
    const { old, keeper, faults } = oldLog();
    rmSync(old[1]);
    keeper({ retention: '1d' });
    await waitUntil('the file after the hole is deleted', () => !existsSync(old[2]));
    expect([existsSync(old[0]), await faults()]).toEqual([true, ['removed']]);
  });

  test('counts a file as stored once the sink is in a later one of this chain', async () => {
    const { file } = oldLog();
    const [first] = await expiredFiles(new LogFolder(file), 5000, () => true);
    const at = (seq?: number, log = file, time = '2999') => ({
      log,
      position: { start: 0, end: 1, mark: '', time, seq },
    });
    const cursors = [at(3), at(2), at(), at(3, '/other'), at(99, file, '1969'), { log: file }, undefined];
    expect(cursors.filter((cursor) => first && isStored(file, first, cursor))).toEqual([at(3)]);
  });

  test.each([
    ['written', 1],
    ['signed', 2],
  ])('deletes nothing if its record cannot be %s', async (_, failing) => {
    const { old, keeper } = oldLog();
    const { writeSync } = fs;
    let lines = 0;
    replace(fs, 'writeSync', (fd: number, bytes: Buffer, ...rest: []) => {
      if (bytes.includes('"prev"') && ++lines === failing) throw systemError('ENOSPC');
      return writeSync(fd, bytes, ...rest);
    });
    const said = keeper({ retention: '1d' });
    await waitUntil('it has ended', () => said.length > 0 || !existsSync(old[0]));
    expect([old.map(existsSync), said]).toEqual([[true, true, true], [expect.stringContaining('cannot delete')]]);
  });

  test('excuses a late start only once it is signed, and only as far as it says', async () => {
    const { chain, old, faults } = oldLog();
    const lastHash = linkOf(Buffer.from(linesIn(old[1])[1] ?? ''))?.hash;
    const files = old.map((path) => basename(path));
    chain.append(recordLine('', { event: 'retention', firstSeq: 1, lastSeq: 4, lastHash, files }));
    rmSync(old[0]);
    expect(await faults()).toEqual(['start-missing']);
    chain.checkpoint();
    expect(await faults()).toEqual([]);
    rmSync(old[1]);
    expect(await faults()).toEqual([]);
    const text = readFileSync(old[2], 'utf8');
    writeFileSync(old[2], text.replace('"checkpoint"', '"checkmate"'));
    expect(await faults()).toEqual(['changed']);
    writeFileSync(old[2], text.slice(text.indexOf('\n') + 1));
    expect(await faults()).toEqual(['start-missing']);
  });
});
