import type { ReasonCode } from '../model/reasons.ts';
import type { Action } from '../model/request.ts';
import type { Verdict } from '../model/verdict.ts';
import type { Invocation } from '../ssh/argv/invocation.ts';
import type { ServerCall } from '../ssh/argv/server-call.ts';
import type { Finding } from './verdict-builder.ts';
import type { Subject } from '../policy/patterns.ts';
import type { Rule, Target } from '../policy/policy.ts';
import type { FileScope } from '../policy/file-scope.ts';
import type { AccountRules } from '../policy/accounts.ts';

/** The machine and account on which a request starts to run. */
export type RunLocation =
  | { readonly kind: 'local' }
  | {
      readonly kind: 'remote';
      readonly target: Target;
      /** The host to dial: the target's own, or one member of a fleet. */
      readonly host: string;
      readonly user: string;
      /** In the bastion form, the caller's ssh invocation. */
      readonly via?: Invocation;
    };

/** A transfer that hopgate carries file by file. Plain data, which can be compared as JSON. */
export interface TransferPlan {
  readonly call: ServerCall;
  readonly scope: FileScope;
}

/** Exactly what was judged, and so exactly what may run. */
export interface Plan {
  readonly place: RunLocation;
  /** In the bastion form, the action on the target, not the ssh command that named it. */
  readonly action: Action;
  /** Where stdin was judged as a script: the text to deliver in its place. */
  readonly input?: string;
  /** The text was judged as bash reads it, and sh would read it otherwise. */
  readonly needsBash?: boolean;
  /** A preset allowed git only on condition that GIT_GUARD is set. */
  readonly guardsGit?: boolean;
  /** Where present, `runTransfer` carries out the plan, and nothing else may. */
  readonly transfer?: TransferPlan;
  /** For a repo. A push never goes to `place` as it is: `carryPush` carries it out. */
  readonly git?: { readonly repo: string; readonly pushes: boolean };
}

/** One step of a request that needs approval. */
export interface ApprovalNeed {
  /** The targets that it might run on. */
  readonly targets: readonly string[];
  readonly code: ReasonCode;
  /** Where a command is what needs it. */
  readonly subject?: Subject;
  /** Every rule that asks about it. */
  readonly rules: readonly Rule[];
}

/** The answer to one step, whether or not it decided the verdict. */
export interface StepResult {
  /** Absent for a refusal that no rule gave. */
  readonly site?: AccountRules;
  readonly subject?: Subject;
  readonly finding: Finding;
}

export interface Judgement {
  readonly verdict: Verdict;
  /** All that a verdict of ask is made of. */
  readonly questions: readonly ApprovalNeed[];
  readonly remarks: readonly StepResult[];
  /** Whether it opens a shell whose input is not judged. */
  readonly interactive?: boolean;
  /** The accounts that the request would reach. */
  readonly sites: readonly AccountRules[];
  readonly kind: 'exec' | 'shell' | 'transfer' | 'push';
  /** Absent on the agent's own machine, and where a denied request names no target. */
  readonly plan?: Plan;
  /** A shell would run the unread stdin. The verdict is deny until the request is judged again with the script. */
  readonly needsScript: boolean;
}

/** The content of every rule that had a say, in an order that does not depend on the file's. */
export function rulesText({ sites }: Judgement): string {
  const sources = sites.flatMap(({ ruleSets }) => ruleSets.flat().map(({ source }) => source));
  return [...new Set(sources)].sort().join('\n');
}
