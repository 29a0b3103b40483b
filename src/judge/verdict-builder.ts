import type { Reason } from '../model/reasons.ts';
import { stricter, type Decision, type Hop } from '../model/verdict.ts';
import type { Judgement, ApprovalNeed, StepResult } from './judgement.ts';
import type { Subject } from '../policy/patterns.ts';
import type { Rule } from '../policy/policy.ts';
import type { AccountRules } from '../policy/accounts.ts';

/** The answer to one step of a request. */
export interface Finding {
  readonly decision: Decision;
  readonly reason: Reason;
  /** What it would be if no rule observed. */
  readonly observed?: Decision;
}

/** What a set of rules says about one step. */
export type Answer = (rules: readonly Rule[]) => Finding | Finding[] | undefined;

export const SPLICED = {
  code: 'unreadable',
  message: 'an unknown value is spliced into the remote command, which the far shell parses again',
  try: 'write the command out in plain words',
} as const;

const MAX_REASONS = 32;
const UNLISTED = 'more needs approval than can be listed, so read all of it';
const MAX_FIELD = 2048;

function shorten(text: string): string {
  return text.length <= MAX_FIELD
    ? text
    : `${text.slice(0, MAX_FIELD).replace(/[\ud800-\udbff]$/, '')}[... ${text.length} characters in all]`;
}

function shortened(reason: Reason): Reason {
  const { message, at, try: instead } = reason;
  if (Math.max(message.length, at?.length ?? 0, instead?.length ?? 0) <= MAX_FIELD) return reason;
  return {
    ...reason,
    message: shorten(message),
    ...(at !== undefined && { at: shorten(at) }),
    ...(instead !== undefined && { try: shorten(instead) }),
  };
}

/** Collects the answers to a request's steps. The strictest wins, and only its reasons are kept. */
export class VerdictBuilder {
  decision: Decision = 'allow';
  readonly hops: Hop[] = [];
  #reasons = new Map<string, Reason>();

  readonly #questions: ApprovalNeed[] = [];
  readonly #remarks: StepResult[] = [];
  readonly #observed: Reason[] = [];
  #wouldBe: Decision = 'allow';
  #interactive = false;
  readonly #sites = new Set<AccountRules>();

  /** Puts one step to each set of rules that the site might be under. */
  consult(site: AccountRules, answer: Answer, subject?: Subject): void {
    this.#sites.add(site);
    for (const rules of site.ruleSets) {
      const answers = answer(rules);
      for (const finding of Array.isArray(answers) ? answers : answers ? [answers] : []) {
        this.#add(finding);
        this.#interactive ||= finding.reason.code === 'interactive-shell';
        this.#remarks.push({ site, subject, finding });
        if (finding.decision !== 'ask' || this.decision !== 'ask') continue;
        // A finding names only the first rule that asks, and another may want other approvers.
        const { code, rule: first } = finding.reason;
        const asks = (rule: Rule): boolean =>
          rule.id === first ||
          [answer([rule]) ?? []].flat().some((own) => own.decision === 'ask' && own.reason.code === code);
        this.#questions.push({ targets: site.targets, code, subject, rules: rules.filter(asks) });
      }
    }
  }

  /** Takes over what a gateway would answer. Its questions are the gateway's to ask, unless there may be none. */
  adopt({ verdict: { decision, observed, reasons }, questions, remarks }: Judgement, withQuestions: boolean): void {
    for (const reason of reasons) this.#add({ decision, reason });
    this.#wouldBe = stricter(this.#wouldBe, observed ?? decision);
    for (const remark of remarks) this.#remarks.push(remark);
    if (withQuestions) for (const question of questions) this.#questions.push(question);
  }

  #add({ decision, reason, observed }: Finding): void {
    if (observed) {
      this.#wouldBe = stricter(this.#wouldBe, observed);
      // Apart, so that reasons to allow cannot crowd them out.
      if (this.#observed.length < MAX_REASONS) this.#observed.push(shortened(reason));
      return;
    }
    if (stricter(this.decision, decision) !== decision) return;
    if (decision !== this.decision) this.#reasons = new Map();
    this.decision = decision;
    if (this.#reasons.size >= MAX_REASONS) return;
    // An approver must not take the list for the whole.
    const isLast = decision === 'ask' && this.#reasons.size === MAX_REASONS - 1;
    const kept = isLast ? { code: reason.code, message: UNLISTED, rule: reason.rule } : shortened(reason);
    const { code, rule, message, at } = kept;
    this.#reasons.set(`${code} ${rule ?? ''} ${message} ${at ?? ''}`, kept);
  }

  deny(reason: Reason): void {
    const finding = { decision: 'deny', reason } as const;
    this.#add(finding);
    this.#remarks.push({ finding });
  }

  get result(): Pick<Judgement, 'verdict' | 'questions' | 'remarks' | 'interactive' | 'sites'> {
    const { decision, hops } = this;
    const observed = stricter(decision, this.#wouldBe) === decision ? undefined : this.#wouldBe;
    const reasons = [...(observed ? this.#observed : []), ...this.#reasons.values()];
    return {
      verdict: observed ? { decision, observed, hops, reasons } : { decision, hops, reasons },
      questions: this.#questions,
      remarks: this.#remarks,
      interactive: this.#interactive,
      sites: [...this.#sites],
    };
  }
}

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

function stated(rule: Rule | undefined, key: Fallback, { code, message, at, try: instead }: Reason): Finding {
  const decision = rule?.[key] ?? 'deny';
  const why = `${message}, and "${key}" ${OUTCOMES[decision]} that`;
  return {
    decision,
    reason: { code, message: why, rule: rule?.id, at, try: decision === 'allow' ? undefined : instead },
  };
}

/** The answer of `otherwise`, `unreadable` or `shell`: the strictest that a rule states, and deny if none does. */
export function fallBack(rules: readonly Rule[], key: Fallback, reason: Reason): Finding {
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
