import { createHash, type JsonWebKey } from 'node:crypto';
import { WireError, WireReader, wireString } from './wire.ts';

export interface PublicKey {
  readonly type: string;
  /** The key as it travels on the wire. */
  readonly blob: Buffer;
  /** As `ssh-keygen -l` prints it. */
  readonly fingerprint: string;
}

export interface Curve {
  readonly name: string;
  readonly jwk: string;
  readonly bytes: number;
  readonly hash: string;
}

/** The parts of a key that are needed to verify a signature. */
export interface KeyMaterial {
  /** The plain key's type and bytes, even if it was read from a certificate. */
  readonly type: string;
  readonly blob: Buffer;
  readonly jwk: JsonWebKey;
  readonly curve?: Curve;
  /** Present for a key on a FIDO authenticator. */
  readonly application?: Buffer;
  /** Whether it was read from a certificate. */
  readonly certified: boolean;
}

type KeyFields = Pick<KeyMaterial, 'jwk' | 'curve' | 'application'>;

const P256: Curve = { name: 'nistp256', jwk: 'P-256', bytes: 32, hash: 'sha256' };
const P384: Curve = { name: 'nistp384', jwk: 'P-384', bytes: 48, hash: 'sha384' };
const P521: Curve = { name: 'nistp521', jwk: 'P-521', bytes: 66, hash: 'sha512' };

/** OpenSSH's own bounds. */
const RSA_BITS = { least: 1024, most: 16384 };

const KEY_TYPES = new Map<string, (reader: WireReader) => KeyFields>([
  ['ssh-ed25519', readEd25519],
  ['ssh-rsa', readRsa],
  ['ecdsa-sha2-nistp256', (reader) => readEcdsa(reader, P256)],
  ['ecdsa-sha2-nistp384', (reader) => readEcdsa(reader, P384)],
  ['ecdsa-sha2-nistp521', (reader) => readEcdsa(reader, P521)],
  ['sk-ssh-ed25519@openssh.com', (reader) => ({ ...readEd25519(reader), application: reader.string() })],
  ['sk-ecdsa-sha2-nistp256@openssh.com', (reader) => ({ ...readEcdsa(reader, P256), application: reader.string() })],
]);

const CERTIFICATE_SUFFIX = '-cert-v01@openssh.com';

/** Reads a line of a `.pub` file. No error quotes the text, which may be a private key pasted by mistake. */
export function parsePublicKey(text: string): PublicKey | { error: string } {
  const line = text.trim();
  const words = line.split(/[ \t]+/);
  const [type = '', encoded] = words;
  const error = wrongKindOfLine(line, words);
  if (error !== undefined) return { error };
  if (encoded === undefined) return { error: `the key is truncated: nothing follows ${type}` };
  if (!/^[A-Za-z0-9+/]+={0,2}$/.test(encoded)) return { error: 'the key is truncated or damaged: it is not base64' };

  const blob = Buffer.from(encoded, 'base64');
  try {
    const reader = new WireReader(blob);
    const key = readKey(reader, blob);
    if (key.certified) return { error: NOT_A_CERTIFICATE };
    if (key.type !== type) return { error: `the key is labelled ${type} but its type is ${key.type}` };
    reader.end();
    return { type, blob, fingerprint: fingerprintOf(blob) };
  } catch (cause) {
    if (!(cause instanceof WireError)) throw cause;
    return { error: `the key ${cause.message}; copy the whole line from the .pub file` };
  }
}

const NOT_A_CERTIFICATE = 'this is a certificate, not a key; list its CA under trustedUserCAs and use `principals`';

function wrongKindOfLine(line: string, words: readonly string[]): string | undefined {
  const [type = ''] = words;
  if (line === '') return 'the key is empty';
  if (line.includes('PRIVATE KEY-----') || line.startsWith('PuTTY-User-Key-File')) {
    return 'this is a private key; use the line in its .pub file, and replace the key if others could read it here';
  }
  if (line.startsWith('----')) return 'this is a PEM or RFC 4716 key; convert it with `ssh-keygen -i`';
  if (/[\r\n]/.test(line)) return 'the key spans several lines; give each key as one line';
  if (type.endsWith(CERTIFICATE_SUFFIX)) return NOT_A_CERTIFICATE;
  if (KEY_TYPES.has(type)) return undefined;
  const later = words.find((word) => KEY_TYPES.has(word));
  if (later !== undefined) {
    return `authorized_keys options or a host name come before the key and would not be honoured; start at ${later}`;
  }
  if (type === 'ssh-dss') return 'DSA keys are not supported; make a new key with `ssh-keygen -t ed25519`';
  return `a public key starts with its type, one of ${[...KEY_TYPES.keys()].join(', ')}`;
}

/**
 * Matches `ssh-keygen -l`: a certificate has the fingerprint of its key. Bytes that are neither a key nor a certificate
 * are hashed as they are.
 */
export function fingerprintOf(blob: Buffer): string {
  const digest = createHash('sha256')
    .update(keyMaterialOf(blob)?.blob ?? blob)
    .digest('base64');
  return `SHA256:${digest.replace('=', '')}`;
}

/** The key in a key or certificate blob, if it is well formed. The rest of a certificate is not looked at. */
export function keyMaterialOf(blob: Buffer): KeyMaterial | undefined {
  try {
    const reader = new WireReader(blob);
    const key = readKey(reader, blob);
    if (!key.certified) reader.end();
    return key;
  } catch (cause) {
    if (cause instanceof WireError) return undefined;
    throw cause;
  }
}

/** Reads a key, or a certificate up to the end of its key. `reader` is at the start of `blob`. */
export function readKey(reader: WireReader, blob: Buffer): KeyMaterial {
  const label = reader.text();
  const type = plainType(label);
  const readFields = KEY_TYPES.get(type);
  if (readFields === undefined) throw new WireError('is of an unsupported type');
  const certified = type !== label;
  if (certified) reader.string(); // the nonce
  const start = reader.offset;
  const fields = readFields(reader);
  return { ...fields, type, certified, blob: Buffer.concat([wireString(type), blob.subarray(start, reader.offset)]) };
}

/** The name of a key type or signature algorithm, without the suffix that marks a certificate. */
export function plainType(name: string): string {
  if (!name.endsWith(CERTIFICATE_SUFFIX)) return name;
  const stem = name.slice(0, -CERTIFICATE_SUFFIX.length);
  return stem.startsWith('sk-') ? `${stem}@openssh.com` : stem;
}

function readEd25519(reader: WireReader): KeyFields {
  const point = reader.string();
  if (point.length !== 32) throw new WireError('has the wrong length');
  return { jwk: { kty: 'OKP', crv: 'Ed25519', x: point.toString('base64url') } };
}

function readEcdsa(reader: WireReader, curve: Curve): KeyFields {
  if (reader.text() !== curve.name) throw new WireError('names two different curves');
  const point = reader.string();
  if (point[0] !== 4 || point.length !== 1 + 2 * curve.bytes) throw new WireError('has a malformed curve point');
  const x = point.toString('base64url', 1, 1 + curve.bytes);
  const y = point.toString('base64url', 1 + curve.bytes);
  return { curve, jwk: { kty: 'EC', crv: curve.jwk, x, y } };
}

function readRsa(reader: WireReader): KeyFields {
  const exponent = reader.magnitude();
  const modulus = reader.magnitude();
  const bits = (modulus.length - 1) * 8 + 32 - Math.clz32(modulus.readUInt8());
  if (bits < RSA_BITS.least || bits > RSA_BITS.most) {
    throw new WireError(`has ${bits} bits, where RSA needs ${RSA_BITS.least} to ${RSA_BITS.most}`);
  }
  return { jwk: { kty: 'RSA', e: exponent.toString('base64url'), n: modulus.toString('base64url') } };
}
