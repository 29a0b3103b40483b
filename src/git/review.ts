import { Refusal } from '../model/reasons.ts';
import type { RefUpdate } from '../model/request.ts';
import { messageOf } from '../model/text.ts';
import { toBytes } from '../policy/file-scope.ts';
import { git } from './command.ts';
import type { Commit } from './commit-changes.ts';
import { counted, needRoom, type Draft } from './draft.ts';
import { defaultBranch } from './inspect.ts';
import type { Scratch } from './mirror.ts';
import { objectText } from './object-text.ts';
import { readObjects } from './objects.ts';
import { pause } from './pause.ts';
import { filesAndDiffs, forcedFiles, quoted } from './review-files.ts';
import { DEEPEST_TAG } from './scan.ts';

/** No commit takes fewer bytes of a review. */
const SHORTEST_COMMIT = 100;

/** The objects of all the refs, each once. */
interface Objects {
  readonly tags: Map<string, string>;
  readonly added: Map<string, Commit>;
  readonly lost: Map<string, Commit>;
}

/** Adds the commits that the revisions select, parents first, and says how many they are. */
async function collect(draft: Draft, into: Map<string, Commit>, revisions: readonly string[]): Promise<string> {
  const most = `--max-count=${Math.ceil(draft.limit / SHORTEST_COMMIT) + 1}`;
  const lines = await git(draft.scratch, ['rev-list', '--parents', '--topo-order', '--reverse', most, ...revisions]);
  for (const line of lines) {
    const [oid = '', ...parents] = line.split(' ');
    into.set(oid, { oid, parents });
    needRoom(draft, into.size * SHORTEST_COMMIT);
    await pause();
  }
  return `${lines.length} commit${lines.length === 1 ? '' : 's'}`;
}

/** Adds the annotated tag with this id, the tag that it points at, and so on. */
async function collectTags(draft: Draft, into: Map<string, string>, tip: string): Promise<void> {
  for (let depth = 0, next = [tip]; next.length > 0; depth++) {
    if (depth > DEEPEST_TAG)
      throw new Refusal('limit-exceeded', `tags are nested more than ${DEEPEST_TAG} deep`, {
        try: 'tag the commit itself',
      });
    for await (const object of readObjects(draft.scratch, next.splice(0))) {
      if (object.type !== 'tag') continue;
      if (!into.has(object.oid)) into.set(object.oid, await counted(draft, objectText(object)));
      next.push(object.bytes.toString('latin1', 'object '.length, 'object '.length + tip.length).toLowerCase());
    }
  }
}

/** Collects the objects of one ref, and says what happens to the ref. */
async function describe(draft: Draft, objects: Objects, { old, new: tip, change }: RefUpdate): Promise<string> {
  const { scratch } = draft;
  const beyondDefault = [scratch.refs.get(defaultBranch(scratch) ?? '') ?? []].flat().map((oid) => `^${oid}`);
  if (change === 'delete') {
    const lost = await collect(draft, objects.lost, [old, ...beyondDefault]);
    return `DELETE at ${old}, LOSES ${lost} that the default branch lacks`;
  }
  await collectTags(draft, objects.tags, tip);
  const added = await collect(draft, objects.added, [tip, ...(change === 'create' ? beyondDefault : [`^${old}`])]);
  if (change === 'create') return `create at ${tip}, adds ${added}`;
  if (change === 'fast-forward') return `fast-forward to ${tip}, adds ${added}`;
  return `FORCE from ${old} to ${tip}, adds ${added}, LOSES ${await collect(draft, objects.lost, [old, `^${tip}`])}`;
}

async function write(draft: Draft, updates: readonly RefUpdate[]): Promise<string> {
  const objects: Objects = { tags: new Map(), added: new Map(), lost: new Map() };
  const { tags, added, lost } = objects;
  let text = await counted(draft, ['=== refs\n']);
  for (const update of updates)
    text += await counted(draft, [`  ${quoted(toBytes(update.ref))}: ${await describe(draft, objects, update)}\n`]);
  text += await counted(draft, ['\n']);
  if (tags.size > 0) text += (await counted(draft, ['=== tags\n'])) + [...tags.values()].join('');
  for (const [title, commits] of [
    ['commits that it LOSES', lost],
    ['commits that it adds, oldest first', added],
  ] as const) {
    if (commits.size === 0) continue;
    text += await counted(draft, [`=== ${title}\n`]);
    for await (const commit of readObjects(draft.scratch, commits.keys()))
      text += await counted(draft, objectText(commit));
  }
  return text + (await forcedFiles(draft, updates)) + (await filesAndDiffs(draft, [...added.values()]));
}

/**
 * What a push does, for its approver: refs, tags, commits, files and diffs. The same push gives the same bytes, since the
 * approval covers them. Throws a Refusal if it cannot all be shown.
 */
export async function review(scratch: Scratch, updates: readonly RefUpdate[], limit: number): Promise<Buffer> {
  const [emptyTree = ''] = await git(scratch, ['hash-object', '-t', 'tree', '/dev/null']);
  const [emptyBlob = ''] = await git(scratch, ['hash-object', '-w', '--stdin']);
  try {
    return Buffer.from(await write({ scratch, emptyTree, emptyBlob, limit, length: 0 }, updates), 'latin1');
  } catch (error) {
    if (error instanceof Refusal) throw error;
    throw new Refusal('push-invalid', `the push cannot be shown to an approver: ${messageOf(error)}`, {
      try: 'rewrite the commits without that object, and push again',
    });
  }
}
