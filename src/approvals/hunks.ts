/** Compares two texts line by line, and writes unified hunks. */
import { diffArrays } from 'diff';

/** The search for the shortest diff gives up after this many comparisons, plus a few for each line. */
const MAX_COMPARISONS = 2_000_000;
const COMPARISONS_PER_LINE = 4;

/** The lines from the first index up to the second, which is not among them. */
export type Range = readonly [from: number, to: number];

export interface Change {
  readonly removed: Range;
  readonly added: Range;
}

/** The index of one unchanged line in the old text and in the new. */
type Match = readonly [before: number, after: number];

export function countOf(changes: readonly Change[], side: keyof Change): number {
  return changes.reduce((sum, { [side]: [from, to] }) => sum + to - from, 0);
}

/** Undefined if the search passes its bound. The library's own bounds are a clock, and a count that is not of work. */
function boundedDiff(before: number[], after: number[]): ReturnType<typeof diffArrays<number>> | undefined {
  let left = MAX_COMPARISONS + COMPARISONS_PER_LINE * (before.length + after.length);
  const comparator = (a: number, b: number): boolean => {
    if (--left < 0) throw new RangeError('too many comparisons');
    return a === b;
  };
  try {
    return diffArrays(before, after, { comparator });
  } catch (error) {
    if (left < 0) return undefined;
    throw error;
  }
}

/** The unchanged lines, or none if finding them is too much work. */
function* matchesIn(before: readonly string[], after: readonly string[]): Generator<Match> {
  const numbers = new Map(before.map((line, at) => [line, at]));
  const inAfter = new Set(after);
  // A line that only one text has is changed for certain. Leaving those out makes most large edits cheap.
  const olds = [...before.keys()].filter((at) => inAfter.has(before[at] ?? ''));
  const news = [...after.keys()].filter((at) => numbers.has(after[at] ?? ''));
  const numbered = (places: number[], lines: readonly string[]): number[] =>
    places.map((at) => numbers.get(lines[at] ?? '') ?? -1);
  let [old, next] = [0, 0];
  for (const { added, removed, count } of boundedDiff(numbered(olds, before), numbered(news, after)) ?? []) {
    if (added) next += count;
    else if (removed) old += count;
    else for (let done = 0; done < count; done++) yield [olds[old++] ?? 0, news[next++] ?? 0];
  }
}

/** Past the bound on work, all lines from the first change to the last are one change. */
export function changesBetween(before: readonly string[], after: readonly string[]): Change[] {
  let [start, oldEnd, newEnd] = [0, before.length, after.length];
  while (start < oldEnd && before[start] === after[start]) start++;
  for (; start < oldEnd && start < newEnd && before[oldEnd - 1] === after[newEnd - 1]; oldEnd--) newEnd--;

  const changes: Change[] = [];
  let [old, next] = [start, start];
  const changeUpTo = (oldTo: number, newTo: number): void => {
    if (oldTo > old || newTo > next) changes.push({ removed: [old, oldTo], added: [next, newTo] });
    [old, next] = [oldTo + 1, newTo + 1];
  };
  for (const [a, b] of matchesIn(before.slice(start, oldEnd), after.slice(start, newEnd)))
    changeUpTo(start + a, start + b);
  changeUpTo(oldEnd, newEnd);
  return changes;
}

/** As diff(1) writes it: a count of one is left out, and an empty range names the line before it. */
function spell([from, to]: Range): string {
  return to - from === 1 ? `${to}` : `${to === from ? from : from + 1},${to - from}`;
}

export function headerOf({ removed, added }: Change): string {
  return `@@ -${spell(removed)} +${spell(added)} @@\n`;
}

export function signed(sign: string, line: string): string {
  return line.endsWith('\n') ? sign + line : `${sign}${line}\n\\ No newline at end of file\n`;
}

export function unifiedHunks(
  before: readonly string[],
  after: readonly string[],
  changes: readonly Change[],
  context: number,
): string {
  const part = (sign: string, lines: readonly string[], [from, to]: Range): string =>
    lines
      .slice(from, to)
      .map((line) => signed(sign, line))
      .join('');
  const hunks: string[] = [];
  let open: { readonly old: number; readonly next: number; body: string } | undefined;
  for (const [at, { removed, added }] of changes.entries()) {
    if (!open) {
      const lead = Math.min(context, removed[0]);
      const old = removed[0] - lead;
      open = { old, next: added[0] - lead, body: part(' ', before, [old, removed[0]]) };
    }
    const following = changes[at + 1];
    const gap = (following?.removed[0] ?? before.length) - removed[1];
    const goesOn = following !== undefined && gap <= 2 * context;
    const tail = goesOn ? gap : Math.min(gap, context);
    open.body += part('-', before, removed) + part('+', after, added);
    open.body += part(' ', before, [removed[1], removed[1] + tail]);
    if (goesOn) continue;
    hunks.push(headerOf({ removed: [open.old, removed[1] + tail], added: [open.next, added[1] + tail] }), open.body);
    open = undefined;
  }
  return hunks.join('');
}
