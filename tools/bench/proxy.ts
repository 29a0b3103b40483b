import { once } from 'node:events';
import { closeSync, openSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type ssh2 from 'ssh2';
import { interleaved, type Benchmark } from './measure.ts';
import { withProxy, type Route } from './proxy-fixture.ts';

const ROUTES: readonly Route[] = ['direct', 'proxyjump', 'hopgate', 'hopgate-jump'];
const BULK_MIB = 256;
const CHANNELS = 1000;
const COMMANDS = 4000;
const CONCURRENCY = 32;

function byRoute(rounds: number, job: (route: Route) => Promise<void>): Promise<Record<Route, number>> {
  return interleaved(rounds, Object.fromEntries(ROUTES.map((route) => [route, () => job(route)])));
}

function exec(client: ssh2.Client, command: string): Promise<ssh2.ClientChannel> {
  return new Promise((resolve, reject) => {
    client.exec(command, (error, channel) => {
      if (error) reject(error);
      else resolve(channel);
    });
  });
}

async function succeeds(channel: ssh2.ClientChannel): Promise<void> {
  const [status] = (await once(channel.resume(), 'close')) as [number];
  if (status !== 0) throw new Error(`a command exited ${status}`);
}

function peakMegabytes(pid: number): number {
  return (Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) * 1024) / 1e6;
}

export const latency: Benchmark = {
  summary: '`ssh app true` with a new connection each time; medians of 60 interleaved runs',
  run: (folder) =>
    withProxy(folder, async ({ ssh }) => {
      const times = await byRoute(60, (route) => ssh(route, 'true'));
      return ROUTES.map(
        (route) => `${route}: ${times[route].toFixed(1)} ms, ${(times[route] / times.direct).toFixed(2)}x direct`,
      );
    }),
};

export const bulk: Benchmark = {
  summary: `${BULK_MIB} MiB through cat, each side's default cipher; medians of 5 interleaved runs`,
  run: (folder) =>
    withProxy(folder, async ({ ssh }) => {
      const file = join(folder, 'zeros');
      writeFileSync(file, '');
      truncateSync(file, BULK_MIB * 2 ** 20);
      const down = await byRoute(5, (route) => ssh(route, `cat ${file}`));
      const up = await byRoute(5, async (route) => {
        const input = openSync(file, 'r');
        await ssh(route, 'cat >/dev/null', input);
        closeSync(input);
      });
      const speed = (times: typeof up, route: Route): string =>
        `${((BULK_MIB * 1000) / times[route]).toFixed(0)} MiB/s, ${(times.direct / times[route]).toFixed(2)}x direct`;
      return ROUTES.map((route) => `${route}: down ${speed(down, route)}; up ${speed(up, route)}`);
    }),
};

export const channels: Benchmark = {
  summary: `the proxy's peak memory with ${CHANNELS} commands running`,
  run: (folder) =>
    withProxy(folder, async ({ proxy, connect }) => {
      const before = peakMegabytes(proxy.pid);
      const client = await connect();
      const open = await Promise.all(
        Array.from({ length: CHANNELS }, async () => {
          const channel = await exec(client, 'echo up; cat');
          await once(channel, 'data');
          return channel;
        }),
      );
      const peak = peakMegabytes(proxy.pid);
      await Promise.all(open.map((channel) => succeeds(channel.end())));
      client.end();
      return [`${peak.toFixed(0)} MB, from ${before.toFixed(0)} MB at start`];
    }),
};

export const commands: Benchmark = {
  summary: `${COMMANDS} runs of \`true\`, ${CONCURRENCY} at a time; client, proxy and target share the machine`,
  run: (folder) =>
    withProxy(folder, async ({ connect }) => {
      const client = await connect();
      const batch = (count: number): Promise<unknown> =>
        Promise.all(
          Array.from({ length: CONCURRENCY }, async () => {
            for (let done = 0; done < count / CONCURRENCY; done++) await succeeds(await exec(client, 'true'));
          }),
        );
      await batch(CONCURRENCY * 10);
      const began = performance.now();
      await batch(COMMANDS);
      const seconds = (performance.now() - began) / 1000;
      client.end();
      return [`${(COMMANDS / seconds).toFixed(0)} commands a second`];
    }),
};
