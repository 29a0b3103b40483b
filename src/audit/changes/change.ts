/** One file of a command that ran under an approval or a grant, as its `edit` record has it. */
export interface Edit {
  readonly target?: string;
  readonly path: string;
  readonly result: string;
  readonly added?: number;
  readonly removed?: number;
  readonly diff?: string;
  readonly detail?: string;
  readonly undoUntil?: string;
}

/** All that a transfer did to one path by one kind of operation. */
export interface ChangedFile {
  readonly operation: string;
  readonly path: string;
  readonly otherPath?: string;
  readonly size?: number;
  /** Why it failed, or was denied. */
  readonly error?: string;
}

/** One row. docs/guide/changes.md explains each field. Its texts are not yet safe to show. */
export interface Change {
  readonly time: string;
  readonly event: 'change';
  /** What `undo` takes: the approval's id, or else the request's. */
  readonly id: string;
  readonly requestId: string;
  readonly agent: string | null;
  readonly instance?: string;
  readonly target?: string;
  readonly user?: string;
  /** The targets or hosts of nested hops. */
  readonly hops?: readonly string[];
  readonly kind: string;
  readonly approvalId?: string;
  readonly grantId?: string;
  readonly approvers: readonly string[];
  /** `ok`, `failed`, `stopped`, `denied` or `unknown`; for a ref, the result of its `push` record. */
  readonly result: string;
  readonly exitCode?: number;
  readonly detail?: string;
  readonly endedAt?: string;
  readonly command?: string;
  readonly script?: string;
  readonly recording?: string;
  readonly ref?: string;
  readonly old?: string;
  readonly new?: string;
  readonly change?: string;
  /** For an undo, the `requestId` of the change that it takes back. */
  readonly undoes?: string;
  readonly edits?: readonly Edit[];
  readonly files?: readonly ChangedFile[];
  /** How many further `file` and `edit` records the row had no room for. */
  readonly omitted?: number;
}
