import { constants, deflateRawSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { markerFor, markerIn } from '../../../src/secrets/marker.ts';
import { MemoryUsage } from '../../../src/model/memory-usage.ts';
import { OPEN, STATUS, TYPE } from '../../../src/transfer/sftp-wire.ts';
import { HeldUpload, MAX_HELD_BYTES } from '../../../src/transfer/upload.ts';
import { WrittenRanges } from '../../../src/transfer/written-ranges.ts';
import { FREE, outside, play } from './fixture.ts';
import { byte, CLIENT_HELLO, FILE, frame, int, listOf, SEED, SERVER_HELLO } from './rsync-peer.ts';
import { openSftp } from './sftp-client.ts';
import { request, status, TableServer, type Quirk } from './table-server.ts';

const MARKER = markerFor('1a2b3c4d');
const TEXT = `password=${MARKER}\n`;
const REPLACE = OPEN.write | OPEN.create | OPEN.truncate;
const REFUSED = /has %REDACTED:1a2b3c4d%.*\(redaction-marker\)/;
const CUTS = Array.from({ length: TEXT.length - 1 }, (_, at) => at + 1);

test('a marker is found at the write that completes it, however a file is cut, overlapped and ordered', () => {
  const part = fc.constantFrom(MARKER, MARKER.slice(1), MARKER.slice(0, -1), 'x', 'y'.repeat(40));
  const writes = fc.array(fc.tuple(fc.nat(), fc.integer({ min: 1, max: 30 })), { minLength: 60, maxLength: 60 });
  const outcomes = new Set<boolean>();
  fc.assert(
    fc.property(fc.array(part, { minLength: 1, maxLength: 6 }), writes, (parts, places) => {
      const whole = Buffer.from(parts.join(''));
      const [ranges, file] = [new WrittenRanges(), Buffer.alloc(whole.length)];
      for (const [place, length] of places) {
        const start = place % whole.length;
        const bytes = whole.subarray(start, start + length);
        bytes.copy(file, start);
        const found = ranges.add(start, bytes);
        expect(found).toBe(markerIn(file));
        outcomes.add(found !== undefined);
        if (found) return;
      }
    }),
    { seed: 14, numRuns: 300 },
  );
  expect(outcomes.size).toBe(2);
});

test("an agent's held uploads share a limit, and give their memory back", () => {
  const usage = new MemoryUsage();
  const holds = Array.from({ length: 16 }, () => new HeldUpload<string>('bot', usage));
  expect(holds.filter((held) => held.keeps('', MAX_HELD_BYTES))).toHaveLength(3);
  const others = Array.from({ length: 16 }, (_, n) => new HeldUpload<string>(`agent${n}`, usage));
  expect(others.filter((held) => held.keeps('', MAX_HELD_BYTES))).toHaveLength(8);
  expect(new HeldUpload('other', new MemoryUsage()).keeps('', MAX_HELD_BYTES + 1)).toBe(false);
  for (const held of [...holds, ...others]) held.clear();
  expect(usage.total).toBe(0);
});

describe('SFTP', () => {
  test.each([
    ['in order', REPLACE, false],
    ['out of order', REPLACE, true],
    ['appended, whatever their offsets', OPEN.write | OPEN.append, false],
  ])('two writes %s change nothing, wherever they are cut', async (_, flags, reversed) => {
    for (const cut of CUTS) {
      const { ask, open, server, records, stdin, outcome } = await openSftp();
      const handle = await open('drop/a', flags);
      expect(server.last).toEqual(request(TYPE.open, '/h/drop/a', flags & ~OPEN.truncate, 0));
      const writes = [[0, TEXT.slice(0, cut)] as const, [flags & OPEN.append ? 0 : cut, TEXT.slice(cut)] as const];
      for (const write of reversed ? writes.reverse() : writes) await ask(TYPE.write, handle, 0, ...write);
      expect(await ask(TYPE.fsetstat, handle, 1, 0, cut)).toMatch(REFUSED);
      expect(await ask(TYPE.close, handle)).toMatch(REFUSED);
      stdin.end();
      expect(await outcome()).toMatch(/^77 .*\(redaction-marker\)/);
      expect([server.others, records]).toEqual([[TYPE.open], ['open-write /h/drop/a', expect.stringMatching(REFUSED)]]);
    }
  });

  test('other work, and a new mode, go on while a file is held', async () => {
    const { ask, open, server } = await openSftp();
    const [one, two] = [await open('keep/a', REPLACE), await open('all/a', REPLACE)];
    await ask(TYPE.fsetstat, one, 4, 0o600);
    await ask(TYPE.setstat, 'keep/a', 4, 0o600);
    for (const handle of [one, two]) expect(await ask(TYPE.write, handle, 0, 0, 'x')).toBe('ok');
    expect(await ask(TYPE.close, two)).toBe('ok');
    expect(await ask(TYPE.write, one, 0, 1, MARKER)).toMatch(REFUSED);
    expect(server.others).toEqual([TYPE.open, TYPE.open, TYPE.fsetstat, TYPE.setstat, TYPE.fsetstat, TYPE.write]);
  });

  test.each([
    [TYPE.rename, 'all/d', 'all/e'],
    [TYPE.open, 'all/d/f', OPEN.read, 0],
    [TYPE.setstat, 'all/d/f', 4, 0o600],
  ])('request %i sees the writes before it', async (type, ...fields) => {
    const { ask, open, server } = await openSftp({ files: { 'all/d/f': 'old' } });
    await ask(TYPE.write, await open('all/d/f', REPLACE), 0, 0, 'x');
    await ask(type, ...fields);
    expect(server.others).toEqual([TYPE.open, TYPE.fsetstat, TYPE.write, type]);
  });

  test('a file that is left open is written when the input ends', async () => {
    const { ask, open, stdin, outcome, records } = await openSftp();
    await ask(TYPE.write, await open('keep/a', REPLACE), 0, 0, 'four');
    stdin.end();
    expect([await outcome(), records.at(-1)]).toEqual(['exit 0', 'write /h/keep/a 4']);
  });

  test.each([TYPE.fsetstat, TYPE.write])('a held request %i that fails is told at the close', async (failing) => {
    const quirk: Quirk = (type) => (type === failing ? status(STATUS.failure) : undefined);
    const { ask, open, server } = await openSftp({ quirk });
    const handle = await open('keep/a', REPLACE);
    await ask(TYPE.write, handle, 0, 0, 'x');
    const replies = [await ask(TYPE.close, handle), await ask(TYPE.stat, 'keep/a'), await ask(TYPE.stat, 'keep/a')];
    expect([replies, server.others.at(-2)]).toEqual([['4', '4', 'ok'], failing]);
  });

  test('a refused file has not become one that the session may move', async () => {
    const { ask, open } = await openSftp();
    await ask(TYPE.write, await open('keep/a', REPLACE), 0, 0, MARKER);
    expect(await ask(TYPE.rename, 'keep/a', 'keep/b')).toBe(`3 ${outside('delete', '/h/keep/a')}`);
  });

  test('an offset beyond any file is refused', async () => {
    const { ask, open } = await openSftp();
    expect(await ask(TYPE.write, await open('keep/a', REPLACE), 2 ** 31, 0, 'x')).toMatch(/^5 .*\(transfer-denied\)/);
  });
});

describe('rsync', () => {
  const LIST = frame(listOf(['b', 'a']));
  const file = (tokens: string): string => `\x01\0\x80${'\0'.repeat(16)}${tokens}${'s'.repeat(16)}`;
  const plain = (...texts: string[]): string => file(texts.map((text) => int(text.length) + text).join('') + int(0));
  const deflated = (text: string): string => {
    const data = deflateRawSync(text, { finishFlush: constants.Z_SYNC_FLUSH }).subarray(0, -4);
    return byte(0x40, data.length) + data.toString('latin1');
  };
  const AT_B = /^77 after starting: the upload to \/h\/all\/b has .*\(redaction-marker\)/;

  test('sends all of the file before and none of the refused one, wherever tokens and frames are cut', async () => {
    for (const cut of CUTS) {
      const [first, second] = [plain('fine'), plain(TEXT.slice(0, cut), TEXT.slice(cut))];
      const frames = frame(first + second.slice(0, 2 * cut)) + frame(second.slice(2 * cut));
      const { outcome, toTarget } = await play('rsync --server . all', CLIENT_HELLO + LIST + frames, SERVER_HELLO);
      expect([outcome, toTarget]).toEqual([expect.stringMatching(AT_B), CLIENT_HELLO + LIST + frame(first)]);
    }
  });

  test('checks data that shares a frame with the list', async () => {
    const client = CLIENT_HELLO + frame(listOf(['b', 'a']) + plain('fine') + plain(TEXT));
    const { outcome, toTarget } = await play('rsync --server . all', client, SERVER_HELLO);
    expect([outcome, toTarget.includes(MARKER)]).toEqual([expect.stringMatching(AT_B), false]);
  });

  test('has both ends choose zlibx', async () => {
    const list = frame(`${byte(0x80, 0x98, 1)}b\0\x03\0${int(FILE)}\0\0`);
    const [offer, hello] = ['\x03md5\x0azstd zlibx', `${int(31)}\x81\xfe`];
    const tokens = `${deflated('one')}\x81\xc0\x02\0\x21${int(900)}\x01\0${deflated(TEXT)}\0`;
    const client = CLIENT_HELLO + offer + list + frame(file(tokens));
    expect(await play('rsync --server -ze.v . all', client, hello + offer + SEED, { inflates: true })).toMatchObject({
      outcome: expect.stringMatching(AT_B) as string,
      commands: ['rsync --server -z -e.v . /h/all/'],
      toTarget: `${CLIENT_HELLO}\x03md5\x05zlibx${list}`,
      toClient: `${hello}\x03md5\x05zlibx${SEED}`,
    });
  });

  test('starts a target that cannot choose again, for whole files', async () => {
    const client = CLIENT_HELLO + LIST + frame(file(`${deflated('fine')}\0`) + file(`${deflated(TEXT)}\0`));
    expect(
      await play('rsync --server -ze.v . all', client, [{ says: SERVER_HELLO }, { says: SERVER_HELLO }], {
        inflates: true,
      }),
    ).toMatchObject({
      outcome: expect.stringMatching(AT_B) as string,
      commands: ['rsync --server -z -e.v . /h/all/', 'rsync --server -z -W -e.v . /h/all/'],
      toClient: SERVER_HELLO,
    });
  });

  test.each([
    ['\x80\0', 'old compression and matched blocks cannot be checked'],
    ['\x40\x02\xff\xff\0', 'data that cannot be inflated'],
  ])('ends at the compressed tokens %j', async (tokens, message) => {
    const ended = await play('rsync --server -z . all', CLIENT_HELLO + LIST + frame(file(tokens)), SERVER_HELLO, {
      inflates: true,
    });
    expect(ended.outcome).toMatch(new RegExp(`^77 .*${message}.*\\(transfer-denied\\)`));
    expect(ended.toTarget).toBe(CLIENT_HELLO + LIST);
  });
});

test('the bytes of an upload to a target without SFTP are searched', async () => {
  const sftp = (): TableServer => new TableServer({}, () => 'leave');
  const ended = await play('scp -t f', `C0644 ${TEXT.length} f\n${TEXT}\0`, '\0\0\0', { scope: FREE, sftp });
  expect(ended).toMatchObject({ toTarget: '', records: ['write f', expect.stringMatching(REFUSED)] });
  expect(ended.outcome).toMatch(/^77 .*\(redaction-marker\)/);
});
