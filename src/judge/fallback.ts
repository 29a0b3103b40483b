import type { Reason } from '../model/reasons.ts';
import { stricter } from '../model/verdict.ts';
import type { Rule } from '../policy/policy.ts';
import type { StepResult } from './judgement.ts';

export const SPLICED = {
  code: 'unreadable',
  message: 'an unknown value is spliced into the remote command, which the far shell parses again',
  try: 'write the command out in plain words',
} as const;

const OUTCOMES = { allow: 'allows', ask: 'asks about', deny: 'denies' } as const;

type Fallback = 'otherwise' | 'unreadable' | 'shell';

function strictest(rules: readonly Rule[], key: Fallback): Rule | undefined {
  let deciding: Rule | undefined;
  for (const rule of rules) {
    const [stated, best] = [rule[key], deciding?.[key]];
    if (stated && (!best || stricter(best, stated) !== best)) deciding = rule;
  }
  return deciding;
}

function stated(rule: Rule | undefined, key: Fallback, { code, message, at, try: instead }: Reason): StepResult {
  const decision = rule?.[key] ?? 'deny';
  const why = `${message}, and "${key}" ${OUTCOMES[decision]} that`;
  return {
    decision,
    reason: { code, message: why, rule: rule?.id, at, try: decision === 'allow' ? undefined : instead },
  };
}

/** The answer of `otherwise`, `unreadable` or `shell`: the strictest that a rule states, and deny if none does. */
export function fallBack(rules: readonly Rule[], key: Fallback, reason: Reason): StepResult {
  const enforced = stated(strictest(rules, key), key, reason);
  const observing = key === 'otherwise' && enforced.decision !== 'allow' && rules.find(({ observe }) => observe);
  if (!observing) return enforced;
  // Observing lifts the default and the rule's own `otherwise`, but not what another rule states.
  const other = strictest(
    rules.filter(({ observe }) => !observe),
    key,
  );
  if (other && other.otherwise !== 'allow') return stated(other, key, reason);
  const message = `${enforced.reason.message}, but the rule only observes`;
  return {
    decision: 'allow',
    observed: enforced.decision,
    reason: { code: reason.code, message, rule: observing.id, at: reason.at },
  };
}
