// Has git compare blobs. It is given trees with names of our own, so no path and no attribute of the push reaches it.
import { errorMessageOf, git, tryGit, type Repository } from './command.ts';
import { counted, needRoom, SMALL, tooMuch, type Draft } from './draft.ts';
import { linesOf, withTrailingBlanks } from './object-text.ts';
import { needLargeTurn } from './turns.ts';

/** Without --text one NUL would make a script "binary". */
const DIFF = ['--patch', '--text', '--no-ext-diff', '--no-textconv', '--no-renames', '--no-color'];

/** git reads both versions of a file whole, however little differs. */
const MAX_COMPARED_BYTES = 2 * 1024 ** 3;
/** More than the lines that git prints before a file's hunks. */
const HEADER_BYTES = 200;

export interface Blob {
  readonly oid: string;
  readonly size: number;
}

export interface Patch {
  /** They have been counted toward the review's length. */
  readonly hunks: string;
  readonly added: number;
  readonly removed: number;
}

/** Stores trees that hold plain files, and returns their ids. */
export async function writeTrees(
  repo: Repository,
  trees: readonly (readonly (readonly [name: string, oid: string])[])[],
): Promise<string[]> {
  const input = trees.map((files) => `${files.map(([name, oid]) => `100644 blob ${oid}\t${name}\n`).join('')}\n`);
  return trees.length > 0 ? git(repo, ['mktree', '--batch'], { input: input.join('') }) : [];
}

/** Stores Latin-1 texts. No pushed ref reaches them, so they are not published. */
export async function writeBlobs(repo: Repository, texts: readonly string[]): Promise<Blob[]> {
  const commands = texts.map((text) => `blob\nmark :1\ndata ${text.length}\n${text}\nget-mark :1\n`);
  const input = Buffer.from(commands.join(''), 'latin1');
  const oids = texts.length > 0 ? await git(repo, ['fast-import', '--quiet', '--depth=0'], { input }) : [];
  return texts.map((text, at) => ({ oid: oids[at] ?? '', size: text.length }));
}

/** Takes the lines up to the next file's header, and yields those of its hunks as they are shown. */
function* hunksFrom(lines: Iterator<string, undefined>, counts: { added: number; removed: number }): Generator<string> {
  let inHunk = false;
  for (let line; (line = lines.next().value) !== undefined && !line.startsWith('diff --git ');) {
    if (!(inHunk ||= line.startsWith('@@ -'))) continue;
    if (line.startsWith('+')) counts.added++;
    if (line.startsWith('-')) counts.removed++;
    yield* line.startsWith('+') ? withTrailingBlanks(line) : [line];
    yield '\n';
  }
}

/** The patch for each pair of different blobs. */
export async function patchesOf(draft: Draft, pairs: readonly (readonly [Blob, Blob])[]): Promise<Patch[]> {
  const { scratch } = draft;
  // A diff is no shorter than the difference in size.
  needRoom(
    draft,
    pairs.reduce((sum, [before, after]) => sum + Math.abs(before.size - after.size), 0),
  );
  const compared = pairs.reduce((sum, [before, after]) => sum + before.size + after.size, 0);
  if (compared > MAX_COMPARED_BYTES)
    throw tooMuch(`the diffs to approve compare more than ${MAX_COMPARED_BYTES} bytes of files`);
  if (compared > SMALL.read) needLargeTurn(scratch.turn);

  // Names of one length sort as their numbers do.
  const side = (which: 0 | 1) => pairs.map((pair, at) => [String(1e6 + at), pair[which].oid] as const);
  const trees = await writeTrees(scratch, [side(0), side(1)]);
  const room = (scratch.turn?.large === false ? Math.min(SMALL.length, draft.limit) : draft.limit) - draft.length;
  const output = await tryGit(scratch, ['diff-tree', ...DIFF, ...trees], {
    maxBytes: room + HEADER_BYTES * pairs.length,
  });
  if (output.overflowed) needRoom(draft, room + 1);
  if (output.status !== 0) throw new Error(errorMessageOf(output));
  const lines = linesOf(output.stdout);
  lines.next();
  const patches = [];
  while (patches.length < pairs.length) {
    const counts = { added: 0, removed: 0 };
    const hunks = await counted(draft, hunksFrom(lines, counts));
    if (hunks === '') throw new Error('git diff-tree left out a diff');
    patches.push({ hunks, ...counts });
  }
  return patches;
}
