import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { makeKey } from '../../../test/support/keys.ts';
import { removeFolder } from '../../../test/support/paths.ts';
import { Proxy, targetFor } from '../../../test/support/proxy.ts';
import { startSshd } from '../../../test/support/sshd.ts';
import { makeRepo } from '../../soak/repo.ts';
import { MIB, type Load } from './loads.ts';

export type Deployment = Awaited<ReturnType<typeof deploy>>;

/** The words that give the service a tmpfs which nobody else sees, or none where this account may not mount. */
function smallDisk(folder: string, mib: number): string[] {
  const script = `mount -n -t tmpfs -o size=${mib}m,mode=700 tmpfs "$0" && exec "$@"`;
  const args = ['--mount', 'sh', '-c', script, folder];
  return spawnSync('unshare', [...args, 'true']).status === 0 ? ['unshare', ...args] : [];
}

/** A new `serve` with the default limits, before three real sshds: `app`, `stuck`, which hangs, and a forge. */
export async function deploy(folder: string, load: Load) {
  const [other, ana, upstream] = [makeKey(folder, 'other'), makeKey(folder, 'ana'), makeKey(folder, 'upstream')];
  const hostile = makeKey(folder, 'hostile');
  const accomplices = Array.from({ length: (load.agents ?? 1) - 1 }, (_, at) => makeKey(folder, `hostile-${at}`));
  const options = { authorizedKeys: [upstream], config: ['LogLevel INFO', ...(load.sshdConfig ?? [])] };
  const [app, stuck, forge] = await Promise.all([startSshd(options), startSshd(options), startSshd(options)]);
  const repo = makeRepo(folder, forge, upstream);
  const disk = join(folder, 'disk');
  mkdirSync(disk, { mode: 0o700 });

  /** Each edition changes the rule that every session runs under. */
  const policy = (edition: number): object => ({
    agents: {
      other: { keys: other.line },
      hostile: { keys: hostile.line },
      ...Object.fromEntries(accomplices.map(({ line }, at) => [`hostile-${at}`, { keys: line }])),
    },
    approvers: { ana: { keys: ana.line } },
    targets: { app: targetFor(app, upstream), stuck: targetFor(stuck, upstream) },
    repos: { 'app.git': repo.entry },
    rules: [
      {
        id: 'work',
        agents: '*',
        targets: '*',
        allow: ['true', 'ls **', 'wc', 'sh', 'echo **', 'sleep *', 'head **', 'exit *'],
        ask: ['tee **'],
        deny: ['nope **', `nope-${edition} **`],
        otherwise: 'allow',
        record: load.record,
      },
      { id: 'publish', agents: '*', repos: 'app.git', push: { ask: 'refs/heads/**' } },
    ],
    approvals: { waitSeconds: load.waitSeconds },
    stateDir: join(disk, 'state'),
    audit: { file: join(disk, 'audit.jsonl') },
  });
  const proxy = new Proxy(policy(0));
  const mount = load.diskMib === undefined ? [] : smallDisk(disk, load.diskMib);
  const heap = load.heapMib === undefined ? [] : ['env', `NODE_OPTIONS=--max-old-space-size=${load.heapMib}`];
  await proxy.start([...mount, ...heap]);

  const signalStuck = (signal: NodeJS.Signals): void => void process.kill(stuck.pid ?? NaN, signal);
  const resume = (): void => {
    signalStuck('SIGCONT');
  };
  process.once('exit', resume);
  signalStuck('SIGSTOP');

  return {
    proxy,
    policy,
    clients: {
      other: proxy.client(other, 'app'),
      otherAtStuck: proxy.client(other, 'stuck'),
      hostile: proxy.client(hostile, 'app'),
      approver: proxy.client(ana, 'hopgate'),
    },
    keyFiles: [hostile, ...accomplices].map(({ file }) => file),
    repo: { work: repo.work, env: { ...repo.env, GIT_SSH_COMMAND: proxy.client(hostile, 'git').sshCommand } },

    describeDisk(): string {
      const seen = `/proc/${proxy.pid}/root${disk}`;
      const bytes = readdirSync(seen, { recursive: true, encoding: 'utf8' })
        .map((name) => statSync(join(seen, name), { throwIfNoEntry: false })?.blocks ?? 0)
        .reduce((sum, blocks) => sum + 512 * blocks, 0);
      const where =
        mount.length > 0 ? `a tmpfs of ${load.diskMib} MiB` : 'the ordinary disk, since no tmpfs could be mounted';
      return `the log and the state take ${(bytes / MIB).toFixed(1)} MiB on ${where}`;
    },

    async close(): Promise<void> {
      process.off('exit', resume);
      resume();
      await Promise.all([proxy.stop(), app.close(), stuck.close(), forge.close()]);
      removeFolder(proxy.folder);
    },
  };
}
