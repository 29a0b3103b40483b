/** What an approver is told about the files of a request. `show` and the console differ only in how they lay it out. */
import { showPath } from '../policy/file-scope.ts';
import { detailOf } from './approvals.ts';
import { describeBinary, isBinary } from './diff.ts';
import type { FilePreview } from './preview.ts';
import type { ApprovalRequest, Store } from './store.ts';

export const NO_FILES = 'none: the command names no edit or script that hopgate can preview';
export const ONLY_THESE =
  'only the edits and scripts below. Other steps, such as cp or mv, may change these files too, and others';
const NOT_STORED = 'MISSING: it could not be stored (limits.keptBytesPerAgent, or the disk)';
const NO_LONGER_KEPT = 'no longer kept. If the command ran, `changes` has the diff of each edit';

/** Any of its texts may be the agent's or the target's. */
export interface ShownFile extends Pick<FilePreview, 'role' | 'path' | 'real' | 'notes'> {
  /** One line on what follows, or on why nothing does. */
  readonly summary: string;
  /** A diff or a script, with one character to a byte. */
  readonly content?: string;
}

/** The JSON of the request's previews. Undefined if it has none, or if they are not kept. */
export async function keptPreviews(store: Store, stored: ApprovalRequest, now: number): Promise<Buffer | undefined> {
  const detail = detailOf(stored);
  return detail.kind === 'action' && detail.files ? store.kept(stored.id, 'preview', now) : undefined;
}

export function whyNotKept({ state, expiresAt }: ApprovalRequest, now: number): string {
  return state === 'open' && expiresAt > now ? NOT_STORED : NO_LONGER_KEPT;
}

/** ELF and Mach-O. A shell may run the lines of any other file, whatever data is around them. */
const PROGRAM_STARTS = ['\x7fELF', '\xcf\xfa\xed\xfe', '\xca\xfe\xba\xbe'];

function isProgram(text: string): boolean {
  return PROGRAM_STARTS.some((start) => text.startsWith(start)) && isBinary(text);
}

function bodyOf(preview: FilePreview, scriptsShown: Set<string>): Pick<ShownFile, 'summary' | 'content'> {
  switch (preview.kind) {
    case 'none':
      return { summary: `no preview: ${preview.why}` };
    case 'diff': {
      const { isNew, hunks, added, removed } = preview;
      if (hunks === '') return { summary: isNew ? 'a new file, empty' : 'nothing would change' };
      return { summary: `${isNew ? 'a new file, ' : ''}lines: ${added} added, ${removed} removed`, content: hunks };
    }
    case 'script': {
      const { text } = preview;
      if (text === '') return { summary: 'an empty file' };
      if (isProgram(text)) return { summary: `not shown: ${describeBinary(text)}` };
      if (scriptsShown.has(text)) return { summary: 'the same text as a script above' };
      scriptsShown.add(text);
      return { summary: `${text.length} bytes`, content: text };
    }
  }
}

export function shownFiles(kept: Buffer): ShownFile[] {
  const scriptsShown = new Set<string>();
  return (JSON.parse(kept.toString()) as FilePreview[]).map((preview) => {
    const { role, path, real, notes } = preview;
    return { role, path, real: real && showPath(real), notes, ...bodyOf(preview, scriptsShown) };
  });
}
