import { existsSync, readFileSync, statSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { Chain } from '../audit/chain.ts';
import { LogFailure, openAuditLog, type AuditLog } from '../audit/log.ts';
import { SyslogQueue } from '../audit/syslog-queue.ts';
import { syslogProblem } from '../audit/syslog.ts';
import { loadPolicy } from '../config/load.ts';
import { Refusal } from '../model/reasons.ts';
import { messageOf } from '../model/text.ts';
import { chainFiles } from '../policy/chain-files.ts';
import type { Policy } from '../policy/policy.ts';
import { Upstream } from '../run/upstream.ts';
import { readPrivateKey, type PrivateKey } from '../transport/private-key.ts';
import { ensureSigningKey, readSigningKey } from './signing-key.ts';

/** All that one reading of the policy gives. A reload replaces it whole, or not at all. */
export interface Settings {
  readonly policy: Policy;
  /** Present with `listen`. */
  readonly hostKey?: PrivateKey;
  readonly webhook?: { readonly url: string; readonly secret: Buffer };
  readonly upstream: Upstream;
  /** The log without the service's budgets and backlog. */
  readonly directLog: AuditLog;
  readonly syslog?: SyslogQueue;
  /** By file. All settings share it, since a log keeps its one writer through any reload. */
  readonly chains: Map<string, Chain>;
  readonly warnings: readonly string[];
}

/** What a reload cannot change. State may be added where there was none. */
const FIXED: readonly (readonly [string, (policy: Policy) => string | undefined])[] = [
  ['the address to listen on', ({ listen }) => `${listen?.host ?? ''} ${listen?.port ?? ''}`],
  ['the paths of the sockets', ({ sockets }) => JSON.stringify(sockets.map(({ path }) => path).sort())],
  ['stateDir or database', ({ state }) => state && JSON.stringify(state)],
  ['metrics', ({ metrics }) => JSON.stringify(metrics ?? '')],
  ['console', (policy) => JSON.stringify(policy.console ?? '')],
  ['audit.signingKey', ({ audit }) => audit?.signingKey ?? ''],
];

function readWebhook({ approvals: { webhook } }: Policy): Settings['webhook'] {
  if (!webhook) return undefined;
  try {
    const secret = readFileSync(webhook.secretFile, 'utf8').trim();
    if (secret === '') throw new Error('it is empty');
    return { url: webhook.url, secret: Buffer.from(secret) };
  } catch (error) {
    throw new Refusal('policy-invalid', `cannot use the webhook's secret ${webhook.secretFile}: ${messageOf(error)}`);
  }
}

/** A device or a pipe cannot be read back, so no chain could go on in it. */
function isStream(file: string): boolean {
  try {
    const stats = statSync(file);
    return stats.isCharacterDevice() || stats.isFIFO() || stats.isSocket();
  } catch {
    // The first record says what is wrong with the path.
    return false;
  }
}

function chainFor(policy: Policy, chains: Map<string, Chain>): Chain | undefined {
  const files = chainFiles(policy);
  if (!files || isStream(files.file)) return undefined;
  const present = files.keys.find((key) => existsSync(key));
  if (present !== undefined) readSigningKey(present);
  const chain =
    chains.get(files.file) ?? new Chain({ ...files, key: () => ensureSigningKey(present ?? files.keys[0]) });
  chains.set(files.file, chain);
  return chain;
}

/** A reload that names the same socket keeps the records that wait for it. */
function syslogFor({ audit, limits }: Policy, before: Settings | undefined): SyslogQueue | undefined {
  if (!audit?.syslog) return undefined;
  if (before?.syslog && isDeepStrictEqual(before.syslog.settings, audit.syslog)) return before.syslog;
  const problem = before && syslogProblem(audit.syslog);
  if (problem !== undefined) throw new LogFailure(`cannot write to syslog at ${audit.syslog.socket}: ${problem}`);
  return new SyslogQueue(audit.syslog, limits.backlogBytes);
}

function missingSection(policy: Policy, key: string, example: string): Refusal {
  return new Refusal('policy-invalid', `${policy.file} has no ${key} section, which serve needs`, { try: example });
}

/** Throws a `policy-invalid` refusal. */
export function loadSettings(file: string, before?: Settings): Settings {
  const policy = loadPolicy(file);
  const { listen, audit } = policy;
  if (!listen && policy.sockets.length === 0)
    throw missingSection(policy, 'listen or sockets', 'listen: { host: 127.0.0.1, port: 2222, hostKey: keys/gateway }');
  if (!audit) throw missingSection(policy, 'audit', 'audit: { file: audit.jsonl }');
  const fixed = before && FIXED.find(([, of]) => (of(before.policy) ?? of(policy)) !== of(policy));
  if (fixed) throw new Refusal('policy-invalid', `${policy.file}: a change of ${fixed[0]} needs a restart`);
  const upstream = new Upstream(policy);
  const chains = before?.chains ?? new Map<string, Chain>();
  const chain = chainFor(policy, chains);
  const unchained = chain ? [] : ['records are not chained or signed, since audit.file names no regular file'];
  const syslog = syslogFor(policy, before);
  const sameLog = before?.policy.audit?.file === audit.file && before?.syslog === syslog;
  return {
    policy,
    hostKey: listen && readPrivateKey(listen.hostKey),
    webhook: readWebhook(policy),
    upstream,
    directLog: before && sameLog ? before.directLog : openAuditLog({ file: audit.file, chain, syslog }),
    syslog,
    chains,
    warnings: policy.warnings.concat(upstream.warnings, unchained),
  };
}
