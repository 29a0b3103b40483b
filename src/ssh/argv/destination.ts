import { Refusal } from '../../model/reasons.ts';
import { foldAscii } from './options.ts';

export interface Destination {
  readonly host: string;
  readonly user?: string;
  readonly port?: number;
}

const NUMERIC_LABEL = /^(?:\d+|0x[\da-f]*)$/;
const OCTET = /^(?:0|[1-9]\d{0,2})$/;

function readIpv6(text: string): string {
  const url = `http://[${text}]`;
  const address = /^[\da-f:]+$/.test(text) && URL.canParse(url) ? new URL(url).hostname.slice(1, -1) : undefined;
  // A mapped address reaches an IPv4 host under a second name.
  if (address === undefined || /^::(?:ffff:)?[\da-f]+:[\da-f]+$/.test(address)) {
    throw new Refusal('ssh-syntax', `${text} is not a host name or a plain IPv6 address; a port goes in an option`);
  }
  return address;
}

/** Validates a host and returns it in the form that ssh will use. */
export function readHost(text: string): string {
  const host = foldAscii(text);
  if (host.includes(':')) return readIpv6(host);
  if (!/^\w[\w.-]{0,253}$/.test(host)) throw new Refusal('ssh-syntax', `"${text}" is not a plain host name`);
  if (!/^\d/.test(host)) return host;
  const labels = host.split('.');
  const isDottedQuad = labels.length === 4 && labels.every((label) => OCTET.test(label) && Number(label) < 256);
  // inet_aton reads 192.0.2.010 as 192.0.2.8, and takes hex, one number, or fewer than four.
  if (!isDottedQuad && labels.every((label) => NUMERIC_LABEL.test(label))) {
    throw new Refusal(
      'ssh-syntax',
      `${text} is read as an address; write it as four decimal numbers without leading zeros`,
    );
  }
  return host;
}

export function readUser(text: string): string {
  if (!/^\w[\w.+@-]{0,255}$/.test(text)) throw new Refusal('ssh-syntax', `"${text}" is not a plain user name`);
  return text;
}

/**
 * Accepts only a number. ssh also takes service names, but their numbers are in a file on the machine where ssh runs.
 */
export function readPort(text: string): number {
  const port = /^\+?\d+$/.test(text) ? Number(text) : 0;
  if (port < 1 || port > 65535) throw new Refusal('ssh-syntax', `the port "${text}" is not a number from 1 to 65535`);
  return port;
}

export function destinationOf(host: string, user?: string, port?: string): Destination {
  return {
    host: readHost(host),
    user: user === undefined ? undefined : readUser(user),
    port: port === undefined ? undefined : readPort(port),
  };
}

/** Reads `[user@]host`, which is split at the last @. */
export function readLogin(text: string): Destination {
  const at = text.lastIndexOf('@');
  return destinationOf(text.slice(at + 1), at < 0 ? undefined : text.slice(0, at));
}

export function decodePercents(text: string): string {
  try {
    if (!text.includes('%00')) return decodeURIComponent(text);
  } catch {
    // Refused below.
  }
  throw new Refusal('ssh-syntax', `${text} has a % escape that is not text`);
}

/** Reads the text after `ssh://`, `scp://` or `sftp://`. The path is returned without its first slash. */
export function readUri(rest: string): { destination: Destination; path: string } {
  const match = /^(?:([^@/]*)@)?(?:\[([\w.-]+)\]|([\w.-]+))(?::([^/]*))?(?:\/([^@]*))?$/.exec(rest);
  if (!match) throw new Refusal('ssh-syntax', `${rest} is not a plain [user@]host[:port][/path]`);
  const [, user, bracketed, bare = '', port, path = ''] = match;
  // OpenSSH decodes + as a blank, and drops a host's final dot here but not in the plain form.
  const decode = (text: string): string => decodePercents(text.replaceAll('+', ' '));
  const host = (bracketed ?? bare).replace(/\.$/, '');
  const destination = destinationOf(host, user === undefined ? user : decode(user), port === '' ? undefined : port);
  return { destination, path: decode(path) };
}

/** The destination argument of ssh. */
export function readDestination(text: string): Destination {
  if (!text.startsWith('ssh://')) return readLogin(text);
  const { destination, path } = readUri(text.slice('ssh://'.length));
  if (path !== '') throw new Refusal('ssh-syntax', `${text} has a path, which ssh does not take`);
  return destination;
}
