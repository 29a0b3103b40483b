import type { Lift, Revocation, RevocationStore } from './revocation.ts';

/**
 * `open` waits for votes, or has them and waits to be used. `granted` is a grant in force. The other states are
 * final, but that an approver can reverse `denied`. Whatever its state, a request has no effect once its time is up; `expired` says that the store has noticed.
 */
export type State = 'open' | 'granted' | 'spent' | 'denied' | 'void' | 'expired';

/** An agent, or one instance of it. */
export interface Scope {
  readonly agent: string;
  readonly instance?: string;
}

/** The reason of a request that the store has made void, because not all of its input is there. */
export const INPUT_GONE = 'its input is no longer stored';

/** The reason of a request that the gate has made void, because it no longer shows the files as they are. */
export const FILES_CHANGED = 'a file has changed since it was shown';

/** Times are milliseconds since the epoch, by the database's clock. */
export interface Draft extends Scope {
  readonly id: string;
  readonly kind: 'action' | 'grant';
  /** Equal for identical requests. Empty once no request is matched against this one. */
  readonly digest: string;
  /** JSON, which the store does not look into. It is masked once the request is final. */
  readonly detail: string;
  readonly createdAt: number;
  readonly expiresAt: number;
  /** What the agent says it is for, with secrets masked. */
  readonly agentReason?: string;
}

/** A yes that also covers repeats of the action, for this long. */
export interface RepeatVote {
  readonly approver: string;
  readonly seconds: number;
}

export interface ApprovalRequest extends Draft {
  readonly state: State;
  /** The approvers who said yes, in order. */
  readonly votes: readonly string[];
  /** Who denied it or made it void, and why. */
  readonly closedBy?: string;
  readonly reason?: string;
  /** Those that have not yet made a grant. Absent in a request of an earlier version, which may lack its marks. */
  readonly repeatVotes?: readonly RepeatVote[];
  /** In a grant for repeats: the request that was shown. */
  readonly repeatOf?: string;
  /**
   * After a reversal: the approver whose denial dropped the input, the preview and the exact detail. This is present until
   * the agent's identical request has brought them back.
   */
  readonly reopenedFrom?: string;
}

/** The agent has spent its budget of bytes, or would take more than its share of the disk. */
export type NoRoom = 'over-budget' | 'disk-short';

export type Asked = { request: ApprovalRequest; created: boolean } | 'full' | NoRoom;

export interface Change {
  readonly from: State;
  readonly to: State;
  readonly expiresAt?: number;
  readonly closedBy?: string;
  readonly reason?: string;
  /** The change rests on these votes, and is not made if one has been withdrawn. */
  readonly ifVotes?: readonly string[];
}

/** All that one approver's answer changes. */
export interface VoteChange extends Change {
  /** The default is the votes so far, and this approver's. */
  readonly votes?: readonly string[];
  readonly repeatVotes?: readonly RepeatVote[];
  /** A grant for repeats of the request, to put in force. */
  readonly grant?: Draft & { readonly votes: readonly string[] };
}

export type VoteEffect = (request: ApprovalRequest) => VoteChange | undefined;

export type KeptKind = 'preview' | 'undo';

/** What approvers are shown of a request's files, or what an edit replaced. */
export interface KeptContent {
  /** Of a preview, the id that its request will have. Of old content, the id of the request that ran. */
  readonly id: string;
  readonly kind: KeptKind;
  readonly agent: string;
  /** The approval under which the edit ran. */
  readonly approvalId?: string;
  readonly bytes: Buffer;
  readonly until: number;
}

/** Only `kept` and `begun` have the content. After `begun`, an undo may have written a part of it. */
export type UndoState = 'kept' | 'begun' | 'undone' | 'expired' | 'pushed-out' | 'no-room';

export interface UndoEntry {
  readonly requestId: string;
  readonly approvalId?: string;
  readonly state: UndoState;
  readonly until: number;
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
   * A reopened request takes the draft's content, and counts as created. `maxBytes` bounds the agent's open requests with their input.
   */
  ask(draft: Draft, stdin: Buffer, maxOpen: number, maskedDetail?: string, maxBytes?: number): Promise<Asked>;
  /**
   * The database's time, which is the `now` of the other methods, and a count that grows with each change to a request.
   * If its clock has stepped back, the stored times are first moved back with it.
   */
  clock(): Promise<{ readonly time: number; readonly changes: number }>;
  /** The ids of the requests that have changed since `clock` gave this count. */
  changedSince(changes: number): Promise<string[]>;
  /** When each grant in force ends, by its id. */
  grantEnds(): Promise<Map<string, number>>;
  /** Also returns a request that is final or has expired. */
  get(id: string): Promise<ApprovalRequest | undefined>;
  /** Kept only until the request is final or has expired. */
  stdinOf(id: string): Promise<Buffer | undefined>;
  hasInput(id: string): Promise<boolean>;
  /**
   * False if it does not fit. `maxBytes` bounds each kind of an agent's content. A preview is kept before its request
   * is made, and then lasts as long as that is open; `until` counts only if no request appears. Old content goes at
   * `until`, or, oldest first, when newer old content of the agent needs the room.
   */
  keep(content: KeptContent, maxBytes: number, now: number): Promise<boolean>;
  kept(id: string, kind: KeptKind, now: number): Promise<Buffer | undefined>;
  /** What became of an edit's old content, by the id of the request that ran or of its approval. */
  undoEntry(id: string, now: number): Promise<UndoEntry | undefined>;
  /** Does nothing once the content has gone. */
  setUndoState(requestId: string, state: 'kept' | 'begun' | 'undone'): Promise<void>;
  /** The unexpired requests in this state, oldest first. */
  list(state: State, now: number, agent?: string): Promise<ApprovalRequest[]>;
  /**
   * Counts once per approver. False unless the request is unexpired, and is denied, or open without having lost its input.
   * `effect` sees the request as it was before the vote, and gives the change to make, or undefined if the vote is not to
   * count. To take a vote away ends the request's grant for repeats.
   */
  vote(id: string, approver: string, now: number, effect?: VoteEffect): Promise<boolean>;
  /** False unless the request is open and unexpired, and nobody has voted. */
  setAgentReason(id: string, reason: string, now: number): Promise<boolean>;
  /** The lift of this revocation, if there is one. One that is only prepared does not count yet. */
  liftOf(revocation: Revocation): Promise<(Lift & { readonly counts: boolean }) | undefined>;
  /**
   * False unless the request is in `from` and unexpired, and, for `spent`, `granted` and a reversed denial, unless no
   * revocation covers it. Of any number of calls that move it to another state, one at most gets true.
   */
  change(id: string, change: Change, now: number): Promise<boolean>;
  /** Forgets the secrets of expired requests, and drops those that expired long ago. Cheap if there are none. */
  tidy(now: number): Promise<void>;
  close(): Promise<void>;
}
