import type { Ruling } from '../judge/ruling.ts';
import type { RunTask } from '../judge/task.ts';
import { Refusal } from '../model/reasons.ts';
import type { Caller } from '../model/request.ts';
import { Tally } from '../model/tally.ts';
import { revocationFiles, stateFile, type Policy, type StateSettings } from '../policy/policy.ts';
import { hideSecrets } from '../secrets/hide.ts';
import type { ActionDetail, PinsOf } from './action.ts';
import { openStore } from './database/open.ts';
import { COVERS, type GrantDetail } from './grants.ts';
import { MASK_DETAIL, maskedDetail } from './masked-detail.ts';
import { isApproved, requirementsOf } from './quorum.ts';
import { Revocations } from './revocations.ts';
import type { ApprovalRequest, Store } from './store.ts';
import { withoutRevoked } from './without-revoked.ts';

/** How often a waiting session looks for its answer, which may be given at another gateway. */
export const POLL_MS = 150;

export function detailOf({ detail }: Pick<ApprovalRequest, 'detail'>): ActionDetail | GrantDetail {
  return JSON.parse(detail) as ActionDetail | GrantDetail;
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
}

/** Where requests, grants and revocations are kept, for as long as the service runs. */
export class Approvals {
  readonly store: Store;
  readonly revocations: Revocations;
  readonly pinsOf: PinsOf;
  readonly #hooks: ApprovalHooks;
  readonly #holds = new Tally();

  constructor(state: StateSettings, hooks: ApprovalHooks, logFile?: string) {
    this.revocations = new Revocations(revocationFiles(state, logFile));
    const store = openStore(
      state.database === undefined
        ? { kind: 'sqlite', file: stateFile(state, 'state.db') }
        : { kind: 'postgres', url: state.database },
      maskStored,
    );
    this.store = withoutRevoked(store, this.revocations);
    this.pinsOf = hooks.pinsOf;
    this.#hooks = hooks;
  }

  /** Each held session may keep its whole input in memory, so their number is limited. */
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
  async ask({ id, digest, caller, detail, stdin, script }: NewRequest, policy: Policy): Promise<ApprovalRequest> {
    const { approvals, limits } = policy;
    const { agent, instance } = caller;
    const masked = JSON.stringify(await this.#hooks.runTask(MASK_DETAIL, { detail, script }, { name: agent, policy }));
    const createdAt = Date.now();
    const expiresAt = createdAt + approvals.expireSeconds * 1000;
    const draft = {
      id,
      kind: detail.kind,
      digest,
      agent,
      instance,
      detail: JSON.stringify(detail),
      createdAt,
      expiresAt,
    };
    const result = await this.store.ask(draft, stdin ?? Buffer.alloc(0), limits.pendingPerAgent, masked);
    if (result === 'full') {
      throw new Refusal(
        'limit-exceeded',
        `${agent} has ${limits.pendingPerAgent} requests open (limits.pendingPerAgent)`,
        {
          try: 'wait for their answers, or ask for one grant',
        },
      );
    }
    if (result.created) this.#hooks.announce(result.request, script);
    return result.request;
  }

  /** A grant counts only if those who approved it could also approve this request today. */
  async grantFor(
    { request, policy, asking }: Ruling,
    ownFiles: readonly string[],
  ): Promise<ApprovalRequest | undefined> {
    const { agent, instance } = request.caller;
    const requirements = requirementsOf(asking.rules);
    const inForce = await this.store.list('granted', Date.now(), agent);
    const own = inForce.filter(
      (grant) => grant.kind === 'grant' && grant.instance === instance && isApproved(grant, requirements, policy),
    );
    if (own.length === 0) return undefined;
    const grants = own.map((grant) => detailOf(grant) as GrantDetail);
    return own[await this.#hooks.runTask(COVERS, { request, ownFiles, grants }, { name: agent, policy })];
  }
}
