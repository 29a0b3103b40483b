import { ml_kem768 } from '@noble/post-quantum/ml-kem.js';
import { createHash, createPublicKey, diffieHellman, generateKeyPairSync, type KeyObject } from 'node:crypto';

/* mlkem768x25519-sha256. Each side's message is its ML-KEM value, then its X25519 key; the secret hashes both results. */

const CURVE_BYTES = 32;

function curveKeys(): { readonly privateKey: KeyObject; readonly point: Buffer } {
  const { privateKey, publicKey } = generateKeyPairSync('x25519');
  return { privateKey, point: publicKey.export({ type: 'spki', format: 'der' }).subarray(-CURVE_BYTES) };
}

/**
 * No checks are needed here: OpenSSL refuses a point that gives the all-zero secret, and ML-KEM refuses a value of the
 * wrong length.
 */
function combine(kemSecret: Uint8Array, privateKey: KeyObject, peerMessage: Buffer): Buffer {
  const x = peerMessage.subarray(-CURVE_BYTES).toString('base64url');
  const publicKey = createPublicKey({ key: { kty: 'OKP', crv: 'X25519', x }, format: 'jwk' });
  return createHash('sha256').update(kemSecret).update(diffieHellman({ privateKey, publicKey })).digest();
}

export interface HybridClient {
  readonly offer: Buffer;
  secretFrom(reply: Buffer): Buffer;
}

export function hybridClient(): HybridClient {
  const { publicKey, secretKey } = ml_kem768.keygen();
  const { privateKey, point } = curveKeys();
  return {
    offer: Buffer.concat([publicKey, point]),
    secretFrom: (reply) =>
      combine(ml_kem768.decapsulate(reply.subarray(0, -CURVE_BYTES), secretKey), privateKey, reply),
  };
}

export function hybridServer(offer: Buffer): { readonly reply: Buffer; readonly secret: Buffer } {
  const { cipherText, sharedSecret } = ml_kem768.encapsulate(offer.subarray(0, -CURVE_BYTES));
  const { privateKey, point } = curveKeys();
  return { reply: Buffer.concat([cipherText, point]), secret: combine(sharedSecret, privateKey, offer) };
}
