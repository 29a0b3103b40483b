import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { fingerprintOf, parsePublicKey, plainType } from '../../../../src/ssh/keys/public-key.ts';
import { wireString } from '../../../../src/ssh/keys/wire.ts';
import { makeCertificate, makeKey } from '../../../support/keys.ts';
import { tempFolder } from '../../../support/paths.ts';

const folder = tempFolder();
const ed25519 = makeKey(folder, 'ed25519');
const p256 = makeKey(folder, 'p256', 'ecdsa', 256);
const keys = [
  ed25519,
  p256,
  makeKey(folder, 'p384', 'ecdsa', 384),
  makeKey(folder, 'p521', 'ecdsa', 521),
  makeKey(folder, 'rsa', 'rsa', 2048),
];
const certificate = makeCertificate(ed25519, p256, { id: 'job', principals: ['bot'] });

const lineOf = (type: string, ...parts: Buffer[]): string => `${type} ${Buffer.concat(parts).toString('base64')}`;
const rsaLine = (modulus: Buffer): string =>
  lineOf('ssh-rsa', ...['ssh-rsa', Buffer.of(1, 0, 1), modulus].map(wireString));

const p256Line = (curve: string, point: Buffer): string =>
  lineOf('ecdsa-sha2-nistp256', ...['ecdsa-sha2-nistp256', curve, point].map(wireString));
const padded = (length: number, byte: number): Buffer => Buffer.concat([Buffer.of(0), Buffer.alloc(length, byte)]);

test.each([1024, 16384])('an RSA key of %i bits is within bounds', (bits) => {
  expect(parsePublicKey(rsaLine(padded(bits / 8, 0x80)))).toMatchObject({ type: 'ssh-rsa' });
});

test('bytes that are no key have the fingerprint of those bytes', () => {
  const extended = Buffer.concat([ed25519.blob, Buffer.of(0)]);
  expect(`${fingerprintOf(extended)}=`).toBe(`SHA256:${createHash('sha256').update(extended).digest('base64')}`);
});

test.each([
  ['sk-ssh-ed25519-cert-v01@openssh.com', 'sk-ssh-ed25519@openssh.com'],
  ['rsa-sha2-512-cert-v01@openssh.com', 'rsa-sha2-512'],
])('%s is a certificate for %s', (name, plain) => {
  expect(plainType(name)).toBe(plain);
});

test.each(keys)('$file has the fingerprint that ssh-keygen prints, alone and in a certificate', (key) => {
  const { line, blob, fingerprint } = key;
  expect(parsePublicKey(line)).toEqual({ type: line.split(' ')[0], blob, fingerprint });
  expect(fingerprintOf(makeCertificate(ed25519, key, { id: 'job', principals: ['bot'] }).blob)).toBe(fingerprint);
});

test.each([
  ['sk-ssh-ed25519@openssh.com', ed25519],
  ['sk-ecdsa-sha2-nistp256@openssh.com', p256],
])('%s is read as ssh-keygen reads it', (type, { blob }) => {
  const line = lineOf(type, wireString(type), blob.subarray(4 + blob.readUInt32BE()), wireString('ssh:'));
  const printed = execFileSync('ssh-keygen', ['-l', '-f', '-'], { input: line, encoding: 'utf8' });
  expect(parsePublicKey(line)).toMatchObject({ type, fingerprint: printed.split(' ')[1] });
});

test.each([
  ['no comment', ed25519.line.replace(/ \S+$/, '')],
  ['a long comment', `${ed25519.line} on ssh-rsa "läptop" # old`],
  ['wide gaps', ed25519.line.replaceAll(' ', '   ')],
  ['tabs, a BOM and CRLF', `\ufeff ${ed25519.line.replaceAll(' ', '\t')}\r\n`],
])('a key with %s is the same key', (_, line) => {
  expect(parsePublicKey(line)).toMatchObject({ fingerprint: ed25519.fingerprint });
});

test.each([
  ['empty', ' '],
  ['private key', readFileSync(ed25519.file, 'utf8')],
  ['private key', 'PuTTY-User-Key-File-3: ssh-ed25519'],
  ['RFC 4716', '---- BEGIN SSH2 PUBLIC KEY ----'],
  ['PEM', '-----BEGIN PUBLIC KEY-----\nAAAA'],
  ['certificate', certificate.line],
  ['certificate', lineOf('ecdsa-sha2-nistp256', certificate.blob)],
  ['authorized_keys options', `command="echo a b",no-pty ${ed25519.line}`],
  ['several lines', `${ed25519.line}\n${p256.line}`],
  ['DSA', 'ssh-dss AAAAB3NzaC1kc3M='],
  ['starts with its type', ed25519.fingerprint],
  ['one of ssh-ed25519, ssh-rsa', 'other'],
  ['list its CA', 'ssh-ed25519-cert-v01@openssh.com'],
  ['nothing follows ssh-ed25519', 'ssh-ed25519'],
  ['not base64', 'ssh-ed25519 ...AAAA'],
  ['unsupported type', lineOf('ssh-rsa', wireString('ssh-dss'))],
  ['NUL byte', lineOf('ssh-rsa', wireString('ssh-rsa\0'))],
  ['not UTF-8', lineOf('ssh-rsa', wireString(Buffer.of(0xff)))],
  ['two different curves', p256Line('nistp384', Buffer.alloc(65, 4))],
  ['malformed curve point', p256Line('nistp256', Buffer.alloc(65, 2))],
  ['malformed curve point', p256Line('nistp256', Buffer.alloc(64, 4))],
  ['1023 bits', rsaLine(Buffer.alloc(128, 0x7f))],
  ['16385 bits', rsaLine(Buffer.alloc(2049, 1))],
  ['malformed number', rsaLine(Buffer.alloc(0))],
  ['malformed number', rsaLine(padded(256, 0x7f))],
  ['malformed number', rsaLine(Buffer.alloc(256, 0x80))],
  ['not base64', 'ssh-ed25519 AAAA...'],
  ['labelled ssh-rsa', lineOf('ssh-rsa', ed25519.blob)],
  ['extra bytes', lineOf('ssh-ed25519', ed25519.blob, Buffer.of(0))],
  ['wrong length', lineOf('ssh-ed25519', wireString('ssh-ed25519'), wireString(Buffer.alloc(31)))],
  ['511 bits', rsaLine(Buffer.alloc(64, 0x7f))],
  ['malformed number', rsaLine(Buffer.alloc(256, 0xff))],
])('the error says "%s", and quotes no key', (cause, text) => {
  const result = parsePublicKey(text);
  expect(result).toEqual({ error: expect.stringContaining(cause) as string });
  expect(JSON.stringify(result)).not.toMatch(/[A-Za-z0-9+/]{30}/);
});

test.each(keys)('$file cut at any length is reported as truncated', ({ line, blob }) => {
  for (let length = 1; length < blob.length; length++) {
    const cut = lineOf(line.split(' ')[0] ?? '', blob.subarray(0, length));
    expect(parsePublicKey(cut)).toEqual({ error: expect.stringContaining('truncated') as string });
  }
});
