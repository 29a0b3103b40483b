import type { Entry } from '../record.ts';
import { placeOf, prefilterOf, type Place } from './columns.ts';
import { confirms, type Fields, type Filter } from './filter.ts';
import { TimeSlice } from './time-slice.ts';
import type { FileIndex } from './file-index.ts';

export interface Page {
  /** Newest first. There are fewer than asked for if the records are very large. */
  entries: readonly Entry[];
  /** The cursor of the next page. */
  older?: string;
  /** A text search stopped at its bound, and `older` goes on from there. */
  partial?: true;
}

export class CursorError extends Error {}

/** Selects the records written before this one. `time` is used if the record's file has been removed. */
export interface Cursor {
  readonly fileId: string;
  readonly start: number;
  readonly time: number;
}

/** How much one page may read, which bounds both a search and the page's memory. */
const PAGE_BYTES = 32 * 1024 * 1024;
const SEARCH_BATCH_BYTES = 512 * 1024;

export function parseCursor(text: string): Cursor {
  const [, fileId, start, time] = /^([0-9a-f]{16})_(\d{1,15})_(-?\d{1,16})$/.exec(text) ?? [];
  if (fileId === undefined) throw new CursorError('the cursor is malformed; start again from the newest page');
  return { fileId, start: Number(start), time: Number(time) };
}

function cursorAt({ fileId }: FileIndex, { start, time }: Place): string {
  return `${fileId}_${start}_${time || 0}`;
}

/** Yields the places of the records that may match, newest first, in batches that end when `isFull` says so. */
async function* batchesOf(
  fileIndex: FileIndex,
  filter: Filter,
  before: number,
  isFull: (count: number, bytes: number) => boolean,
): AsyncGenerator<Place[]> {
  const [passes, timeSlice] = [prefilterOf(filter), new TimeSlice()];
  let batch: Place[] = [];
  let bytes = 0;
  for await (const block of fileIndex.newestFirst()) {
    if ((block.start[0] ?? 0) >= before) continue;
    for (let row = block.rows - 1; row >= 0; row--) {
      if (!passes(block, row)) continue;
      const place = placeOf(block, row);
      if (place.start >= before) continue;
      bytes += place.length;
      if (!isFull(batch.push(place), bytes)) continue;
      yield batch;
      [batch, bytes] = [[], 0];
    }
    if (timeSlice.expired) await timeSlice.next();
  }
  yield batch;
}

/** `files` are newest first. */
export async function pageOf(
  files: readonly FileIndex[],
  filter: Filter,
  cursor: Cursor | undefined,
  size: number,
): Promise<Page> {
  const first = files.findIndex(({ fileId }) => fileId === cursor?.fileId);
  if (cursor && first < 0) filter = { ...filter, until: Math.min(filter.until ?? Infinity, cursor.time) };
  const entries: Entry[] = [];
  let older: string | undefined;
  let budget = PAGE_BYTES;

  for (const fileIndex of files.slice(Math.max(first, 0))) {
    // Read one record more than the page holds, to learn whether there is a next page.
    const wanted = (): number => size + 1 - entries.length;
    // Each batch of a compressed file costs a pass over it.
    const isFull = (count: number, bytes: number): boolean =>
      bytes >= budget || (filter.text ? !fileIndex.compressed && bytes >= SEARCH_BATCH_BYTES : count >= wanted());
    const before = fileIndex.fileId === cursor?.fileId ? cursor.start : Infinity;

    for await (const batch of batchesOf(fileIndex, filter, before, isFull)) {
      const found: [Fields, Place][] = [];
      const keep = (record: Fields, place: Place): void => {
        if (confirms(record, filter) && found.push([record, place]) > wanted()) found.shift();
      };
      await fileIndex.read(batch.toReversed(), keep, filter.text);
      for (const [record, place] of found.reverse()) {
        if (entries.length === size) return { entries, older };
        entries.push(record as unknown as Entry);
        older = cursorAt(fileIndex, place);
      }
      for (const { length } of batch) budget -= length;
      const last = batch.at(-1);
      if (last && budget <= 0)
        return { entries, older: cursorAt(fileIndex, last), ...(filter.text ? { partial: true } : {}) };
    }
  }
  return { entries };
}
