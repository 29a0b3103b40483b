import { CHECKPOINT_RECORDS, linkOf, tornDigest, type ChainRecord, type Head } from './chain-record.ts';
import { linesOf } from './lines.ts';
import { closeSegments, contentOf, openLog, type Segment } from './rotation.ts';

export async function firstRecordOf(segment: Segment): Promise<ChainRecord | undefined> {
  for await (const { bytes, ended } of linesOf(contentOf(segment))) {
    const record = ended ? linkOf(bytes) : undefined;
    if (record) return record;
  }
  return undefined;
}

/** The files from the newest that begins no later than just after `known`. */
async function segmentsAfter(segments: readonly Segment[], known: Head | undefined): Promise<Segment[]> {
  for (const [at, segment] of [...segments.entries()].reverse()) {
    const first = await firstRecordOf(segment);
    if (first && first.seq <= (known?.seq ?? Infinity) + 1) return segments.slice(at);
  }
  return [];
}

/** Does what `findEnd` does, for a start at which the end is in a rotated file. A .gz can only be read forwards. */
export async function findRotatedEnd(file: string, known: Head | undefined): Promise<{ head?: Head; torn: string[] }> {
  const segments = await openLog(file);
  let head = known;
  let torn: string[] = [];
  try {
    for (const segment of await segmentsAfter(segments, known)) {
      for await (const line of linesOf(contentOf(segment))) {
        const digest = tornDigest(line);
        if (digest !== undefined && torn.length < CHECKPOINT_RECORDS) torn.push(digest);
        // Only the head's own line and the one after it have its hash. The rest need not be parsed.
        const record = line.ended && (!known || line.bytes.includes(head?.hash ?? '')) ? linkOf(line.bytes) : undefined;
        if (!record) continue;
        if (!known || (record.prev === head?.hash && record.seq === head.seq + 1))
          head = { seq: record.seq, hash: record.hash };
        torn = [];
      }
    }
  } finally {
    await closeSegments(segments);
  }
  return { head, torn };
}
