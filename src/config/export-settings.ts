import { join } from 'node:path';
import { feedsFolder } from '../policy/chain-files.ts';
import { isLoopback } from '../policy/networks.ts';
import type { MetricsSettings, SinkSettings } from '../policy/policy.ts';
import type { Path, Report } from './errors.ts';
import type { PolicyFile } from './schema.ts';
import { fileIn, readOne, type Reader } from './values.ts';

type SinkFile = NonNullable<NonNullable<PolicyFile['audit']>['sinks']>[string];

interface SinkType {
  /** The keys that the sink takes besides `type` and `format`. */
  readonly keys: readonly (keyof SinkFile)[];
  readonly required: readonly (keyof SinkFile)[];
  readonly schemes?: readonly string[];
  readonly maxBytes?: number;
  readonly linesPerSecond?: number;
}

const TLS_FILES = ['caFile', 'certFile', 'keyFile'] as const;

const HTTP: SinkType = { keys: ['url', 'tokenFile', ...TLS_FILES], required: ['url'], schemes: ['https', 'http'] };

/**
 * The sizes are just under journald's LineMax and rsyslog's maxMessageSize. journald takes 10,000 lines in 30 seconds
 * from a service, and the pace leaves 700 of them to stderr.
 */
const TYPES: Record<SinkFile['type'], SinkType> = {
  file: { keys: ['path'], required: ['path'] },
  stdout: { keys: ['maxBytes', 'linesPerSecond'], required: [], maxBytes: 48_000, linesPerSecond: 300 },
  syslog: {
    keys: ['url', ...TLS_FILES, 'facility', 'maxBytes'],
    required: ['url'],
    schemes: ['tls', 'tcp', 'udp'],
    maxBytes: 8000,
  },
  splunk: { ...HTTP, required: ['url', 'tokenFile'] },
  elasticsearch: HTTP,
  http: HTTP,
};

const MAX_DATAGRAM = 65_000;

/** Parts of the names under which collectors take a credential in the query. */
const CREDENTIAL_PARAMETER = /token|key|secret|pass|auth|sig|code|cred/i;

/** The name becomes part of a file's name and a metric's label. */
const readName: Reader<string> = (text) =>
  /^\w[\w.-]{0,63}$/.test(text)
    ? text
    : { error: `${JSON.stringify(text)} is not a name for a sink; use up to 64 ASCII letters, digits and _ . -` };

/** The message never quotes the URL, which may hold a secret. */
function urlFor(type: SinkFile['type']): Reader<string> {
  const { schemes = [] } = TYPES[type];
  return (text) => {
    const url = URL.canParse(text) ? new URL(text) : undefined;
    if (!url?.hostname || !schemes.includes(url.protocol.slice(0, -1)))
      return { error: `this is not a URL that starts with ${schemes.join(':// or ')}://; correct it` };
    if (url.username || url.password) return { error: 'this URL holds a credential; put that in tokenFile' };
    if (type === 'elasticsearch' && !/\/[^/]+\/_bulk$/.test(url.pathname))
      return { error: 'this URL names no index; end it as in /logs-hopgate.audit-default/_bulk' };
    if (type === 'splunk' && url.pathname === '/') url.pathname = '/services/collector/event';
    return url.href;
  };
}

function checkProtection(url: URL, sink: SinkFile, report: (key: string, message: string) => void): void {
  if (url.protocol === 'https:' || url.protocol === 'tls:') {
    if (sink.certFile !== undefined && sink.keyFile === undefined)
      report('certFile', 'this needs its key; add keyFile');
    if (sink.keyFile !== undefined && sink.certFile === undefined)
      report('keyFile', 'this needs its certificate; add certFile');
    return;
  }
  for (const key of TLS_FILES.filter((key) => sink[key] !== undefined))
    report(key, `this sink does not use TLS; start its url with https:// or tls://, or remove ${key}`);
  const hasToken =
    sink.tokenFile !== undefined || [...url.searchParams.keys()].some((name) => CREDENTIAL_PARAMETER.test(name));
  if (url.protocol === 'http:' && hasToken && !isLoopback(url.hostname))
    report(
      'url',
      'the token would cross the network in the clear; use https://, with caFile for a private authority, or a relay on loopback',
    );
}

function readSink(name: string, sink: SinkFile, folder: string, report: Report): SinkSettings {
  const at = (...keys: string[]): Path => ['audit', 'sinks', name, ...keys];
  const file = (key: 'path' | 'tokenFile' | (typeof TLS_FILES)[number]) =>
    readOne(sink[key], at(key), report, fileIn(folder));
  const { type, format = type === 'elasticsearch' ? 'ecs' : 'json', facility = 'authpriv' } = sink;
  const { keys, required, schemes, maxBytes, linesPerSecond } = TYPES[type];
  readOne(name, at(), report, readName);
  for (const key of Object.keys(sink)) {
    if (!['type', 'format', ...keys].includes(key)) report(at(key), `a ${type} sink takes no ${key}; remove it`);
  }
  for (const key of required) if (sink[key] === undefined) report(at(), `a ${type} sink needs ${key}; add it`);
  const url = schemes && readOne(sink.url, at('url'), report, urlFor(type));
  if (url) {
    checkProtection(new URL(url), sink, (key, message) => {
      report(at(key), message);
    });
  }
  if (url?.startsWith('udp:') && (sink.maxBytes ?? 0) > MAX_DATAGRAM)
    report(at('maxBytes'), `this does not fit in a datagram; use ${MAX_DATAGRAM} or less`);
  return {
    name,
    type,
    format,
    destination: url ?? file('path') ?? '',
    tokenFile: file('tokenFile'),
    caFile: file('caFile'),
    certFile: file('certFile'),
    keyFile: file('keyFile'),
    linesPerSecond: sink.linesPerSecond ?? linesPerSecond,
    facility,
    maxBytes: sink.maxBytes ?? maxBytes,
  };
}

function readMetrics({ host = '127.0.0.1', port }: NonNullable<PolicyFile['metrics']>, report: Report) {
  if (!/^[\w.:%-]+$/.test(host)) report(['metrics', 'host'], 'this is not an address; give one such as 127.0.0.1');
  return { host, port };
}

export function readExportSettings(
  { audit, metrics }: PolicyFile,
  folder: string,
  report: Report,
): { sinks: SinkSettings[]; metrics?: MetricsSettings } {
  const sinks = Object.entries(audit?.sinks ?? {}).map(([name, sink]) => readSink(name, sink, folder, report));
  if (sinks.length > 0 && audit?.file === undefined)
    report(['audit', 'sinks'], 'sinks are fed from the local log; add audit.file');
  return { sinks, metrics: metrics && readMetrics(metrics, report) };
}

/**
 * Returns the files that sinks read and write, and reports a file sink whose path hopgate already uses. A sink that
 * wrote to the log would export its own output until the disk was full.
 */
export function sinkFiles(
  { sinks, audit, state }: { sinks: readonly SinkSettings[]; audit?: { file?: string }; state?: { folder: string } },
  others: readonly string[],
  spellings: (paths: readonly (string | undefined)[]) => string[],
  report: Report,
): string[] {
  const log = audit?.file;
  const cursorFile = (name: string) => log && join(feedsFolder(log, state), `${name}.json`);
  const own = spellings(
    sinks.flatMap((sink) => [sink.tokenFile, ...TLS_FILES.map((key) => sink[key]), cursorFile(sink.name)]),
  );
  for (const { name, destination } of sinks.filter(({ type, destination }) => type === 'file' && destination)) {
    const paths = spellings([destination]);
    if (paths.some((path) => others.includes(path) || own.includes(path)))
      report(['audit', 'sinks', name, 'path'], 'hopgate already uses this file; give the sink its own');
    own.push(...paths);
  }
  return own;
}
