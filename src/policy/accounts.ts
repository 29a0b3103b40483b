import { groupBy } from '../model/group.ts';
import type { Reason } from '../model/reasons.ts';
import { coversUser, LOCAL, type Policy, type Rule, type Target } from './policy.ts';
import { matchesText } from './wildcard.ts';

/** The rules under which commands on one account are judged. */
export interface AccountRules {
  /** The account's name in messages. */
  readonly name: string;
  /** The targets that the address may refer to. */
  readonly targets: readonly string[];
  /** One set of rules for each account that the address may refer to. The strictest answer among the sets wins. */
  readonly ruleSets: readonly (readonly Rule[])[];
}

/** A destination as an invocation states it. */
export interface Address {
  readonly host: string;
  readonly users: readonly string[];
  readonly ports: readonly number[];
}

/**
 * Who makes the connection.
 * `dialled`: hopgate does, and fills in a user or port that is not stated.
 * `first`: the agent's own ssh does, and its config may know a target's name.
 * `nested`: some other machine does, and may resolve a target's name to anything.
 */
export type ConnectionOrigin = 'dialled' | 'first' | 'nested';

export interface Resolution {
  readonly account: AccountRules;
  readonly target: Target;
  readonly host: string;
  readonly user: string;
}

type RulesByTarget = ReadonlyMap<string, readonly Rule[]>;

const indexes = new WeakMap<Policy, Map<string, RulesByTarget>>();

/** An agent's rules, by the name of the target. */
export function rulesOf(policy: Policy, agent: string): RulesByTarget {
  const index = indexes.get(policy) ?? new Map<string, RulesByTarget>();
  indexes.set(policy, index);
  const cached = index.get(agent);
  if (cached) return cached;
  const own = policy.rules.filter(({ agents }) => agents.has(agent));
  const byTarget = groupBy(own, ({ targets }) => targets);
  index.set(agent, byTarget);
  return byTarget;
}

export function localRules(policy: Policy, agent: string): AccountRules | undefined {
  const rules = rulesOf(policy, agent).get(LOCAL);
  return rules && { name: LOCAL, targets: [LOCAL], ruleSets: [rules] };
}

function foldCase(text: string): string {
  return text.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
}

export function hostMatches(pattern: string, host: string): boolean {
  if (!pattern.includes('*')) return pattern === host;
  const [wanted, labels] = [pattern.split('.'), host.split('.')];
  const isMatch = (label: string, index: number): boolean =>
    /^[a-z\d_][a-z\d_-]*$/.test(label) && matchesText((wanted[index] ?? '').split('*'), label);
  // The pattern 10.0.0.* must match neither the name 10.0.0.evil nor the octal address 10.0.0.010.
  const numeric = /^[\d*]+(?:\.[\d*]+){3}$/.test(pattern);
  if (numeric && !labels.every((label) => /^(?:0|[1-9]\d{0,2})$/.test(label) && Number(label) < 256)) return false;
  return wanted.length === labels.length && labels.every(isMatch);
}

function listOf(values: Iterable<string | number>): string {
  const all = [...new Set(values)];
  return all.slice(0, 10).join(', ') + (all.length > 10 ? ', ...' : '');
}

/** Reads `[USER@]NAME` or `[USER@]HOST`, as given in the login name at the proxy or after `check --on`. */
export function addressOf(name: string, port?: number): Address {
  const at = name.lastIndexOf('@');
  return {
    host: foldCase(name.slice(at + 1)),
    users: at < 0 ? [] : [name.slice(0, at)],
    ports: port === undefined ? [] : [port],
  };
}

/**
 * Finds the target that an address means for this agent, or the reason why there is none. Targets for which the agent
 * has no rule are ignored.
 */
export function resolve(
  policy: Policy,
  agent: string,
  address: Address,
  origin: ConnectionOrigin,
): Resolution | Reason {
  const rules = rulesOf(policy, agent);
  const reachable = [...rules.keys()].map((name) => policy.targets.get(name)).filter((target) => target !== undefined);
  const rulesFor = (target: Target, user: string): readonly Rule[] =>
    rules.get(target.name)?.filter((rule) => coversUser(rule, user)) ?? [];
  const usersOf = (target: Target): string[] => target.users.filter((user) => rulesFor(target, user).length > 0);
  const byHost = (target: Target): boolean =>
    hostMatches(target.host, address.host) || target.aliases.some((alias) => hostMatches(alias, address.host));
  const byName = (target: Target): boolean =>
    origin !== 'nested' && !target.host.includes('*') && foldCase(target.name) === address.host;

  const named = reachable.filter(byName);
  const hosts =
    origin === 'dialled' && named.length > 0 ? named : reachable.filter((target) => byName(target) || byHost(target));
  if (hosts.length === 0) {
    const names = reachable.map((target) =>
      origin === 'dialled' && !target.host.includes('*') ? target.name : target.host,
    );
    const message = `${address.host} is not a host that ${agent} has a rule for`;
    return { code: 'host-denied', message, ...(names.length > 0 && { try: `one of ${listOf(names)}` }) };
  }

  const stated = address.ports.length > 0 || origin === 'dialled' ? address.ports : [22];
  const ports = hosts.filter((target) => stated.every((port) => port === target.port));
  if (ports.length === 0) {
    const message = `port ${listOf(stated)} is not permitted on ${address.host}`;
    return { code: 'port-denied', message, try: `port ${listOf(hosts.map((target) => target.port))}` };
  }

  const accountsOf = (target: Target): readonly string[] =>
    address.users.length > 0 ? address.users : origin === 'dialled' ? [target.users[0]] : usersOf(target);
  const matches = ports.filter((target) => {
    const [accounts, permitted] = [accountsOf(target), usersOf(target)];
    return accounts.length > 0 && accounts.every((user) => permitted.includes(user));
  });
  const [target] = matches;
  if (!target) {
    const [asked, permitted] = [listOf(ports.flatMap(accountsOf)), listOf(ports.flatMap(usersOf))];
    const message = `${agent} may not log in to ${address.host} as ${asked || 'any user'}`;
    return { code: 'user-denied', message, ...(permitted !== '' && { try: `the user ${permitted}` }) };
  }
  if (origin === 'dialled' && matches.length > 1) {
    const message = `${address.host} fits more than one target`;
    return {
      code: 'target-ambiguous',
      message,
      try: `one of ${listOf(matches.map(({ name }) => name))}, or state the user and port`,
    };
  }

  const ruleSets: (readonly Rule[])[] = [];
  for (const match of matches) for (const user of new Set(accountsOf(match))) ruleSets.push(rulesFor(match, user));
  const typed = target.host.includes('*') || (origin !== 'dialled' && byHost(target));
  const host = typed ? address.host : target.host;
  return {
    account: {
      name: target.host.includes('*') ? host : target.name,
      targets: matches.map(({ name }) => name),
      ruleSets,
    },
    target,
    host,
    user: accountsOf(target)[0] ?? target.users[0],
  };
}
