import { createHash, createPublicKey, verify } from 'node:crypto';
import { keyMaterialOf, plainType, type Curve, type KeyMaterial } from './public-key.ts';
import { WireReader } from './wire.ts';

/** `ssh-rsa` is left out on purpose: it signs a SHA-1 hash. */
const RSA_HASHES = new Map([
  ['rsa-sha2-256', 'sha256'],
  ['rsa-sha2-512', 'sha512'],
]);

/** A FIDO authenticator adds a byte of flags and a 32-bit counter to its signature (OpenSSH's PROTOCOL.u2f). */
const FIDO_TRAILER_BYTES = 5;
const FIDO_USER_PRESENT = 0x01;

/**
 * Whether the key, or the key in the certificate, signed `data`. The certificate itself is not checked. `rawSignature`
 * is the part of an SSH signature after the algorithm name and the next length field. For ECDSA it is two mpints, not
 * DER. For an sk- key it ends with the flags and counter.
 */
export function verifySignature(
  keyOrCertificateBlob: Buffer,
  data: Buffer,
  algorithm: string,
  rawSignature: Buffer,
): boolean {
  try {
    const key = keyMaterialOf(keyOrCertificateBlob);
    if (key === undefined) return false;
    if (key.type === 'ssh-rsa') return verifyRsa(key, data, plainType(algorithm), rawSignature);
    if (key.type !== plainType(algorithm)) return false;
    if (key.application) return verifyFido(key, key.application, data, rawSignature);
    return verifyOnCurve(key, data, rawSignature);
  } catch {
    // A malformed signature, or a point that is not on its curve.
    return false;
  }
}

function verifyRsa({ jwk }: KeyMaterial, data: Buffer, algorithm: string, signature: Buffer): boolean {
  const hash = RSA_HASHES.get(algorithm);
  if (hash === undefined) return false;
  // Some signers drop leading zeros, and OpenSSH puts them back.
  const padded = padTo(Buffer.byteLength(jwk.n ?? '', 'base64url'), signature);
  return verify(hash, data, createPublicKey({ key: jwk, format: 'jwk' }), padded);
}

function verifyOnCurve({ jwk, curve }: KeyMaterial, data: Buffer, signature: Buffer): boolean {
  const key = createPublicKey({ key: jwk, format: 'jwk' });
  if (curve === undefined) return verify(null, data, key, signature);
  return verify(curve.hash, data, { key, dsaEncoding: 'ieee-p1363' }, fixedWidthPair(curve, signature));
}

function verifyFido(key: KeyMaterial, application: Buffer, data: Buffer, signature: Buffer): boolean {
  const trailer = signature.subarray(-FIDO_TRAILER_BYTES);
  if ((trailer.readUInt8() & FIDO_USER_PRESENT) === 0) return false;
  const signed = Buffer.concat([sha256(application), trailer, sha256(data)]);
  return verifyOnCurve(key, signed, signature.subarray(0, -FIDO_TRAILER_BYTES));
}

function fixedWidthPair(curve: Curve, signature: Buffer): Buffer {
  const reader = new WireReader(signature);
  const [r, s] = [reader.magnitude(), reader.magnitude()];
  reader.end();
  return Buffer.concat([padTo(curve.bytes, r), padTo(curve.bytes, s)]);
}

/** Pads with leading zeros. Throws if the number is longer than `length`. */
function padTo(length: number, number: Buffer): Buffer {
  return Buffer.concat([Buffer.alloc(length - number.length), number]);
}

function sha256(data: Buffer): Buffer {
  return createHash('sha256').update(data).digest();
}
