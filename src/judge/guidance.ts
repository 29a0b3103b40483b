import { isOutsideFiles, type Advice, type Guidance } from '../model/guidance.ts';
import type { Reason } from '../model/reasons.ts';
import { rulesOf } from '../policy/accounts.ts';
import { coversUser, type Policy, type Rule } from '../policy/policy.ts';
import { correctionOf } from './correction.ts';
import type { Judgement } from './judgement.ts';
import { targetName } from './plan.ts';

function adviceOf(rules: readonly Rule[]): Advice[] {
  return [...new Set(rules)].flatMap(({ id, advice }) => (advice === undefined ? [] : { rule: id, text: advice }));
}

function rulesNamedIn(reasons: readonly Pick<Reason, 'rule'>[], { rules }: Policy): Rule[] {
  const ids = new Set(reasons.map(({ rule }) => rule));
  return rules.filter(({ id }) => ids.has(id));
}

/** The advice of the rules that these reasons name. */
export function adviceFor(reasons: readonly Pick<Reason, 'rule'>[], policy: Policy): Advice[] {
  return adviceOf(rulesNamedIn(reasons, policy));
}

/** The rules whose `files` a transfer is held to. */
function fileRules({ kind, plan, policy, request }: Judgement): Rule[] {
  if (kind !== 'transfer' || !plan) return [];
  const { place } = plan;
  const rules = rulesOf(policy, request.caller.agent).get(targetName(place)) ?? [];
  return rules.filter((rule) => rule.files && (place.kind === 'local' || coversUser(rule, place.user)));
}

/** Where no entry or key decided, the refusal is that of every rule that was consulted. */
function refusingRules(judgement: Judgement): Rule[] {
  const { verdict, steps, approvalNeeds, policy } = judgement;
  const silent = steps.filter(({ decision, reason }) => decision === verdict.decision && reason.rule === undefined);
  return [
    ...rulesNamedIn(verdict.reasons, policy),
    ...[...new Set(silent.map(({ rules }) => rules ?? []))].flat(),
    ...(verdict.reasons.some(isOutsideFiles) ? fileRules(judgement) : []),
    ...(verdict.decision === 'ask' ? approvalNeeds.flatMap(({ rules }) => rules) : []),
  ];
}

export function guidanceOf(judgement: Judgement): Guidance {
  const { request, verdict } = judgement;
  return {
    gateway: request.gateway,
    advice: verdict.decision === 'allow' ? [] : adviceOf(refusingRules(judgement)),
    fileAdvice: adviceOf(fileRules(judgement)),
    correction: verdict.decision === 'deny' ? correctionOf(judgement) : undefined,
  };
}
