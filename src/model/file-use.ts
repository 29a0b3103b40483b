/* What a command's text says of the files that it edits and the scripts that it runs. All of it is plain data. */

/** A name or a folder that starts with `~/`, or is `~`, is in the home folder. A literal tilde is written `./~`. */
export interface FilePath {
  /** Where `cd` has led by then. Absent for the folder in which the session starts. */
  readonly folder?: string;
  readonly name: string;
}

/** Known content, in order. `input` is the whole stdin of the request. */
export type Content = readonly ({ readonly text: string } | 'input')[];

export type Edit =
  | { readonly kind: 'write'; readonly appends: boolean; readonly content: Content }
  /** With these arguments, and the file as its stdin, sed prints what `sed -i` would write, and does nothing else. */
  | { readonly kind: 'sed'; readonly args: readonly string[] }
  /** `why` says to an approver why the new content cannot be foreseen. */
  | { readonly kind: 'unknown'; readonly why: string };

interface Located {
  readonly path: FilePath;
  /** What an approver must know besides, such as that the step may not be reached. */
  readonly notes: readonly string[];
}

export interface FileEdit extends Located {
  readonly kind: 'edit';
  readonly edit: Edit;
  /** The sudo or doas words under which the file is written. Empty for most. */
  readonly elevation: readonly string[];
}

export interface ScriptUse extends Located {
  readonly kind: 'script';
}

/** An edit or a script whose file cannot be looked up, such as one with a computed name, or on a further host. */
export interface UnlocatedUse {
  readonly kind: 'unlocated';
  readonly role: 'edit' | 'script';
  /** As the command writes it. */
  readonly text: string;
  readonly why: string;
}

/** A request's uses are listed in the order in which they would happen. */
export type FileUse = FileEdit | ScriptUse | UnlocatedUse;

/** The most files to look up for one request. */
export const MAX_FILES = 16;

export function showFilePath({ folder, name }: FilePath): string {
  if (folder === undefined || /^(?:\/|~(?:\/|$))/.test(name)) return name;
  return `${folder.replace(/\/$/, '')}/${name.replace(/^\.\//, '')}`;
}
