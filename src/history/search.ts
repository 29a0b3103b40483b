import { setTimeout as sleep } from 'node:timers/promises';
import { ChangeCollector } from '../audit/changes/collector.ts';
import { CHANGES_HEADING, changeText } from '../audit/changes/describe.ts';
import { inertJson } from '../audit/escape.ts';
import type { Format } from '../audit/export/formats/format.ts';
import { itemOf, linesOf } from '../audit/export/sinks/truncate.ts';
import type { Fields } from '../audit/summary.ts';
import { visible } from '../model/text.ts';
import type { Target } from '../policy/policy.ts';
import type { Filter } from '../audit/select/filter.ts';
import { EXIT_INCOMPLETE, requireLog } from './log-files.ts';
import type { Log } from './logs.ts';
import { MergedLogs, type Found } from './merge.ts';
import { RecentSet } from '../audit/select/recent-set.ts';
import { selectionOf, type Selection } from '../audit/select/selection.ts';
import { LOG, logColumn, tableOf } from './table.ts';
import { approvalOf, MAX_FOLLOWED } from '../audit/select/trail.ts';

export interface Search {
  readonly logs: readonly Log[];
  /** The targets of the policies that were given. */
  readonly targets: readonly Target[];
  readonly filter: Filter;
  /** Without it, the output is a table. */
  readonly format?: Format;
  /** Prints a row for each change, in place of the records. */
  readonly changes?: boolean;
  readonly follow: boolean;
}

const POLL_MS = 200;
const FLUSH_LENGTH = 64 * 1024;
/** How many `approval` records `--follow` keeps for a matching request that has not been made yet. */
export const APPROVALS_HELD = 1000;

/** Waits for the reader, so that memory stays flat. Returns false once the reader has closed the pipe, as `head` does. */
function print(text: string): Promise<boolean> {
  return new Promise((done, fail) => {
    process.stdout.write(text, (error) => {
      if (!error || (error as NodeJS.ErrnoException).code === 'EPIPE') done(!error);
      else fail(new Error(`the output failed: ${error.message}`));
    });
  });
}

function recordOf({ entry }: Found): Fields {
  return entry as unknown as Fields;
}

/** What cannot be read is reported by the pass that prints. */
async function lookAhead(logs: readonly Log[], selection: Selection): Promise<void> {
  for await (const found of new MergedLogs(logs, () => undefined).read()) selection.lookAhead(recordOf(found));
}

/** Yields the selected records, and undefined whenever it has reached the end of every log. */
export async function* selected(
  { logs, follow }: Pick<Search, 'logs' | 'follow'>,
  selection: Selection,
  warn: (text: string, log?: Log) => void,
): AsyncGenerator<Found | undefined, undefined> {
  const merged = new MergedLogs(logs, warn);
  let hasLookedAhead = false;
  let held: Found[] = [];
  const dropped = new RecentSet(MAX_FOLLOWED, () => {
    warn(`more than ${MAX_FOLLOWED} approvals have passed, so a later request may lack its own without a warning`);
  });
  for (;;) {
    for await (const found of merged.read()) {
      const record = recordOf(found);
      if (!hasLookedAhead && selection.dependsOnLater(record)) {
        await lookAhead(logs, selection);
        hasLookedAhead = true;
      }
      const isMatch = selection.matches(record);
      const approval = follow ? approvalOf(record) : undefined;
      if (approval !== undefined && record.event === 'decision') {
        const due = held.filter((each) => approvalOf(recordOf(each)) === approval && selection.matches(recordOf(each)));
        if (due.length > 0) held = held.filter((each) => !due.includes(each));
        if (isMatch && dropped.has(approval))
          warn(`earlier records of ${approval as string} are left out; search with --request to see them`);
        yield* due;
      } else if (approval !== undefined && !isMatch && held.push(found) > APPROVALS_HELD)
        for (const oldest of held.splice(0, 1)) dropped.add(approvalOf(recordOf(oldest)));
      if (isMatch) yield found;
    }
    yield undefined;
    if (!follow) return;
    await sleep(POLL_MS);
  }
}

/** What is printed of the records that `selection` picks. */
interface Output {
  readonly selection: Selection;
  readonly heading: string;
  /** It is given undefined whenever every log has been read to its end. */
  textsOf(found: Found | undefined): Iterable<string>;
}

function recordOutput(search: Search, warn: (text: string) => void): Output {
  const { logs, filter, format } = search;
  const table = tableOf(logs.map(({ label }) => label));
  const showsCheckpoints = format !== undefined || filter.event !== undefined;
  return {
    selection: selectionOf(filter, search, warn),
    heading: `${table.heading}\n`,
    textsOf(found) {
      if (!found || (!showsCheckpoints && found.entry.event === 'checkpoint')) return [];
      const { entry, line, log } = found;
      const lines = format
        ? linesOf({ entry, line: inertJson(line) }, format)
        : [table.rowOf(recordOf(found), log.label)];
      return lines.map((each) => `${each}\n`);
    },
  };
}

function changeOutput(search: Search, warn: (text: string) => void): Output {
  const { logs, filter, format, follow } = search;
  const collector = new ChangeCollector(filter, search, warn);
  const labels = logs.map(({ label }) => label);
  return {
    selection: collector.selection,
    heading: logColumn(LOG, labels) + CHANGES_HEADING,
    *textsOf(found) {
      const rows = found ? collector.take(recordOf(found), found.log.label) : collector.flush(follow ? 'ended' : 'all');
      for (const { change, label } of rows) {
        // A SIEM drops an event that repeats an id, as the refs of one push would.
        const entry = format === 'json' ? change : { ...change, id: undefined };
        if (format) yield `${linesOf(itemOf(entry), format).join('\n')}\n`;
        else yield logColumn(label, labels) + changeText(change, filter.request !== undefined);
      }
    },
  };
}

/** Prints the selected records or changes, and returns the exit status. */
export async function searchLogs(search: Search): Promise<number> {
  const { logs, format } = search;
  const lastWarnings = new Map<Log | undefined, string>();
  const warn = (text: string, log?: Log): void => {
    const where = log && logs.length > 1 ? `${log.label}: ` : '';
    if (text !== lastWarnings.get(log)) process.stderr.write(`hopgate: ${visible(where + text)}\n`);
    lastWarnings.set(log, text);
  };
  const output = (search.changes ? changeOutput : recordOutput)(search, warn);
  for (const { file } of logs) await requireLog(file);

  // A failed write is reported to `print`'s callback.
  process.stdout.on('error', () => undefined);
  let pending = format ? '' : output.heading;
  for await (const found of selected(search, output.selection, warn)) {
    for (const text of output.textsOf(found)) pending += text;
    if (pending === '' || (found && pending.length < FLUSH_LENGTH)) continue;
    if (!(await print(pending))) break;
    pending = '';
  }
  return lastWarnings.size > 0 ? EXIT_INCOMPLETE : 0;
}
