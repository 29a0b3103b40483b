import { keyMaterialOf, readKey } from './public-key.ts';
import { verifySignature } from './signature.ts';
import { WireError, WireReader } from './wire.ts';

export { verifySignature };

/**
 * An OpenSSH user certificate whose signature has been verified. The caller must check that the CA is trusted and that
 * the certificate is valid now.
 */
export interface Certificate {
  readonly keyId: string;
  readonly serial: bigint;
  readonly principals: readonly string[];
  /** In seconds since 1970. `validAfter` is inclusive, and `validBefore` is exclusive. */
  readonly validAfter: bigint;
  readonly validBefore: bigint;
  /** By name. A flag has the empty value. */
  readonly criticalOptions: ReadonlyMap<string, string>;
  /** Such as `permit-pty`. */
  readonly extensions: ReadonlySet<string>;
  /** The blob of the CA's key. */
  readonly signedBy: Buffer;
}

const USER_CERTIFICATE = 1;

export function isCertificate(blob: Buffer): boolean {
  return keyMaterialOf(blob)?.certified === true;
}

/** The layout is in OpenSSH's PROTOCOL.certkeys. */
export function parseCertificate(blob: Buffer): Certificate | { error: string } {
  try {
    return readCertificate(blob);
  } catch (cause) {
    if (cause instanceof WireError) return { error: `the certificate ${cause.message}` };
    throw cause;
  }
}

function readCertificate(blob: Buffer): Certificate {
  const reader = new WireReader(blob);
  if (!readKey(reader, blob).certified) throw new WireError('is a plain key');
  const serial = reader.uint64();
  if (reader.uint32() !== USER_CERTIFICATE) throw new WireError('is not a user certificate');
  const keyId = reader.text();
  const principals = readAll(reader.string(), (list) => list.text());
  const validAfter = reader.uint64();
  const validBefore = reader.uint64();
  const criticalOptions = new Map([...readOptions(reader.string())].map(([name, data]) => [name, optionValue(data)]));
  const extensions = new Set(readOptions(reader.string()).keys());
  reader.string(); // reserved
  const signedBy = reader.string();
  const signed = blob.subarray(0, reader.offset);
  checkSignature(signedBy, signed, reader.string());
  reader.end();
  return { keyId, serial, principals, validAfter, validBefore, criticalOptions, extensions, signedBy };
}

function checkSignature(signer: Buffer, signed: Buffer, signature: Buffer): void {
  if (keyMaterialOf(signer)?.certified !== false) throw new WireError('is not signed by a plain key of a known type');
  const reader = new WireReader(signature);
  const algorithm = reader.text();
  if (algorithm === 'ssh-rsa') throw new WireError('is signed with SHA-1; sign it with `ssh-keygen -t rsa-sha2-512`');
  const body = reader.string();
  if (!algorithm.startsWith('sk-')) reader.end();
  const raw = Buffer.concat([body, signature.subarray(reader.offset)]);
  if (!verifySignature(signer, signed, algorithm, raw)) throw new WireError('has a signature that does not verify');
}

function readOptions(bytes: Buffer): Map<string, Buffer> {
  const entries = readAll(bytes, (list) => [list.text(), list.string()] as const);
  const options = new Map(entries);
  if (options.size !== entries.length) throw new WireError('has the same option twice');
  return options;
}

function optionValue(data: Buffer): string {
  if (data.length === 0) return '';
  const reader = new WireReader(data);
  const value = reader.text();
  reader.end();
  return value;
}

function readAll<Item>(bytes: Buffer, readItem: (reader: WireReader) => Item): Item[] {
  const reader = new WireReader(bytes);
  const items: Item[] = [];
  while (!reader.done) items.push(readItem(reader));
  return items;
}
