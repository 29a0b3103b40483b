import { inOrder, startOf } from './file-start.ts';
import { isCopy, LogFolder, type Copy, type Listing } from './log-folder.ts';
import { closeSegments, openSegment, type Segment } from './segment.ts';

export { isRotated } from './log-folder.ts';
export { closeSegments, contentOf, openSegment, type Segment } from './segment.ts';

/** Sorts files by their first record. Empty files are left out. */
export async function oldestFirst(segments: readonly Segment[]): Promise<Segment[]> {
  const starts = [];
  for (const segment of segments) {
    const start = await startOf(segment).catch((error: unknown) => {
      throw new Error(`${segment.path}: ${(error as Error).message}`);
    });
    if (!start.empty) starts.push({ segment, ...start });
  }
  return inOrder(starts).map(({ segment }) => segment);
}

/** The files of a listing, oldest first. While gzip is running, the plain file stands for its .gz file. */
function filesIn(file: string, { parts, unplaced }: Listing): Copy[] {
  const placed = parts.flatMap(({ copies }) =>
    copies
      .filter(({ path }) => !copies.some((plain) => path === `${plain.path}.gz`))
      .filter(({ inode }, at, all) => at === all.findIndex((link) => link.inode === inode))
      .sort((a, b) => a.modifiedMs - b.modifiedMs),
  );
  return [...placed, ...unplaced].sort((a, b) => Number(a.path === file) - Number(b.path === file));
}

/** Undefined if a file was moved meanwhile. */
async function openAll(copies: readonly Copy[]): Promise<Segment[] | undefined> {
  const opened: Segment[] = [];
  try {
    for (const copy of copies) {
      if (copy.error) throw new Error(`${copy.path}: ${copy.error.message}`);
      const segment = await openSegment(copy.path);
      if (segment) opened.push(segment);
      if (!segment || !(await isCopy(segment, copy))) return undefined;
    }
    return opened.splice(0);
  } finally {
    await closeSegments(opened);
  }
}

/**
 * Opens the log and its rotated files, oldest first, as they were at one moment. The caller closes them. It takes a
 * descriptor for each file, where a `LogFolder` takes none.
 */
export function openLog(file: string): Promise<Segment[]> {
  return new LogFolder(file).until((listing) => (listing.steady ? openAll(filesIn(file, listing)) : undefined));
}
