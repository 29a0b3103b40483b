import { setTimeout as sleep } from 'node:timers/promises';
import type { PushRecord } from '../../audit/record.ts';
import { reasonOf, record } from '../../gate/context.ts';
import type { Finding } from '../../git/outcome.ts';
import type { Questions } from '../../git/questions.ts';
import type { RefUpdate } from '../../model/request.ts';
import { hideSecrets } from '../../secrets/hide.ts';
import type { Service } from '../service.ts';
import type { Follower } from './follower.ts';
import type { OpenRef, OpenRequest } from './open-requests.ts';

export const TIMES = {
  /** How long a ref without a record waits for a definite answer, before it is recorded as `unknown`. */
  answerMs: 2000,
  /** The same, while a git of a dead service is running, or a question is under way. */
  longestAnswerMs: 10_000,
  /** How long a ref must stay where it was, with no git of a dead service running, to count as not published. */
  quietMs: 30 * 60_000,
  /** How long after its `unknown` an upstream that gives no answer is still asked. */
  giveUpMs: 30 * 86_400_000,
  /** The pause between two questions is a quarter of the time so far, within these bounds. */
  pauseMs: [500, 60_000],
} as const;

type Result = Finding & { readonly result: PushRecord['result'] };

export type InquiryContext = Pick<Service, 'log' | 'policy' | 'stopping'> & {
  readonly pushGate: { readonly questions: Pick<Questions, 'askUpstream' | 'hasOrphans'> };
  readonly settings: Pick<Service['settings'], 'upstream'>;
};

/** Asks an upstream what became of one push, until each ref has a result or none can be had. */
export class PushInquiry {
  readonly #service: InquiryContext;
  readonly #follower: Follower;
  readonly #request: OpenRequest;
  readonly #recovered: true | undefined;
  /** The refs without a definite result. The log is not the measure, since a record may wait in the backlog. */
  readonly #open: Set<OpenRef>;
  readonly #unrecorded: Set<OpenRef>;
  readonly #details = new Map<OpenRef, string>();
  #onRecorded: () => void = () => undefined;

  /** `recovered` says that the push is of a service that has ended. */
  constructor(service: InquiryContext, follower: Follower, request: OpenRequest, recovered: boolean) {
    this.#service = service;
    this.#follower = follower;
    this.#request = request;
    this.#recovered = recovered || undefined;
    this.#open = new Set(request.refs.filter(({ unknownSince }) => recovered || unknownSince !== undefined));
    this.#unrecorded = new Set([...this.#open].filter(({ unknownSince }) => unknownSince === undefined));
  }

  /** Calls `onRecorded` once, when each ref has a record, with whether all of them are definite. It never rejects. */
  async run(onRecorded: (definite: boolean) => void): Promise<void> {
    this.#onRecorded = () => {
      this.#onRecorded = () => undefined;
      onRecorded(this.#open.size === 0);
    };
    if (this.#unrecorded.size === 0) this.#onRecorded();
    const timer = setTimeout(this.#recordUnknown, TIMES.longestAnswerMs);

    const began = performance.now();
    let quietSince = began;
    while (this.#open.size > 0 && !this.#service.stopping) {
      if (await this.#service.pushGate.questions.hasOrphans(this.#service.policy)) quietSince = performance.now();
      const quietFor = performance.now() - quietSince;
      await this.#ask(quietFor >= TIMES.quietMs);
      if (quietFor >= TIMES.answerMs) this.#recordUnknown();
      const [least, most] = TIMES.pauseMs;
      if (this.#open.size > 0) await sleep(Math.min(Math.max((performance.now() - began) / 4, least), most));
    }
    clearTimeout(timer);
  }

  async #ask(quiet: boolean): Promise<void> {
    const { pushGate, policy, settings } = this.#service;
    const updates = [...this.#open].map(({ update }) => update);
    let findings = new Map<RefUpdate, Finding>();
    let failure: string | undefined;
    try {
      const answer = await pushGate.questions.askUpstream(
        policy,
        settings.upstream,
        this.#request.target,
        updates,
        quiet,
      );
      // The agent may have pushed again meanwhile. Such a push is in the log before it moves a ref.
      await this.#follower.catchUp();
      findings = answer;
    } catch (error) {
      failure = `upstream cannot be asked: ${reasonOf(error).message}`;
    }
    for (const ref of this.#open) {
      const finding = findings.get(ref.update);
      if (ref.overtakenBy !== undefined)
        this.#conclude(ref, { result: 'rejected', detail: `request ${ref.overtakenBy} moved the ref in its place` });
      else if (!finding) this.#unanswered(ref, failure ?? '');
      else if (this.#follower.requests.hasLaterRival(this.#request, ref))
        this.#details.set(ref, 'a later push of the same ref has no result yet');
      else if (finding.result === 'pending') this.#details.set(ref, finding.detail);
      else this.#conclude(ref, { ...finding, result: finding.result });
    }
  }

  #unanswered(ref: OpenRef, detail: string): void {
    this.#details.set(ref, detail);
    if (Date.now() - Date.parse(ref.unknownSince ?? '') > TIMES.giveUpMs)
      this.#conclude(ref, { result: 'unknown', detail });
  }

  #conclude(ref: OpenRef, finding: Result): void {
    this.#open.delete(ref);
    if (finding.result !== 'unknown' || this.#unrecorded.has(ref)) this.#record(ref, finding);
    if (finding.result === 'unknown' && !this.#service.stopping) this.#follower.requests.forget(this.#request, ref);
  }

  readonly #recordUnknown = (): void => {
    for (const ref of this.#unrecorded)
      this.#record(ref, { result: 'unknown', detail: this.#details.get(ref) ?? 'upstream has not answered yet' });
  };

  #record(ref: OpenRef, { result, detail }: Result): void {
    // A successor may have taken over.
    if (this.#service.stopping) return;
    const { requestId, agent, instance, target } = this.#request;
    const about = { event: 'push', requestId, agent, instance, target, recovered: this.#recovered } as const;
    record(this.#service.log, { ...about, ...ref.update, result, detail: hideSecrets(detail) });
    this.#unrecorded.delete(ref);
    if (this.#unrecorded.size === 0) this.#onRecorded();
  }
}
