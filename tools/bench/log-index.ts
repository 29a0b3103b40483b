import { appendFileSync, createReadStream, statSync } from 'node:fs';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { LogIndex } from '../../src/audit/search/log-index.ts';
import { interleaved, type Benchmark } from './measure.ts';

const RECORDS = 1_000_000;
const START = Date.UTC(2026, 0, 1);
const GAP_MS = 2500;
const COMMANDS = ['systemctl status nginx', 'journalctl -u app --since "1 hour ago" | tail -n 200', 'df -h /var'];

const idOf = (request: number): string => request.toString(36).padStart(17, '0');

/** Each request is a decision and an end, or for one in twenty an ask and a denial. */
export function recordOf(n: number): object {
  const request = n >> 1;
  const digest = n.toString(16).padStart(64, 'a');
  const [held, second] = [request % 20 === 0, n % 2 === 1];
  const time = new Date(START + n * GAP_MS).toISOString();
  const common = { time, seq: n + 1, requestId: idOf(request), agent: `agent-${request % 13}` };
  const chain = { id: digest.slice(-26), prev: digest, hash: digest };
  if (second && !held) return { ...common, event: 'end', exitCode: 0, durationMs: n % 900, stdoutBytes: n, ...chain };
  const target = `web-${request % 41}`;
  const command = `${COMMANDS[request % COMMANDS.length] ?? ''} # job ${request}`;
  const decision = held ? (second ? 'deny' : 'ask') : 'allow';
  return {
    ...common,
    event: 'decision',
    operator: 'ops@example.com',
    keyFingerprint: `SHA256:${digest.slice(0, 43)}`,
    source: '192.0.2.7',
    door: 'proxy',
    kind: 'exec',
    target,
    host: `${target}.example.com`,
    user: 'deploy',
    port: 22,
    command,
    pty: false,
    hops: [{ target, user: 'deploy', command, decision }],
    decision,
    reasons: held ? [{ code: 'needs-approval', message: 'this command needs approval' }] : [],
    policyVersion: digest.slice(0, 12),
    ...chain,
  };
}

function writeLog(file: string): void {
  for (let from = 0; from < RECORDS; from += 10_000) {
    appendFileSync(file, Array.from({ length: 10_000 }, (_, n) => `${JSON.stringify(recordOf(from + n))}\n`).join(''));
  }
}

/** What each query would cost without an index. */
async function plainScan(file: string): Promise<number> {
  const began = performance.now();
  let records = 0;
  const lines = createInterface({ input: createReadStream(file) });
  lines.on('line', (line) => (records += JSON.parse(line) ? 1 : 0));
  await new Promise((resolve) => lines.once('close', resolve));
  expectCount('the plain scan', records, RECORDS);
  return performance.now() - began;
}

function expectCount(what: string, count: number, expected: number): void {
  if (count !== expected) throw new Error(`${what} found ${count}, not ${expected}`);
}

async function heldBytes(): Promise<number> {
  setFlagsFromString('--expose-gc');
  (runInNewContext('gc') as () => void)();
  // Buffers are freed in the background.
  await sleep(200);
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

function queries(log: LogIndex) {
  const page = (what: string, expected: number, ...[filter, cursor]: Partial<Parameters<LogIndex['page']>>) =>
    log.page(filter ?? {}, cursor, 50).then(({ entries }) => {
      expectCount(what, entries.length, expected);
    });
  const deep = { agent: 'agent-3', decision: 'deny', until: START + (RECORDS / 10) * GAP_MS } as const;
  return {
    'newest page': () => page('the newest page', 50),
    'filtered page, 90% deep': () => page('the deep page', 50, deep),
    'rare requestId': () => page('the request', 2, { requestId: idOf(7) }),
    'common text': () => page('the search', 50, { text: 'nginx' }),
    'absent text, to its bound': () => page('the search', 0, { text: 'no such text' }),
    'chart of everything': async () => {
      const chart = await log.chart({}, START, (RECORDS * GAP_MS) / 100, 100);
      const requests = chart.flatMap(({ allow, ask, deny }) => [...allow, ...ask, ...deny]).reduce((a, b) => a + b);
      expectCount('the chart', requests, RECORDS / 2);
    },
  };
}

export const logIndex: Benchmark = {
  summary: "the console's queries on a million audit records",
  async run(folder) {
    const file = join(folder, 'audit.jsonl');
    writeLog(file);
    const scan = await plainScan(file);
    const before = await heldBytes();
    const delay = monitorEventLoopDelay({ resolution: 1 });
    delay.enable();
    const began = performance.now();
    const log = new LogIndex(file);
    try {
      await queries(log)['newest page']();
      const first = performance.now() - began;
      while (!log.status.complete) await sleep(10);
      const index = performance.now() - began;
      expectCount('the index', log.status.records, RECORDS);
      const times = {
        'first page after a start': first,
        'whole index': index,
        ...(await interleaved(3, queries(log))),
      };
      delay.disable();
      const bytes = (await heldBytes()) - before;
      return [
        `one plain scan of ${(statSync(file).size / 1e6).toFixed(0)} MB: ${scan.toFixed(0)} ms`,
        ...Object.entries(times).map(([name, ms]) => `${name}: ${ms.toFixed(1)} ms, ${(ms / scan).toFixed(4)} scans`),
        `event-loop stall: longest ${(delay.max / 1e6).toFixed(1)} ms, 99th percentile ${(delay.percentile(99) / 1e6).toFixed(1)} ms`,
        `memory: ${(bytes / 1e6).toFixed(0)} MB, ${(bytes / RECORDS).toFixed(0)} bytes a record`,
      ];
    } finally {
      log.close();
    }
  },
};
