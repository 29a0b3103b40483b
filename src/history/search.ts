import { setTimeout as sleep } from 'node:timers/promises';
import { inertJson } from '../audit/escape.ts';
import { formatEntry, type FORMATS } from '../audit/export/formats/format.ts';
import { entriesFrom, type Position } from '../audit/reader.ts';
import type { Fields } from '../audit/summary.ts';
import { visible } from '../model/text.ts';
import { EXIT_INCOMPLETE, requireLog } from './log-files.ts';
import { filterOf, type Filter } from './filter.ts';
import { HEADING, rowOf } from './table.ts';

export interface Search {
  readonly file: string;
  readonly filter: Filter;
  /** Without it, the output is a table. */
  readonly format?: (typeof FORMATS)[number] | 'json';
  readonly follow: boolean;
}

const POLL_MS = 200;
const FLUSH_LENGTH = 64 * 1024;

/** Waits for the reader, so that memory stays flat. Returns false once the reader has closed the pipe, as `head` does. */
function print(text: string): Promise<boolean> {
  return new Promise((done, fail) => {
    process.stdout.write(text, (error) => {
      if (!error || (error as NodeJS.ErrnoException).code === 'EPIPE') done(!error);
      else fail(new Error(`the output failed: ${error.message}`));
    });
  });
}

/** Prints the selected records, and returns the exit status. */
export async function searchLog({ file, filter, format, follow }: Search): Promise<number> {
  const matches = filterOf(filter, file);
  await requireLog(file);

  let status = 0;
  let lastWarning = '';
  const warn = (text: string): void => {
    if (text !== lastWarning) process.stderr.write(`hopgate: ${visible(text)}\n`);
    [lastWarning, status] = [text, EXIT_INCOMPLETE];
  };
  // A failed write is reported to `print`'s callback.
  process.stdout.on('error', () => undefined);
  let pending = format ? '' : `${HEADING}\n`;
  let position: Position | undefined;
  for (;;) {
    for await (const { line, entry, after, gap } of entriesFrom(file, position, warn)) {
      position = after;
      if (gap !== undefined) warn(gap);
      const fields = entry as unknown as Fields;
      if (!matches(fields) || (!format && entry.event === 'checkpoint' && filter.event === undefined)) continue;
      pending += `${format ? formatEntry(entry, inertJson(line), format) : rowOf(fields)}\n`;
      if (pending.length < FLUSH_LENGTH) continue;
      if (!(await print(pending))) return status;
      pending = '';
    }
    if ((pending !== '' && !(await print(pending))) || !follow) return status;
    pending = '';
    await sleep(POLL_MS);
  }
}
