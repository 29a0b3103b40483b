import { FLAG, placeOf, prefilterOf, type Block, type Place } from './columns.ts';
import type { Filter } from './filter.ts';
import { TimeSlice } from './time-slice.ts';
import type { FileIndex } from './file-index.ts';

export interface Series {
  /** Null for callers that were not identified. */
  agent: string | null;
  allow: number[];
  ask: number[];
  deny: number[];
}

export interface Axis {
  readonly from: number;
  readonly stepMs: number;
  readonly buckets: number;
}

/** Agents beyond the busiest share one last series, so that the answer's size has a bound. */
const MAX_AGENTS = 100;

/** A block with its row count at the time when the chart began, so that both passes see the same rows. */
type Extent = readonly [fileIndex: FileIndex, block: Block, rows: number];

/** Visits each request once. A request that was held for approval has a second decision record, which is skipped. */
async function eachRequest(
  extents: readonly Extent[],
  filter: Filter,
  visit: (fileIndex: FileIndex, block: Block, row: number) => void,
): Promise<void> {
  const [passes, timeSlice, held] = [prefilterOf(filter), new TimeSlice(), new Set<number>()];
  for (const [fileIndex, block, rows] of extents) {
    for (let row = 0; row < rows; row++) {
      const flags = block.flags[row] ?? 0;
      if (!(flags & FLAG.request && flags & FLAG.decided)) continue;
      const id = block.requestId[row] ?? 0;
      const again = held.delete(id);
      if (id && (flags & FLAG.decided) === FLAG.ask) held.add(id);
      if (!again && passes(block, row)) visit(fileIndex, block, row);
    }
    if (timeSlice.expired) await timeSlice.next();
  }
}

async function busiest(totals: ReadonlyMap<number, number>): Promise<number[]> {
  const timeSlice = new TimeSlice();
  const top: { agent: number; total: number }[] = [];
  for (const [agent, total] of totals) {
    top.splice(top.findLastIndex((other) => other.total >= total) + 1, 0, { agent, total });
    if (top.length > MAX_AGENTS) top.pop();
    if (timeSlice.expired) await timeSlice.next();
  }
  return top.map(({ agent }) => agent);
}

/** `files` are newest first. `names` caches the agents of the last chart by fingerprint, to save reading them again. */
export async function chartOf(
  files: readonly FileIndex[],
  { agent, target, recorded, since = -Infinity, until = Infinity }: Filter,
  { from, stepMs, buckets }: Axis,
  names: Map<number, string | null>,
): Promise<Series[]> {
  const end = from + stepMs * buckets;
  const filter = { agent, target, recorded, since: Math.max(since, from), until: Math.min(until, end) };
  const extents = files
    .toReversed()
    .flatMap((fileIndex) => fileIndex.blocks.map((block): Extent => [fileIndex, block, block.rows]));

  const totals = new Map<number, number>();
  await eachRequest(extents, filter, (_, block, row) => {
    const key = block.agent[row] ?? 0;
    totals.set(key, (totals.get(key) ?? 0) + 1);
  });

  const zeros = (): number[] => new Array<number>(buckets).fill(0);
  const blank = (name: string | null): Series => ({ agent: name, allow: zeros(), ask: zeros(), deny: zeros() });
  const chart = new Map((await busiest(totals)).map((key) => [key, blank(names.get(key) ?? null)]));
  const unnamed = new Set([...chart.keys()].filter((key) => !names.has(key)));
  const others = blank(`(${totals.size - chart.size} more)`);
  const samples = new Map<number, [FileIndex, Place]>();
  await eachRequest(extents, filter, (fileIndex, block, row) => {
    const key = block.agent[row] ?? 0;
    const series = chart.get(key) ?? others;
    const decided = (block.flags[row] ?? 0) & FLAG.decided;
    const counts = decided === FLAG.allow ? series.allow : decided === FLAG.ask ? series.ask : series.deny;
    const bucket = Math.min(Math.floor(((block.time[row] ?? from) - from) / stepMs), buckets - 1);
    counts[bucket] = (counts[bucket] ?? 0) + 1;
    if (unnamed.has(key)) samples.set(key, [fileIndex, placeOf(block, row)]);
  });

  for (const fileIndex of files) {
    const here = new Map([...samples].flatMap(([key, [home, place]]) => (home === fileIndex ? [[place, key]] : [])));
    const places = [...here.keys()].sort((a, b) => a.start - b.start);
    await fileIndex.read(places, (record, place) => {
      const series = chart.get(here.get(place) ?? 0);
      if (series && typeof record.agent === 'string') series.agent = record.agent;
    });
  }
  names.clear();
  for (const [key, series] of chart) names.set(key, series.agent);
  return totals.size > chart.size ? [...chart.values(), others] : [...chart.values()];
}
