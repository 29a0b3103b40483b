import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { ana } from '../approvals/fixture.ts';
import { bot, OPEN, other, upstream } from '../proxy/fixture.ts';
import { smallDisk } from '../../support/disk.ts';
import { tempFolder } from '../../support/paths.ts';
import { Proxy, targetFor, type Entry } from '../../support/proxy.ts';
import { startSshd } from '../../support/sshd.ts';

export const MIB = 2 ** 20;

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
  const mounted = disk && (await smallDisk(folders[disk.for], disk.mib));
  await proxy.start(mounted?.prefix);
  /** A path as the service sees it. */
  const seen = (folder: keyof typeof folders, name = ''): string => {
    const path = join(folders[folder], name);
    return mounted?.seen(path) ?? path;
  };
  const url = (path: string): URL => new URL(path, /metrics at (\S+)/.exec(proxy.stderr)?.[1]);
  const metric = async (name: string): Promise<number> => {
    const lines = (await (await fetch(url('/metrics'))).text()).split('\n');
    return Number(lines.find((line) => line.startsWith(`hopgate_${name} `))?.split(' ')[1] ?? 0);
  };
  const small = () => {
    if (!mounted) throw new Error('the gateway has no small disk');
    return mounted;
  };
  return {
    proxy,
    policy,
    seen,
    url,
    metric,
    prefix: mounted?.prefix ?? [],
    free: () => small().free(),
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
        .filter((line) => !line.endsWith('#torn'))
        .map((line) => JSON.parse(line) as Entry),
    fill: () => small().fill(),
  };
}
