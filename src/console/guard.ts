import type { IncomingMessage } from 'node:http';
import { isLoopback } from '../policy/networks.ts';
import { HttpError } from './exchange.ts';
import { digestOf, SESSION_SECONDS, type Session, type SignIns } from './sign-in.ts';

const COOKIE = 'hopgate';

/** Room for the longest command to try, with every byte escaped. */
const MAX_FORM_BYTES = 512 * 1024;

export function contentPolicy(scripts = "'self'"): string {
  return (
    `default-src 'none'; script-src ${scripts}; style-src 'self'; img-src 'self'; connect-src 'self'; ` +
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
  );
}

/**
 * These headers go on every reply. The referrer policy is not `no-referrer`, under which a browser would send the
 * console's own forms with an Origin of null.
 */
export const HEADERS = {
  'content-security-policy': contentPolicy(),
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'same-origin',
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'cache-control': 'no-store',
};

/**
 * Checks the Host header, and returns the request's origin. Any other name could be an attacker's, made to resolve to
 * this address (DNS rebinding).
 */
export function checkHost({ headers: { host = '' } }: IncomingMessage, origin: string): string {
  const own = new URL(origin);
  const names = isLoopback(own.hostname) ? [own.hostname, 'localhost', '127.0.0.1', '[::1]'] : [own.hostname];
  const port = own.port === '' ? '' : `:${own.port}`;
  if (names.some((name) => host.toLowerCase() === name + port)) return `${own.protocol}//${host.toLowerCase()}`;
  throw new HttpError(
    403,
    'The Host of this request is not where the console is served. See console.url in the policy.',
  );
}

/** Returns the Set-Cookie header for a session. With no value, the header deletes the cookie. */
export function cookieFor({ base }: Session, origin: string, value = ''): string {
  const secure = origin.startsWith('https:') ? '; Secure' : '';
  return `${COOKIE}=${value}; Path=${base}; Max-Age=${value === '' ? 0 : SESSION_SECONDS}; HttpOnly; SameSite=Strict${secure}`;
}

export function sessionOf({ headers: { cookie = '' } }: IncomingMessage, signIns: SignIns): Session | undefined {
  const pairs = cookie.split(/;\s*/).filter((pair) => pair.startsWith(`${COOKIE}=`));
  return pairs.map((pair) => signIns.find(pair.slice(COOKIE.length + 1))).find((session) => session !== undefined);
}

/** Returns the fields of a posted form. Throws unless one of this session's own pages sent the form. */
export async function readForm(request: IncomingMessage, origin: string, { csrf }: Session): Promise<URLSearchParams> {
  const { origin: from = origin, 'sec-fetch-site': fetchSite = 'same-origin' } = request.headers;
  if (from !== origin || fetchSite !== 'same-origin') throw new HttpError(403, 'This form was sent from another site.');
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    if ((size += chunk.length) > MAX_FORM_BYTES)
      throw new HttpError(413, `A form has ${MAX_FORM_BYTES} bytes at most.`);
    chunks.push(chunk);
  }
  const form = new URLSearchParams(Buffer.concat(chunks).toString());
  if (digestOf(form.get('csrf') ?? '') === digestOf(csrf)) return form;
  throw new HttpError(403, 'This form is not from your sign-in. Load the page again.');
}
