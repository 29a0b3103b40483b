import { createPrivateKey, sign, verify, type KeyObject } from 'node:crypto';
import { closeSync, existsSync, fstatSync, openSync, readFileSync } from 'node:fs';
import { Refusal } from '../model/reasons.ts';
import { messageOf } from '../model/text.ts';
import { KEY_TYPES } from './algorithms.ts';
import { parseKey, type Signer } from './internals.ts';

export interface PrivateKey extends Signer {
  /** The public key as it travels on the wire. */
  readonly blob: Buffer;
  /** From `FILE-cert.pub`, where ssh would look for one. */
  readonly certificate?: Buffer;
}

const CURVE_HASHES = new Map([
  ['ecdsa-sha2-nistp256', 'sha256'],
  ['ecdsa-sha2-nistp384', 'sha384'],
  ['ecdsa-sha2-nistp521', 'sha512'],
]);

function readSecret(file: string): Buffer {
  const fd = openSync(file, 'r');
  try {
    // The group may read it, so that root can own the key of a service.
    if ((fstatSync(fd).mode & 0o027) !== 0) throw new Error(`others have access to it; run chmod o=,g-w ${file}`);
    return readFileSync(fd);
  } finally {
    closeSync(fd);
  }
}

function readCertificate(file: string): Buffer | undefined {
  if (!existsSync(file)) return undefined;
  return Buffer.from(readFileSync(file, 'latin1').split(' ')[1] ?? '', 'base64');
}

/**
 * Checks the key with a test signature. A damaged key may still parse; it would then pass a reload, and fail every
 * connection.
 */
function signsFor(publicPem: string, key: KeyObject, hash: string | undefined): boolean {
  const data = Buffer.from('hopgate');
  try {
    return verify(hash, data, publicPem, sign(hash, data, key));
  } catch {
    return false;
  }
}

/** Throws a `policy-invalid` refusal that names the file and the cause. */
export function readPrivateKey(file: string): PrivateKey {
  try {
    const [parsed] = [parseKey(readSecret(file))].flat();
    if (!parsed || parsed instanceof Error) {
      throw new Error(/passphrase/.test(String(parsed)) ? 'it has a passphrase' : 'it is not an OpenSSH private key');
    }
    if (!parsed.isPrivateKey()) throw new Error('it is a public key; name the file without .pub');
    if (!KEY_TYPES.includes(parsed.type)) throw new Error(`keys of type ${parsed.type} are not supported`);
    // ssh2 would parse the key again for every signature.
    const key = createPrivateKey(parsed.getPrivatePEM());
    const [type, blob] = [parsed.type, parsed.getPublicSSH()];
    if (!signsFor(parsed.getPublicPEM(), key, CURVE_HASHES.get(type)))
      throw new Error('it is damaged: its public half does not verify what it signs');
    return {
      type,
      blob,
      certificate: readCertificate(`${file}-cert.pub`),
      getPublicSSH: () => blob,
      sign: (data, hash) => sign(hash ?? CURVE_HASHES.get(type), data, key),
    };
  } catch (error) {
    throw new Refusal('policy-invalid', `cannot use the key ${file}: ${messageOf(error)}`);
  }
}
