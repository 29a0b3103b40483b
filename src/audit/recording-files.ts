import { closeSync, lstatSync, opendirSync, openSync, readSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';

/** A recording's file is named after its request. */
const NAME = /^[\dA-Z]+\.cast$/;
/** `Cast` starts its header like this. Older recordings have no title. */
const TITLE = /^\{"version":3,"title":"([^"]*)"/;
const HEAD_BYTES = 512;

export interface StoredRecording {
  /** Empty where the file does not say. */
  readonly agent: string;
  readonly bytes: number;
}

function agentOf(file: string): string {
  const head = Buffer.alloc(HEAD_BYTES);
  let fd;
  try {
    fd = openSync(file, 'r');
    return TITLE.exec(head.toString('utf8', 0, readSync(fd, head)))?.[1] ?? '';
  } catch {
    return '';
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

function removed(file: string): boolean {
  try {
    unlinkSync(file);
    return true;
  } catch {
    return false;
  }
}

/**
 * Goes through the recordings in a folder, one for each step, and removes those last written before `keepFrom`. It
 * leaves alone the files that `skips` names, and whatever is not a recording. Throws if the folder cannot be read.
 */
export function* sweepRecordings(
  folder: string,
  keepFrom: number,
  skips: (file: string) => boolean,
): Generator<StoredRecording | undefined> {
  const listing = opendirSync(folder);
  try {
    for (let entry = listing.readSync(); entry; entry = listing.readSync()) {
      const file = join(folder, entry.name);
      const stats = NAME.test(entry.name) && !skips(file) ? lstatSync(file, { throwIfNoEntry: false }) : undefined;
      const stays = stats?.isFile() && !(stats.mtimeMs < keepFrom && removed(file));
      yield stats && stays ? { agent: agentOf(file), bytes: stats.size } : undefined;
    }
  } finally {
    listing.closeSync();
  }
}
