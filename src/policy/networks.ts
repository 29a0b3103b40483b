import { isIPv4, isIPv6 } from 'node:net';

/**
 * Addresses are 128-bit numbers, with IPv4 in its mapped form (::ffff:a.b.c.d), which is how a dual-stack listener
 * reports it. Node's BlockList is not used because there `::/0` admits every IPv4 address too.
 */
export interface Network {
  readonly address: bigint;
  /** How many of the low bits are free. */
  readonly hostBits: bigint;
}

const MAPPED = 0xffffn;

/** An address with or without `/length`. */
export function parseNetwork(text: string): Network | undefined {
  const [host = '', length, ...extra] = text.split('/');
  const address = parseAddress(host);
  const width = isIPv4(host) ? 32 : 128;
  if (address === undefined || extra.length > 0) return undefined;
  if (length !== undefined && (!/^\d{1,3}$/.test(length) || Number(length) > width)) return undefined;
  return { address, hostBits: BigInt(width - Number(length ?? width)) };
}

export function contains({ address, hostBits }: Network, source: string): boolean {
  // A link-local peer comes with its interface, as in fe80::1%eth0.
  const candidate = parseAddress(source.split('%')[0] ?? '');
  if (candidate === undefined) return false;
  if (candidate >> 32n === MAPPED && hostBits > 32n) return false;
  return candidate >> hostBits === address >> hostBits;
}

function parseAddress(text: string): bigint | undefined {
  if (isIPv4(text)) return parseAddress(`::ffff:${text}`);
  if (!isIPv6(text) || text.includes('%')) return undefined;
  const [head = '', tail = ''] = text.split('::').map(hexDigits);
  return BigInt(`0x${head}${tail.padStart(32 - head.length, '0')}`);
}

function hexDigits(groups: string): string {
  if (groups === '') return '';
  const octet = (digits: string): string => Number(digits).toString(16).padStart(2, '0');
  return groups
    .split(':')
    .map((group) => (group.includes('.') ? group.split('.').map(octet).join('') : group.padStart(4, '0')))
    .join('');
}

/**
 * Whether a host is `localhost`, in 127.0.0.0/8 or `::1`, with or without a URL's brackets. No other name counts, not even
 * `localhost.` or `a.localhost`, which a resolver may ask DNS about.
 */
export function isLoopback(host: string): boolean {
  const address = parseAddress(host.replace(/^\[(.*:.*)\]$/, '$1'));
  if (address === undefined) return host.toLowerCase() === 'localhost';
  return address === 1n || address >> 24n === (MAPPED << 8n) + 127n;
}
