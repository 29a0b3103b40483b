import { Readable } from 'node:stream';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ByteReader } from '../../../src/transfer/bytes.ts';
import { MemoryReservation } from '../../../src/transfer/memory.ts';
import { readFilters } from '../../../src/transfer/rsync-filters.ts';
import { readFileList, type FileListEntry } from '../../../src/transfer/rsync-list.ts';
import { Cursor, HeldStream } from '../../../src/transfer/rsync-wire.ts';
import { byte, DEVICE, entry, FIFO, FILE, FOLDER, frame, int, LINK, rules, SOCKET } from './rsync-peer.ts';
import { soon } from './fixture.ts';

/* The layouts are those of recv_file_entry in rsync's flist.c. */

function held(chunks: Iterable<string | Buffer>, framed = false): HeldStream {
  const memory = new MemoryReservation('lists');
  onTestFinished(() => {
    memory.release();
  });
  const buffers = Array.from(chunks, (chunk) => (typeof chunk === 'string' ? Buffer.from(chunk, 'latin1') : chunk));
  return new HeldStream(new ByteReader(Readable.from(buffers)), framed, memory);
}

/** Version 32 stands for one that negotiates. */
function read(version: number, options: string, from: HeldStream): Promise<FileListEntry[]> {
  const call = { protocol: 'rsync', program: '', sends: false, capabilities: '', paths: [] } as const;
  return soon(readFileList(from, { ...call, options: options.split(' ') }, { version, negotiates: version === 32 }));
}

const file = (more: Partial<FileListEntry> = {}): FileListEntry => ({
  name: 'f',
  mode: FILE,
  size: 3,
  hardLinked: false,
  implied: false,
  ...more,
});
const broken = (what: string) => ({
  reason: { code: 'transfer-denied', message: `rsync's protocol was broken by ${what}` },
});

/** Flags, the name `f`, the size 3, and the rest. */
const old = (flags: number, ...rest: string[]): string =>
  `${flags > 0xff ? byte((flags & 0xff) | 4, flags >> 8) : byte(flags)}\x01f${int(3)}${rest.join('')}`;
const modern = (flags: number, ...rest: string[]): string =>
  `${byte((flags & 0xff) | 4, flags >> 8)}\x01f\0\x03\0${rest.join('')}`;
const [SAME_TIME, SAME_USER, SAME_GROUP] = [0x80, 0x08, 0x10];
const [F, ID, SUM] = [int(FILE), '\x83\xe8', 's'.repeat(16)];

// prettier-ignore
test.for<[string, version: number, options: string, bytes: string, FileListEntry[]]>([
  ['a time', 29, '', old(1, int(-2), F), [file()]],
  ['a time', 30, '', modern(0, '\x80\x01\x02\x03\x90', F), [file()]],
  ['nanoseconds', 31, '', modern(0x2000 | SAME_TIME, ID, F), [file()]],
  ['a large size', 29, '', `\x80\x01f${int(-1)}${int(1)}${int(2)}${F}`, [file({ size: 2 ** 33 + 1 })]],
  ['the mode before', 31, '', entry('d', FOLDER) + entry('f', FILE) + modern(0x82), [file({ name: 'd', mode: FOLDER }), file(), file()]],
  ['owners', 29, '-o -g', old(SAME_TIME | 0xc00, F, int(1), int(2)), [file()]],
  ['owners', 31, '-o -g', modern(SAME_TIME, F, ID, ID), [file()]],
  ['a user with a name', 31, '-o -g', modern(SAME_TIME | SAME_GROUP | 0x400, F, ID, '\x03ann'), [file()]],
  ['a group with a name', 31, '-o -g', modern(SAME_TIME | SAME_USER | 0x800, F, ID, '\x05staff'), [file()]],
  ['a long name', 29, '', `\xc0${int(300)}${'n'.repeat(300)}${int(3)}${F}`, [file({ name: 'n'.repeat(300) })]],
  ['a long name', 31, '', `\xc0\x81\x2c${'n'.repeat(300)}\0\x03\0${F}`, [file({ name: 'n'.repeat(300) })]],
  ['a shared start', 31, '', `${entry('ab', FILE)}\xa2\x02\x01c\0\x03\0\xa2\x01\x01d\0\x03\0`, ['ab', 'abc', 'ad'].map((name) => file({ name }))],
  ['an untidy name', 31, '', entry('/./a//b/', FILE), [file({ name: 'a/b' })]],
  ['a link', 29, '-l', old(SAME_TIME, int(LINK), int(1), 'x'), [file({ mode: LINK, linkText: 'x' })]],
  ['a link that is not kept', 31, '', entry('f', LINK), [file({ mode: LINK })]],
  ['a device', 29, '-D', old(SAME_TIME, int(DEVICE), int(1), int(2)), [file({ mode: DEVICE })]],
  ['a short device', 29, '-D', old(SAME_TIME | 0x900, int(0o60644), '\x02'), [file({ mode: 0o60644 })]],
  ['a device', 31, '-D', modern(SAME_TIME | 0x800, int(DEVICE), ID, ID), [file({ mode: DEVICE })]],
  ['a device that is not kept', 31, '--specials', entry('f', DEVICE), [file({ mode: DEVICE })]],
  ['a FIFO', 30, '--specials -r', modern(SAME_TIME, int(FIFO), ID, ID), [file({ mode: FIFO })]],
  ['a FIFO', 31, '-D', entry('f', 0o10000), [file({ mode: 0o10000 })]],
  ['a socket', 30, '--no-specials -D', modern(SAME_TIME, int(SOCKET), ID, ID), [file({ mode: SOCKET })]],
  ['a socket that is not kept', 30, '-D --no-specials', entry('f', 0o147777), [file({ mode: 0o147777 })]],
  ['a link, which has no device', 30, '-l -D', entry('f', LINK, 0, 'x'), [file({ mode: LINK, linkText: 'x' })]],
  ['hard links', 29, '-H', old(SAME_TIME | 0x200, F, int(1), int(2)) + old(SAME_TIME | 0x600, F, int(2)), [file({ hardLinked: true }), file({ hardLinked: true })]],
  ['hard links', 30, '-H', `${entry('f', FILE, 0x12)}\x04\x02\x01g\0`, [file({ hardLinked: true }), file({ name: 'g', hardLinked: true })]],
  ['checksums', 31, '-c', entry('f', FOLDER) + entry('f', FILE) + SUM, [file({ mode: FOLDER }), file()]],
  ['a folder on the way', 30, '', entry('f', FOLDER, 1) + entry('f', FILE, 1), [file({ mode: FOLDER, implied: true }), file()]],
  ['the same bit', 29, '', old(SAME_TIME | 0x100, int(FOLDER)), [file({ mode: FOLDER })]],
  ['flags as a varint', 32, '', `\x80\x84\x01f\0\x03\0${F}`, [file()]],
])('a list with %s is read to its last byte', async ([, version, options, bytes, entries]) => {
  const from = held([`${bytes}\0${version === 32 ? ID : ''}next`]);
  expect(await read(version, options, from)).toEqual(entries);
  expect(await soon(from.read((cursor) => cursor.text(4)))).toBe('next');
});

test('a list may come a byte at a time, and end with an error', async () => {
  const frames = Array.from(`${entry('l', LINK, 0, 'xy')}\x04\x10${ID}`, (each) => frame(each));
  const from = held(frames, true);
  expect(await read(31, '-l', from)).toEqual([file({ name: 'l', mode: LINK, linkText: 'xy' })]);
  expect(from.held.toString('latin1')).toBe(frames.join(''));
});

test.each<readonly [string, number, string]>([
  ['the name ""', 31, entry('', FILE)],
  ['the name "a/../b"', 31, entry('a/../b', FILE)],
  ['a NUL byte in a name', 31, entry('a\0b', FILE)],
  ['a name of -1 bytes', 29, `\xc0${int(-1)}`],
  ['a name of 8193 bytes', 29, `\xc0${int(8193)}`],
  ['a name that borrows more than there is', 31, '\xa0\x01'],
  ['a hard link to nothing', 31, '\x04\x02\x01g\0'],
  ['a file of no known kind', 31, modern(0x82)],
  ...[0o7777, 0o30644, 0o150000, 0o300644, -0o100000].map(
    (mode) => ['a file of no known kind', 31, entry('f', mode)] as const,
  ),
  ['a number that is too long', 32, '\xf8'],
])('%s is refused', async (what, version, bytes) => {
  await expect(read(version, '-H', held([bytes]))).rejects.toMatchObject(broken(what));
});

test('a hard link needs -H', async () => {
  await expect(read(31, '', held([entry('f', FILE, 0x12)]))).rejects.toMatchObject(broken('a hard link without -H'));
});

test.each([
  ['7f', 1, 0x7f],
  ['8102', 1, 0x102],
  ['c10203', 1, 0x10302],
  ['f001020304', 1, 0x4030201],
  ['010203', 3, 0x10302],
  ['fc0100000000010000', 3, 2 ** 40 + 1],
])('%s, in at least %i bytes, is %i', (hex, least, value) => {
  const cursor = new Cursor(Buffer.from(hex, 'hex'));
  expect([cursor.varlong(least), cursor.offset]).toEqual([value, hex.length / 2]);
});

describe('filter rules', () => {
  const filters = (...texts: string[]) => soon(readFilters(held([rules(...texts)]), true));

  test('pass if they are plain, or read an ignore file', async () => {
    const texts = [
      '- a',
      '+ b',
      '-!/prsx c',
      `- ${'x'.repeat(8190)}`,
      ':- .gitignore',
      ':C',
      ':-n ',
      ':en-ws .ignore',
      '-C',
      '-C ',
    ];
    texts.push(`:- .${'x'.repeat(54)}ignore`);
    expect(await filters(...texts)).toEqual(texts);
  });

  test('may number 10,000', async () => {
    const texts = Array<string>(10_000).fill('- a');
    expect(await filters(...texts)).toHaveLength(10_000);
    const reason = { code: 'limit-exceeded', message: 'rsync has more than 10000 filter rules' };
    await expect(filters(...texts, '- b')).rejects.toMatchObject({ reason });
  });

  test.each([
    ...['. f', 'x- a', '-C x', 'x-C', '-e a', '!', ': .gitignore', ':n .gitignore', ':+ .gitignore', 'x:- .gitignore'],
    ...[
      ':- .env',
      ':- ../.gitignore',
      ':- .gitignore/x',
      ':-.gitignore',
      ':-/ .gitignore',
      `:- .${'x'.repeat(55)}ignore`,
    ],
  ])('%j is refused', async (text) => {
    await expect(filters(text)).rejects.toThrow(`the filter rule "${text}" could read any file on the target`);
  });
});

test('no more than 64 MiB are held, and a frame counts before it arrives', async () => {
  const full = frame('').replace(/^.../s, '\xff\xff\xff');
  const body = Buffer.alloc(0xffffff);
  const chunks = [1, 2, 3].flatMap(() => [full.replace('\x07', '\x09'), body]);
  await expect(read(31, '', held([...chunks, full], true))).rejects.toMatchObject({
    reason: {
      code: 'limit-exceeded',
      message: "rsync's file list is longer than 67108864 bytes",
      try: 'do it in parts',
    },
  });
});
