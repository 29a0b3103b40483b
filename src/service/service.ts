import { Approvals, detailOf } from '../approvals/approvals.ts';
import type { ApprovalRequest } from '../approvals/store.ts';
import { notify } from '../approvals/webhook.ts';
import type { AuditLog } from '../audit/log.ts';
import type { ServiceRecord } from '../audit/record.ts';
import { reasonOf, record, type GateContext } from '../gate/context.ts';
import { maskInTime } from '../gate/masking.ts';
import { newRequestId } from '../gate/request-id.ts';
import { Mirrors } from '../git/mirror.ts';
import { EXIT } from '../model/exit.ts';
import type { Reason } from '../model/reasons.ts';
import { visible } from '../model/text.ts';
import type { Policy } from '../policy/policy.ts';
import type { Approver } from './commands/command.ts';
import { Counters } from './counters.ts';
import { Feeds, planFeeds, type FeedPlan } from './feeds.ts';
import type { ClientConnection, ActiveRequest } from './connection.ts';
import { RecentRefusals } from './refusals.ts';
import { loadSettings, type Settings } from './settings.ts';
import { Tally } from '../model/tally.ts';

/** For the service's own log. */
export function say(text: string): void {
  process.stderr.write(`hopgate: ${visible(text)}\n`);
}

/** What the connections of one `hopgate serve` share. */
export class Service implements GateContext {
  readonly refusals = new RecentRefusals();
  readonly connections = new Set<ClientConnection>();
  readonly channels = new Tally();
  readonly pushes = new Tally();
  readonly counters = new Counters();
  readonly feeds = new Feeds(say);
  settings: Settings & { readonly feeds: readonly FeedPlan[] };
  approvals: Approvals | undefined;
  /** Present while the web console is served. */
  console: { linkFor(who: Approver): string; review(): void } | undefined;
  /** Set once it takes no more work. */
  stopping = false;
  readonly #file: string;
  /** When each grant that something runs under ends, as last read. */
  #grantEnds = new Map<string, number>();
  #trouble: string | undefined;
  #mirrors: Mirrors | undefined;

  constructor(file: string) {
    this.#file = file;
    this.settings = this.#load();
    this.approvals = this.#approvalsFor(this.policy);
  }

  get policy(): Policy {
    return this.settings.policy;
  }

  get log(): AuditLog {
    return this.settings.log;
  }

  get databaseUp(): boolean {
    return this.#trouble === undefined;
  }

  get mirrors(): Mirrors {
    const { state } = this.policy;
    if (!state) throw new Error('there is no stateDir to keep mirrors in');
    return (this.#mirrors ??= new Mirrors(`${state.folder}/git`));
  }

  get work(): ActiveRequest[] {
    return [...this.connections].flatMap(({ work }) => [...work]);
  }

  /** Returns the reason if it could not be recorded. */
  announce(event: ServiceRecord['event'], settings = this.settings, reasons?: Reason[]): Reason | undefined {
    const requestId = newRequestId(new Date());
    return record(settings.log, { event, requestId, agent: null, policyVersion: settings.policy.version, reasons });
  }

  /** Returns the reason if the old policy stays in force. */
  reload(): Reason | undefined {
    const before = this.settings;
    const failure = this.#swap(before);
    if (failure) {
      this.announce('reload-failed', before, [failure]);
      return failure;
    }
    this.console?.review();
    before.upstream.pool.retire();
    void this.feeds.follow(this.settings.feeds);
    for (const work of this.work) {
      const objection = work.permit?.objection();
      if (objection) work.stop(objection, EXIT.denied);
    }
    for (const connection of this.connections) connection.review(before);
    return undefined;
  }

  /** Learns what approvers have taken away, here or at another gateway, and ends what depends on it. It never rejects. */
  async enforce(): Promise<void> {
    const { approvals } = this;
    if (!approvals) return;
    const trouble = await this.#learn(approvals).then(() => undefined, reasonOf);
    if (trouble?.message !== this.#trouble) say(trouble?.message ?? 'the database answers again');
    this.#trouble = trouble?.message;
    this.endLapsed();
  }

  /** By what is known, which needs no database. */
  endLapsed(): void {
    for (const connection of this.connections) {
      try {
        if (connection.caller) this.approvals?.revocations.refuse(connection.caller);
      } catch (error) {
        for (const work of connection.work) work.stop(reasonOf(error), EXIT.denied);
        connection.close(reasonOf(error).message);
      }
    }
    for (const work of this.work) {
      const id = work.permit?.grantId;
      if (
        id !== undefined &&
        Math.min(work.permit?.grantEnds ?? 0, this.#grantEnds.get(id) ?? Infinity) <= Date.now()
      ) {
        work.stop({ code: 'session-ended', message: `the grant ${id} has ended` }, EXIT.denied);
      }
    }
  }

  async #learn({ store, revocations }: Approvals): Promise<void> {
    await revocations.refresh(store);
    const ends = new Map<string, number>();
    for (const id of new Set(this.work.flatMap(({ permit }) => permit?.grantId ?? []))) {
      const grant = await store.get(id);
      ends.set(id, grant?.state === 'granted' ? grant.expiresAt : 0);
    }
    this.#grantEnds = ends;
  }

  #approvalsFor({ state }: Policy): Approvals | undefined {
    return (
      state &&
      new Approvals(state, {
        pinsOf: (target, host) => this.settings.upstream.keyring.hostKeysOf(target, host),
        announce: (request) => void this.#notify(request),
      })
    );
  }

  async #notify(request: ApprovalRequest): Promise<void> {
    const { webhook } = this.settings;
    const { id, kind, agent, instance, expiresAt } = request;
    const { target, command: whole } = detailOf(request);
    // A chat channel is no place for a secret. `show` gives an approver the text as it is.
    const command = maskInTime({ command: whole }, this.policy)?.command ?? whole;
    const failure = webhook && (await notify(webhook, { id, kind, agent, instance, target, command, expiresAt }));
    if (failure) say(`the webhook was not told of request ${id}: ${failure}`);
  }

  #load(before?: Settings): Service['settings'] {
    const next = loadSettings(this.#file, this.refusals, before);
    const log = next.log === before?.log ? next.log : this.counters.watching(next.log);
    return { ...next, log, feeds: planFeeds(next.policy) };
  }

  #swap(before: Settings): Reason | undefined {
    try {
      const next = this.#load(before);
      const approvals = this.approvals ?? this.#approvalsFor(next.policy);
      const unrecorded = this.announce('reload', next);
      // A full disk must not keep a revoked key in force, but a new log that cannot be written is a bad file.
      if (unrecorded && next.log !== before.log) return unrecorded;
      [this.settings, this.approvals] = [next, approvals];
      return undefined;
    } catch (error) {
      return reasonOf(error);
    }
  }
}
