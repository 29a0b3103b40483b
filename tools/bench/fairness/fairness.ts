// One benchmark for each hostile load: what it does to another agent, to a revocation and to the service's memory.
import { fork } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '../../../test/support/client.ts';
import { waitUntil } from '../../../test/support/process.ts';
import setUpOpenssh from '../../../test/support/setup-openssh.ts';
import type { Benchmark } from '../measure.ts';
import { answerOf, checksOf, type Figures, type Timed } from './checks.ts';
import { deploy, type Deployment } from './deployment.ts';
import type { Orders, Progress } from './generator.ts';
import { LOADS, type Load } from './loads.ts';
import { watchMemory } from './memory.ts';

const PROBE_MS = 150;
const QUIET_MS = 2000;
const LOADED_MS = 5000;
/** How long a load gets to build up. */
const BUILD_UP_MS = 25_000;
const SSH_TIMEOUT_MS = 30_000;
const RELOAD_MS = 1000;

async function timed(client: Client, command: string): Promise<Timed> {
  const began = performance.now();
  const result = await client.ssh(command, { timeoutMs: SSH_TIMEOUT_MS });
  return { ms: performance.now() - began, answer: answerOf(result) };
}

function after(ms: number): () => boolean {
  const end = performance.now() + ms;
  return () => performance.now() >= end;
}

/** Requests start by the clock. If each waited for the last, a long stall would count only once. */
async function probe(client: Client, isOver: () => boolean): Promise<Promise<Timed>[]> {
  const runs: Promise<Timed>[] = [];
  while (!isOver()) {
    runs.push(timed(client, 'true'));
    await sleep(PROBE_MS);
  }
  return runs;
}

async function keepReloading({ proxy, policy }: Deployment, isOver: () => boolean): Promise<Timed[]> {
  const reloads: Timed[] = [];
  while (!isOver()) {
    const [began, next] = [performance.now(), sleep(RELOAD_MS)];
    const said = await proxy.reload(policy(reloads.length + 1)).catch(() => '');
    reloads.push({ ms: performance.now() - began, answer: said.includes('reloaded policy') ? 'reloaded' : 'failed' });
    await next;
  }
  return reloads;
}

async function startLoad(orders: Orders): Promise<{ progress: () => Progress; stop: () => void }> {
  const child = fork(join(import.meta.dirname, 'generator.ts'), [JSON.stringify(orders)]);
  let last: Progress | undefined;
  child.on('message', (message) => (last = message as Progress));
  await waitUntil('the load begins', () => last !== undefined || child.exitCode !== null, 60_000);
  return {
    progress() {
      if (!last || child.exitCode !== null) throw new Error(`The load ${orders.load} has ended too soon`);
      return last;
    },
    stop: () => void child.kill(),
  };
}

async function measure(name: string, load: Load, deployment: Deployment): Promise<Figures> {
  const { proxy, clients, keyFiles, repo } = deployment;
  const peakBytes = watchMemory(proxy.pid);
  // These warm the service's code and its connection to the target.
  for (let count = 0; count < 5; count++) await timed(clients.other, 'true');
  const { answer } = await timed(clients.hostile, 'true');
  if (answer !== 'ran') throw new Error(`The hostile agent is refused even before its load: ${answer}`);
  const quiet = await Promise.all(await probe(clients.other, after(QUIET_MS)));

  const hangs = load.trouble === 'hanging target';
  const { host, port } = proxy;
  const { progress, stop } = await startLoad({
    load: name,
    host,
    port,
    target: hangs ? 'stuck' : 'app',
    keyFiles,
    repo,
  });
  try {
    const isLate = after(BUILD_UP_MS);
    const isBuiltUp = (): boolean => progress().builtUp || isLate();
    if (load.standing) await waitUntil('the load stands', isBuiltUp, 2 * BUILD_UP_MS);
    const isLongEnough = after(LOADED_MS);
    const isOver = (): boolean => isLongEnough() && isBuiltUp();
    // It comes second, so that the hostile requests are ahead of it.
    const hanging = hangs ? sleep(1000).then(() => timed(clients.otherAtStuck, 'true')) : undefined;
    const reloads = load.trouble === 'reloads' ? keepReloading(deployment, isOver) : undefined;
    const loaded = await probe(clients.other, isOver);

    const { got } = progress();
    const revocation = await timed(clients.approver, 'revoke hostile');
    const { answer: afterRevocation } = await timed(clients.hostile, 'true');
    const rest = { loaded: await Promise.all(loaded), hanging: await hanging, reloads: await reloads };
    const { exitCode, signalCode } = proxy.process.child;
    const survived = exitCode === null && signalCode === null;
    return { quiet, got, revocation, afterRevocation, ...rest, survived, peakBytes: peakBytes() };
  } finally {
    stop();
  }
}

async function run(name: string, load: Load, folder: string): Promise<string[]> {
  setUpOpenssh();
  const deployment = await deploy(folder, load);
  try {
    const figures = await measure(name, load, deployment);
    const checks = checksOf(load, figures);
    if (checks.some(({ met }) => !met)) process.exitCode = 1;
    return [
      ...checks.map(({ met, text }) => `${met ? 'ok  ' : 'MISS'} ${text}`),
      ...(load.diskMib !== undefined && figures.survived ? [`     ${deployment.describeDisk()}`] : []),
    ];
  } finally {
    await deployment.close();
  }
}

export const fairness: Record<string, Benchmark> = Object.fromEntries(
  Object.entries(LOADS).map(([name, load]) => [
    `fairness:${name}`,
    { summary: load.summary, run: (folder: string) => run(name, load, folder) },
  ]),
);
