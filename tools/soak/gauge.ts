import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import { get, type IncomingMessage } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { waitUntil } from '../../test/support/process.ts';
import type { Proxy } from '../../test/support/proxy.ts';
import type { Sshd } from '../../test/support/sshd.ts';

/** What the service holds when no request is under way. */
export interface Holdings {
  /** All but the connections to targets and to the database, whose number follows the load. */
  readonly descriptors: number;
  readonly targetConnections: number;
  readonly databaseConnections: number;
  readonly sessions: number;
  readonly clients: number;
  readonly children: number;
  /** Processes under the two sshds that run `force`. */
  readonly forceProcesses: number;
  readonly scratchFolders: number;
}

/** In bytes. */
export interface Memory {
  /** Objects and buffers that survive a full collection. Not V8's compiled code, which grows for as long as it optimises. */
  readonly live: number;
  readonly resident: number;
}

/** Resident size mostly shows when V8 last collected, so the service is started with a way to ask for a collection. */
const PROBE = `process.on('SIGURG', () => {
  gc();
  setTimeout(() => {
    gc();
    const { heapUsed, external, rss } = process.memoryUsage();
    const code = require('node:v8').getHeapCodeStatistics();
    const live = heapUsed + external - code.code_and_metadata_size - code.bytecode_and_metadata_size;
    process.stderr.write('memory ' + JSON.stringify({ live, resident: rss }) + '\\n');
  }, 100);
});
`;

export async function startWatched(proxy: Proxy): Promise<void> {
  const probe = join(proxy.folder, 'probe.cjs');
  writeFileSync(probe, PROBE);
  const { NODE_OPTIONS: usual = '' } = process.env;
  process.env.NODE_OPTIONS = `${usual} --expose-gc --require ${JSON.stringify(probe)}`;
  await proxy.start().finally(() => (process.env.NODE_OPTIONS = usual));
}

export async function memoryOf(proxy: Proxy): Promise<Memory> {
  const from = proxy.stderr.length;
  const answer = (): string | undefined => /^memory (.*)\n/m.exec(proxy.stderr.slice(from))?.[1];
  proxy.process.child.kill('SIGURG');
  await waitUntil('the service tells its memory', () => answer() !== undefined);
  return JSON.parse(answer() ?? '') as Memory;
}

/** What /proc lists may be gone by the time it is read. */
export function unlessGone<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch (error) {
    if (['ENOENT', 'ESRCH'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
    throw error;
  }
}

export function descendantsOf(pid: number): number[] {
  const children = unlessGone(() => readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g)) ?? [];
  return children.map(Number).flatMap((child) => [child, ...descendantsOf(child)]);
}

/** Established connections to these ports, as /proc names a descriptor. */
function socketsTo(pid: number, ports: readonly number[]): string[] {
  return readFileSync(`/proc/${pid}/net/tcp`, 'utf8')
    .split('\n')
    .map((line) => line.trim().split(/\s+/))
    .filter(([, , far = '', state]) => state === '01' && ports.includes(parseInt(far.slice(-4), 16)))
    .map((columns) => `socket:[${columns[9]}]`);
}

/** The servers around the service. */
export interface Peers {
  readonly targets: readonly Sshd[];
  readonly forced: readonly Sshd[];
  readonly databasePort: number;
}

export async function holdingsOf(proxy: Proxy, { targets, forced, databasePort }: Peers): Promise<Holdings> {
  const { pid } = proxy;
  const url = /metrics at (\S+)/.exec(proxy.stderr)?.[1] ?? '';
  const [response] = (await once(get(url, { agent: false }), 'response')) as [IncomingMessage];
  const metrics = await text(response);
  const gauge = (name: string): number => Number(new RegExp(`^hopgate_${name} (\\d+)`, 'm').exec(metrics)?.[1]);

  // The sinks, and the request above, each have a descriptor open for a moment.
  const looks: { all: number; toTargets: number; toDatabase: number }[] = [];
  while (looks.length < 5) {
    await sleep(50);
    const open = readdirSync(`/proc/${pid}/fd`).flatMap(
      (fd) => unlessGone(() => readlinkSync(`/proc/${pid}/fd/${fd}`)) ?? [],
    );
    const to = (ports: number[]): number => socketsTo(pid, ports).filter((socket) => open.includes(socket)).length;
    looks.push({ all: open.length, toTargets: to(targets.map(({ port }) => port)), toDatabase: to([databasePort]) });
  }
  const mirrors = join(proxy.folder, 'state', 'git');
  return {
    descriptors: Math.min(...looks.map(({ all, toTargets, toDatabase }) => all - toTargets - toDatabase)),
    targetConnections: Math.min(...looks.map(({ toTargets }) => toTargets)),
    databaseConnections: Math.min(...looks.map(({ toDatabase }) => toDatabase)),
    sessions: gauge('sessions'),
    clients: gauge('connections'),
    children: descendantsOf(pid).length,
    forceProcesses: forced.flatMap((sshd) => descendantsOf(sshd.pid ?? NaN)).length,
    scratchFolders: existsSync(mirrors) ? readdirSync(mirrors).filter((name) => name.startsWith('push-')).length : 0,
  };
}
