import type { Door } from '../model/doors.ts';
import type { Reason } from '../model/reasons.ts';
import type { Destination, RefUpdate } from '../model/request.ts';
import type { Decision, Hop } from '../model/verdict.ts';

/** The key of a record's reasons as the agent may see them, where they differ. JSON leaves it out. */
export const FOR_AGENT = Symbol('reasons for the agent');

interface RequestEvent {
  readonly requestId: string;
  /** Null where the caller was not identified. */
  readonly agent: string | null;
  readonly instance?: string;
  /** Present where the record was written late: when the event took place. */
  readonly occurredAt?: string;
  /** Present where a later start wrote the record for a service that had crashed. */
  readonly recovered?: true;
  readonly [FOR_AGENT]?: readonly Reason[];
}

/** Written before anything runs. docs/reference/audit.md explains each field. */
export interface DecisionRecord extends RequestEvent {
  readonly event: 'decision';
  readonly operator?: string;
  readonly keyFingerprint?: string;
  readonly source?: string;
  readonly door: Door;
  readonly kind: 'exec' | 'shell' | 'transfer' | 'push' | 'forward';
  /** The destination as the caller gave it, before the policy resolved it to a target. */
  readonly addressed?: Destination;
  readonly target?: string;
  readonly host?: string;
  readonly user?: string;
  readonly port?: number;
  readonly command?: string;
  /** The bytes, less any secrets, where they are not UTF-8 and `command` is therefore approximate. */
  readonly commandBase64?: string;
  /** Present where secrets were masked: a keyed digest of the command and script as they were. */
  readonly commandHmac?: string;
  /** The file of the session's asciicast. */
  readonly recording?: string;
  readonly subsystem?: string;
  /** The module that an ansible task names. It is the agent's claim. */
  readonly ansibleModule?: string;
  /** What the agent says the action is for. It is the agent's claim. */
  readonly agentReason?: string;
  /** Present in the second decision of a push, which is about publishing it. */
  readonly updates?: readonly RefUpdate[];
  readonly pty: boolean;
  readonly script?: string;
  /** Present where `script` is only the start of a denied script: the length of the whole. */
  readonly scriptBytes?: number;
  /** A keyed digest, despite its name: a plain one would let a reader test guesses at a secret in the input. */
  readonly stdinSha256?: string;
  readonly hops: readonly (Hop & { readonly target?: string })[];
  readonly decision: Decision;
  readonly observed?: Decision;
  /** Present where the request is proven to change nothing, whatever allowed it. */
  readonly readOnly?: true;
  readonly reasons: readonly Reason[];
  readonly approvalId?: string;
  readonly grantId?: string;
  readonly approvers?: readonly string[];
  readonly policyVersion: string;
}

/** Follows every decision to allow. */
export interface EndRecord extends RequestEvent {
  readonly event: 'end';
  /** 128 plus the signal's number, where a signal ended the command. */
  readonly exitCode: number;
  readonly signal?: string;
  readonly durationMs: number;
  readonly clientGone?: true;
  /** Present where the gateway stopped the command: whether it saw the command end, and if not, why. */
  readonly stop?: 'confirmed' | 'unconfirmed';
  readonly stopDetail?: string;
  /** The byte counts are present if hopgate relayed the streams. */
  readonly stdinBytes?: number;
  readonly stdoutBytes?: number;
  readonly stderrBytes?: number;
  /** How many secrets in the output became markers. Absent where the output was not redacted. */
  readonly redactions?: number;
  /** As in the decision. A pipelined module is known only here, since it arrives after the decision. */
  readonly ansibleModule?: string;
  /** Present where `exitCode` is hopgate's and not the command's. */
  readonly reasons?: readonly Reason[];
}

/** One operation of a transfer. */
export interface FileOperation {
  readonly operation: string;
  readonly path: string;
  /** The new name of a rename, or what a link points to. */
  readonly otherPath?: string;
  /** In bytes. */
  readonly size?: number;
  /** The grant that covers the path. */
  readonly grantId?: string;
  readonly decision: 'allow' | 'deny';
  /** Present where an allowed operation failed on the target. */
  readonly error?: string;
  readonly reasons?: readonly Reason[];
}

export interface FileRecord extends RequestEvent, FileOperation {
  readonly event: 'file';
}

/** Written before hopgate itself reads files on a target. */
export interface PreviewRecord extends RequestEvent {
  readonly event: 'preview';
  readonly target: string;
  /** To show them to an approver or compare them with what was shown; to try a sed script on one; or to see what an edit left. */
  readonly purpose: 'read' | 'sed' | 'result';
  readonly paths: readonly string[];
  /** Present where the log refused the record, so that nothing was read. */
  readonly reasons?: readonly Reason[];
}

/** What a command that ran under an approval or a grant did to one file. It comes before the `end`. */
export interface EditRecord extends RequestEvent {
  readonly event: 'edit';
  readonly target: string;
  readonly path: string;
  readonly result: 'created' | 'modified' | 'removed' | 'unchanged' | 'unknown';
  /** Counts of lines. */
  readonly added?: number;
  readonly removed?: number;
  /** Unified hunks without context, with secrets masked. */
  readonly diff?: string;
  /** Why there is no diff, or why it is not the whole. */
  readonly detail?: string;
  /** Until when `undo` can put back what was replaced. */
  readonly undoUntil?: string;
}

/** A connection to the proxy that logged in, or gave up after trying. Its `requestId` names the connection. */
export interface LoginRecord extends RequestEvent {
  readonly event: 'login' | 'login-failed';
  /** In place of an agent. */
  readonly approver?: string;
  readonly operator?: string;
  readonly keyFingerprint?: string;
  readonly source?: string;
  readonly door: Door | 'console';
  /** The login name. */
  readonly login?: string;
  /** For the inner connection of `ssh -J`, the host and port that the client asked for. */
  readonly jump?: string;
  readonly reasons?: readonly Reason[];
}

/** A command that the gateway answers itself, such as `whoami`. */
export interface QueryRecord extends RequestEvent {
  readonly event: 'query';
  readonly approver?: string;
  readonly source?: string;
  readonly command: string;
  /** Present if it was refused. */
  readonly reasons?: readonly Reason[];
}

/** What became of one ref of a push that was permitted. */
export interface PushRecord extends RequestEvent, RefUpdate {
  readonly event: 'push';
  readonly target: string;
  readonly result: 'published' | 'already-there' | 'rejected' | 'unknown';
  readonly detail?: string;
}

/** Written before the action takes effect, unless that is a revocation. `agent` is the agent that the action is about. */
export interface ApprovalRecord extends RequestEvent {
  readonly event: 'approval';
  readonly action:
    | 'request'
    | 'approve'
    | 'approve-failed'
    | 'deny'
    | 'deny-failed'
    | 'withdraw'
    | 'withdraw-failed'
    | 'reason'
    | 'reason-failed'
    | 'revoke'
    | 'lift'
    | 'lift-failed'
    | 'restore'
    | 'undo'
    | 'undo-failed'
    | 'undo-script';
  readonly approvalId?: string;
  readonly grantId?: string;
  readonly approver?: string;
  readonly keyFingerprint?: string;
  readonly source?: string;
  /** For a grant, its terms. */
  readonly command?: string;
  /** In the approver's words; for `restore`, what was lost. */
  readonly reason?: string;
  /** For `reason`: the agent's claim. */
  readonly agentReason?: string;
  /** For an `approve` with `--for`. It has a `grantId` too, if it makes the grant. */
  readonly repeatSeconds?: number;
  /** For an `approve` or a `withdraw` that reverses a denial: whose that was. */
  readonly deniedBy?: string;
  /** The revocations that are made, lifted or put back. */
  readonly revocationIds?: readonly string[];
  /** When a revocation took effect, which may be long before it could be recorded. */
  readonly revokedAt?: string;
  /** For an undo: the `requestId` of the command whose edits it takes back, and the files. */
  readonly undoes?: string;
  readonly target?: string;
  readonly paths?: readonly string[];
  readonly reasons?: readonly Reason[];
}

export interface ServiceRecord extends RequestEvent {
  readonly event: 'start' | 'reload' | 'reload-failed' | 'stop';
  /** The policy in force afterwards. */
  readonly policyVersion: string;
  readonly reasons?: readonly Reason[];
}

/** Stands for records that the log lacks. Its `agent` is null for those of callers who were not identified. */
export interface GapRecord extends RequestEvent {
  readonly event: 'gap';
  /** How many records, and the time of the first. */
  readonly omitted: number;
  readonly since: string;
  readonly reasons: readonly Reason[];
}

/** Written and signed before old files of the log are deleted. */
export interface RetentionRecord extends RequestEvent {
  readonly event: 'retention';
  /** The numbers of the first and the last record that go. */
  readonly firstSeq: number;
  readonly lastSeq: number;
  /** That last record's hash, which tells its chain from any other. */
  readonly lastHash: string;
  readonly files: readonly string[];
}

export type AuditRecord =
  | RetentionRecord
  | GapRecord
  | PushRecord
  | ApprovalRecord
  | DecisionRecord
  | EndRecord
  | FileRecord
  | PreviewRecord
  | EditRecord
  | LoginRecord
  | QueryRecord
  | ServiceRecord;

/** Signs the chain up to itself. Its `requestId` names the run of `serve` that wrote it. */
export interface CheckpointRecord extends RequestEvent {
  readonly event: 'checkpoint';
  /** The signing key, as `ssh-keygen -l` prints it. */
  readonly keyFingerprint: string;
  readonly signature: string;
}

/** A line of the log. All but `time` are present only where `serve` wrote it. */
export type Entry = (AuditRecord | CheckpointRecord) & {
  readonly time: string;
  readonly seq?: number;
  readonly id?: string;
  readonly prev?: string;
  readonly hash?: string;
  /** Present where `reasons` is long. `force` writes it too. */
  readonly reasonCodes?: readonly string[];
  /** The SHA-256 of each line that a failed write left just before this one. */
  readonly torn?: readonly string[];
};
