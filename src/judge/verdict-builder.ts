import { shortenReason, type Reason, type ReasonCode } from '../model/reasons.ts';
import { stricter, type Decision, type Hop } from '../model/verdict.ts';
import type { AccountRules } from '../policy/accounts.ts';
import type { Subject } from '../policy/patterns.ts';
import type { Rule } from '../policy/policy.ts';
import type { ApprovalNeed, JudgedStep, Judgement, StepResult } from './judgement.ts';
import { keysPrintedBy } from './startup-writes.ts';

/** What a set of rules says about one step. */
export type AnswerStep = (rules: readonly Rule[]) => StepResult | StepResult[] | undefined;

const MAX_REASONS = 32;
const UNLISTED = 'more needs approval than can be listed, so read all of it';
const MAX_WARNINGS = 8;
const MAX_FIELD = 2048;

/** Collects the answers to a request's steps. The strictest wins, and only its reasons are kept. */
export class VerdictBuilder {
  decision: Decision = 'allow';
  readonly hops: Hop[] = [];
  hopTargets?: Record<number, string>;
  #reasons = new Map<string, Reason>();
  readonly #deniedCodes = new Set<ReasonCode>();

  readonly #approvalNeeds: ApprovalNeed[] = [];
  readonly #steps: JudgedStep[] = [];
  readonly #observed: Reason[] = [];
  readonly #warnings = new Map<string | undefined, Reason>();
  #wouldBe: Decision = 'allow';
  #interactive = false;
  readonly #accounts = new Set<AccountRules>();

  /** Puts one step to each set of rules that the account might be under. */
  consult(account: AccountRules, answer: AnswerStep, subject?: Subject, setting?: JudgedStep['setting']): void {
    this.#accounts.add(account);
    for (const rules of account.ruleSets) {
      const answers = answer(rules);
      for (const step of Array.isArray(answers) ? answers : answers ? [answers] : []) {
        this.#add(step);
        this.#interactive ||= step.reason.code === 'interactive-shell';
        this.#steps.push({
          decision: step.decision,
          reason: step.reason,
          observed: step.observed,
          turnsRedactionOff: step.turnsRedactionOff,
          forPlaybook: step.forPlaybook,
          account,
          rules,
          subject,
          setting,
        });
        if (step.decision !== 'ask' || this.decision !== 'ask') continue;
        // A result names only the first rule that asks, and another may want other approvers.
        const { code, rule: first } = step.reason;
        const asks = (rule: Rule): boolean =>
          rule.id === first ||
          [answer([rule]) ?? []].flat().some((own) => own.decision === 'ask' && own.reason.code === code);
        const startupFiles = step.startupFiles ?? subject?.startupFiles ?? keysPrintedBy(subject);
        this.#approvalNeeds.push({ targets: account.targets, code, subject, startupFiles, rules: rules.filter(asks) });
      }
    }
  }

  /** Takes over a gateway's answer. `withNeeds` takes its approval needs too, where that gateway is only assumed. */
  adopt({ verdict: { decision, observed, reasons }, approvalNeeds, steps }: Judgement, withNeeds: boolean): void {
    for (const reason of reasons) this.#add({ decision, reason });
    this.#wouldBe = stricter(this.#wouldBe, observed ?? decision);
    for (const step of steps) this.#steps.push(step);
    if (withNeeds) for (const need of approvalNeeds) this.#approvalNeeds.push(need);
  }

  #add({ decision, reason, observed }: StepResult): void {
    if (observed) {
      this.#wouldBe = stricter(this.#wouldBe, observed);
      // Apart, so that reasons to allow cannot crowd them out.
      if (this.#observed.length < MAX_REASONS) this.#observed.push(shortenReason(reason, MAX_FIELD));
      return;
    }
    if (stricter(this.decision, decision) !== decision) return;
    if (decision !== this.decision) this.#reasons = new Map();
    this.decision = decision;
    // Detection rules read the codes, so many denials of one kind must not hide one of another.
    const isNewDenial = decision === 'deny' && !this.#deniedCodes.has(reason.code);
    if (isNewDenial) this.#deniedCodes.add(reason.code);
    else if (this.#reasons.size >= MAX_REASONS) return;
    // An approver must not take the list for the whole.
    const isLast = decision === 'ask' && this.#reasons.size === MAX_REASONS - 1;
    const kept = isLast
      ? { code: reason.code, message: UNLISTED, rule: reason.rule }
      : shortenReason(reason, MAX_FIELD);
    const { code, rule, message, at } = kept;
    this.#reasons.set(`${code} ${rule ?? ''} ${message} ${at ?? ''}`, kept);
  }

  /** Adds a reason that decides nothing, and that is given only if the request asks. One place gets one warning. */
  warn(reason: Reason | undefined): void {
    if (!reason || this.#warnings.size >= MAX_WARNINGS) return;
    const kept = shortenReason(reason, MAX_FIELD);
    this.#warnings.set(kept.at, kept);
  }

  deny(reason: Reason): void {
    const step = { decision: 'deny', reason } as const;
    this.#add(step);
    this.#steps.push(step);
  }

  get result(): Pick<Judgement, 'verdict' | 'approvalNeeds' | 'steps' | 'interactive' | 'accounts'> {
    const { decision, hops, hopTargets } = this;
    const observed = stricter(decision, this.#wouldBe) === decision ? undefined : this.#wouldBe;
    const reasons = [...(observed ? this.#observed : []), ...this.#reasons.values()];
    for (const warning of decision === 'ask' ? this.#warnings.values() : [])
      if (!reasons.some(({ code, at }) => code === warning.code && at === warning.at)) reasons.push(warning);
    return {
      verdict: { decision, ...(observed && { observed }), hops, ...(hopTargets && { hopTargets }), reasons },
      approvalNeeds: this.#approvalNeeds,
      steps: this.#steps,
      interactive: this.#interactive,
      accounts: [...this.#accounts],
    };
  }
}
