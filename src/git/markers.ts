// Paths here are Latin-1, so that one character is one byte.
import { Readable } from 'node:stream';
import { Refusal } from '../model/reasons.ts';
import type { RefUpdate } from '../model/request.ts';
import { messageOf } from '../model/text.ts';
import { showPath } from '../policy/file-scope.ts';
import { markerReason } from '../secrets/marker.ts';
import { BlobSearch, SEARCH_LIMITS, type SearchLimits } from './blobs.ts';
import { git, type Repository } from './command.ts';
import type { Scratch } from './mirror.ts';
import { startGit } from './objects.ts';
import { pause } from './pause.ts';
import { changesIn, isBlob, type TreePair } from './trees.ts';

type Upstream = Repository & Pick<Scratch, 'refs' | 'mirror'>;

/** The blobs that differ between a parent and its commit, by path. */
type Diff = Record<'before' | 'after', Map<string, string>>;

interface Commit {
  readonly oid: string;
  /** One for each parent. A first commit is compared with the empty tree. */
  readonly diffs: readonly Diff[];
}

const asLines = (items: Iterable<string>): string => Array.from(items, (item) => `${item}\n`).join('');

/** The ids of those names that lead to a blob. */
async function blobsAmong(repository: Repository, names: Iterable<string>): Promise<string[]> {
  const input = Buffer.from(asLines(names), 'latin1');
  const lines = await git(repository, ['cat-file', '--batch-check=%(objecttype) %(objectname)'], { input });
  return lines.flatMap((line) => /^blob ([\da-f]+)$/.exec(line)?.[1] ?? []);
}

/** The blobs with a marker that the revisions bring, and that upstream does not have. */
async function newMarkedBlobs(scratch: Upstream, revisions: string, blobs: BlobSearch): Promise<Set<string>> {
  const options = ['--objects', '--no-object-names', '--filter=object:type=blob', '--stdin'];
  const list = startGit(scratch, ['rev-list', ...options]);
  try {
    list.stdin.end(revisions);
    await blobs.search(list.stdout);
    await list.succeeded();
  } finally {
    list.stop();
  }
  const marked = new Set(blobs.markers.keys());
  // rev-list leaves out only the blobs of the nearest old commits.
  if (marked.size > 0)
    for (const oid of await blobsAmong({ ...scratch, ...scratch.mirror }, marked)) marked.delete(oid);
  return marked;
}

/** Parents come before their children. */
async function newCommits(scratch: Upstream, revisions: string, blobs: BlobSearch): Promise<Commit[]> {
  const [emptyTree = ''] = await git(scratch, ['hash-object', '-t', 'tree', '/dev/null']);
  const options = ['--parents', '--topo-order', '--reverse', '--stdin'];
  const sides: string[] = [];
  const commits: Commit[] = [];
  const most = `--max-count=${SEARCH_LIMITS['parents of new commits'] + 1}`;
  for (const line of await git(scratch, ['rev-list', most, ...options], { input: revisions })) {
    await pause();
    const [oid = '', ...parents] = line.split(' ');
    blobs.count('parents of new commits', parents.length || 1);
    const diffs = (parents.length > 0 ? parents : [emptyTree]).map((parent): Diff => {
      sides.push(`${parent}^{tree}`, `${oid}^{tree}`);
      return { before: new Map(), after: new Map() };
    });
    commits.push({ oid, diffs });
  }
  const trees = await git(scratch, ['cat-file', '--batch-check=%(objectname)'], { input: asLines(sides) });
  const diffs = commits.flatMap((commit) => commit.diffs);
  const pairs = diffs.map((_, at): TreePair => [trees[2 * at] ?? '', trees[2 * at + 1] ?? '']);
  for await (const change of changesIn(scratch, pairs, emptyTree))
    if (isBlob(change)) diffs[change.pair]?.[change.side].set(change.path, change.oid);
  return commits;
}

/** The markers that the commit gives to a file which has them from no parent, neither in place nor by a move. */
async function* addedBy(
  { diffs }: Commit,
  marked: ReadonlySet<string>,
  blobs: BlobSearch,
): AsyncGenerator<{ path: string; markers: string[] }> {
  const written = [...(diffs[0]?.after ?? [])].filter(
    ([path, oid]) => marked.has(oid) && diffs.every(({ after }) => after.has(path)),
  );
  if (written.length === 0) return;
  const old = new Set(diffs.flatMap(({ before }) => [...before.values()]));
  await blobs.search(Readable.from([asLines(old)]));
  const moved = new Set(
    diffs.flatMap(({ before, after }) =>
      [...before].flatMap(([path, oid]) => blobs.markersOf(oid).filter((one) => !blobs.has(after.get(path), one))),
    ),
  );
  for (const [path, oid] of written) {
    await pause();
    const isOld = (one: string): boolean =>
      diffs.some(({ before }) => blobs.has(before.get(path), one)) || moved.has(one);
    const markers = blobs.markersOf(oid).filter((one) => !isOld(one));
    if (markers.length > 0) yield { path, markers };
  }
}

async function findAdded(scratch: Upstream, tips: readonly string[], limits: SearchLimits): Promise<void> {
  const upstream = [...new Set(scratch.refs.values())];
  const revisions = asLines([...tips, ...upstream.map((oid) => `^${oid}`)]);
  const blobs = new BlobSearch(scratch, limits);
  const marked = await newMarkedBlobs(scratch, revisions, blobs);
  if (marked.size === 0) return;

  for (const commit of await newCommits(scratch, revisions, blobs)) {
    await pause();
    for await (const { path, markers } of addedBy(commit, marked, blobs)) {
      // An amended or squashed commit has its marker from a branch that is not its parent.
      const names = /[\r\n]/.test(path) ? [] : upstream.map((oid) => `${oid}:${path}`);
      blobs.count('comparisons', names.length);
      const versions = [...new Set(await blobsAmong(scratch, names))];
      await blobs.search(Readable.from([asLines(versions)]));
      const marker = markers.find((one) => !versions.some((oid) => blobs.has(oid, one)));
      if (marker === undefined) continue;
      const { code, message } = markerReason(`${showPath(path)} in commit ${commit.oid}`, marker);
      throw new Refusal(code, message, {
        try: 'take the marker out of that commit (git commit --amend, or git rebase -i), keeping the line as upstream has it, and push again; a later commit that removes it is not enough',
      });
    }
  }
}

/** Throws a Refusal if a commit that upstream does not have adds a redaction marker to a file, or cannot be checked. */
export async function refuseAddedMarkers(
  scratch: Upstream,
  updates: readonly Pick<RefUpdate, 'new' | 'change'>[],
  limits = SEARCH_LIMITS,
): Promise<void> {
  const tips = updates.flatMap((update) => (update.change === 'delete' ? [] : update.new));
  if (tips.length === 0) return;
  await findAdded(scratch, tips, limits).catch((error: unknown) => {
    if (error instanceof Refusal) throw error;
    throw new Refusal('push-invalid', `the push cannot be checked for redaction markers: ${messageOf(error)}`);
  });
}
