// The review is built as Latin-1 text, so that one character is one byte and none is lost.
import { Refusal } from '../model/reasons.ts';
import type { RefUpdate } from '../model/request.ts';
import { messageOf } from '../model/text.ts';
import { toBytes } from '../policy/file-scope.ts';
import { errorMessageOf, git, tryGit } from './command.ts';
import { defaultBranch } from './inspect.ts';
import type { Scratch } from './mirror.ts';
import { objectText, withTrailingBlanks } from './object-text.ts';
import { readCommits, readObjects } from './objects.ts';
import { DEEPEST_TAG } from './scan.ts';
import { beyondDiffs, type TreePair } from './trees.ts';

/** One NUL would otherwise make a script "binary", and a renamed file would not show what is in it. */
const DIFF = ['--patch', '--text', '--no-ext-diff', '--no-textconv', '--no-renames', '--full-index', '--no-color'];

/** diff-tree repeats each pair of ids before its diff. No line of a diff looks like that. */
const PAIR_LINE = /(?<=^|\n)[\da-f]{40,64} [\da-f]{40,64}\n/;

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
function counted(draft: Draft, text: string): string {
  if ((draft.length += text.length) > draft.limit) throw tooLong(draft);
  return text;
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
      text += counted(draft, objectText(object));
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
    parts.push({ text: counted(draft, objectText(commit)), diff: [parent, commit.oid] });
  }
  return parts;
}

async function partsOf(draft: Draft, { ref, old, new: tip, change }: RefUpdate): Promise<Part[]> {
  const { scratch } = draft;
  const trusted = [scratch.refs.get(defaultBranch(scratch) ?? '') ?? []].flat();
  const untrusted = trusted.map((oid) => `^${oid}`);
  const title = (words: string): string => counted(draft, `=== ${toBytes(ref)}: ${words}\n`);
  const lost = async (words: string, ...revisions: string[]): Promise<Part> => ({
    text: title(words) + (await commitsIn(draft, ...revisions)).map(({ text }) => text).join(''),
  });
  if (change === 'delete')
    return [await lost('commits that only this ref and other side branches hold', old, ...untrusted)];

  const tags = await tagsAt(draft, tip);
  const base = change === 'create' ? await baseOf(draft, tip, trusted) : old;
  return [
    ...(tags ? [{ text: title('the tag') + tags }] : []),
    ...(change === 'force' ? [await lost('commits that it LOSES', old, `^${tip}`)] : []),
    { text: title(`net change from ${base}`), diff: [base, tip] },
    // The net change hides what is added and then removed.
    { text: title('each commit that it adds') },
    ...(await commitsIn(draft, tip, ...(change === 'create' ? untrusted : [`^${old}`]))).reverse(),
  ];
}

/** For each two commits or trees: what a diff leaves out, and then their diff. */
async function diffsOf(draft: Draft, sides: readonly NonNullable<Part['diff']>[]): Promise<string[]> {
  const { scratch, emptyTree } = draft;
  const input = sides.flatMap((both) => both.map((oid) => `${oid}^{tree}\n`)).join('');
  const trees = await git(scratch, ['cat-file', '--batch-check=%(objectname)'], { input });
  const pairs = sides.map((_, at): TreePair => [trees[2 * at] ?? '', trees[2 * at + 1] ?? '']);
  // This comes first, since its limits also bound git's work on the diffs.
  const notes = pairs.map((): string[] => []);
  for await (const [pair, line] of beyondDiffs(scratch, pairs, emptyTree)) notes[pair]?.push(counted(draft, line));

  const lines = pairs.map((pair) => `${pair.join(' ')}\n`).join('');
  const maxBytes = draft.limit - draft.length + lines.length;
  const output = await tryGit(scratch, ['diff-tree', '--stdin', ...DIFF], { input: lines, maxBytes });
  if (output.overflowed) throw tooLong(draft);
  if (output.status !== 0) throw new Error(errorMessageOf(output));
  const patches = output.stdout.toString('latin1').split(PAIR_LINE).slice(1);
  // diff-tree passes over a pair that it cannot read, and still succeeds.
  if (patches.length !== pairs.length) throw new Error('git diff-tree left out a diff');
  return patches.map((patch, at) => {
    const shown = patch.replace(/(?<=\n)\+[^\n]*[ \t](?=\n)/g, withTrailingBlanks);
    return (notes[at] ?? []).join('') + counted(draft, shown && `${shown}\n`);
  });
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
