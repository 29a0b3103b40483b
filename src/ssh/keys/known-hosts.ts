import { createHmac } from 'node:crypto';
import { keyMaterialOf, parsePublicKey, plainType } from './public-key.ts';
import { wireString } from './wire.ts';

export interface KnownHosts {
  readonly entries: readonly Entry[];
  /** Lines that cannot be used. A problem is fatal if skipping the line could trust a key that the file revokes. */
  readonly problems: readonly { readonly line: number; readonly message: string; readonly fatal: boolean }[];
}

type Names =
  | { readonly kind: 'hashed'; readonly salt: Buffer; readonly digest: Buffer }
  | { readonly kind: 'patterns'; readonly include: readonly string[]; readonly exclude: readonly string[] };

interface Entry {
  readonly names: Names;
  readonly revoked: boolean;
  /** Absent if the host has an entry, but its key is unsupported or malformed. */
  readonly key?: Buffer;
}

interface Reading {
  readonly entry?: Entry;
  readonly problem?: string;
  readonly fatal?: boolean;
}

const HOST_KEY_TYPE = /^(?:ssh-ed25519|ssh-rsa|ecdsa-sha2-nistp(?:256|384|521))$/;

/** A salt and an HMAC-SHA1 of the name, 20 bytes each. */
const HASHED = /^\|1\|([A-Za-z0-9+/]{27}=)\|([A-Za-z0-9+/]{27}=)$/;

/** Reads a known_hosts file. No message quotes a line, since the file may be a private key named by mistake. */
export function parseKnownHosts(text: string): KnownHosts {
  const entries: Entry[] = [];
  const problems: KnownHosts['problems'][number][] = [];
  for (const [index, line] of text.split(/\r\n?|\n/).entries()) {
    const fields = line.trim().split(/[ \t]+/, 4);
    const [first = ''] = fields;
    if (first === '' || first.startsWith('#')) continue;
    const { entry, problem, fatal = false } = readLine(fields);
    if (entry) entries.push(entry);
    if (problem !== undefined) problems.push({ line: index + 1, message: problem, fatal });
  }
  return { entries, problems };
}

function readLine(fields: readonly string[]): Reading {
  const [first = '', ...rest] = fields;
  if (first === '@revoked') return readRevocation(rest);
  // The fourth field may be a comment.
  const misspelled = fields.slice(0, 3).some((field) => /@revo/i.test(field));
  if (misspelled || (first === 'revoked' && !HOST_KEY_TYPE.test(rest[0] ?? ''))) {
    return { problem: 'this looks like a revocation, which must start with exactly "@revoked "', fatal: true };
  }
  if (first === '@cert-authority') {
    return { problem: "@cert-authority is not supported, so this line is left out; list each host's own key" };
  }
  if (first.startsWith('@')) return { problem: 'this line has an unknown marker and is left out' };

  const names = readNames(first);
  if (typeof names === 'string') return { problem: `this line is left out: ${names}` };
  const [type = '', encoded = ''] = rest;
  const key = isOfForeignType(type, encoded) ? { error: unsupported(type) } : parsePublicKey(`${type} ${encoded}`);
  if ('error' in key) return { entry: { names, revoked: false }, problem: `this line is left out: ${key.error}` };
  return { entry: { names, revoked: false, key: key.blob } };
}

function readRevocation([hosts = '', type = '', encoded = '']: readonly string[]): Reading {
  const unreadable = (why: string): Reading => ({ problem: `this @revoked line cannot be read: ${why}`, fatal: true });
  const names = readNames(hosts);
  if (typeof names === 'string') return unreadable(names);
  if (isOfForeignType(type, encoded)) return { problem: `this @revoked line has no effect: ${unsupported(type)}` };
  // As in OpenSSH, revoking a certificate revokes its key.
  const key = keyMaterialOf(Buffer.from(encoded, 'base64'))?.blob;
  return key ? { entry: { names, revoked: true, key } } : unreadable('its key is missing, truncated or damaged');
}

/** Whether the key's own bytes, and not just its label, give a type that hopgate does not accept as a host key. */
function isOfForeignType(type: string, encoded: string): boolean {
  if (!/^[\w@.-]{1,64}$/.test(type) || HOST_KEY_TYPE.test(plainType(type))) return false;
  const label = wireString(type);
  return Buffer.from(encoded, 'base64').subarray(0, label.length).equals(label);
}

function unsupported(type: string): string {
  return `host keys of type ${type} are not supported`;
}

function readNames(field: string): Names | string {
  if (field.includes('|')) {
    const [, salt, digest] = HASHED.exec(field) ?? [];
    if (salt === undefined || digest === undefined) return 'its hashed name is damaged';
    return { kind: 'hashed', salt: Buffer.from(salt, 'base64'), digest: Buffer.from(digest, 'base64') };
  }
  if (!/^[!-~]+$/.test(field)) return 'its host names are missing or not plain ASCII';
  if (HOST_KEY_TYPE.test(field)) return 'it names no host before the key';
  const patterns = field.toLowerCase().split(',');
  return {
    kind: 'patterns',
    include: patterns.filter((pattern) => !pattern.startsWith('!')),
    exclude: patterns.filter((pattern) => pattern.startsWith('!')).map((pattern) => pattern.slice(1)),
  };
}

/** `*` is any text and `?` any character. Only the latest star is ever retried, so no pattern takes long. */
function matchesPattern(pattern: string, name: string): boolean {
  let [at, position, star, resume] = [0, 0, -1, 0];
  while (position < name.length) {
    if (pattern[at] === '*') [star, resume] = [at++, position];
    else if (pattern[at] === '?' || pattern[at] === name[position]) [at, position] = [at + 1, position + 1];
    else if (star < 0) return false;
    else [at, position] = [star + 1, ++resume];
  }
  while (pattern[at] === '*') at++;
  return at === pattern.length;
}

function covers(names: Names, name: string): boolean {
  if (names.kind === 'hashed') return createHmac('sha1', names.salt).update(name).digest().equals(names.digest);
  const matchesName = (pattern: string): boolean => matchesPattern(pattern, name);
  return names.include.some(matchesName) && !names.exclude.some(matchesName);
}

/** Returns the name under which ssh stores a host's keys in known_hosts. */
export function knownHostsName(host: string, port: number): string {
  const folded = host.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
  return port === 22 ? folded : `[${folded}]:${port}`;
}

/**
 * Returns the key blobs for a host. A revoked key is never among the trusted ones. As with ssh, a host that has no
 * entry for its port falls back on the entries without a port. A revocation under either name always applies.
 */
export function keysFor(
  known: KnownHosts,
  host: string,
  port: number,
): { trusted: readonly Buffer[]; revoked: readonly Buffer[] } {
  const named = (name: string): Entry[] => known.entries.filter(({ names }) => covers(names, name));
  const exact = named(knownHostsName(host, port));
  const portless = port === 22 ? [] : named(knownHostsName(host, 22));
  const revoked = byContent(exact.concat(portless).filter((entry) => entry.revoked));
  const listed = byContent(exact.some((entry) => !entry.revoked) ? exact : portless);
  return {
    trusted: [...listed].filter(([id]) => !revoked.has(id)).map(([, key]) => key),
    revoked: [...revoked.values()],
  };
}

function byContent(entries: readonly Entry[]): Map<string, Buffer> {
  return new Map(entries.flatMap(({ key }) => (key ? [[key.toString('base64'), key] as const] : [])));
}
