import { resolve } from 'node:path';
import { entriesFrom, type Entry } from '../audit/reader.ts';
import type { Fields } from '../audit/summary.ts';
import { Refusal } from '../model/reasons.ts';
import { messageOf, visible } from '../model/text.ts';
import type { Policy } from '../policy/policy.ts';
import { requireLog } from './log-files.ts';
import { periodOf, type Filter } from '../audit/select/filter.ts';

/** Passes each selected record to `take`. Warns on stderr and returns false if part of the log could not be read. */
export async function readLog(
  { file: given, agent, since, until }: Filter & { readonly file?: string },
  policy: Policy,
  take: (entry: Entry) => void,
): Promise<boolean> {
  const file = given === undefined ? policy.audit?.file : resolve(given);
  if (file === undefined)
    throw new Refusal('policy-invalid', `${policy.file} has no audit.file; name a log with --file`);
  const isInPeriod = periodOf({ since, until });
  let last: string | undefined;
  const warn = (text: string): void => {
    if (text !== last) process.stderr.write(`hopgate: ${visible(text)}\n`);
    last = text;
  };
  try {
    await requireLog(file);
    for await (const { entry, gap } of entriesFrom(file, undefined, warn)) {
      if (gap !== undefined) warn(gap);
      try {
        if ((agent === undefined || entry.agent === agent) && isInPeriod(entry as unknown as Fields)) take(entry);
      } catch (error) {
        if (!(error instanceof TypeError)) throw error;
        warn(`the record of request ${entry.requestId} is malformed`);
      }
    }
  } catch (error) {
    if (error instanceof Refusal) throw error;
    warn(`the log cannot be read: ${messageOf(error)}`);
  }
  return last === undefined;
}
