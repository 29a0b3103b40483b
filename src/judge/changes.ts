/* Says whether a reload can change an answer. */
import { isDeepStrictEqual } from 'node:util';
import type { Policy } from '../policy/policy.ts';

/** `judge` reads none of these, but for the rules, which are compared by agent. Any other key counts, a new one too. */
const APART: ReadonlySet<string> = new Set<keyof Policy>([
  'version',
  'warnings',
  'agents',
  'approvers',
  'trustedUserCAs',
  'approvals',
  'sinks',
  'rules',
]);

interface Comparison {
  readonly settingsAreSame: boolean;
  readonly byAgent: Map<string, boolean>;
}

const comparisons = new WeakMap<Policy, WeakMap<Policy, Comparison>>();

function settingsOf(policy: Policy): unknown[] {
  return (Object.keys(policy) as (keyof Policy)[]).filter((key) => !APART.has(key)).map((key) => [key, policy[key]]);
}

function rulesOf({ rules }: Policy, agent: string): unknown[] {
  return rules.filter(({ agents }) => agents.has(agent)).map((rule) => ({ ...rule, agents: undefined }));
}

/** True only if the two policies give the same answer to every request of the agent. */
export function judgeAlike(before: Policy, now: Policy, agent: string): boolean {
  const earlier = comparisons.get(now) ?? new WeakMap<Policy, Comparison>();
  const comparison = earlier.get(before) ?? {
    settingsAreSame: isDeepStrictEqual(settingsOf(before), settingsOf(now)),
    byAgent: new Map<string, boolean>(),
  };
  comparisons.set(now, earlier.set(before, comparison));
  const { settingsAreSame, byAgent } = comparison;
  const isSame =
    byAgent.get(agent) ?? (settingsAreSame && isDeepStrictEqual(rulesOf(before, agent), rulesOf(now, agent)));
  byAgent.set(agent, isSame);
  return isSame;
}
