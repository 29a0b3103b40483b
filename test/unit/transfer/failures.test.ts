import { describe, expect, test } from 'vitest';
import type { Guard, Operation } from '../../../src/transfer/guard.ts';
import { MemoryReservation } from '../../../src/transfer/memory.ts';
import { RsyncErrors } from '../../../src/transfer/rsync-errors.ts';
import { OPEN, statusPacket, TYPE } from '../../../src/transfer/sftp-wire.ts';
import { play } from './fixture.ts';
import { openSftp } from './sftp-client.ts';

const ZERO = Buffer.alloc(8);
const failing = (words: string, ...types: (number | string)[]) => ({
  quirk: (type: number | string) => (types.includes(type) ? statusPacket(4, words) : undefined),
});

describe('SFTP', () => {
  test('an open file has one record for each kind of failure, however many packets fail', async () => {
    const fsync = 'fsync@openssh.com';
    const { ask, open, records } = await openSftp(failing('no room', TYPE.write, TYPE.read, TYPE.close, fsync));
    const handle = await open('keep/n', OPEN.read | OPEN.write | OPEN.create);
    for (let round = 0; round < 3; round++) {
      await ask(TYPE.write, handle, ZERO, 'data');
      await ask(TYPE.read, handle, ZERO, 10);
      await ask(fsync, handle);
    }
    await ask(TYPE.close, handle);
    const failed = ['fsync /h/keep/n', 'write /h/keep/n 0', 'read /h/keep/n 0', 'close /h/keep/n'];
    expect(records).toEqual(['open-write /h/keep/n', ...failed.map((what) => `${what} failed: no room`)]);
  });

  test.each([
    ['', 'Failure'],
    [`refused ghp_${'a1'.repeat(18)}`, 'refused ghp_%MASKED%'],
    ['x'.repeat(100_000), `${'x'.repeat(512)}[... 4096 characters in all]`],
  ])('error %# is masked and bounded, and follows the record that allowed it', async (words, error) => {
    const { ask, records } = await openSftp(failing(words, TYPE.mkdir));
    await ask(TYPE.mkdir, 'all/d', 0);
    expect(records).toEqual(['mkdir /h/all/d', `mkdir /h/all/d failed: ${error}`]);
  });
});

test.each([
  ['\x01scp: no\n', 'write /h/all failed: scp: no'],
  ['\0\x01scp: no\n', 'write /h/all/f 1 failed: scp: no'],
  ['\0\0\x01scp: no\n', 'write /h/all/f 1 failed: scp: no'],
  ['\0\0', 'write /h/all/f 1 failed: one end of the transfer went away before the file was confirmed'],
])('an scp -O that answers %j', async (answers, record) => {
  expect((await play('scp -t all', 'C0644 1 f\nx\0', answers)).records.at(-1)).toBe(record);
});

describe('rsync', () => {
  function listen() {
    const records: string[] = [];
    const recordFailure = ({ operation, path }: Operation) => records.push(`${operation} ${path}`);
    const errors = new RsyncErrors({ recordFailure } as unknown as Guard, false, ['/d/']);
    const memory = new MemoryReservation('bot');
    errors.expect(
      ['/d/.rc', '/d/.my.backup'].map((path) => ({ operation: 'write', path })),
      memory,
    );
    memory.release();
    return { errors, records };
  }

  test.each([
    ['rsync: [receiver] mkstemp "/d/.f.txt.Ab12Cd" failed: Permission denied (13)', ['write /d/f.txt']],
    ['rsync: mkstemp "/d/.rc.Ab12Cd" failed: Permission denied (13)', ['write /d/.rc']],
    ['rsync: [receiver] write failed on "/d/.my.backup": No space left on device (28)', ['write /d/.my.backup']],
    ['rsync: [receiver] rename "/d/.f.Ab12Cd" -> "f": Is a directory (21)', ['write /d/f']],
    ['rsync: [generator] recv_generator: mkdir "/d/a\\#012"b" failed: Permission denied (13)', ['mkdir /d/a\n"b']],
    ['rsync: [generator] failed to set times on "/d/.": Operation not permitted (1)', ['setstat /d']],
    ['rsync: [generator] delete_file: unlink(s/old) failed: Permission denied (13)', ['delete /d/s/old']],
    ['rsync: [generator] symlink "/d/delete" -> "t" failed: Permission denied (13)', ['symlink /d/delete']],
    ['rsync error: errors selecting input/output files, dirs (code 3)', ['write /d']],
    ['Welcome to "/d"', []],
  ])('%s, on stderr or in a frame, however it is cut', (line, expected) => {
    const text = Buffer.from(`${line}\n`);
    const frames = Buffer.concat([Buffer.of(2, 0, 0, 7, 8, 8, 0, 0, 0, 7, text.length, 0, 0, 8), text]);
    for (const [way, bytes] of [
      ['inLines', text],
      ['inFrames', frames],
    ] as const) {
      const { errors, records } = listen();
      const watcher = errors[way]();
      for (const byte of bytes) watcher(Buffer.of(byte));
      watcher(bytes);
      expect(records).toEqual(expected);
    }
  });

  test('a flood of complaints is cut off', () => {
    const { errors, records } = listen();
    errors.inLines()(Buffer.from(Array.from({ length: 500 }, (_, at) => `rsync: open "${at}" failed\n`).join('')));
    expect(records).toHaveLength(102);
  });
});
