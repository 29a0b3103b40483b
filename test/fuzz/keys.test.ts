import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseCertificate } from '../../src/ssh/keys/certificate.ts';
import { fingerprintOf, keyMaterialOf, parsePublicKey } from '../../src/ssh/keys/public-key.ts';
import { keysFor, knownHostsName, parseKnownHosts } from '../../src/ssh/keys/known-hosts.ts';
import { WireError, WireReader } from '../../src/ssh/keys/wire.ts';
import { fields } from '../../src/transport/messages.ts';
import { readPrivateKey } from '../../src/transport/private-key.ts';
import { makeCertificate, makeKey, type TestKey } from '../support/keys.ts';
import { tempFolder } from '../support/paths.ts';
import { awkwardText, bytes, nearBytes, nearText, pick } from './inputs.ts';
import { attempt, forAll, forAllBothWays, refusal, thrownAs } from './runs.ts';

const folder = tempFolder();
const KEYS = [makeKey(folder, 'ed25519'), makeKey(folder, 'ecdsa', 'ecdsa'), makeKey(folder, 'rsa', 'rsa', 1024)];
const key = fc.constantFrom(...KEYS);

describe('SSH wire', () => {
  test('what is written is read back', () =>
    forAll(fc.tuple(fc.nat(2 ** 32 - 1), bytes(), awkwardText), async ([number, string, text]) => {
      const reader = new WireReader(fields(number, string, text));
      expect([reader.uint32(), reader.string()]).toEqual([number, string]);
      const read = await attempt(() => reader.text(), thrownAs(WireError));
      expect(read).toEqual(text.includes('\0') ? { refused: 'Error: has a NUL byte in a name' } : { value: text });
      expect(reader.done).toBe(true);
    }));

  const valid = fc.tuple(awkwardText, bytes(1, 4)).map((values) => fields(...values));
  test('a name and a number have one spelling', () =>
    forAllBothWays(nearBytes(valid), async (wire) => {
      const reader = new WireReader(wire);
      const read = await attempt(() => [reader.text(), reader.magnitude()] as const, thrownAs(WireError));
      if ('refused' in read) return false;
      const [name, digits] = read.value;
      const sign = Buffer.alloc(digits.readUInt8() >> 7);
      expect(digits[0]).not.toBe(0);
      expect(fields(name, Buffer.concat([sign, digits]))).toEqual(wire.subarray(0, reader.offset));
      return true;
    }));
});

describe('public keys', () => {
  test('a line is an error, or a key that reads the same when written out', () =>
    forAllBothWays(
      nearText(
        key.map(({ line }) => line),
        ['ssh-rsa ', '-cert-v01@openssh.com'],
      ),
      (line) => {
        const read = parsePublicKey(line);
        if ('error' in read) expect(read.error).not.toMatch(/[\w+/]{40}/);
        else expect(parsePublicKey(`${read.type} ${read.blob.toString('base64')}`)).toEqual(read);
        return !('error' in read);
      },
    ));

  test('other bytes are never the same key', () =>
    forAllBothWays(nearBytes(key.map(({ blob }) => blob)), (blob) => {
      const material = keyMaterialOf(blob);
      const same = KEYS.filter((each) => each.blob.equals(blob));
      expect(KEYS.filter(({ fingerprint }) => fingerprint === fingerprintOf(blob))).toEqual(same);
      if (material) expect(KEYS.filter((each) => keyMaterialOf(each.blob)?.blob.equals(material.blob))).toEqual(same);
      return material !== undefined;
    }));
});

describe('a private key', () => {
  const file = join(folder, 'damaged');
  const bodyOf = (each: TestKey): Buffer =>
    Buffer.from(readFileSync(each.file, 'latin1').replace(/^-.*/gm, ''), 'base64');
  const [first, last] = readFileSync(KEYS[0]?.file ?? '', 'latin1').match(/^-.*/gm) ?? [];
  function read(body: Buffer) {
    writeFileSync(file, `${first}\n${body.toString('base64')}\n${last}\n`, { mode: 0o600 });
    return attempt(() => readPrivateKey(file), refusal('policy-invalid'));
  }

  test('that is damaged is refused without a word of it, or signs', () =>
    forAllBothWays(
      nearBytes(key.map(bodyOf)),
      async (body) => {
        const got = await read(body);
        if ('refused' in got) expect(got.refused.replaceAll(file, '')).not.toMatch(/[\w+/]{40}/);
        else expect(got.value.sign(body).length).toBeGreaterThan(0);
        return 'value' in got;
      },
      1 / 2,
    ));

  test.each(KEYS)('is refused if its halves do not belong together (%#)', async (each) => {
    const body = bodyOf(each);
    expect(await read(body)).toMatchObject({ value: { blob: each.blob } });
    // The last bytes of the public half, in the copy that lies beside the private one. An RSA modulus becomes even.
    const end = each.blob.subarray(-16);
    let at = body.indexOf(end, body.indexOf(end) + 1) + end.length - 1;
    // A changed point is not on its curve at all, so there the secret after it is changed.
    if (each.line.startsWith('ecdsa')) at += 16;
    body.writeUInt8(body.readUInt8(at) ^ 1, at);
    expect(await read(body)).toEqual({ refused: expect.stringContaining('it is damaged') as string });
  });
});

test('a certificate is read only as its CA signed it', () => {
  const terms = { id: 'job-1', principals: ['ci', 'ops'], options: ['source-address=192.0.2.0/24'] };
  const signed = KEYS.flatMap((ca) => KEYS.map((each) => makeCertificate(ca, each, terms).blob));
  return forAllBothWays(nearBytes(fc.constantFrom(...signed)), (blob) => {
    const read = parseCertificate(blob);
    expect('error' in read).toBe(!signed.some((each) => each.equals(blob)));
    if (!('error' in read)) expect(read).toMatchObject({ keyId: terms.id, principals: terms.principals });
    return !('error' in read);
  });
});

describe('known_hosts', () => {
  const host = fc.tuple(pick('app.example DB.example 192.0.2.1 2001:db8::1'), fc.constantFrom(22, 2222));
  const entry = fc.record({ host, key, revoked: fc.boolean() });
  const entries = fc.array(entry, { maxLength: 5 });
  type Entry = typeof entry extends fc.Arbitrary<infer Value> ? Value : never;
  const write = (list: readonly Entry[]): string =>
    list.map((each) => `${each.revoked ? '@revoked ' : ''}${knownHostsName(...each.host)} ${each.key.line}\n`).join('');
  const TOKENS = ['@revoked ', '@cert-authority ', '|1|', ',*', ',!*', '\r\n'];

  test('a listed key is trusted unless it is revoked', () =>
    forAll(entries, (list) => {
      const known = parseKnownHosts(write(list));
      expect(known.problems).toEqual([]);
      for (const {
        host: [name, port],
        key: listed,
      } of list) {
        const covering = list.filter(({ host: [other, at] }) => other === name && (at === port || at === 22));
        const revoked = covering.some((each) => each.revoked && each.key === listed);
        expect(keysFor(known, name, port).trusted.some((blob) => blob.equals(listed.blob))).toBe(!revoked);
      }
    }));

  test('no line is dropped in silence, and no text before a revocation undoes it', () =>
    forAllBothWays(fc.tuple(nearText(entries.map(write), TOKENS), entry), ([text, last]) => {
      const { entries: read, problems } = parseKnownHosts(text);
      const lines = text.split(/[\r\n]/).filter((line) => /^\s*[^\s#]/.test(line));
      expect(read.filter((each) => each.key).length + problems.length).toBe(lines.length);
      const known = parseKnownHosts(`${text}\n${write([{ ...last, revoked: true }])}`);
      expect(keysFor(known, ...last.host).trusted).not.toContainEqual(last.key.blob);
      return problems.length === 0;
    }));
});
