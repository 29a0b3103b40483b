// The review is built as Latin-1 text, so that one character is one byte and none is lost.
import { Refusal } from '../model/reasons.ts';
import type { RefUpdate } from '../model/request.ts';
import { messageOf } from '../model/text.ts';
import { toBytes } from '../policy/file-scope.ts';
import { errorMessageOf, git, tryGit } from './command.ts';
import { defaultBranch } from './inspect.ts';
import type { Scratch } from './mirror.ts';
import { linesOf, objectText, withTrailingBlanks } from './object-text.ts';
import { readCommits, readObjects } from './objects.ts';
import { pause } from './pause.ts';
import { DEEPEST_TAG } from './scan.ts';
import { beyondDiff, changesIn, isBlob, type TreePair } from './trees.ts';
import { needLargeTurn } from './turns.ts';

/** One NUL would otherwise make a script "binary", and a renamed file would not show what is in it. */
const DIFF = ['--patch', '--text', '--no-ext-diff', '--no-textconv', '--no-renames', '--full-index', '--no-color'];

/** diff-tree repeats each pair of ids before its diff. No line of a diff looks like that. */
const PAIR_LINE = /^[\da-f]{40,64} [\da-f]{40,64}$/;

/** git reads both versions of a file whole, however little differs, and a few trees can name them under any number of paths. */
const MAX_COMPARED_BYTES = 2 * 1024 ** 3;
/** The bytes that are compared, and the length of the review, in a small turn. */
const SMALL = { compared: 64 * 1024 * 1024, length: 1024 * 1024 };

const HALF_HEADER = 20;
const BATCH = 10_000;

/** Some text, and the two commits or trees whose diff follows it. */
interface Part {
  readonly text: string;
  readonly diff?: readonly [before: string, after: string];
}

/** A review while it is written. */
interface Draft {
  readonly scratch: Scratch;
  readonly emptyTree: string;
  readonly limit: number;
  length: number;
}

function tooLong({ limit }: Draft): Refusal {
  return new Refusal('limit-exceeded', `the diffs to approve are longer than ${limit} bytes (limits.inputBytes)`, {
    try: 'push it in smaller steps',
  });
}

/** All text of the review passes here. */
async function counted(draft: Draft, pieces: Iterable<string>): Promise<string> {
  let [text, steps] = ['', 0];
  const batch: string[] = [];
  for (const piece of pieces) {
    if ((draft.length += piece.length) > draft.limit) throw tooLong(draft);
    if (draft.length > SMALL.length) needLargeTurn(draft.scratch.turn);
    batch.push(piece);
    if (++steps % 256 > 0) continue;
    text += batch.splice(0).join('');
    await pause();
  }
  return text + batch.join('');
}

/** Where a new ref leaves the default branch, or the empty tree if it never touches it. */
async function baseOf({ scratch, emptyTree }: Draft, tip: string, trusted: readonly string[]): Promise<string> {
  const found =
    trusted.length > 0 ? (await tryGit(scratch, ['merge-base', tip, ...trusted])).stdout.toString().trim() : '';
  return found || emptyTree;
}

/** The annotated tag with this id, the tag that it points at, and so on. */
async function tagsAt(draft: Draft, tip: string): Promise<string> {
  let text = '';
  for (let depth = 0, next = [tip]; next.length > 0; depth++) {
    if (depth > DEEPEST_TAG)
      throw new Refusal('limit-exceeded', `tags are nested more than ${DEEPEST_TAG} deep`, {
        try: 'tag the commit itself',
      });
    for await (const object of readObjects(draft.scratch, next.splice(0))) {
      if (object.type !== 'tag') continue;
      text += await counted(draft, objectText(object));
      next.push(object.bytes.toString('latin1', 'object '.length, 'object '.length + tip.length).toLowerCase());
    }
  }
  return text;
}

/** The commits that the revisions select, newest first, each with its diff from its first parent. */
async function commitsIn(draft: Draft, ...revisions: string[]): Promise<Part[]> {
  const parts: Part[] = [];
  for await (const commit of readCommits(draft.scratch, revisions)) {
    const parent = commit.rest.split(' ')[0] || draft.emptyTree;
    parts.push({ text: await counted(draft, objectText(commit)), diff: [parent, commit.oid] });
  }
  return parts;
}

async function partsOf(draft: Draft, { ref, old, new: tip, change }: RefUpdate): Promise<Part[]> {
  const { scratch } = draft;
  const trusted = [scratch.refs.get(defaultBranch(scratch) ?? '') ?? []].flat();
  const untrusted = trusted.map((oid) => `^${oid}`);
  const title = (words: string): Promise<string> => counted(draft, [`=== ${toBytes(ref)}: ${words}\n`]);
  const lost = async (words: string, ...revisions: string[]): Promise<Part> => ({
    text: (await title(words)) + (await commitsIn(draft, ...revisions)).map(({ text }) => text).join(''),
  });
  if (change === 'delete')
    return [await lost('commits that only this ref and other side branches hold', old, ...untrusted)];

  const tags = await tagsAt(draft, tip);
  const base = change === 'create' ? await baseOf(draft, tip, trusted) : old;
  return [
    ...(tags ? [{ text: (await title('the tag')) + tags }] : []),
    ...(change === 'force' ? [await lost('commits that it LOSES', old, `^${tip}`)] : []),
    { text: await title(`net change from ${base}`), diff: [base, tip] },
    // The net change hides what is added and then removed.
    { text: await title('each commit that it adds') },
    ...(await commitsIn(draft, tip, ...(change === 'create' ? untrusted : [`^${old}`]))).reverse(),
  ];
}

/** Each version of each changed file. `sign` is 1 for the new version, and -1 for the old. */
type Files = { readonly pair: number; readonly path: string; readonly sign: number; readonly oid: string }[];

/** Refuses, by the sizes of the files alone, diffs that cannot fit or that would keep git busy for long. */
async function checkSizes(draft: Draft, files: Files): Promise<void> {
  let [compared, shortest, growth] = [0, draft.length, 0];
  for (let start = 0; start < files.length; start += BATCH) {
    const input = files
      .slice(start, start + BATCH)
      .map(({ oid }) => `${oid}\n`)
      .join('');
    const sizes = await git(draft.scratch, ['cat-file', '--batch-check=%(objectsize)'], { input });
    for (const [at, size] of sizes.entries()) {
      const [file, next] = [files[start + at], files[start + at + 1]];
      compared += Number(size);
      growth += (file?.sign ?? 0) * Number(size);
      // The two versions of a file follow each other, and their diff is no shorter than their difference in size.
      if (next?.pair !== file?.pair || next?.path !== file?.path) [shortest, growth] = [shortest + Math.abs(growth), 0];
    }
    if (shortest > draft.limit) throw tooLong(draft);
    if (compared > MAX_COMPARED_BYTES) {
      const message = `the diffs to approve compare more than ${MAX_COMPARED_BYTES} bytes of files`;
      throw new Refusal('limit-exceeded', message, { try: 'push it in smaller steps' });
    }
  }
  if (compared > SMALL.compared || shortest > SMALL.length) needLargeTurn(draft.scratch.turn);
}

/** The lines up to the next pair's, as they are shown. */
function* patchFrom(lines: Iterator<string, undefined>, seen: { pairs: number }): Generator<string> {
  let end = '';
  for (let line; (line = lines.next().value) !== undefined; end = '\n') {
    if (PAIR_LINE.test(line)) {
      seen.pairs++;
      break;
    }
    yield* line.startsWith('+') ? withTrailingBlanks(line) : [line];
    yield '\n';
  }
  yield end;
}

/** For each two commits or trees: what a diff leaves out, and then their diff. */
async function diffsOf(draft: Draft, sides: readonly NonNullable<Part['diff']>[]): Promise<string[]> {
  const { scratch, emptyTree } = draft;
  const input = sides.flatMap((both) => both.map((oid) => `${oid}^{tree}\n`)).join('');
  const trees = await git(scratch, ['cat-file', '--batch-check=%(objectname)'], { input });
  const pairs = sides.map((_, at): TreePair => [trees[2 * at] ?? '', trees[2 * at + 1] ?? '']);
  // This comes first, since its limits also bound git's work on the diffs.
  const notes = pairs.map((): string[] => []);
  const files: Files = [];
  for await (const change of changesIn(scratch, pairs, emptyTree)) {
    const { pair, path, side, oid } = change;
    const note = await counted(draft, beyondDiff(change, emptyTree));
    if (note) notes[pair]?.push(note);
    if (isBlob(change)) files.push({ pair, path, sign: side === 'after' ? 1 : -1, oid });
    // Each version of a file takes at least half of its diff's header.
    if (files.length * HALF_HEADER > draft.limit) throw tooLong(draft);
  }
  await checkSizes(draft, files);

  const lines = pairs.map((pair) => `${pair.join(' ')}\n`).join('');
  const room = draft.limit - draft.length;
  const maxBytes = (scratch.turn?.large === false ? Math.min(room, SMALL.length) : room) + lines.length;
  const output = await tryGit(scratch, ['diff-tree', '--stdin', ...DIFF], { input: lines, maxBytes });
  if (output.overflowed && room > SMALL.length) needLargeTurn(scratch.turn);
  if (output.overflowed) throw tooLong(draft);
  if (output.status !== 0) throw new Error(errorMessageOf(output));
  const [patchLines, seen] = [linesOf(output.stdout), { pairs: 0 }];
  // Nothing comes before the first pair's line.
  await counted(draft, patchFrom(patchLines, seen));
  const diffs = [];
  for (const note of notes) {
    diffs.push(note.join('') + (await counted(draft, patchFrom(patchLines, seen))));
    await pause();
  }
  // diff-tree passes over a pair that it cannot read, and still succeeds.
  if (seen.pairs !== pairs.length) throw new Error('git diff-tree left out a diff');
  return diffs;
}

/** Every byte of the objects that a push adds, for its approver. Throws a Refusal if it cannot all be shown. */
export async function review(scratch: Scratch, updates: readonly RefUpdate[], limit: number): Promise<Buffer> {
  const [emptyTree = ''] = await git(scratch, ['hash-object', '-t', 'tree', '/dev/null']);
  const draft = { scratch, emptyTree, limit, length: 0 };
  try {
    let parts: Part[] = [];
    for (const update of updates) parts = parts.concat(await partsOf(draft, update));
    const sides = parts.flatMap(({ diff }) => (diff ? [diff] : []));
    const diffs = (await diffsOf(draft, sides)).values();
    const texts = parts.map(({ text, diff }) => text + (diff ? (diffs.next().value ?? '') : ''));
    return Buffer.from(texts.join(''), 'latin1');
  } catch (error) {
    if (error instanceof Refusal) throw error;
    throw new Refusal('push-invalid', `the push cannot be shown to an approver: ${messageOf(error)}`, {
      try: 'rewrite the commits without that object, and push again',
    });
  }
}
