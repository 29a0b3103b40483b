/** What an approver is shown of one file. A request's list of these is stored as JSON, until the request is final. */
export type FilePreview = {
  readonly role: 'edit' | 'script';
  /** As the command names it. */
  readonly path: string;
  /** Where that leads, if that is another path. One character to a byte. */
  readonly real?: string;
  readonly notes: readonly string[];
} & (
  | ({ readonly kind: 'diff'; readonly isNew: boolean; readonly leaves?: Leaves } & Diff)
  /** One character to a byte. */
  | { readonly kind: 'script'; readonly text: string }
  | { readonly kind: 'none'; readonly why: string }
);

/** The real path of an edited file, and the SHA-256 of its new content. */
type Leaves = readonly [file: string, sha256: string];

export interface Diff {
  /** Unified hunks without file headers, one character to a byte. Empty if nothing changes. */
  readonly hunks: string;
  readonly added: number;
  readonly removed: number;
}
