import childProcess from 'node:child_process';
import fs, { closeSync, mkdirSync, readdirSync, statSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { endsTorn, findEnd, formatHead, readHead } from '../../../src/audit/head.ts';
import { openLocked } from '../../../src/audit/lock.ts';
import { ORIGIN, seal, sha256, type Head } from '../../../src/audit/chain-record.ts';
import { tempFolder } from '../../support/paths.ts';
import { replace } from './chain-faults.ts';

const openFiles = (): number => readdirSync('/proc/self/fd').length;

function fileOf(text: string): string {
  const file = join(tempFolder(), 'audit.jsonl');
  writeFileSync(file, text);
  return file;
}

describe('the lock', () => {
  test('is private, and has one holder until it is closed', () => {
    const file = join(tempFolder(), 'lock');
    const fd = openLocked(file);
    const before = openFiles();
    expect(() => openLocked(file)).toThrow('another hopgate serve writes it; give each its own file');
    expect([statSync(file).mode & 0o777, openFiles()]).toEqual([0o600, before]);
    closeSync(fd);
    closeSync(openLocked(file));
  });

  test('is not taken through a symbolic link', () => {
    const file = fileOf('');
    symlinkSync(file, `${file}.link`);
    expect(() => openLocked(`${file}.link`)).toThrow('ELOOP');
  });

  test('says what to install where flock is missing', () => {
    const file = fileOf('');
    replace(fs, 'existsSync', () => false);
    expect(() => openLocked(file)).toThrow('/usr/bin/flock and /bin/flock are missing; install util-linux');
  });

  test.each([
    [1, 'flock: No locks available\n', 'flock: No locks available'],
    [null, '', ''],
  ])('does not blame another service when flock ends with %s and %j', (status, stderr, cause) => {
    const file = fileOf('');
    replace(childProcess, 'spawnSync', () => ({ status, stderr: Buffer.from(stderr) }));
    expect(() => openLocked(file)).toThrow(new Error(`cannot lock ${file}: ${cause}`));
  });
});

describe('the head file', () => {
  const HEAD = { seq: 42, hash: sha256('x') };
  const TEXT = `0000000000000042 ${HEAD.hash}\n`;

  test('is read as it was written', () => {
    expect([formatHead(HEAD), readHead(fileOf(TEXT))]).toEqual([TEXT, HEAD]);
  });

  test('says nothing if it is absent, empty or zeroed', () => {
    for (const file of [`${fileOf('')}.absent`, fileOf(''), fileOf('\0'.repeat(82))])
      expect(readHead(file)).toBeUndefined();
  });

  test.each([TEXT.slice(1), TEXT.slice(0, -1), `x${TEXT}`, `${TEXT}x`, `${TEXT}\0`])('is damaged as %j', (text) => {
    const file = fileOf(text);
    expect(() => readHead(file)).toThrow(`${file} is damaged; remove it to go on from the log's last record`);
  });
});

describe('where the chain goes on', () => {
  function recordAfter({ seq, hash: prev }: Head, event = 'query'): { head: Head; line: string } {
    const { line, hash } = seal(JSON.stringify({ time: 't', event, seq: seq + 1, prev }).slice(0, -1));
    return { head: { seq: seq + 1, hash }, line: `${line}\n` };
  }
  const one = recordAfter(ORIGIN);
  const two = recordAfter(one.head);
  const three = recordAfter(two.head);
  const forged = recordAfter(one.head, 'forged');
  const WHOLE = one.line + two.line + three.line;

  test.each<[string, string, Head | undefined, Head | undefined, string[]]>([
    ['no record', '', undefined, undefined, []],
    ['no head', WHOLE, undefined, three.head, []],
    ['a head at the end', WHOLE, three.head, three.head, []],
    ['a head that lags', WHOLE, one.head, three.head, []],
    ['a cut log', one.line, two.head, two.head, []],
    ['a rewritten log', one.line + forged.line + recordAfter(forged.head).line, two.head, two.head, []],
    ['a jump in the numbers', recordAfter({ ...one.head, seq: 7 }).line, one.head, one.head, []],
    ['an old record among the new', two.line + one.line + three.line, one.head, one.head, []],
    ['a record without its newline', WHOLE.slice(0, -1), one.head, two.head, [three.line.slice(0, -1)]],
    ['torn lines and junk at the end', `${one.line}a#torn\njunk\nb`, one.head, one.head, ['b', 'a']],
    ['a torn line that was owned up to', `${two.line}a#torn\n${three.line}`, one.head, three.head, []],
  ])('with %s', (_, text, known, head, torn) => {
    const file = fileOf(text);
    const before = openFiles();
    expect(findEnd(file, known)).toEqual({ head, torn: torn.map(sha256) });
    expect(openFiles()).toBe(before);
  });

  test.each([
    ['.1', '.2', '.3'],
    ['.3', '.2', '.1'],
    ['.2', '.1', '.3'],
  ])('after rotation to %s, %s and %s, the newest plain file counts', (...suffixes) => {
    const file = fileOf('');
    const decoys = ['.4.gz', '.backup'];
    [...suffixes, ...decoys].forEach((suffix, index) => {
      writeFileSync(file + suffix, ([one, two, three][index] ?? forged).line);
      utimesSync(file + suffix, index + 1, index + 1);
    });
    mkdirSync(`${file}.5`);
    symlinkSync('gone', `${file}.6`);
    expect([findEnd(file, undefined).head, findEnd(file, ORIGIN).head]).toEqual([three.head, three.head]);
  });

  test('a file ends torn only within a line', () => {
    const files = [fileOf('a\nb'), fileOf('a\n'), fileOf(''), `${fileOf('')}.absent`];
    expect(files.map(endsTorn)).toEqual([true, false, false, false]);
  });
});
