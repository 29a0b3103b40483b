import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ConnectionOptions } from 'node:tls';
import { isLoopback } from '../../policy/networks.ts';

/*
 * How a connection to PostgreSQL is protected. The driver's own reading of `sslmode` differs from libpq's, is to change
 * with its next version, and defaults to no TLS. So these parameters are taken out of the URL and read here.
 */

const PARAMETERS = ['sslmode', 'sslrootcert', 'sslcert', 'sslkey', 'ssl', 'uselibpqcompat'];

/** `encrypted` checks the certificate only if there is a root certificate. `signed` checks all but its name. */
type Protection = 'none' | 'unchecked' | 'encrypted' | 'signed' | 'verified';

/** What each `sslmode` tries, in order. The last one is the driver's own. */
const MODES = new Map<string, readonly Protection[]>([
  ['disable', ['none']],
  ['allow', ['none', 'encrypted']],
  ['prefer', ['encrypted', 'none']],
  ['require', ['encrypted']],
  ['verify-ca', ['signed']],
  ['verify-full', ['verified']],
  ['no-verify', ['unchecked']],
]);

/** The driver's older `ssl=`. Any other value asks for verified TLS. */
const SSL_VALUES = new Map([
  ['0', 'disable'],
  ['false', 'disable'],
  ['no-verify', 'no-verify'],
]);

export type Tls = ConnectionOptions | false;

/** The URL for the driver, and the parameters that were taken out of it. Of two with one name, the last counts. */
export function splitTls(url: string): { readonly rest: string; readonly given: ReadonlyMap<string, string> } {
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

function modeOf(given: ReadonlyMap<string, string>, host: string, env: NodeJS.ProcessEnv): string {
  const ssl = given.get('ssl');
  const stated = given.get('sslmode') ?? (ssl && (SSL_VALUES.get(ssl) ?? 'verify-full'));
  if (stated !== undefined) return stated;
  // Beyond loopback only the URL can ask for less, since the environment is not part of the policy.
  if (!isLoopback(host) || ['sslrootcert', 'sslcert', 'sslkey'].some((name) => given.has(name))) return 'verify-full';
  return env.PGSSLMODE === undefined || env.PGSSLMODE === '' ? 'disable' : env.PGSSLMODE;
}

/** The ways to connect to `host`, in the order in which to try them. It reads the files that they name. */
export function tlsAttempts(given: ReadonlyMap<string, string>, host: string, env = process.env): Tls[] {
  if (host.startsWith('/')) return [false];
  const mode = modeOf(given, host, env);
  const protections = MODES.get(mode);
  if (!protections) throw new Error(`sslmode must be one of ${[...MODES.keys()].join(', ')}`);
  if (mode === 'disable') return [false];

  const fileFor = (name: string): string | undefined =>
    [given.get(name), env[`PG${name.toUpperCase()}`]].find((file) => file);
  const usual = env.HOME && join(env.HOME, '.postgresql', 'root.crt');
  const root = fileFor('sslrootcert') ?? (usual && existsSync(usual) ? usual : undefined);
  // Anybody can get a certificate from a public CA, so only the name makes one worth something.
  if (root === 'system' && mode !== 'verify-full') throw new Error('sslrootcert=system needs sslmode=verify-full');
  if (root === undefined && mode === 'verify-ca')
    throw new Error('sslmode=verify-ca needs sslrootcert=FILE; for a public CA, use sslmode=verify-full');
  const [ca, cert, key] = [root === 'system' ? undefined : root, fileFor('sslcert'), fileFor('sslkey')].map(
    (file) => file && readFileSync(file, 'utf8'),
  );
  // Node would take an empty text for no `ca`, and trust the public CAs.
  if (ca === '') throw new Error(`the root certificate ${root ?? ''} is empty`);
  return protections.map(
    (protection) =>
      protection !== 'none' && {
        ca,
        cert,
        key,
        rejectUnauthorized: protection === 'encrypted' ? ca !== undefined : protection !== 'unchecked',
        ...(protection !== 'verified' && { checkServerIdentity: () => undefined }),
      },
  );
}

const UNSAFE = 'or, on a network that you trust, add';

/** By the error's code or message. The first that matches counts. */
const ADVICE = [
  [/does not support SSL/, `turn on TLS at the server; ${UNSAFE} sslmode=disable to the database's URL`],
  [/ERR_TLS_CERT_ALTNAME/, "name the host as its certificate does, or add sslmode=verify-ca to the database's URL"],
  [/CERT_HAS_EXPIRED|CERT_NOT_YET_VALID/, "renew the server's certificate, or correct this machine's clock"],
  [
    /SELF_SIGNED_CERT|UNABLE_TO_(?:GET_ISSUER|VERIFY)/,
    `give the server's CA as sslrootcert=FILE in the database's URL; ${UNSAFE} sslmode=require without one`,
  ],
] as const;

/** The way forward, if the error is one of TLS. */
export function tlsAdvice(error: unknown): string | undefined {
  const text = error instanceof Error ? `${'code' in error ? String(error.code) : ''} ${error.message}` : '';
  return ADVICE.find(([pattern]) => pattern.test(text))?.[1];
}
