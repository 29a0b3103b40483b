import type { Revocation } from './revocation.ts';
import type { Revocations } from './revocations.ts';
import type { ApprovalRequest, Store } from './store.ts';

/** The same store, in which what this gateway knows to be revoked is void, even before the database has been told. */
export function withoutRevoked(store: Store, revocations: Pick<Revocations, 'ofRequest' | 'covering'>): Store {
  const revocationOf = (request: ApprovalRequest): Revocation | undefined =>
    revocations.ofRequest(request.id) ??
    (request.repeatOf === undefined ? undefined : revocations.ofRequest(request.repeatOf)) ??
    revocations.covering(request);

  function asKnown(request: ApprovalRequest): ApprovalRequest {
    const live = request.state === 'open' || request.state === 'granted';
    const revocation = live && revocationOf(request);
    return revocation ? { ...request, state: 'void', closedBy: revocation.by, reason: 'revoked' } : request;
  }

  return {
    ...store,
    async get(id) {
      const request = await store.get(id);
      return request && asKnown(request);
    },
    list: async (...args) => (await store.list(...args)).filter((request) => asKnown(request) === request),
    vote: (id, approver, now, effect = () => ({ from: 'open', to: 'open' })) =>
      store.vote(id, approver, now, (request) => (revocationOf(request) ? undefined : effect(request))),
    // The gate checks the caller itself, before and after it spends an approval.
    change: async (id, ...rest) => !revocations.ofRequest(id) && store.change(id, ...rest),
  };
}
