import { readFileSync } from 'node:fs';
import { Refusal } from '../model/reasons.ts';
import { messageOf } from '../model/text.ts';
import { accountsOf, type Policy, type Target } from '../policy/policy.ts';
import { keysFor, parseKnownHosts, type KnownHosts } from '../ssh/keys/known-hosts.ts';
import type { Account } from '../transport/dial.ts';
import { readPrivateKey, type PrivateKey } from '../transport/private-key.ts';

/** The private keys and host keys that a policy names, read once, so that a bad one is found at load. */
export interface Keyring {
  /** Entries of known_hosts files that cannot be honoured, and targets left with no key. */
  readonly warnings: readonly string[];
  hostKeysOf(target: Target, host: string): readonly Buffer[];
  accountOf(target: Target, host: string, user: string): Account;
}

const MAX_RECENT = 4096;

function readKnownHosts(file: string, warnings: string[]): KnownHosts {
  let known: KnownHosts;
  try {
    known = parseKnownHosts(readFileSync(file, 'utf8'));
  } catch (error) {
    throw new Refusal('policy-invalid', `cannot read ${file}: ${messageOf(error)}`);
  }
  for (const { line, message, fatal } of known.problems) {
    if (fatal) throw new Refusal('policy-invalid', `${file}:${line}: ${message}`);
    warnings.push(`${file}:${line}: ${message}`);
  }
  return known;
}

/** Throws a `policy-invalid` refusal. */
export function readKeyring(policy: Policy): Keyring {
  const warnings: string[] = [];
  const keys = new Map<string | undefined, PrivateKey>();
  const files = new Map<string | undefined, KnownHosts>();

  // A hashed file costs an HMAC a line. Agents choose the names of a fleet's hosts, so the answers kept are few.
  const recent = new WeakMap<Target, Map<string, readonly Buffer[]>>();
  const hostKeysOf = (target: Target, host: string): readonly Buffer[] => {
    const byHost = recent.get(target) ?? new Map<string, readonly Buffer[]>();
    const keys = byHost.get(host) ?? lookUp(target, host);
    if (byHost.size >= MAX_RECENT) byHost.clear();
    recent.set(target, byHost.set(host, keys));
    return keys;
  };
  const lookUp = (target: Target, host: string): Buffer[] => {
    const known = files.get(target.knownHostsFile);
    const { trusted, revoked } = known ? keysFor(known, host, target.port) : { trusted: [], revoked: [] };
    const all = target.hostKeys.map(({ blob }) => blob).concat(trusted);
    return all.filter((key) => !revoked.some((other) => other.equals(key)));
  };

  for (const target of accountsOf(policy)) {
    const { name, host, identityFile, knownHostsFile } = target;
    if (identityFile === undefined) continue;
    if (!keys.has(identityFile)) keys.set(identityFile, readPrivateKey(identityFile));
    if (knownHostsFile !== undefined && !files.has(knownHostsFile))
      files.set(knownHostsFile, readKnownHosts(knownHostsFile, warnings));
    if (!host.includes('*') && hostKeysOf(target, host).length === 0) {
      warnings.push(`no usable host key is pinned for ${name}, so it cannot be reached`);
    }
  }

  return {
    warnings,
    hostKeysOf,
    accountOf(target, host, user) {
      const key = keys.get(target.identityFile);
      if (!key)
        throw new Refusal('target-not-dialable', `the policy gives the gateway no identityFile for ${target.name}`);
      return { host, port: target.port, user, key, hostKeys: hostKeysOf(target, host) };
    },
  };
}
