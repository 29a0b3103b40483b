import type { Entry, PushRecord } from '../../audit/record.ts';
import type { RefUpdate } from '../../model/request.ts';

/** A ref of a permitted push whose result the log does not give. */
export interface OpenRef {
  readonly update: RefUpdate;
  /** The time of the `push` record that says `unknown`. Absent if the ref has no record. */
  unknownSince?: string;
  /** Another request that published the same ref from the same value. Only one of the two can have landed. */
  overtakenBy?: string;
}

/** An allowed request that the log still owes a record. It is plain data, which is saved as JSON. */
export interface OpenRequest {
  readonly requestId: string;
  readonly agent: string | null;
  readonly instance?: string;
  /** The run of `serve` that allowed it. */
  readonly run: string;
  /** Its decision's number. */
  readonly seq: number;
  /** Receiving a push starts nothing outside the gateway. */
  readonly step: 'run' | 'receive' | 'publish';
  readonly target: string;
  ended: boolean;
  refs: OpenRef[];
}

/** These values become arguments of git, and a log may have been edited. */
function isUpdate(value: unknown): value is RefUpdate {
  const { ref, old, new: tip } = (value ?? {}) as Record<string, unknown>;
  const isId = (id: unknown): boolean => typeof id === 'string' && /^[\da-f]{40,64}$/.test(id);
  return typeof ref === 'string' && /^refs\/[^\0 ]+$/.test(ref) && isId(old) && isId(tip);
}

function isRival(a: RefUpdate, b: RefUpdate): boolean {
  return a.ref === b.ref && a.old === b.old;
}

/** The requests that are open after the records that were given to `take`. */
export class OpenRequests {
  readonly #byId: Map<string, OpenRequest>;

  constructor(requests: readonly OpenRequest[] = []) {
    this.#byId = new Map(requests.map((request) => [request.requestId, request]));
  }

  get all(): OpenRequest[] {
    return [...this.#byId.values()];
  }

  take(entry: Entry): void {
    const { id, seq } = entry;
    // A line outside the chain is one of `force --config`, whose process may be alive.
    if (typeof id !== 'string' || typeof seq !== 'number') return;
    const request = this.#byId.get(entry.requestId);
    if (entry.event === 'decision' && entry.decision === 'allow') {
      const { requestId, agent, instance, kind, target = '', updates } = entry;
      const refs = Array.isArray(updates) ? updates.filter(isUpdate).map((update) => ({ update })) : [];
      const step = kind !== 'push' ? 'run' : updates ? 'publish' : 'receive';
      const [run = ''] = id.split('-');
      this.#byId.set(requestId, { requestId, agent, instance, run, seq, step, target, ended: false, refs });
    } else if (entry.event === 'push') this.#takePush(entry, request);
    else if (entry.event === 'end' && request) {
      request.ended = true;
      // A push that the gate stopped before it was sent has no results to give.
      const stopped = entry.reasons !== undefined && entry.reasons[0]?.code !== 'gateway-crashed';
      this.#keep(request, ({ unknownSince }) => !stopped || unknownSince !== undefined);
    }
  }

  takeOver(other: OpenRequests): void {
    for (const request of other.all) this.#byId.set(request.requestId, request);
    other.clear();
  }

  clear(): void {
    this.#byId.clear();
  }

  /** Gives up on a ref, whose last record then stays `unknown`. */
  forget(request: OpenRequest, ref: OpenRef): void {
    this.#keep(request, (other) => other !== ref);
  }

  /** Whether a later request may have moved the same ref, so that the ref's value says nothing about this one. */
  hasLaterRival({ target, seq }: OpenRequest, ref: OpenRef): boolean {
    return this.#refsOf(target, ref.update).some(([other]) => other.seq > seq);
  }

  #takePush(entry: Entry & PushRecord, request: OpenRequest | undefined): void {
    const own = request?.refs.find(({ update }) => update.ref === entry.ref);
    if (own && entry.result === 'unknown') own.unknownSince ??= entry.time;
    else if (own && request) this.forget(request, own);
    if (entry.result !== 'published') return;
    for (const [, rival] of this.#refsOf(entry.target, entry)) rival.overtakenBy ??= entry.requestId;
  }

  #refsOf(target: string, update: RefUpdate): (readonly [OpenRequest, OpenRef])[] {
    return this.all
      .filter((request) => request.target === target)
      .flatMap((request) =>
        request.refs.filter((ref) => isRival(ref.update, update)).map((ref) => [request, ref] as const),
      );
  }

  #keep(request: OpenRequest, isOpen: (ref: OpenRef) => boolean): void {
    request.refs = request.refs.filter(isOpen);
    if (request.ended && request.refs.length === 0) this.#byId.delete(request.requestId);
  }
}
