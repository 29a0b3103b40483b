import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { ByteReader, UnexpectedEnd } from '../../src/transfer/bytes.ts';
import { headerLine, readAnswer, readRecord } from '../../src/transfer/scp-wire.ts';
import { Fields, idOf, packet, readPacket, TYPE, typeOf } from '../../src/transfer/sftp-wire.ts';
import { WireError } from '../../src/ssh/keys/wire.ts';
import { bytes, chunkSizes, nearBytes, streamOf } from './inputs.ts';
import { attempt, forAll, forAllBothWays, refusal, thrownAs } from './runs.ts';

async function readAll<Item>(read: (from: ByteReader) => Promise<Item>, wire: Buffer, sizes?: number[]) {
  const from = new ByteReader(streamOf(wire, sizes));
  const items: Item[] = [];
  while (!(await from.atEnd())) items.push(await read(from));
  return items;
}

/** One character to a byte. */
const fileName = bytes(1, 12).map((name) => `f${name.toString('latin1').replace(/[\0\n/]/g, ' ')}`);
const uint32 = fc.nat(2 ** 32 - 1);

describe('SFTP', () => {
  const entries = fc.array(fc.record({ name: fileName, size: uint32, mode: uint32 }), { maxLength: 3 });
  const listing = (id: number, list: readonly { name: string; size: number; mode: number }[]): Buffer =>
    packet(TYPE.name, id, [
      list.length,
      ...list.flatMap(({ name, size, mode }) => [name, 'long', 1 | 4, 0, size, mode]),
    ]);

  test('a listing is read back, however it arrives', () =>
    forAll(fc.tuple(uint32, entries, chunkSizes), async ([id, list, sizes]) => {
      const wire = listing(id, list);
      expect(await readAll(readPacket, Buffer.concat([wire, wire]), sizes)).toEqual([wire, wire]);
      expect([typeOf(wire), idOf(wire)]).toEqual([TYPE.name, id]);
      expect(new Fields(wire).entries()).toMatchObject(list);
    }));

  const valid = entries.map((list) => listing(7, list));
  const stream = fc.array(valid, { minLength: 1, maxLength: 3 }).map((list) => Buffer.concat(list));
  test('a stream is cut into packets with no byte lost, or refused, however it arrives', () =>
    forAllBothWays(fc.tuple(nearBytes(stream), chunkSizes), async ([wire, sizes]) => {
      const read = (pieces?: number[]) =>
        attempt(() => readAll(readPacket, wire, pieces), refusal('transfer-denied', 'input-incomplete'));
      const whole = await read();
      expect(await read(sizes)).toEqual(whole);
      if ('refused' in whole) return false;
      const packets = whole.value.filter((each) => each !== undefined);
      expect(Buffer.concat(packets)).toEqual(wire);
      for (const each of packets) expect(idOf(each)).toBeTypeOf('number');
      return true;
    }));

  test('the entries of a listing keep their bytes, and no name has a NUL', () =>
    forAllBothWays(nearBytes(valid), async (wire) => {
      const fields = new Fields(wire);
      const read = await attempt(() => fields.entries(), thrownAs(WireError));
      if ('refused' in read) return false;
      expect(Buffer.concat(read.value.map(({ raw }) => raw))).toEqual(wire.subarray(13, 9 + fields.offset));
      expect(read.value.filter(({ name }) => name.includes('\0'))).toEqual([]);
      return true;
    }));
});

describe('scp', () => {
  const header = fc.record({
    kind: fc.constantFrom('file', 'folder'),
    mode: fc.nat(0o7777),
    size: uint32,
    name: fileName,
  });
  const others = fc.constantFrom('E\n', 'T1 0 2 0\n', '\x01no such file\n', 'C0644 1 a\n', 'D0755 0 ..\n');
  const records = fc.array(
    fc.oneof(
      header.map(headerLine),
      others.map((line) => Buffer.from(line)),
    ),
    { minLength: 1, maxLength: 3 },
  );
  const documented = [refusal('transfer-denied'), thrownAs(UnexpectedEnd)];

  test('headers are read back, however they arrive', () =>
    forAll(fc.tuple(fc.array(header), chunkSizes), async ([list, sizes]) => {
      expect(await readAll(readRecord, Buffer.concat(list.map(headerLine)), sizes)).toEqual(list);
    }));

  const stream = nearBytes(
    records.map((list) => Buffer.concat(list)),
    ['/', '../', ' ', '\r'],
  );
  test('what is sent on is one line that reads the same, and a name is that of one file', () =>
    forAllBothWays(fc.tuple(stream, chunkSizes), async ([wire, sizes]) => {
      const whole = await attempt(() => readAll(readRecord, wire), ...documented);
      expect(await attempt(() => readAll(readRecord, wire, sizes), ...documented)).toEqual(whole);
      if ('refused' in whole) return false;
      for (const record of whole.value) {
        expect(await readAll(readRecord, 'line' in record ? record.line : headerLine(record))).toEqual([record]);
        if ('name' in record) expect(record.name).not.toMatch(/^\.{0,2}$|[/\0]/);
      }
      return true;
    }));

  const answers = fc.constantFrom('\0', '\0\0', '\x01denied\n\0', '\x02fatal\n').map((text) => Buffer.from(text));
  test('an answer that is sent on is still one answer', () =>
    forAllBothWays(fc.tuple(nearBytes(answers), chunkSizes), async ([wire, sizes]) => {
      const whole = await attempt(() => readAll(readAnswer, wire), ...documented);
      expect(await attempt(() => readAll(readAnswer, wire, sizes), ...documented)).toEqual(whole);
      if ('value' in whole) expect(await readAll(readAnswer, Buffer.concat(whole.value))).toEqual(whole.value);
      return 'value' in whole;
    }));
});
