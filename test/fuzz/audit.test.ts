import { createPublicKey } from 'node:crypto';
import { closeSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { inertJson } from '../../src/audit/escape.ts';
import { formatHead, readHead } from '../../src/audit/head.ts';
import { linesBackwards, linesOf } from '../../src/audit/lines.ts';
import { linkOf, ORIGIN, seal } from '../../src/audit/chain-record.ts';
import { verifyLines } from '../../src/audit/verify.ts';
import { UsageError } from '../../src/model/arguments.ts';
import { readTime } from '../../src/audit/select/filter.ts';
import { fingerprintOf, keyMaterialOf } from '../../src/ssh/keys/public-key.ts';
import { newChain, recordLine } from '../unit/audit/chain-fixture.ts';
import { tempFolder } from '../support/paths.ts';
import { awkwardText, chunkSizes, collect, nearBytes, nearData, nearText, streamOf } from './inputs.ts';
import { attempt, forAll, forAllBothWays, saying } from './runs.ts';

const { chain, file, publicKey } = newChain();
const written = [...['uptime', 'echo é', 'id'].map((command) => chain.append(recordLine(command))), chain.checkpoint()];
const log = readFileSync(file);
const blob = Buffer.from(readFileSync(publicKey, 'utf8').split(' ')[1] ?? '', 'base64');
const keys = new Map([[fingerprintOf(blob), createPublicKey({ format: 'jwk', key: keyMaterialOf(blob)?.jwk ?? {} })]]);
const head = linkOf(Buffer.from(written.at(-1) ?? ''));

async function isWhole(content: Buffer, sizes?: number[]): Promise<boolean> {
  const lines = (await collect(linesOf(streamOf(content, sizes)))).map((line, at) => ({ ...line, where: `log:${at}` }));
  return (await verifyLines(Readable.from(lines), { keys, head })).findings.length === 0;
}

test('lines are the same forwards and backwards, however they arrive', () => {
  const copy = join(tempFolder(), 'log');
  const text = fc.array(awkwardText).map((lines) => Buffer.from(lines.join('\n')));
  return forAll(fc.tuple(nearBytes(text), chunkSizes), async ([content, sizes]) => {
    const lines = await collect(linesOf(streamOf(content, sizes)));
    expect(Buffer.concat(lines.flatMap(({ bytes, ended }) => [bytes, Buffer.from(ended ? '\n' : '')]))).toEqual(
      content,
    );
    expect(lines.reduce((sum, { size }) => sum + size, 0)).toBe(content.length);
    writeFileSync(copy, content);
    const fd = openSync(copy, 'r');
    const backwards = [...linesBackwards(fd)];
    closeSync(fd);
    expect(lines.filter(({ bytes }) => bytes.length > 0)).toMatchObject(backwards.reverse());
  });
});

test('a sealed record is one line and is read back', () =>
  forAll(fc.tuple(awkwardText, fc.nat()), ([command, seq]) => {
    const { line, hash } = seal(inertJson(recordLine(command, { seq, prev: ORIGIN.hash })).slice(0, -1));
    expect(line).not.toMatch(/[\n\r\x85\u2028]/);
    expect(linkOf(Buffer.from(line))).toMatchObject({ command, seq, hash });
  }));

test('a log is whole only with every record as it was written', () =>
  forAllBothWays(fc.tuple(nearBytes(fc.constant(log), ['#torn\n']), chunkSizes), async ([content, sizes]) => {
    const whole = await isWhole(
      content,
      sizes.map((size) => size * 16),
    );
    if (whole) expect(content.toString().split('\n').filter(Boolean)).toEqual(written);
    if (content.equals(log)) expect(whole).toBe(true);
    return whole;
  }));

test('a record that was changed and sealed again is found, whatever its members hold', () => {
  const records = written.map((line) => ({ ...(JSON.parse(line) as object), hash: undefined }));
  const changed = fc
    .nat(records.length - 1)
    .chain((at) => fc.tuple(fc.constant(at), nearData(fc.constant(records[at]))));
  return forAllBothWays(changed, async ([at, record]) => {
    const { line } = seal(JSON.stringify(record).slice(0, -1));
    const whole = await isWhole(Buffer.from(`${written.with(at, line).join('\n')}\n`));
    expect(whole).toBe(line === written[at]);
    return whole;
  });
});

test('a head file is damaged, empty, or just as its head would be written', () => {
  const copy = join(tempFolder(), 'head');
  return forAllBothWays(
    nearBytes(fc.constant(Buffer.from(formatHead(head ?? ORIGIN)))),
    async (content) => {
      writeFileSync(copy, content);
      const read = await attempt(() => readHead(copy), saying(/is damaged/));
      if ('refused' in read) return false;
      expect(content.toString('latin1').replace(/^\0+$/, '')).toBe(read.value ? formatHead(read.value) : '');
      return true;
    },
    1 / 2,
  );
});

test('a time to search from is refused, or is an age, or falls on the day that it names', () =>
  forAllBothWays(
    nearText(fc.constantFrom('2024-02-29', '2026-01-31T09:00:59.5Z', '90s'), ['2', '3', '9']),
    async (text) => {
      const read = await attempt(
        () => readTime(text, 0),
        (error) => error instanceof UsageError,
      );
      if ('refused' in read) return false;
      if (/^\d+[smhdw]$/.test(text)) expect(read.value).toBeLessThanOrEqual(0);
      // A zone moves it, and 24:00 is the end of its day.
      else if (!/[+-]\d\d:?\d\d$|24:00/.test(text.slice(10)))
        expect(new Date(read.value).toISOString()).toContain(text.slice(0, 10));
      return true;
    },
  ));
