import type { Reason, ReasonCode } from '../model/reasons.ts';
import type { Request } from '../model/request.ts';
import type { Decision, Verdict } from '../model/verdict.ts';
import type { AccountRules } from '../policy/accounts.ts';
import type { Subject } from '../policy/patterns.ts';
import type { Policy, Rule } from '../policy/policy.ts';
import type { Input, Step } from '../shell/step.ts';
import type { Plan } from './plan.ts';

/** The answer to one step of a request, such as a command or a redirection. */
export interface StepResult {
  readonly decision: Decision;
  readonly reason: Reason;
  /** What the decision would be if no rule observed. */
  readonly observed?: Decision;
  /** The step asks for the output as it is. */
  readonly turnsRedactionOff?: boolean;
  /** The step is spared from `deny` as part of a playbook, so only a playbook's grant may permit it. */
  readonly forPlaybook?: boolean;
  /** The start-up files that a redirection writes. */
  readonly startupFiles?: Subject['startupFiles'];
}

/** A step's answer, with what was asked. */
export interface JudgedStep extends StepResult {
  /** Where the step would run, and the rules that answered. Absent for a refusal that no rule gave. */
  readonly account?: AccountRules;
  readonly rules?: readonly Rule[];
  /** Present where the step is a command. */
  readonly subject?: Subject & { readonly stdin?: Input; readonly transparent?: boolean };
  /** Present where the step is a redirection, or sets a variable. */
  readonly setting?: Extract<Step, { kind: 'redirect' | 'variable' }>;
}

/** One step of a request that needs approval. */
export interface ApprovalNeed {
  /** The targets that the step might run on. */
  readonly targets: readonly string[];
  readonly code: ReasonCode;
  /** Present where the step is a command. */
  readonly subject?: Subject;
  /** The start-up files that a grant must name in order to cover the step. */
  readonly startupFiles: NonNullable<Subject['startupFiles']>;
  /** Every rule that asks about the step. */
  readonly rules: readonly Rule[];
}

/** What one policy says of one request. */
export interface Judgement {
  readonly request: Request;
  readonly policy: Policy;
  readonly verdict: Verdict;
  /** The answer to each step, whether or not it decided the verdict. */
  readonly steps: readonly JudgedStep[];
  /** The steps behind a verdict of ask. */
  readonly approvalNeeds: readonly ApprovalNeed[];
  /** Whether the request opens a shell whose input is not judged. */
  readonly interactive?: boolean;
  /** The accounts that the request would reach. */
  readonly accounts: readonly AccountRules[];
  readonly kind: 'exec' | 'shell' | 'transfer' | 'push';
  /** Absent on the agent's own machine, and where a denied request names no target. */
  readonly plan?: Plan;
  /** A shell would run the unread stdin. The verdict is deny until the request is judged again with the script. */
  readonly needsScript: boolean;
  /** The reason that the command's text gives. It is no part of the plan. */
  readonly agentReason?: string;
  /** The command to record, if a reason was taken off it. With the reason it may not parse, and so not be masked. */
  readonly withoutReason?: string;
}

/** The content of every rule that was consulted, in an order that does not depend on the file's. */
export function rulesText({ accounts }: Judgement): string {
  const sources = accounts.flatMap(({ ruleSets }) => ruleSets.flat().map(({ source }) => source));
  return [...new Set(sources)].sort().join('\n');
}
