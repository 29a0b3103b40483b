import { createCipheriv } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough, Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { PushBudgets } from '../../../src/git/budget.ts';
import { storeUpload } from '../../../src/git/upload.ts';
import { DEFAULT_LIMITS, type Limits } from '../../../src/model/limits.ts';
import { blobEntry, deltaEntry, MIB, packOf, pushOf, tagEntry } from '../../support/packs.ts';
import { tempFolder } from '../../support/paths.ts';

const folder = tempFolder();
let files = 0;
const noise = (length: number) =>
  createCipheriv('aes-128-ctr', Buffer.alloc(16), Buffer.alloc(16)).update(Buffer.alloc(length));
const BASE = Buffer.alloc(2 ** 16);

function inPieces(wire: Buffer, size = 32_768): Readable {
  const starts = Array.from({ length: Math.ceil(wire.length / size) }, (_, at) => at * size);
  return Readable.from(starts.map((start) => wire.subarray(start, start + size)));
}

async function store(stdin: Readable, changes: Partial<Limits> = {}, signal = new AbortController().signal) {
  const limits = { ...DEFAULT_LIMITS, ...changes };
  const path = join(folder, String(files++));
  const account = new PushBudgets().open('bot', limits);
  const { large } = await storeUpload(
    stdin,
    path,
    { ...limits, account, memory: limits.gitMemoryBytes, idBytes: 20 },
    signal,
  );
  return { large, stored: readFileSync(path) };
}

const refusal = (code: string, text: string) => ({
  reason: { code, message: expect.stringContaining(text) as string },
});

test.each([1, 2, 7, 20, 4096])('a push is stored as sent and no further, in pieces of %i bytes', async (size) => {
  const blobs = [Buffer.alloc(0), noise(100), BASE, Buffer.alloc(300_000)].map((content) => blobEntry(content));
  const wire = pushOf(packOf([...blobs, deltaEntry(BASE, MIB), blobEntry(Buffer.alloc(0))]));
  expect(await store(inPieces(Buffer.concat([wire, wire]), size))).toEqual({ large: false, stored: wire });
});

test('a client need not close its side, after a pack or after deletes alone', async () => {
  for (const wire of [
    pushOf(packOf([blobEntry(noise(MIB))])),
    pushOf(Buffer.alloc(0), 'refs/heads/a', '0'.repeat(40)),
  ]) {
    const stdin = new PassThrough();
    stdin.write(wire);
    expect((await store(stdin)).stored.equals(wire)).toBe(true);
  }
});

test.each<[string, Buffer[]]>([
  ['one object', [blobEntry(Buffer.alloc(4 * MIB + 1))]],
  ['the result of a delta', [deltaEntry(BASE, 5 * MIB)]],
  ['the base of a delta', [deltaEntry(BASE, MIB, 5 * MIB)]],
  ['its sum', Array<Buffer>(17).fill(deltaEntry(BASE, 4 * MIB))],
  ['its count', Array<Buffer>(10_001).fill(blobEntry(noise(1)))],
])('a pack is large for %s', async (_, entries) => {
  expect((await store(inPieces(pushOf(packOf(entries))))).large).toBe(true);
});

test.each<[string, Buffer, string, Partial<Limits>?]>([
  ['a tag of over 100 MiB', packOf([tagEntry('', 100 * MIB + 1)]), 'gitMemoryBytes'],
  ['a delta that makes a file of over 100 MiB', packOf([deltaEntry(BASE, 101 * MIB)]), 'gitMemoryBytes'],
  ['a delta that changes one', packOf([deltaEntry(BASE, MIB, 101 * MIB)]), 'gitMemoryBytes'],
  ['too many objects', packOf([], 587_203), 'gitMemoryBytes'],
  ['many deltas', packOf(Array<Buffer>(41).fill(deltaEntry(BASE, 100 * MIB))), 'inflatedBytes'],
  ['many bases', packOf(Array<Buffer>(41).fill(deltaEntry(BASE, 2 ** 16, 100 * MIB))), 'inflatedBytes'],
  ['many files', packOf([blobEntry(BASE), blobEntry(BASE)]), 'inflatedBytes', { inflatedBytes: 2 ** 17 - 1 }],
  ['its size on disk', packOf([blobEntry(noise(6000))]), 'scratchBytes', { scratchBytes: 12_000 }],
])('a push is refused for %s', async (_, pack, key, limits) => {
  await expect(store(inPieces(pushOf(pack)), limits)).rejects.toMatchObject(
    refusal('limit-exceeded', `(limits.${key})`),
  );
});

test.each<[string, Buffer]>([
  ['longer than it says', packOf([blobEntry(Buffer.alloc(20 * MIB), 10)])],
  ['longer than it says', packOf([blobEntry(Buffer.alloc(MIB + 1), MIB)])],
  ['not as long as it says', packOf([blobEntry(BASE, 2 ** 16 + 1)])],
  ['incorrect header check', packOf([Buffer.from('\x35not zlib')])],
  ['a number has no end', packOf([Buffer.alloc(30, 0xb0)])],
  ['does not start as a pack does', Buffer.alloc(40)],
  ['ends in the middle', packOf([blobEntry(noise(1000))]).subarray(0, 500)],
])('a pack is refused: %s', async (why, pack) => {
  await expect(store(inPieces(pushOf(pack)))).rejects.toMatchObject(refusal('push-invalid', why));
});

test('commands of over 1 MiB are refused', async () => {
  const wire = Buffer.from(`f000${'a'.repeat(0xf000 - 4)}`.repeat(18));
  await expect(store(inPieces(wire))).rejects.toMatchObject(refusal('limit-exceeded', 'limits.refsPerPush'));
});

test('the wait for a client ends with its session', async () => {
  await expect(store(new PassThrough(), {}, AbortSignal.timeout(20))).rejects.toMatchObject({ name: 'TimeoutError' });
});

test("a budget is shared by one agent's pushes, is no other's, and comes back", () => {
  const budgets = new PushBudgets();
  const open = (agent: string) => budgets.open(agent, { ...DEFAULT_LIMITS, inflatedBytes: 10 });
  const [first, second] = [open('bot'), open('bot')];
  first.spend('inflatedBytes', 6);
  open('other').spend('inflatedBytes', 10);
  expect(() => {
    second.spend('inflatedBytes', 5);
  }).toThrow('(limits.inflatedBytes)');
  first.close();
  second.spend('inflatedBytes', 10);
});
