import { createHash } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { quote } from 'shell-quote';
import type { Repo } from '../policy/policy.ts';
import { isolatedSsh } from '../run/ssh-options.ts';
import { publicLineOf } from '../ssh/keys/new-key.ts';
import type { Access } from './access.ts';
import { cleanEnvironment, git, tryGit, type Repository } from './command.ts';
import { remove, sweep, withPushFolder, type PushFolder } from './folders.ts';
import { Lane } from '../model/lane.ts';
import { copyMirror, linkPacks, packSizes, replaceMirror } from './mirror-files.ts';
import type { Turn, Turns } from './turns.ts';

const MOST_PACKS = 16;

/** The upstream repository as it was at one moment, in a throwaway repository that borrows upstream's objects. */
export interface Scratch extends Repository {
  /** A private folder beside it. */
  readonly folder: string;
  /** The same repository with upstream's objects and none of the agent's. */
  readonly mirror: Repository;
  readonly refs: ReadonlyMap<string, string>;
  /** Upstream refs that stand for other refs, HEAD among them. */
  readonly symbolic: ReadonlyMap<string, string>;
}

/** The scratch repository with the gateway's credential in reach. Only `publish` and `tipsUpstream` are given it. */
export interface ConnectedScratch extends Repository {
  readonly url: string;
}

/** The system ssh with no config, the repo's key, and its pinned host keys. */
async function connectedEnvironment(
  { repo: { target }, hostKeys, path }: Access,
  folder: string,
): Promise<NodeJS.ProcessEnv> {
  const knownHosts = join(folder, 'known_hosts');
  await writeFile(knownHosts, hostKeys.map((key) => `* ${publicLineOf(key)}\n`).join(''));
  if (target.identityFile === undefined) throw new Error(`${target.name} has no identityFile`);
  const options = ['ConnectTimeout=20', 'ServerAliveInterval=15', 'LogLevel=ERROR'];
  const { program, args, env } = isolatedSsh({ identity: target.identityFile, knownHosts }, options);
  return {
    ...cleanEnvironment(path),
    ...env,
    GIT_ALLOW_PROTOCOL: 'ssh',
    GIT_SSH_VARIANT: 'ssh',
    GIT_SSH_COMMAND: quote([program, ...args]),
  };
}

function pairs(lines: readonly string[], shape: RegExp): Map<string, string> {
  return new Map(
    lines.flatMap((line) => (shape.test(line) ? [line.replace(shape, '$2 $1').split(' ') as [string, string]] : [])),
  );
}

function mirrorName({ objectFormat, url }: Repo): string {
  return `${createHash('sha256').update(`${objectFormat} ${url}`).digest('hex').slice(0, 32)}.git`;
}

/** Removes what a crash left, and the mirrors of all other repos. */
export function sweepMirrors(folder: string, repos: Iterable<Repo>): Promise<void> {
  return sweep(folder, new Set(Array.from(repos, mirrorName)));
}

/** One full copy of each upstream repository. Nothing that an agent sends ever enters one. */
export class Mirrors {
  readonly #turns: Turns;
  /** One fetch at a time for each mirror, so that each starts from what the last one brought. */
  readonly #lanes = new Map<string, Lane>();

  constructor(turns: Turns) {
    this.#turns = turns;
  }

  /** Lends the way to the upstream, without a repository. */
  withConnection<Result>(
    access: Access,
    turn: Turn,
    use: (connected: ConnectedScratch) => Promise<Result>,
  ): Promise<Result> {
    return withPushFolder(access.folder, async ({ path, lock }) =>
      use({ dir: path, env: await connectedEnvironment(access, path), lock, turn, url: access.repo.url }),
    );
  }

  /** Brings the mirror up to date, and lends a frozen view of it for as long as `use` runs. */
  withScratch<Result>(
    access: Access,
    use: (scratch: Scratch, connected: ConnectedScratch) => Promise<Result>,
  ): Promise<Result> {
    const { agent, signal } = access;
    const mirror = join(access.folder, mirrorName(access.repo));
    const lane = this.#lanes.get(mirror) ?? new Lane(1);
    this.#lanes.set(mirror, lane);
    // The turns go by mirror, so that an upstream that hangs takes only one. What upstream has must be fetched whatever
    // memory that takes, or no push to it could pass.
    const claim = { agent: mirror, signal, large: false, memory: Infinity };
    return withPushFolder(access.folder, async (folder) => {
      const views = await lane.run(agent, signal, () =>
        this.#turns.take('fetch', claim, (turn) => snapshot(access, mirror, folder, turn)),
      );
      return use(...views);
    });
  }
}

/** Every fetch adds a pack. Small ones are joined, and all once they outweigh the largest, which drops what no ref reaches. */
async function compact(repository: Repository): Promise<void> {
  const [largest = 0, ...others] = await packSizes(repository.dir);
  if (others.length < MOST_PACKS) return;
  const which = others.reduce((sum, size) => sum + size) > largest ? '-a' : '--geometric=2';
  await tryGit(repository, ['repack', '--quiet', '-d', '-n', '--no-write-bitmap-index', which]);
}

async function snapshot(
  access: Access,
  mirror: string,
  { path: folder, lock }: PushFolder,
  turn: Turn,
): Promise<[Scratch, ConnectedScratch]> {
  const { url, objectFormat } = access.repo;
  const [env, connectedEnv] = [cleanEnvironment(access.path), await connectedEnvironment(access, folder)];
  const copy = { dir: join(folder, 'mirror.git'), env: connectedEnv, lock, turn };
  const init = ['init', '--quiet', '--bare', '--template=', `--object-format=${objectFormat}`];
  // An earlier turn may have left one.
  await remove(copy.dir);
  await git(copy, init);
  await copyMirror(mirror, copy.dir);
  const listing = git(copy, ['ls-remote', '--symref', '--', url, 'HEAD', 'refs/heads/*', 'refs/tags/*']);
  const everything = ['+refs/heads/*:refs/heads/*', '+refs/tags/*:refs/tags/*'];
  const flags = ['--quiet', '--prune', '--no-tags', '--no-write-fetch-head'];
  const fetched = git(copy, ['-c', 'fetch.unpackLimit=1', 'fetch', ...flags, '--', url, ...everything]);
  // The turn lasts until the fetch has ended, even if the listing fails first.
  await Promise.allSettled([listing, fetched]);
  await fetched;
  const symbolic = pairs(await listing, /^ref: (.+)\t(.+)$/);
  await git(copy, ['pack-refs', '--all']);
  await compact(copy);
  const lines = await git(copy, ['for-each-ref', '--format=%(objectname) %(refname)']);
  const dir = join(folder, 'scratch.git');
  await git({ dir, env, lock, turn }, init);
  if (turn.outgrown) throw new Error('git ran out of memory');

  const objects = join(folder, 'objects');
  await linkPacks(copy.dir, folder);
  await replaceMirror(mirror, copy.dir, join(folder, 'old.git'));
  await writeFile(join(dir, 'objects/info/alternates'), `${objects}\n`);
  await writeFile(join(dir, 'packed-refs'), lines.map((line) => `${line}\n`).join(''));
  const upstreamOnly = { dir, env: { ...env, GIT_OBJECT_DIRECTORY: objects } };
  return [
    { dir, env, lock, folder, mirror: upstreamOnly, refs: pairs(lines, /^(\S+) (.+)$/), symbolic },
    { dir, env: connectedEnv, lock, url },
  ];
}
