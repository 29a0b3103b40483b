import type { FileOperation } from '../audit/record.ts';
import type { Reason } from '../model/reasons.ts';
import type { Request } from '../model/request.ts';
import type { RunResult } from '../model/run-result.ts';
import { rulesText, type Plan } from '../judge/judgement.ts';
import type { Policy } from '../policy/policy.ts';
import { callerOf, type Assessment } from './assess.ts';
import { record, type GateContext } from './context.ts';
import { judgeInTime } from './time-limit.ts';
import { endRecord, type RequestState } from './records.ts';

/** A plan without the parts of its target that do not bear on where it runs. */
function outline({ place, ...rest }: Plan): string {
  return JSON.stringify([place.kind === 'remote' && [place.host, place.target.port, place.user], rest]);
}

/**
 * Leave to run one plan, which has been judged and recorded. Its private fields keep a lookalike from passing for it,
 * and a lint rule keeps this module within the gate, so `admit` is the only source.
 */
export class Permit {
  readonly request: Request;
  readonly plan: Plan;
  /** The policy that it was judged by, whatever has been loaded since. */
  readonly policy: Policy;
  /**
   * Present where stdin was bound to an approval: exactly these bytes are delivered. With `open`, stdin had stayed silent
   * and not ended; its end is passed on, and a byte that comes instead must fail the request.
   */
  readonly input: RequestState['input'];
  /** Where it runs under a grant, and so must end with it. */
  readonly grantId: string | undefined;
  readonly grantEnds: number | undefined;
  /** The file in which its output must be recorded. */
  readonly recording: string | undefined;
  readonly #state: RequestState;
  readonly #assessment: Assessment;
  readonly #gate: GateContext;
  readonly #decidedAt = process.hrtime.bigint();

  constructor(assessment: Assessment, plan: Plan, state: RequestState, gate: GateContext) {
    this.request = assessment.request;
    this.plan = plan;
    this.policy = assessment.policy;
    this.input = state.input;
    this.grantId = state.approvalRef?.grantId;
    this.grantEnds = state.grantEnds;
    this.recording = state.recording;
    this.#state = state;
    this.#assessment = assessment;
    this.#gate = gate;
  }

  /** Records one operation of a transfer. Returns the reason if it could not, and then the operation must not go on. */
  note(operation: FileOperation): Reason | undefined {
    const { id, caller } = this.request;
    const { agent, instance } = caller;
    return record(this.#gate.log, { event: 'file', requestId: id, agent, instance, ...operation });
  }

  /** Why the policy now in force would not give this permit, if it would not. */
  objection(): Reason | undefined {
    if (this.#gate.policy === this.policy || this.#stillHolds()) return undefined;
    return { code: 'session-ended', message: 'the policy was reloaded, and no longer permits this as it was started' };
  }

  /** Writes the end record. Returns the reason if it could not. */
  finish(ending: RunResult): Reason | undefined {
    const durationMs = Number((process.hrtime.bigint() - this.#decidedAt) / 1_000_000n);
    return record(this.#gate.log, endRecord(this.#state, ending, durationMs));
  }

  #stillHolds(): boolean {
    try {
      callerOf(this.#state, this.#gate);
      const now = judgeInTime(this.request, this.#gate.policy, this.#state.incoming.ownFiles);
      if (!now.plan || outline(now.plan) !== outline(this.plan)) return false;
      const { decision } = now.verdict;
      return decision === 'allow' || (decision === 'ask' && rulesText(now) === rulesText(this.#assessment.judgement));
    } catch {
      return false;
    }
  }
}
