import { mkdir, open, readFile, rename, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { fieldsOf } from '../formats/facts.ts';
import type { Position } from '../../reader.ts';
import { unlessMissing } from '../../segment.ts';

/** How far a sink has got. A cursor without a position is at the oldest record of its log. */
export interface SinkCursor {
  readonly log: string;
  readonly position?: Position;
}

function isCursor(value: unknown): value is SinkCursor {
  const { log, position } = fieldsOf(value);
  const { start, end, mark, time } = fieldsOf(position);
  const offsets = [start, end].every(Number.isSafeInteger) && Number(start) >= 0 && Number(end) > Number(start);
  return typeof log === 'string' && offsets && typeof mark === 'string' && typeof time === 'string';
}

/** Returns undefined if the file does not exist. Throws if it is damaged. */
export async function loadCursor(file: string): Promise<SinkCursor | undefined> {
  const text = await readFile(file, 'utf8').catch(unlessMissing);
  if (text === undefined) return undefined;
  const value: unknown = JSON.parse(text);
  if (!isCursor(value)) throw new Error('it holds no position');
  return value;
}

/** A folder that this account may write and not read cannot be synced. */
export async function syncFolderOf(file: string): Promise<void> {
  const folder = await open(dirname(file)).catch((error: unknown) => {
    if (fieldsOf(error).code !== 'EACCES') throw error;
  });
  try {
    await folder?.sync();
  } finally {
    await folder?.close();
  }
}

/** The file is not synced, since losing a cursor only causes records to be sent twice. */
export async function saveCursor(file: string, cursor: SinkCursor): Promise<void> {
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  await writeFile(`${file}.new`, JSON.stringify(cursor), { mode: 0o600 });
  await rename(`${file}.new`, file);
}
