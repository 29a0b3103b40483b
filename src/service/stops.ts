import type { Revocation } from '../approvals/revocation.ts';
import type { Scope } from '../approvals/store.ts';
import type { Permit } from '../gate/gate.ts';
import type { StopResult } from '../model/stop.ts';
import { within } from '../model/within.ts';
import { LOCAL } from '../policy/policy.ts';

const KEPT_PER_AGENT = 100;
const LISTED_IN_ANSWER = 10;

/** A command that the gateway has stopped, and has not seen end. */
export interface DoubtfulStop extends Scope {
  readonly requestId: string;
  readonly grantId: string | undefined;
  readonly target: string;
  readonly at: number;
  readonly why: string;
}

/** Each agent's latest commands that may have survived a stop, for approvers. The audit log has them all. */
export class Stops {
  readonly #byAgent = new Map<string, DoubtfulStop[]>();
  readonly #underWay = new Map<DoubtfulStop, Promise<void>>();

  get idle(): boolean {
    return this.#underWay.size === 0;
  }

  /** Newest first. */
  get doubtful(): DoubtfulStop[] {
    return [...this.#underWay.keys(), ...[...this.#byAgent.values()].flat()].sort((a, b) => b.at - a.at);
  }

  /** The command counts as doubtful from now on, unless `result` confirms its end. */
  follow({ request, plan, grantId }: Pick<Permit, 'request' | 'plan' | 'grantId'>, result: Promise<StopResult>): void {
    const { agent, instance } = request.caller;
    const target = plan.place.kind === 'local' ? LOCAL : plan.place.host;
    const why = 'its end has not been reported yet';
    const stop: DoubtfulStop = { agent, instance, requestId: request.id, grantId, target, at: Date.now(), why };
    const settled = result.then((known) => {
      this.#underWay.delete(stop);
      if (known.kind === 'confirmed') return;
      const kept = this.#byAgent.get(agent) ?? [];
      this.#byAgent.set(agent, kept);
      if (kept.push({ ...stop, why: known.why }) > KEPT_PER_AGENT) kept.shift();
    });
    this.#underWay.set(stop, settled);
  }

  /** Waits for the stops that a revocation covers. Resolves with a sentence for each command that was not seen to end. */
  async report(
    { agent, instance, request }: Pick<Revocation, 'agent' | 'instance' | 'request'>,
    waitMs: number,
  ): Promise<string[]> {
    const covers = (stop: DoubtfulStop): boolean =>
      request === undefined
        ? stop.agent === agent && (instance ?? stop.instance) === stop.instance
        : stop.grantId === request;
    await within(
      waitMs,
      Promise.all([...this.#underWay].filter(([stop]) => covers(stop)).map(([, settled]) => settled)),
    );
    const stops = this.doubtful.filter(covers);
    const listed = stops
      .slice(0, LISTED_IN_ANSWER)
      .map(({ requestId, target, why }) => `Request ${requestId} may still be running on ${target}: ${why}.`);
    const more = stops.length - listed.length;
    return more > 0 ? [...listed, `So may ${more} more, which the console and the audit log list.`] : listed;
  }
}
