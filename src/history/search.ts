import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { inertJson } from '../audit/escape.ts';
import { formatEntry, FORMATS } from '../audit/export/formats/format.ts';
import { entriesFrom, type Position } from '../audit/reader.ts';
import type { Fields } from '../audit/summary.ts';
import { visible } from '../model/text.ts';
import { readArguments, UsageError } from '../model/arguments.ts';
import { EXIT_INCOMPLETE, filesOf, requireLog } from './log-files.ts';
import { filterOf, FILTERS } from './filter.ts';
import { HEADING, rowOf } from './table.ts';

const OPTIONS = {
  ...FILTERS,
  config: 'string',
  file: 'string',
  follow: 'boolean',
  json: 'boolean',
  format: 'string',
} as const;
const POLL_MS = 200;
const FLUSH_LENGTH = 64 * 1024;

/** Waits for the reader, so memory stays flat. False once the reader has gone, as `head` does. */
function print(text: string): Promise<boolean> {
  return new Promise((done, fail) => {
    process.stdout.write(text, (error) => {
      if (!error || (error as NodeJS.ErrnoException).code === 'EPIPE') done(!error);
      else fail(new Error(`the output failed: ${error.message}`));
    });
  });
}

export async function search(args: readonly string[]): Promise<number> {
  const { options, rest } = readArguments(args, OPTIONS);
  if (rest !== undefined) throw new UsageError('audit takes nothing after --');
  if (options.json && options.format !== undefined) throw new UsageError('give --json or --format, not both');
  const format = options.json ? 'json' : FORMATS.find((name) => name === options.format);
  if (options.format !== undefined && !format) throw new UsageError(`--format is one of ${FORMATS.join(', ')}`);
  if ((options.config === undefined) === (options.file === undefined))
    throw new UsageError('give either --config or --file');
  const file = options.config === undefined ? resolve(options.file ?? '') : filesOf(options.config).file;
  const matches = filterOf(options, file);
  await requireLog(file);

  let status = 0;
  let lastWarning = '';
  const warn = (text: string): void => {
    if (text !== lastWarning) process.stderr.write(`hopgate: ${visible(text)}\n`);
    [lastWarning, status] = [text, EXIT_INCOMPLETE];
  };
  // `print` hears of a failure.
  process.stdout.on('error', () => undefined);
  let pending = format ? '' : `${HEADING}\n`;
  let position: Position | undefined;
  for (;;) {
    for await (const { line, entry, after, gap } of entriesFrom(file, position, warn)) {
      position = after;
      if (gap !== undefined) warn(gap);
      const fields = entry as unknown as Fields;
      if (!matches(fields) || (!format && entry.event === 'checkpoint' && options.event === undefined)) continue;
      pending += `${format ? formatEntry(entry, inertJson(line), format) : rowOf(fields)}\n`;
      if (pending.length < FLUSH_LENGTH) continue;
      if (!(await print(pending))) return status;
      pending = '';
    }
    if ((pending !== '' && !(await print(pending))) || !options.follow) return status;
    pending = '';
    await sleep(POLL_MS);
  }
}
