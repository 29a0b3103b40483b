import { readFileSync } from 'node:fs';
import type { ConnectionOptions } from 'node:tls';
import { isLoopback } from '../../policy/networks.ts';

/*
 * How a connection to PostgreSQL is protected. The driver defaults to no TLS, and its next version is to stop verifying
 * under `sslmode=require`. So these parameters are taken out of the URL and read here.
 */

const FILES = ['sslrootcert', 'sslcert', 'sslkey'];
/** The driver would let any of these replace the options that it is given. */
const PARAMETERS = ['sslmode', 'ssl', 'sslnegotiation', ...FILES];

/** The driver's older `ssl=`. Any other value asks for verified TLS. */
const SSL_VALUES = new Map([
  ['0', 'disable'],
  ['false', 'disable'],
  ['no-verify', 'no-verify'],
]);

type Given = ReadonlyMap<string, string>;

/** The URL for the driver, and the parameters that were taken out of it. Of two with one name, the last counts. */
export function splitTls(url: string): { readonly rest: string; readonly given: Given } {
  const [, start = url, query = ''] = /^([^?#]*)\?([^#]*)/s.exec(url) ?? [];
  const given = new Map<string, string>();
  const others = query.split('&').filter((pair) => {
    const [name = '', value = ''] = [...new URLSearchParams(pair)][0] ?? [];
    if (!PARAMETERS.includes(name)) return pair !== '';
    if (value !== '') given.set(name, value);
    return false;
  });
  return { rest: others.length > 0 ? `${start}?${others.join('&')}` : start, given };
}

/** Undefined if the URL does not say. */
function modeOf(given: Given): string | undefined {
  if (given.has('sslmode')) return given.get('sslmode');
  if (FILES.some((name) => given.has(name))) return 'verify-full';
  return SSL_VALUES.get(given.get('ssl') ?? '') ?? (given.size > 0 ? 'verify-full' : undefined);
}

/** The driver's `ssl` option, with the files that the URL names. Undefined leaves it to PGSSLMODE. */
export function tlsOptions(given: Given, host: string): ConnectionOptions | false | undefined {
  const mode = modeOf(given);
  if (mode === 'disable') return false;
  // Beyond this machine only the URL can ask for less, since the environment is not part of the policy.
  if (mode === undefined && (host.startsWith('/') || isLoopback(host))) return undefined;
  const [root, ...own] = FILES.map((name) => given.get(name));
  const [ca, cert, key] = [root === 'system' ? undefined : root, ...own].map(
    (file) => file && readFileSync(file, 'utf8'),
  );
  // Node ignores what it cannot read, and takes an empty text for "trust the public CAs".
  if (ca !== undefined && !/^\uFEFF?-----BEGIN [A-Z\d ]*CERTIFICATE-----[ \t\r]*\n/m.test(ca))
    throw new Error(
      `${root ?? ''} (sslrootcert) has no certificate in PEM form; save it as ASCII with LF or CRLF, not indented`,
    );
  return { ca, cert, key, rejectUnauthorized: mode !== 'no-verify' };
}

const UNSAFE = 'or, on a network that you trust, set';

/** By the error's code or message. The first that matches counts. */
const ADVICE = [
  [/does not support SSL/, `turn on TLS at the server; ${UNSAFE} sslmode=disable in the database's URL`],
  [/ERR_TLS_CERT_ALTNAME/, `name the host in the database's URL as its certificate does; ${UNSAFE} sslmode=no-verify`],
  [/CERT_HAS_EXPIRED|CERT_NOT_YET_VALID/, "renew the server's certificate, or correct this machine's clock"],
  [
    /SELF_SIGNED_CERT|UNABLE_TO_(?:GET_ISSUER|VERIFY)/,
    `give the server's CA as sslrootcert=FILE in the database's URL; ${UNSAFE} sslmode=no-verify`,
  ],
] as const;

/** The way forward, if the error is one of TLS. */
export function tlsAdvice(error: unknown): string | undefined {
  const text = error instanceof Error ? `${'code' in error ? String(error.code) : ''} ${error.message}` : '';
  return ADVICE.find(([pattern]) => pattern.test(text))?.[1];
}
