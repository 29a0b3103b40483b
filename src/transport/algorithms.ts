import type { Algorithms } from './internals.ts';

const KEX = ['mlkem768x25519-sha256', 'curve25519-sha256', 'curve25519-sha256@libssh.org'];
const GCM = ['aes128-gcm@openssh.com', 'aes256-gcm@openssh.com'];
/** For clients without GCM, such as paramiko 2. chacha20-poly1305 is left out: ssh2's is slow. */
const CTR = ['aes128-ctr', 'aes256-ctr'];
const MAC = ['hmac-sha2-256-etm@openssh.com', 'hmac-sha2-512-etm@openssh.com', 'hmac-sha2-256', 'hmac-sha2-512'];

export const KEY_TYPES = [
  'ssh-ed25519',
  'ecdsa-sha2-nistp256',
  'ecdsa-sha2-nistp384',
  'ecdsa-sha2-nistp521',
  'ssh-rsa',
];

/**
 * Returns the signature algorithms for a key type. An RSA key never uses the algorithm `ssh-rsa`, which means SHA-1.
 */
export function signatureAlgorithms(keyType: string): string[] {
  return keyType === 'ssh-rsa' ? ['rsa-sha2-512', 'rsa-sha2-256'] : [keyType];
}

export function algorithmsFor(keyTypes: readonly string[]): Algorithms {
  return { kex: KEX, hostKey: keyTypes.flatMap(signatureAlgorithms), cipher: [...GCM, ...CTR], mac: MAC };
}

/**
 * The client's order decides the cipher, and OpenSSH 9 puts the slower CTR first. So CTR is not offered to a client
 * that has GCM.
 */
export function narrowedFor(algorithms: Algorithms, clientOffer: Buffer): Algorithms {
  return GCM.some((name) => clientOffer.includes(name)) ? { ...algorithms, cipher: GCM } : algorithms;
}
