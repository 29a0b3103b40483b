import { appendFileSync, chmodSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { linkOf, sha256 } from '../../../src/audit/chain-record.ts';
import { formatHead } from '../../../src/audit/head.ts';
import { verifyLog } from '../../../src/history/verify.ts';
import { ensureSigningKey } from '../../../src/service/signing-key.ts';
import { chainIn, linesIn, newChain, recordLine } from './chain-fixture.ts';

describe('a start after compression', () => {
  const source = chainIn();
  for (let count = 0; count < 6; count++) source.chain.append(recordLine('uptime'));
  const lines = linesIn(source.file).map((line) => `${line}\n`);
  const headAt = (seq: number) => linkOf(Buffer.from(lines[seq - 1]?.trimEnd() ?? ''));

  function logOf(files: Record<string, string | Buffer>, head?: number): ReturnType<typeof chainIn> {
    const made = chainIn();
    for (const [ending, content] of Object.entries(files)) writeFileSync(made.file + ending, content);
    const known = head === undefined ? undefined : headAt(head);
    mkdirSync(dirname(made.headFile), { recursive: true });
    if (known) writeFileSync(made.headFile, formatHead(known));
    made.chain.open();
    return made;
  }
  const plain = (from: number, to: number): string => lines.slice(from - 1, to).join('');
  const packed = (from: number, to: number, more = ''): Buffer => gzipSync(plain(from, to) + more);

  test.each<[string, Record<string, string | Buffer>, number | undefined, string[] | undefined]>([
    ['no head file', { '.2.gz': packed(1, 3), '.1.gz': packed(4, 6), '': '' }, undefined, undefined],
    ['an older plain file', { '.2': plain(1, 3), '.1.gz': packed(4, 6) }, undefined, undefined],
    ['a gzip at work', { '.1': plain(1, 6), '.1.gz': packed(1, 6).subarray(0, 50) }, undefined, undefined],
    ['a head that a kill left behind', { '.2.gz': packed(1, 2), '.1.gz': packed(3, 4), '': plain(5, 6) }, 1, undefined],
    ['a torn end', { '.1.gz': packed(1, 6, '{"ti') }, 6, [sha256('{"ti')]],
  ])('goes on from the last record with %s', async (_, files, head, torn) => {
    const { chain } = logOf(files, head);
    await chain.resume();
    const next = linkOf(Buffer.from(chain.checkpoint()));
    expect([next?.seq, next?.prev, next?.torn]).toEqual([7, headAt(6)?.hash, torn]);
  });

  test('does not sign over a cut', async () => {
    const { chain } = logOf({ '.1.gz': packed(1, 3) }, 5);
    await chain.resume();
    expect(JSON.parse(chain.checkpoint())).toMatchObject({ seq: 6, prev: headAt(5)?.hash });
  });

  test('does not begin at 1 where a compressed file cannot be read', async () => {
    const { chain } = logOf({ '.1.gz': packed(1, 6).subarray(0, -30) });
    await chain.resume();
    expect(() => chain.checkpoint()).toThrow('the last record may be in a compressed file');
  });
});

describe('a half-written .pub file', () => {
  test('verifies wherever the write ended, and the next start mends it', async () => {
    const { chain, file, publicKey } = newChain();
    chain.checkpoint();
    const whole = readFileSync(publicKey, 'utf8');
    chmodSync(publicKey, 0o640);
    for (const rest of ['', '\0\0\0', '\n']) {
      for (const length of [1, 11, 12, 37, 38, 79]) {
        appendFileSync(publicKey, whole.slice(0, length) + rest);
        expect((await verifyLog({ key: publicKey, paths: [file] })).findings).toEqual([]);
        ensureSigningKey(publicKey.slice(0, -4));
        expect(readFileSync(publicKey, 'utf8')).toBe(whole);
      }
    }
    expect(statSync(publicKey).mode & 0o777).toBe(0o640);
  });

  test('with no whole key, only the policy leads to one', async () => {
    const { chain, file, folder, publicKey } = newChain();
    chain.checkpoint();
    const whole = readFileSync(publicKey, 'utf8');
    writeFileSync(publicKey, whole.slice(0, 50));
    await expect(verifyLog({ key: publicKey, paths: [file] })).rejects.toThrow('holds no whole key');
    const config = join(folder, 'policy.yaml');
    writeFileSync(config, JSON.stringify({ version: 1, audit: { file, signingKey: 'key' } }), { mode: 0o600 });
    expect((await verifyLog({ config, paths: [] })).findings).toEqual([]);
    ensureSigningKey(publicKey.slice(0, -4));
    expect(readFileSync(publicKey, 'utf8')).toBe(whole);
  });
});
