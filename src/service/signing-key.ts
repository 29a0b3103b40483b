import { generateKeyPairSync } from 'node:crypto';
import { appendFileSync, existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { SigningKey } from '../audit/chain.ts';
import { Refusal } from '../model/reasons.ts';
import { readPrivateKey } from '../transport/private-key.ts';

const TYPE = 'ssh-ed25519';
const BLOCK_BYTES = 8;

/** RFC 4251's uint32 and string. */
function wire(...values: readonly (number | string | Buffer)[]): Buffer {
  return Buffer.concat(
    values.flatMap((value) => {
      const number = Buffer.alloc(4);
      number.writeUInt32BE(typeof value === 'number' ? value : Buffer.byteLength(value));
      return typeof value === 'number' ? [number] : [number, Buffer.from(value)];
    }),
  );
}

/** As OpenSSH's PROTOCOL.key lays it out. A gateway need not have ssh-keygen. */
function newPrivateKey(): string {
  const { privateKey, publicKey } = generateKeyPairSync('ed25519', {
    privateKeyEncoding: { type: 'pkcs8', format: 'der' },
    publicKeyEncoding: { type: 'spki', format: 'der' },
  });
  const [seed, point] = [privateKey.subarray(-32), publicKey.subarray(-32)];
  const secret = wire(0, 0, TYPE, point, Buffer.concat([seed, point]), '');
  const padding = Buffer.from(Array.from({ length: -secret.length & (BLOCK_BYTES - 1) }, (_, index) => index + 1));
  const body = wire('none', 'none', '', 1, wire(TYPE, point), Buffer.concat([secret, padding]));
  const text = Buffer.concat([Buffer.from('openssh-key-v1\0'), body]).toString('base64');
  const label = 'OPENSSH PRIVATE KEY';
  return `-----BEGIN ${label}-----\n${text.replace(/.{1,70}/g, '$&\n')}-----END ${label}-----\n`;
}

/** Throws a `policy-invalid` refusal. */
export function readSigningKey(file: string): SigningKey {
  const key = readPrivateKey(file);
  if (key.type !== TYPE) throw new Refusal('policy-invalid', `cannot sign the record with ${file}: it is not Ed25519`);
  return key;
}

/** Makes the key if there is none. FILE.pub gains a line for a new key and keeps the old, which older checkpoints need. */
export function ensureSigningKey(file: string): SigningKey {
  if (!existsSync(file)) {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    const draft = `${file}.new`;
    rmSync(draft, { force: true });
    writeFileSync(draft, newPrivateKey(), { mode: 0o600, flag: 'wx', flush: true });
    renameSync(draft, file);
  }
  const key = readSigningKey(file);
  const [publicFile, line] = [`${file}.pub`, `${TYPE} ${key.blob.toString('base64')}`];
  const known = existsSync(publicFile) ? readFileSync(publicFile, 'utf8') : '';
  const separator = known === '' || known.endsWith('\n') ? '' : '\n';
  if (!known.includes(line)) appendFileSync(publicFile, `${separator}${line} hopgate-audit\n`, { flush: true });
  return key;
}
