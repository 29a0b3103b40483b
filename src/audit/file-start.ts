import { isSealed, sha256, tornDigest } from './chain-record.ts';
import { linesOf, parseEntry } from './lines.ts';
import { contentOf, type Segment } from './segment.ts';

/** A file's first record, which identifies the file through renames, copies and gzip. */
export interface FirstRecord {
  /** The SHA-256 of its line. */
  readonly id: string;
  readonly time: string;
  readonly seq?: number;
  /** Whether it matches a hash of its own. */
  readonly sealed: boolean;
}

export interface FileStart {
  readonly first?: FirstRecord;
  /** In a file without a record, the offset of the first line that is neither empty nor torn. */
  readonly junkAt?: number;
  readonly empty?: boolean;
}

export async function startOf(segment: Segment): Promise<FileStart> {
  let junkAt: number | undefined;
  let at = 0;
  for await (const line of linesOf(contentOf(segment))) {
    const entry = line.ended ? parseEntry(line.bytes.toString()) : undefined;
    if (entry) {
      const seq = Number(entry.seq) || undefined;
      return { first: { id: sha256(line.bytes), time: entry.time, seq, sealed: isSealed(line.bytes) } };
    }
    if (line.bytes.length > 0 && tornDigest(line) === undefined) junkAt ??= at;
    at += line.size;
  }
  return { junkAt, empty: at === 0 };
}

/**
 * Sorts files by their first record, since file names count up in one rotation scheme and down in another. Files
 * without a record come last.
 */
export function inOrder<File extends FileStart>(files: readonly File[]): File[] {
  const byTime = files
    .map((file) => ({ file, time: Date.parse(file.first?.time ?? '') || Number.MAX_SAFE_INTEGER }))
    .map(({ file, time }) => ({ file, time, seq: file.first?.seq ?? 0 }))
    .sort((a, b) => a.time - b.time || a.seq - b.seq);
  // Among numbered files, prefer the numbers, which stay in order even if the clock was set back.
  const numbered = byTime.filter(({ seq }) => seq > 0).sort((a, b) => b.seq - a.seq);
  const distinct = numbered.every(({ seq }, at) => seq !== numbered[at + 1]?.seq);
  return byTime.map((place) => (distinct && place.seq > 0 ? (numbered.pop() ?? place) : place).file);
}
