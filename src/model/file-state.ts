/* A file on a target, as the account itself finds it. */

interface Found {
  /** The absolute path that the name leads to, with every link resolved. One character to a byte. */
  readonly real: string;
  /** The last part of the name is itself a link. */
  readonly isLink: boolean;
}

interface Present extends Found {
  /** Changes whenever the file is written or replaced: its inode, size and times. */
  readonly stamp: string;
  readonly hardLinks: number;
  readonly size: number;
}

export type FileState =
  | (Found & { readonly kind: 'missing' })
  | (Present & { readonly kind: 'read'; readonly bytes: Buffer })
  | (Present & { readonly kind: 'too-large' | 'unreadable' | 'changing' })
  /** A folder, a device, a pipe or a socket, or a file of the kernel's. It is never opened. */
  | (Found & { readonly kind: 'special'; readonly what: string })
  /** Not even its path is known, as where a folder on the way cannot be entered. `why` is for an approver. */
  | { readonly kind: 'unknown'; readonly why: string };
