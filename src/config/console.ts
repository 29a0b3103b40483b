import { isLoopback } from '../policy/networks.ts';
import type { ConsoleSettings } from '../policy/policy.ts';
import type { Report } from './errors.ts';
import type { PolicyFile } from './schema.ts';
import { fileIn, readOne, type Problem } from './values.ts';

function readOrigin(text: string): string | Problem {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.href !== `${url.origin}/`)
    return { error: 'this is not a URL without a path; write it as in https://hopgate.example' };
  if (url.protocol === 'http:' && !isLoopback(url.hostname))
    return { error: 'sign-ins would cross the network in the clear; use https' };
  return url.origin;
}

export function readConsole(
  { console: given }: PolicyFile,
  folder: string,
  report: Report,
): ConsoleSettings | undefined {
  if (!given) return undefined;
  const { host = '127.0.0.1', port = 8022, url, tls } = given;
  if (!/^[\w.:%-]+$/.test(host)) report(['console', 'host'], 'this is not an address; give one such as 127.0.0.1');
  if (!isLoopback(host) && !tls && !url?.startsWith('https://'))
    report(
      ['console', 'host'],
      'beyond loopback the console needs TLS; add "tls", or the https "url" of a reverse proxy',
    );
  else if (/^(?:0\.0\.0\.0|::)$/.test(host) && url === undefined)
    report(['console', 'host'], 'no link can name this address; add "url"');
  const file = (key: 'certFile' | 'keyFile'): string =>
    readOne(tls?.[key], ['console', 'tls', key], report, fileIn(folder)) ?? '';
  return {
    host,
    port,
    origin: readOne(url, ['console', 'url'], report, readOrigin),
    tls: tls && { certFile: file('certFile'), keyFile: file('keyFile') },
  };
}
