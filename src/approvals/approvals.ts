import type { Ruling } from '../judge/ruling.ts';
import type { RunTask } from '../judge/task.ts';
import type { Limits } from '../model/limits.ts';
import { Refusal, type Reason } from '../model/reasons.ts';
import type { Caller } from '../model/request.ts';
import { Tally } from '../model/tally.ts';
import { WHOLE_ACCOUNT, type GrantedPaths } from '../policy/granted-paths.ts';
import { revocationFiles, stateFile, type Policy, type StateSettings } from '../policy/policy.ts';
import { hideSecrets } from '../secrets/hide.ts';
import type { ActionDetail, PinsOf } from './action.ts';
import { openStore } from './database/open.ts';
import { COVERS, type GrantDetail } from './grants.ts';
import { MASK_DETAIL, maskedDetail } from './masked-detail.ts';
import { isApproved, requirementsOf } from './quorum.ts';
import { repeatDigest } from './repeats.ts';
import { Revocations } from './revocations.ts';
import type { ApprovalRequest, Asked, Store } from './store.ts';
import { Watch } from './watch.ts';
import { withoutRevoked } from './without-revoked.ts';

export function pathsOfGrant(grant: ApprovalRequest): GrantedPaths['grants'][number] {
  return { id: grant.id, paths: (detailOf(grant) as GrantDetail).paths ?? [WHOLE_ACCOUNT] };
}

export function detailOf({ detail }: Pick<ApprovalRequest, 'detail'>): ActionDetail | GrantDetail {
  return JSON.parse(detail) as ActionDetail | GrantDetail;
}

/** Whether approvers have yet to answer, leaving its expiry aside. An action that has its votes stays open until it is used. */
export function awaitsAnswer(request: ApprovalRequest, policy: Policy): boolean {
  if (request.state !== 'open') return false;
  return request.kind === 'grant' || !isApproved(request, detailOf(request).requirements, policy);
}

/** A row that cannot be read must not fail the revocation, or the cleaning, that comes upon it. */
function maskStored(detail: string): string {
  try {
    return JSON.stringify(maskedDetail(detailOf({ detail })));
  } catch {
    return hideSecrets(detail);
  }
}

/** What the approvals need from the service. */
export interface ApprovalHooks {
  readonly pinsOf: PinsOf;
  readonly runTask: RunTask;
  /** Tells the approvers of a new request. */
  announce(request: ApprovalRequest, script?: string): void;
}

interface NewRequest {
  readonly id: string;
  readonly digest: string;
  readonly caller: Caller;
  readonly detail: ActionDetail | GrantDetail;
  readonly stdin?: Buffer;
  /** The text of stdin, if a shell would run it. */
  readonly script?: string;
  /** Masked. */
  readonly agentReason?: string;
}

function refusalFor(
  why: Extract<Asked, string>,
  agent: string,
  { pendingPerAgent, waitingBytesPerAgent }: Limits,
): Refusal {
  const waiting = `the open requests of ${agent} and their input would take more than`;
  const message = {
    full: `${agent} has ${pendingPerAgent} requests open (limits.pendingPerAgent)`,
    'over-budget': `${waiting} ${waitingBytesPerAgent} bytes (limits.waitingBytesPerAgent)`,
    'disk-short': `${waiting} its share of what is free on the gateway's state disk (limits.waitingBytesPerAgent)`,
  }[why];
  return new Refusal('limit-exceeded', message, { try: 'wait for their answers, or ask for one grant' });
}

/** Where requests, grants and revocations are kept, for as long as the service runs. */
export class Approvals {
  readonly store: Store;
  readonly revocations: Revocations;
  readonly watch: Watch;
  readonly pinsOf: PinsOf;
  readonly #isRemote: boolean;
  readonly #hooks: ApprovalHooks;
  readonly #holds = new Tally();
  readonly #turns = new Map<string, Promise<unknown>>();
  #isTidying = false;

  constructor(state: StateSettings, hooks: ApprovalHooks, logFile?: string) {
    this.revocations = new Revocations(revocationFiles(state, logFile));
    const store = openStore(
      state.database === undefined
        ? { kind: 'sqlite', file: stateFile(state, 'state.db') }
        : { kind: 'postgres', url: state.database },
      maskStored,
      () => void this.watch.check().catch(() => undefined),
    );
    this.store = withoutRevoked(store, this.revocations);
    this.watch = new Watch(this.store);
    this.#isRemote = state.database !== undefined;
    this.pinsOf = hooks.pinsOf;
    this.#hooks = hooks;
  }

  /** The database's time. Whatever is stored is judged by it. */
  async now(): Promise<number> {
    await this.watch.check();
    return this.watch.now();
  }

  /** The same without a query, where that can differ from this machine's time. */
  get sharedTime(): number | undefined {
    return this.#isRemote ? this.watch.now() : undefined;
  }

  /**
   * Does an agent's work on the store one piece at a time, so that others never queue behind all its sessions. If the
   * database fails one piece, those that were waiting fail with it, and do not each wait for the database again.
   */
  inTurn<Result>(agent: string, work: () => Promise<Result>): Promise<Result> {
    const turn = (this.#turns.get(agent) ?? Promise.resolve()).then(work).finally(() => {
      if (this.#turns.get(agent) === turn) this.#turns.delete(agent);
    });
    this.#turns.set(agent, turn);
    return turn;
  }

  /** Starts to tidy the store, unless that is under way. A failure is left to the next call. */
  tidy(): void {
    if (this.#isTidying) return;
    this.#isTidying = true;
    void this.store
      .tidy(this.watch.now())
      .catch(() => undefined)
      .finally(() => (this.#isTidying = false));
  }

  async holding<Result>({ agent }: Caller, { limits }: Policy, work: () => Promise<Result>): Promise<Result> {
    if (this.#holds.of(agent) >= limits.holdsPerAgent) {
      throw new Refusal(
        'limit-exceeded',
        `${limits.holdsPerAgent} sessions of ${agent} are waiting for approval (limits.holdsPerAgent)`,
      );
    }
    const release = this.#holds.add(agent);
    return work().finally(release);
  }

  /** The request that is identical to this one, or else a new one. */
  async ask(
    { id, digest, caller, detail, stdin, script, agentReason }: NewRequest,
    policy: Policy,
  ): Promise<ApprovalRequest> {
    const { approvals, limits } = policy;
    const { agent, instance } = caller;
    const masked = JSON.stringify(await this.#hooks.runTask(MASK_DETAIL, { detail, script }, { name: agent, policy }));
    const draft = { id, kind: detail.kind, digest, agent, instance, detail: JSON.stringify(detail), agentReason };
    await this.watch.check();
    const result = await this.inTurn(agent, () => {
      const createdAt = this.watch.now();
      const timed = { ...draft, createdAt, expiresAt: createdAt + approvals.expireSeconds * 1000 };
      return this.store.ask(
        timed,
        stdin ?? Buffer.alloc(0),
        limits.pendingPerAgent,
        masked,
        limits.waitingBytesPerAgent,
      );
    });
    if (typeof result === 'string') throw refusalFor(result, agent, limits);
    const { request, created } = result;
    if (created && awaitsAnswer(request, policy)) this.#hooks.announce(request, script);
    return this.withAgentReason(request, agentReason);
  }

  /** A retry may give another reason. */
  async withAgentReason(request: ApprovalRequest, reason: string | undefined): Promise<ApprovalRequest> {
    if (reason !== undefined && reason !== request.agentReason)
      await this.inTurn(request.agent, () => this.store.setAgentReason(request.id, reason, this.watch.now()));
    return request;
  }

  /** The open and the denied requests for an action, on any version of its files. One that has lost its input is left out. */
  async standing(agent: string, action: string): Promise<ApprovalRequest[]> {
    const now = await this.now();
    return this.inTurn(agent, async () => {
      const found = [];
      for (const each of [
        ...(await this.store.list('open', now, agent)),
        ...(await this.store.list('denied', now, agent)),
      ]) {
        if (!each.digest.startsWith(action)) continue;
        if (each.state === 'denied' || each.reopenedFrom !== undefined || (await this.store.hasInput(each.id)))
          found.push(each);
      }
      return found;
    });
  }

  /** Returns the reason to stop what runs under this grant, if it is no longer in force. It needs no database. */
  grantEnded(id: string | undefined): Reason | undefined {
    if (id === undefined || (!this.revocations.ofRequest(id) && this.watch.isInForce(id))) return undefined;
    return { code: 'session-ended', message: `the grant ${id} has ended` };
  }

  /** The caller's grants in force. One counts only if those who approved it could also approve this request today. */
  async #grantsOf({ request, policy, asking }: Ruling): Promise<ApprovalRequest[]> {
    const { agent, instance } = request.caller;
    const requirements = requirementsOf(asking.rules);
    const now = await this.now();
    if (!this.watch.hasGrants) return [];
    const inForce = await this.inTurn(agent, () => this.store.list('granted', now, agent));
    return inForce.filter(
      (grant) =>
        this.watch.isInForce(grant.id) && grant.instance === instance && isApproved(grant, requirements, policy),
    );
  }

  /** The grants that each cover the request by their terms, newest first. */
  async grantsFor(ruling: Ruling, ownFiles: readonly string[]): Promise<ApprovalRequest[]> {
    const { request, policy } = ruling;
    const { agent } = request.caller;
    const own = (await this.#grantsOf(ruling)).filter(({ repeatOf }) => repeatOf === undefined);
    if (own.length === 0) return [];
    const grants = own.map((grant) => detailOf(grant) as GrantDetail);
    const covering = await this.#hooks.runTask(COVERS, { request, ownFiles, grants }, { name: agent, policy });
    return own.filter((_, at) => covering[at]).reverse();
  }

  /** The newest grant for repeats of this action. It counts once its request is spent, so the first run is on the version shown. */
  async repeatGrantFor(ruling: Ruling, digest: string): Promise<ApprovalRequest | undefined> {
    if (ruling.asking.marks.length > 0) return undefined;
    for (const grant of (await this.#grantsOf(ruling)).reverse()) {
      const { agent, repeatOf } = grant;
      if (repeatOf === undefined || grant.digest !== repeatDigest(digest)) continue;
      if ((await this.inTurn(agent, () => this.store.get(repeatOf)))?.state === 'spent') return grant;
    }
    return undefined;
  }
}
