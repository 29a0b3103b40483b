// What a soak must show. Each function returns what is wrong, a line for each fault.
import type { Entry } from '../../src/audit/record.ts';
import type { Decision } from '../../src/model/verdict.ts';
import type { Holdings, Memory } from './gauge.ts';

/** One request as its client saw it. Its command, path or ref holds its mark. */
export interface Sent {
  readonly mark: string;
  /** Absent where the client was killed, perhaps before the request left it. */
  readonly decision?: Decision;
  /** Absent where the client cannot tell. */
  readonly exitCode?: number;
}

/** Taken after a round. */
export interface Sample extends Holdings, Memory {
  /** Live memory while a client was not reading. */
  readonly liveInStall: number;
  /** The records in the service's log. */
  readonly records: number;
}

export const MIB = 1024 * 1024;
export const mib = (bytes: number): string => `${(bytes / MIB).toFixed(1)} MiB`;

/** The log and the sink are open only now and then. A stalled channel may hold 2 MiB on each leg. */
const ALLOWED_GROWTH = { descriptors: 2, live: 1.5 * MIB, resident: 32 * MIB, inStall: 8 * MIB };
/** Those that the busiest moment needed stay for ten seconds, and two for each target stay longer. */
const MAX_TARGET_CONNECTIONS = 8;
/** The size of the service's pool. */
const MAX_DATABASE_CONNECTIONS = 10;
/** The console keeps this much of each record in memory. */
const INDEX_BYTES = 56;

/** What is still there of work that has ended. The one client is the soak's lasting connection. */
export function leftovers(holdings: Holdings): string[] {
  const most = {
    sessions: 0,
    clients: 1,
    children: 0,
    forceProcesses: 0,
    scratchFolders: 0,
    targetConnections: MAX_TARGET_CONNECTIONS,
    databaseConnections: MAX_DATABASE_CONNECTIONS,
  };
  return (Object.keys(most) as (keyof typeof most)[])
    .filter((name) => !(holdings[name] <= most[name]))
    .map((name) => `${name}: ${holdings[name]} at rest, where ${most[name]} is the most`);
}

/** From the most in the first third of the run, which is its warm-up, to the least in the last third. */
export function growthOf(samples: readonly Sample[], name: keyof Sample): number {
  const values = samples.map((sample) => sample[name]);
  const third = Math.floor(values.length / 3);
  return Math.min(...values.slice(-third)) - Math.max(...values.slice(0, third));
}

export function resourceFaults(samples: readonly Sample[]): string[] {
  if (samples.length < 3) return ['three rounds are needed to tell growth'];
  const index = INDEX_BYTES * growthOf(samples, 'records');
  const descriptors = growthOf(samples, 'descriptors');
  const stall = Math.max(...samples.map(({ live, liveInStall }) => liveInStall - live));
  return [
    ...new Set(samples.flatMap(leftovers)),
    ...(descriptors > ALLOWED_GROWTH.descriptors ? [`descriptors grew by ${descriptors}`] : []),
    ...(['live', 'resident'] as const)
      .filter((name) => growthOf(samples, name) > ALLOWED_GROWTH[name] + index)
      .map((name) => `${name} memory grew by ${mib(growthOf(samples, name))}`),
    ...(stall > ALLOWED_GROWTH.inStall ? [`a stalled reader cost ${mib(stall)}`] : []),
  ];
}

/** Each decision to allow is followed by one end, and nothing else has one. */
function orderFaults(requests: ReadonlyMap<string, readonly Entry[]>): string[] {
  return [...requests].flatMap(([id, entries]) => {
    const steps = entries.flatMap((each) =>
      each.event === 'decision' ? each.decision : each.event === 'end' ? 'end' : [],
    );
    return /^(ask )*(deny |allow end )?$/.test(steps.map((step) => `${step} `).join(''))
      ? []
      : [`request ${id} has the records: ${steps.join(', ')}`];
  });
}

/** `ran` has a mark for each time that a command really ran. */
export function recordFaults(sent: readonly Sent[], log: readonly Entry[], ran: readonly string[]): string[] {
  const requests = new Map<string, Entry[]>();
  const idsByMark = new Map<string, Set<string>>();
  for (const entry of log) {
    requests.set(entry.requestId, [...(requests.get(entry.requestId) ?? []), entry]);
    const mark = ['decision', 'file'].includes(entry.event) && /mark-\d+/.exec(JSON.stringify(entry))?.[0];
    if (mark) idsByMark.set(mark, (idsByMark.get(mark) ?? new Set<string>()).add(entry.requestId));
  }
  const runs = new Map<string, number>();
  for (const mark of ran) runs.set(mark, (runs.get(mark) ?? 0) + 1);

  const faultOf = ({ mark, decision, exitCode }: Sent): string | undefined => {
    const ids = [...(idsByMark.get(mark) ?? [])];
    const entries = ids.flatMap((id) => requests.get(id) ?? []);
    const decided = entries.findLast((each) => each.event === 'decision')?.decision;
    const ended = entries.find((each) => each.event === 'end')?.exitCode;
    const times = runs.get(mark) ?? 0;
    if (ids.length > 1) return `is recorded as ${ids.length} requests`;
    if (times > (decided === 'allow' ? 1 : 0)) return `ran ${times} times, and its decision is ${decided ?? 'missing'}`;
    if (decision && decided !== decision) return `got ${decision}, and its decision is ${decided ?? 'missing'}`;
    if (exitCode !== undefined && ended !== exitCode)
      return `exited ${exitCode}, and its end says ${ended ?? 'nothing'}`;
    return undefined;
  };
  return [
    ...orderFaults(requests),
    ...sent.flatMap((each) => [faultOf(each)].flatMap((fault) => (fault ? `${each.mark} ${fault}` : []))),
  ];
}

/** A sink must get every line of the log and nothing else, in order but for repeats. */
export function sinkFaults(log: readonly string[], received: readonly string[]): string[] {
  const arrived = [...new Set(received)];
  const at = log.findIndex((line, number) => line !== arrived[number]);
  if (at < 0 && arrived.length === log.length) return [];
  const where = at < 0 ? 'after the last' : `at record ${at + 1}`;
  return [`the sink got ${arrived.length} records of the log's ${log.length}, and differs ${where}`];
}
