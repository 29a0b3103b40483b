import { CHECKPOINT_RECORDS, linkOf, tornDigest, type ChainRecord, type Head } from './chain-record.ts';
import { linesOf } from './lines.ts';
import { LogFolder, type Copy } from './log-folder.ts';

export async function firstRecordOf(folder: LogFolder, copy: Copy): Promise<ChainRecord | undefined> {
  for await (const { bytes, ended } of linesOf(folder.wholeContent(copy))) {
    const record = ended ? linkOf(bytes) : undefined;
    if (record) return record;
  }
  return undefined;
}

/** The files from the newest that begins no later than just after `known`. */
async function filesAfter(folder: LogFolder, known: Head | undefined): Promise<Copy[]> {
  const files = await folder.files();
  for (const [at, copy] of [...files.entries()].reverse()) {
    const first = await firstRecordOf(folder, copy);
    if (first && first.seq <= (known?.seq ?? Infinity) + 1) return files.slice(at);
  }
  return [];
}

/** Does what `findEnd` does, for a start at which the end is in a rotated file. A .gz can only be read forwards. */
export async function findRotatedEnd(file: string, known: Head | undefined): Promise<{ head?: Head; torn: string[] }> {
  const folder = new LogFolder(file);
  let head = known;
  let torn: string[] = [];
  for (const copy of await filesAfter(folder, known)) {
    for await (const line of linesOf(folder.wholeContent(copy))) {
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
  return { head, torn };
}
