import { createPublicKey, type JsonWebKey } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { keyMaterialOf } from '../ssh/keys/public-key.ts';
import { WireReader } from '../ssh/keys/wire.ts';
import { textIfPresent } from './config-file.ts';

const MAGIC = 'openssh-key-v1\0';

/** Identifies a key by its modulus or its point, which are the same in every file format. */
function idOfJwk({ n, x, y }: JsonWebKey): string {
  return [n, x, y].join(' ');
}

export function idOf(blob: Buffer): string {
  const material = keyMaterialOf(blob);
  return material ? idOfJwk(material.jwk) : blob.toString('base64');
}

/** For a line of a `.pub` file, or of `ssh-add -L`. */
export function idOfLine(line: string): string | undefined {
  const encoded = line.trim().split(/\s+/)[1];
  return encoded === undefined ? undefined : idOf(Buffer.from(encoded, 'base64'));
}

/** OpenSSH's format keeps the public key in the clear, also under a passphrase. */
function idOfOpenSsh(body: string): string {
  const reader = new WireReader(Buffer.from(body, 'base64').subarray(MAGIC.length));
  for (let field = 0; field < 3; field++) reader.string(); // the cipher, the KDF and its options
  reader.uint32();
  return idOf(reader.string());
}

/** The ids of the private keys in a file. Throws if the file holds a key that cannot be identified. */
export function privateKeysIn(file: string): string[] {
  const text = readFileSync(file, 'latin1');
  const putty = /^PuTTY-User-Key-File-.*?^Public-Lines: \d+(.*?)^[\w-]+:/ms.exec(text)?.[1];
  if (putty !== undefined) return [idOf(Buffer.from(putty, 'base64'))];
  const blocks = text.matchAll(/-----BEGIN ([A-Z ]*)PRIVATE KEY-----(.*?)-----END [A-Z ]*-----/gs);
  return [...blocks].map(([pem, label, body = '']) => {
    if (label === 'OPENSSH ') return idOfOpenSsh(body);
    if (!pem.includes('ENCRYPTED')) return idOfJwk(createPublicKey(pem).export({ format: 'jwk' }));
    const beside = idOfLine(textIfPresent(`${file}.pub`));
    if (beside === undefined) throw new Error('it is an encrypted PEM key with no .pub file beside it');
    return beside;
  });
}
