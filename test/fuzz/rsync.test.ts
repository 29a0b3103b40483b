import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { ByteReader, UnexpectedEnd } from '../../src/transfer/bytes.ts';
import { MemoryReservation } from '../../src/transfer/memory.ts';
import { readFilters, sparedBy } from '../../src/transfer/rsync-filters.ts';
import { readFileList } from '../../src/transfer/rsync-list.ts';
import { HeldStream } from '../../src/transfer/rsync-wire.ts';
import type { RsyncCall } from '../../src/ssh/argv/rsync-server.ts';
import { tempFolder } from '../support/paths.ts';
import { chunkSizes, cut, nearBytes, pick, streamOf } from './inputs.ts';
import { attempt, forAll, forAllBothWays, refusal, thrownAs } from './runs.ts';

function int(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeInt32LE(value);
  return bytes;
}

/** For a value below 2 ** 32, with the four bytes that it may need. */
const varlong = (least: number, value: number): Buffer =>
  Buffer.concat([Buffer.of((0xff00 >> (5 - least)) & 0xff), int(value)]);

const frame = (data: Buffer): Buffer => Buffer.concat([int(data.length | (7 << 24)), data]);

async function read<Value>(
  parse: (from: HeldStream) => Promise<Value>,
  wire: Buffer,
  framed: boolean,
  sizes?: number[],
) {
  const claim = new MemoryReservation('bot');
  const from = new HeldStream(new ByteReader(streamOf(wire, sizes)), framed, claim);
  try {
    return await attempt(() => parse(from), refusal('transfer-denied', 'limit-exceeded'), thrownAs(UnexpectedEnd));
  } finally {
    claim.release();
  }
}

/** The same bytes whole, in pieces, and in frames that arrive in pieces. */
async function readEveryWay<Value>(parse: (from: HeldStream) => Promise<Value>, wire: Buffer, sizes: number[]) {
  const whole = await read(parse, wire, false);
  expect(await read(parse, wire, false, sizes)).toEqual(whole);
  expect(await read(parse, Buffer.concat(cut(wire, sizes).map(frame)), true, sizes.toReversed())).toEqual(whole);
  return whole;
}

describe('a file list', () => {
  const [LONG_NAME, LINK] = [1 << 6, 0o120777];
  const entry = fc.record({
    name: pick('a b/c b/.d \xe9/x...y'),
    size: fc.nat(),
    mode: fc.constantFrom(0o100644, 0o040755, LINK),
  });
  const list = fc.record({ version: fc.constantFrom(29, 30, 31), entries: fc.array(entry, { maxLength: 4 }) });
  type List = typeof list extends fc.Arbitrary<infer Value> ? Value : never;

  function write({ version, entries }: List): Buffer {
    const number = (least: number, value: number): Buffer => (version >= 30 ? varlong(least, value) : int(value));
    const text = (value: string): Buffer[] => [number(1, value.length), Buffer.from(value, 'latin1')];
    const fields = entries.flatMap(({ name, size, mode }) => [
      ...[Buffer.of(LONG_NAME), ...text(name), number(3, size), number(4, 1_700_000_000), int(mode)],
      ...(mode === LINK ? text('there') : []),
    ]);
    return Buffer.concat([...fields, Buffer.of(0), ...(version === 31 ? [Buffer.of(0)] : [])]);
  }

  function parser(version: number, options: string[]) {
    const call: RsyncCall = { protocol: 'rsync', program: 'rsync', sends: false, options, capabilities: '', paths: [] };
    return (from: HeldStream) => readFileList(from, call, { version, negotiates: version === 31 });
  }

  test('is read back, however it arrives', () =>
    forAll(fc.tuple(list, chunkSizes), async ([sent, sizes]) => {
      const got = await readEveryWay(parser(sent.version, ['-l']), write(sent), sizes);
      expect(got).toMatchObject({ value: sent.entries });
    }));

  const options = fc.subarray(['-l', '-H', '-o', '-g', '-D', '-c']);
  const near = list.chain((sent) =>
    fc.tuple(fc.constant(sent.version), nearBytes(fc.constant(write(sent)), ['../', '/'])),
  );
  test('never names anything outside its folder', () =>
    forAllBothWays(fc.tuple(near, options, chunkSizes), async ([[version, wire], letters, sizes]) => {
      const got = await readEveryWay(parser(version, letters), wire, sizes);
      if ('value' in got) for (const { name } of got.value) expect(name).not.toMatch(/^\/|\0|(^|\/)\.\.?(\/|$)/);
      return 'value' in got;
    }));

  const frames = nearBytes(list.map((sent) => Buffer.concat(cut(write({ ...sent, version: 30 }), [9]).map(frame))));
  test('in damaged frames is read the same, however they arrive', () =>
    forAllBothWays(fc.tuple(frames, chunkSizes), async ([wire, sizes]) => {
      const whole = await read(parser(30, ['-l']), wire, true);
      expect(await read(parser(30, ['-l']), wire, true, sizes)).toEqual(whole);
      return 'value' in whole;
    }));
});

describe('filter rules', () => {
  const pattern = fc.string({
    unit: pick('a b c * * ** *** ? / / . [ab] [!a] [a-c] [c-a] [a-] [ ] \\ .x'),
    minLength: 1,
    maxLength: 4,
  });
  const rule = fc.tuple(pick('- - - - + + -r -s -! +r -p'), pattern).map((parts) => parts.join(' '));
  const rules = fc.array(rule, { minLength: 1, maxLength: 3 });
  const write = (list: readonly string[]): Buffer =>
    Buffer.concat([...list, ''].flatMap((text) => [int(text.length), Buffer.from(text)]));
  const parse = (from: HeldStream) => readFilters(from, true);

  test('are read back, however they arrive', () =>
    forAll(fc.tuple(rules, chunkSizes), async ([list, sizes]) => {
      expect(await readEveryWay(parse, write(list), sizes)).toEqual({ value: list });
    }));

  const merges = fc.constantFrom([':- .gitignore'], ['. /etc/x'], [': x'], [':- ../x']);
  test('merge no file but an ignore file', () =>
    forAllBothWays(
      fc.tuple(nearBytes(fc.oneof(rules, merges).map(write), ['.', ':']), chunkSizes),
      async ([wire, sizes]) => {
        const got = await readEveryWay(parse, wire, sizes);
        if ('refused' in got) return false;
        for (const text of got.value) expect(text).toMatch(/^[+-]|^:\S*( |$)(\.\w*ignore)?$/);
        expect(sparedBy(got.value)('a/b', false)).toBeTypeOf('boolean');
        return true;
      },
    ));

  test('spare only what real rsync does not delete', () => {
    const folder = tempFolder();
    const [folders, files] = [
      ['a', 'a/b', 'c'],
      ['b', '.x', 'ab', '-', 'a/a', 'a/c.x', 'a/b/a', 'a/b/c', 'c/b'],
    ];
    for (const name of ['empty', 'tree', ...folders.map((each) => `tree/${each}`)]) mkdirSync(join(folder, name));
    for (const name of files) writeFileSync(join(folder, 'tree', name), '');
    const sparesNothing = (list: string[]): boolean => {
      const spares = sparedBy(list);
      const spared = [...folders, ...files].filter((name) => spares(name, folders.includes(name)));
      if (spared.length === 0) return true;
      const args = ['-rnv', '--delete', ...list.map((text) => `--filter=${text}`), 'empty/', 'tree/'];
      const { status, stdout } = spawnSync('rsync', args, { cwd: folder, encoding: 'utf8' });
      expect(status).toBe(0);
      expect(spared.filter((name) => stdout.split(/\/?\n/).includes(`deleting ${name}`))).toEqual([]);
      return false;
    };
    return forAllBothWays(rules, sparesNothing, 1 / 2);
  });
});
