import type { Ruling } from '../judge/ruling.ts';
import type { Reason } from '../model/reasons.ts';
import type { Caller } from '../model/request.ts';
import type { GrantedPaths } from '../policy/granted-paths.ts';
import type { Holder } from '../policy/identify.ts';
import type { GateContext } from './context.ts';
import type { IncomingRequest } from './incoming-request.ts';

/** Stdin as it was read to bind an approval to it. */
export interface ApprovedStdin {
  readonly bytes: Buffer;
  /** Stdin had stayed silent and had not ended. Its end is passed on, and a byte that comes instead fails the request. */
  readonly open: boolean;
}

export interface StdinDigests {
  /** SHA-256, for the approval. */
  readonly plain: string;
  /** For the record. Absent if stdin is empty, or the log has no key. */
  readonly keyed?: string;
}

/** The approval or grant that a request waits for, or runs under. These are fields of the record. */
export interface ApprovalRef {
  readonly approvalId?: string;
  readonly grantId?: string;
  readonly approvers?: readonly string[];
}

/** What the gate has learnt about a request. It is filled in step by step, so a refusal at any step is recorded. */
export interface RequestState {
  readonly requestId: string;
  readonly incoming: IncomingRequest;
  policyVersion: string;
  key?: Buffer;
  caller?: Caller;
  /** In place of a caller: an agent that has expired, say. */
  refused?: Holder;
  script?: Buffer;
  ruling?: Ruling;
  approvedStdin?: ApprovedStdin;
  /** Where that is open: what the client is told if a byte comes while the command runs. */
  lateInput?: Reason;
  /** Of the script or the input, once the request is held. */
  stdinDigests?: StdinDigests;
  /** The module that held input names, where that is ansible's payload. */
  ansibleModule?: string;
  /** What the script or the input takes of its agent's budget. */
  held?: { readonly agent: string; bytes: number };
  /** A request for approval has been stored under this request's id. */
  hasAsked?: boolean;
  /** An earlier request for this action, made void because a file had changed. */
  outdated?: string;
  /** Present where the command edits files whose old content is held. */
  edits?: { record(gate: GateContext): Promise<void>; release(): void };
  /** Pieces of the command that its edited files show to be secrets. The agent must not learn which. */
  fileSecrets?: readonly string[];
  approvalRef?: ApprovalRef;
  /** The grant is one for repeats, so a person has seen this exact action. */
  isRepeat?: true;
  /** What a transfer that runs under grants is held to. */
  granted?: GrantedPaths;
  /** The first file that a transfer was refused. */
  refusedFile?: Reason;
  /** The file in which the session is to be recorded. */
  recording?: string;
}
