import type { Approvals } from '../approvals/approvals.ts';
import type { FileOperation } from '../audit/record.ts';
import { accountName, commandOf, type Plan } from '../judge/plan.ts';
import { onceApproved, type RedactionCause } from '../judge/redaction.ts';
import type { Ruling } from '../judge/ruling.ts';
import { isFromAnsible } from '../model/ansible.ts';
import type { Guidance } from '../model/guidance.ts';
import type { Reason } from '../model/reasons.ts';
import type { Request } from '../model/request.ts';
import type { Policy } from '../policy/policy.ts';
import { callerOf } from './caller.ts';
import { reasonOf, record, type GateContext } from './context.ts';
import type { IncomingRequest, Waiting } from './incoming-request.ts';
import { PermitTerms } from './permit-terms.ts';
import { redactionFor, type Redaction } from './redaction.ts';
import type { ApprovedStdin, RequestState } from './request-state.ts';
import { ruleOn } from './rule-on.ts';

/** A plan without the parts of its target that do not bear on where it runs. */
function outline({ place, ...rest }: Plan): string {
  return JSON.stringify([place.kind === 'remote' && accountName(place), rest]);
}

function redactionOf({ running }: Ruling, { approvalRef, isRepeat }: RequestState): RedactionCause | undefined {
  return isRepeat || approvalRef?.approvalId !== undefined ? onceApproved(running?.redaction) : running?.redaction;
}

/** What it takes to put the request to an approver. Undefined if nobody can be asked. */
export function meansToAsk(
  { waiting }: IncomingRequest,
  { approvals, policy }: GateContext,
): { waiting: Waiting; approvals: Approvals } | undefined {
  return waiting && approvals && policy.approvers.size > 0 ? { waiting, approvals } : undefined;
}

/** Permission to run one plan, once. The plan has been judged and recorded. Lint lets only gate.ts make a permit. */
export class Permit extends PermitTerms {
  readonly request: Request;
  readonly plan: Plan;
  /** The policy that judged the request, whatever has been loaded since. */
  readonly policy: Policy;
  readonly approvedStdin: ApprovedStdin | undefined;
  readonly lateInput: Reason | undefined;
  readonly redaction: Redaction | undefined;
  readonly inputWaitMs: number;
  /** For a door that reports the end itself. */
  readonly guidance: Guidance;
  readonly seeksModule: boolean;
  /** Present where the request runs under a grant, and so must end with that grant. */
  readonly grantId: string | undefined;
  /** The file in which the output must be recorded. */
  readonly recording: string | undefined;
  /** The command runs something on a further host. */
  readonly hasHops: boolean;
  /** Of the plan as it was judged, before any grant narrowed it. */
  readonly #outline: () => string;
  /** The grants under which a transfer has reached a file. */
  readonly #grantsUsed = new Set<string>();
  readonly #state: RequestState;
  /** The latest ruling under which the permit was found to hold. */
  #ruling: Ruling;
  readonly #gate: GateContext;

  constructor(ruling: Ruling, plan: Plan, state: RequestState, gate: GateContext) {
    super();
    this.request = ruling.request;
    const granted = state.approvalRef?.grantId === undefined ? undefined : state.granted;
    this.plan = granted && plan.kind === 'transfer' ? { ...plan, scope: { ...plan.scope, granted } } : plan;
    this.#outline = () => outline(plan);
    this.policy = ruling.policy;
    this.approvedStdin = state.approvedStdin;
    this.lateInput = state.lateInput;
    const cause = redactionOf(ruling, state);
    this.redaction = cause && redactionFor(ruling, cause, meansToAsk(state.incoming, gate) !== undefined);
    this.inputWaitMs = ruling.running?.inputWaitMs ?? 0;
    this.seeksModule = isFromAnsible(commandOf(plan));
    this.grantId = state.approvalRef?.grantId;
    this.recording = state.recording;
    // In the bastion form the first hop is the gateway's own.
    this.hasHops = ruling.verdict.hops.length > (plan.place.kind === 'remote' && plan.place.via ? 1 : 0);
    this.#state = state;
    this.#ruling = ruling;
    this.#gate = gate;
    this.guidance = ruling.guidance;
    this.freeze();
  }

  get incoming(): IncomingRequest {
    return this.#state.incoming;
  }

  recordFileOperation(operation: FileOperation): Reason | undefined {
    const { id, caller } = this.request;
    const { agent, instance } = caller;
    if (operation.decision === 'deny') this.#state.refusedFile ??= operation.reasons?.[0];
    const { grantId, otherPath } = operation;
    if (grantId !== undefined) this.#grantsUsed.add(grantId);
    // A rename or a link has more paths than the one that `grantId` is for, and any of the grants may cover those.
    if (grantId !== undefined && otherPath !== undefined)
      for (const grant of this.#state.granted?.grants ?? []) this.#grantsUsed.add(grant.id);
    const ended = grantId === undefined ? undefined : this.grantEnded();
    const outcome = ended && ({ decision: 'deny', reasons: [ended] } as const);
    return record(this.#gate.log, { event: 'file', requestId: id, agent, instance, ...operation, ...outcome }) ?? ended;
  }

  /** The reason to stop, if a grant that the request relies on has ended. */
  grantEnded(): Reason | undefined {
    const ids = this.#grantsUsed.size > 0 ? [...this.#grantsUsed] : [this.grantId];
    return ids.map((id) => this.#gate.approvals?.grantEnded(id)).find((reason) => reason !== undefined);
  }

  /** Resolves to the reason to stop, if the policy now in force would not give this permit, or its agent or grant has ended. */
  async recheck(): Promise<Reason | undefined> {
    const ended = (why: string): Reason => ({ code: 'session-ended', message: `the policy was reloaded, and ${why}` });
    const withdrawn = ended('no longer permits this as it was started');
    try {
      // Judging takes time, in which the policy may be reloaded again.
      while (this.#gate.policy !== this.#ruling.policy) {
        callerOf(this.incoming, this.#gate, this.#state);
        const now = await ruleOn(this.request, this.#state, this.#gate, this.#ruling);
        if (!this.#holdsUnder(now)) return withdrawn;
        this.#ruling = now;
      }
      return this.#lapsed();
    } catch (error) {
      const { code, message } = reasonOf(error);
      return code === 'limit-exceeded' ? ended(`this could not be judged again: ${message}`) : withdrawn;
    }
  }

  #lapsed(): Reason | undefined {
    try {
      callerOf(this.incoming, this.#gate, this.#state);
      return this.grantEnded();
    } catch (error) {
      return reasonOf(error);
    }
  }

  #holdsUnder(now: Ruling): boolean {
    if (!now.plan || outline(now.plan) !== this.#outline()) return false;
    if (!this.redaction && redactionOf(now, this.#state)) return false;
    const { decision } = now.verdict;
    return decision === 'allow' || (decision === 'ask' && now.rulesText === this.#state.ruling?.rulesText);
  }
}
