import { spawnSync } from 'node:child_process';
import { readFileSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { ana } from '../approvals/fixture.ts';
import { bot, OPEN, other, upstream } from '../proxy/fixture.ts';
import { tempFolder } from '../../support/paths.ts';
import { Proxy, targetFor, type Entry } from '../../support/proxy.ts';
import { startSshd } from '../../support/sshd.ts';

export const MIB = 2 ** 20;

/** The words that give a program a small disk at `folder`, which no other process has. */
function withDisk(folder: string, mib: number): string[] {
  const script = `mount -n -t tmpfs -o size=${mib}m,mode=700 tmpfs "$0" && exec "$@"`;
  return ['unshare', '--map-root-user', '--mount', 'sh', '-c', script, folder];
}

export const CAN_MOUNT = spawnSync('env', [...withDisk(tempFolder(), 1), 'true']).status === 0;

const sshd = await startSshd({ authorizedKeys: [upstream] });
const started: Proxy[] = [];
afterAll(() => Promise.all([sshd.close(), ...started.map((proxy) => proxy.stop())]));

/** A gateway with two agents, an approver and metrics. Its log or its state may have a small disk of its own. */
export async function startGateway(
  changes: object = {},
  disk?: { readonly for: 'log' | 'state'; readonly mib: number },
) {
  const folders = { log: tempFolder(), state: tempFolder() };
  const policy = {
    agents: { bot: { keys: bot.line }, other: { keys: other.line } },
    approvers: { ana: { keys: ana.line } },
    targets: { app: targetFor(sshd, upstream) },
    rules: [{ ...OPEN, deny: 'rm **' }],
    audit: { file: join(folders.log, 'audit.jsonl') },
    stateDir: folders.state,
    metrics: { port: 0 },
    ...changes,
  };
  const proxy = new Proxy(policy);
  started.push(proxy);
  await proxy.start(disk ? withDisk(folders[disk.for], disk.mib) : []);
  /** A path as the service sees it. */
  const seen = (folder: keyof typeof folders, name = ''): string =>
    join(`/proc/${proxy.pid}/root`, folders[folder], name);
  const url = (path: string): URL => new URL(path, /metrics at (\S+)/.exec(proxy.stderr)?.[1]);
  const metric = async (name: string): Promise<number> => {
    const lines = (await (await fetch(url('/metrics'))).text()).split('\n');
    return Number(lines.find((line) => line.startsWith(`hopgate_${name} `))?.split(' ')[1] ?? 0);
  };
  const free = (): number => {
    const { bavail, bsize } = statfsSync(seen(disk?.for ?? 'log'));
    return bavail * bsize;
  };
  return {
    proxy,
    policy,
    seen,
    url,
    metric,
    free,
    app: () => proxy.client(bot, 'app'),
    otherApp: () => proxy.client(other, 'app'),
    approver: () => proxy.client(ana, 'hopgate'),
    shed: (limit: string, agent = '') => metric(`shed_total{limit="${limit}",agent="${agent}"}`),
    health: async (): Promise<string> => {
      const response = await fetch(url('/healthz'));
      return `${response.status} ${await response.text()}`;
    },
    records: (): Entry[] =>
      readFileSync(seen('log', 'audit.jsonl'), 'utf8')
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line) as Entry),
    /** Fills the small disk. Returns the function that frees it. */
    fill: (): (() => void) => {
      if (!disk) throw new Error('only a small disk may be filled');
      const file = seen(disk.for, 'filler');
      writeFileSync(file, Buffer.alloc(free()));
      return () => {
        rmSync(file);
      };
    },
  };
}
