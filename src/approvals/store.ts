import type { RevocationStore } from './revocation.ts';

/**
 * `open` waits for votes, or has them and waits to be used. `granted` is a grant in force. The other states are
 * final. Whatever its state, a request has no effect once its time is up; `expired` says that the store has noticed.
 */
export type State = 'open' | 'granted' | 'spent' | 'denied' | 'void' | 'expired';

/** An agent, or one instance of it. */
export interface Scope {
  readonly agent: string;
  readonly instance?: string;
}

/** Times are milliseconds since the epoch. */
export interface Draft extends Scope {
  readonly id: string;
  readonly kind: 'action' | 'grant';
  /** Equal for identical requests. Empty once no request is matched against this one. */
  readonly digest: string;
  /** JSON, which the store does not look into. It is masked once the request is final. */
  readonly detail: string;
  readonly createdAt: number;
  readonly expiresAt: number;
}

export interface ApprovalRequest extends Draft {
  readonly state: State;
  /** The approvers who said yes, in order. */
  readonly votes: readonly string[];
  /** Who denied it or made it void, and why. */
  readonly closedBy?: string;
  readonly reason?: string;
}

export interface Change {
  readonly from: State;
  readonly to: State;
  readonly expiresAt?: number;
  readonly closedBy?: string;
  readonly reason?: string;
}

/**
 * The database that gateways share. Each method is atomic, also across processes, and durable when it resolves. If the database
 * does not answer it rejects within seconds, with the Refusal `database-unavailable`, and a later call tries again.
 */
export interface Store extends RevocationStore {
  /**
   * The unexpired request with this digest that is open, granted or denied; or else the draft, stored as open. `full`
   * if the agent, all its instances together, already has `maxOpen` unexpired open requests. `maskedDetail` takes the
   * place of the detail once the request is final. It is made beforehand, so that no revocation waits for the masking.
   */
  ask(
    draft: Draft,
    stdin: Buffer,
    maxOpen: number,
    maskedDetail?: string,
  ): Promise<{ request: ApprovalRequest; created: boolean } | 'full'>;
  /** Also returns a request that is final or has expired. */
  get(id: string): Promise<ApprovalRequest | undefined>;
  /** Kept only until the request is final or has expired. */
  stdinOf(id: string): Promise<Buffer | undefined>;
  /** The unexpired requests in this state, oldest first. */
  list(state: State, now: number, agent?: string): Promise<ApprovalRequest[]>;
  /** Counts once per approver. False unless the request is open and unexpired. */
  vote(id: string, approver: string, now: number): Promise<boolean>;
  /**
   * False unless the request is in `from` and unexpired, and, for `spent` and `granted`, unless no revocation covers
   * it. Of any number of calls that move it to another state, one at most gets true.
   */
  change(id: string, change: Change, now: number): Promise<boolean>;
  /** Forgets the secrets of expired requests, and drops those that expired long ago. Cheap if there are none. */
  tidy(now: number): Promise<void>;
  close(): Promise<void>;
}
