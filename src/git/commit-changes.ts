// What each commit changes by itself. For a merge that is how it differs from a plain merge of its parents.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { git, tryGit } from './command.ts';
import { counted, tooMuch, type Draft } from './draft.ts';
import { CONTROL } from './file-kinds.ts';
import { pause } from './pause.ts';
import { beyondDiff, changesIn, isFolder, isRegular, type TreePair } from './trees.ts';

/** A file, a link or a submodule in one tree. */
export interface Version {
  readonly path: string;
  readonly mode: string;
  readonly oid: string;
}

export interface FileChange {
  before?: Version;
  after?: Version;
}

export interface Commit {
  readonly oid: string;
  readonly parents: readonly string[];
}

export interface CommitChanges extends Commit {
  /** The lines about empty folders and odd modes. */
  readonly notes: string;
  files: FileChange[];
}

/** From a commit's first parent to another tree. */
interface Comparison {
  readonly byPath: Map<string, FileChange>;
  notes?: string[];
}

/** A merge's parent after the first, and the commits at which it left the parents before it. */
interface Side {
  readonly tip: Comparison;
  readonly bases: readonly Comparison[];
}

/** Each costs a few runs of git. Beyond these, a file that a merge's parents differ in is compared with each parent. */
const MOST = { sides: 2000, files: 500 };
const LARGEST_MERGED = 1024 * 1024;
const MOST_BASES = 8;
const MOST_PARENTS = 100;

const same = (a?: Version, b?: Version): boolean => a?.oid === b?.oid && a?.mode === b?.mode;

/** Compares many pairs of commits in one walk, whose limits hold for all of them together. */
class Comparisons {
  readonly #names: string[] = [];
  readonly #all: Comparison[] = [];

  /** The result is filled in by `run`. */
  add(before: string, after: string): Comparison {
    const comparison = { byPath: new Map() };
    this.#names.push(`${before}^{tree}\n${after}^{tree}\n`);
    this.#all.push(comparison);
    return comparison;
  }

  async run(draft: Draft): Promise<void> {
    const { scratch, emptyTree } = draft;
    const trees = await git(scratch, ['cat-file', '--batch-check=%(objectname)'], { input: this.#names.join('') });
    const pairs = this.#all.map((_, at): TreePair => [trees[2 * at] ?? '', trees[2 * at + 1] ?? '']);
    for await (const change of changesIn(scratch, pairs, emptyTree)) {
      const { pair, side, path, mode, oid } = change;
      const { byPath, notes } = this.#all[pair] as Comparison;
      const note = notes && (await counted(draft, beyondDiff(change, emptyTree)));
      if (note) notes.push(note);
      if (!isFolder(change)) byPath.set(path, { ...byPath.get(path), [side]: { path, mode, oid } });
    }
  }
}

class Merger {
  readonly #draft: Draft;
  readonly #left = { ...MOST };

  constructor(draft: Draft) {
    this.#draft = draft;
  }

  async basesOf(parent: string, earlier: readonly string[]): Promise<string[]> {
    if (this.#left.sides-- <= 0) return [];
    const { status, stdout } = await tryGit(this.#draft.scratch, ['merge-base', '--all', parent, ...earlier]);
    if (status === 1) return [this.#draft.emptyTree];
    const bases = stdout.toString().trim().split('\n');
    return status === 0 && bases.length <= MOST_BASES ? bases : [];
  }

  /** With conflict markers that name the merge, so that it cannot hold them itself. Undefined unless git merges them as text. */
  async #mergeLines(merge: string, ours?: Version, base?: Version, theirs?: Version): Promise<Version | undefined> {
    const { scratch, emptyBlob } = this.#draft;
    if (!ours || !isRegular(ours) || ours.mode !== theirs?.mode || (base && base.mode !== ours.mode)) return;
    if (this.#left.files-- <= 0) return;
    const files = [];
    for (const [at, oid] of [ours.oid, base?.oid ?? emptyBlob, theirs.oid].entries()) {
      const blob = await tryGit(scratch, ['cat-file', 'blob', oid], { maxBytes: LARGEST_MERGED });
      if (blob.status !== 0 || blob.overflowed) return;
      // A binary file may not have been shown, and merging two of them can leave a script.
      if (CONTROL.test(blob.stdout.toString('latin1'))) return;
      const file = join(scratch.folder, `merging-${at}`);
      await writeFile(file, blob.stdout);
      files.push(file);
    }
    const labels = ['first parent', 'base', 'other parent'].flatMap((side) => ['-L', `${side} of ${merge}`]);
    const { status, stdout } = await tryGit(scratch, ['merge-file', '--stdout', ...labels, ...files]);
    // The status is the number of conflicts, up to 127.
    if (status === null || status > 127) return;
    const [oid = ''] = await git(scratch, ['hash-object', '-w', '--stdin'], { input: stdout });
    return { ...ours, oid };
  }

  /** What a plain merge makes of a file; or, where that is not certain, what each parent has. */
  async #expected(merge: string, path: string, first: Version | undefined, sides: readonly Side[]) {
    const versionIn = ({ byPath }: Comparison) => (byPath.has(path) ? byPath.get(path)?.after : first);
    let ours = first;
    for (const { tip, bases } of sides) {
      const [theirs, base] = [versionIn(tip), bases[0] && versionIn(bases[0])];
      const hasBase = bases.length > 0 && bases.every((each) => same(versionIn(each), base));
      if (same(theirs, ours) || (hasBase && same(theirs, base))) continue;
      if (hasBase && same(ours, base)) ours = theirs;
      else if (!hasBase || !(ours = await this.#mergeLines(merge, ours, base, theirs))) {
        const all = [first, ...sides.map((side) => versionIn(side.tip))];
        return all.filter((one, at) => all.findIndex((other) => same(one, other)) === at);
      }
    }
    return [ours];
  }

  async ownChanges(merge: string, result: Comparison, sides: readonly Side[]): Promise<FileChange[]> {
    const changes = [];
    // The files that the merge leaves as its first parent has them count too, since it may have dropped a change.
    const all = new Map([...sides.map(({ tip }) => tip), result].flatMap(({ byPath }) => [...byPath]));
    for (const [path, { before: first }] of all) {
      const after = result.byPath.has(path) ? result.byPath.get(path)?.after : first;
      for (const before of await this.#expected(merge, path, first, sides))
        if (!same(before, after)) changes.push({ before, after });
      await pause();
    }
    return changes;
  }
}

export const pathOf = ({ before, after }: FileChange): string => (after ?? before)?.path ?? '';

export const inPathOrder = (a: FileChange, b: FileChange): number =>
  Number(pathOf(a) > pathOf(b)) - Number(pathOf(a) < pathOf(b));

export async function changesOf(draft: Draft, commits: readonly Commit[]): Promise<CommitChanges[]> {
  const [comparisons, merger] = [new Comparisons(), new Merger(draft)];
  const planned = [];
  for (const commit of commits) {
    const [first = draft.emptyTree, ...others] = commit.parents;
    if (others.length >= MOST_PARENTS) throw tooMuch(`commit ${commit.oid} has more than ${MOST_PARENTS} parents`);
    const sides: Side[] = [];
    for (const [at, parent] of others.entries()) {
      const bases = await merger.basesOf(parent, commit.parents.slice(0, at + 1));
      sides.push({ tip: comparisons.add(first, parent), bases: bases.map((base) => comparisons.add(first, base)) });
    }
    const result = Object.assign(comparisons.add(first, commit.oid), { notes: [] as string[] });
    planned.push({ commit, result, sides });
    await pause();
  }
  await comparisons.run(draft);
  const changes = [];
  for (const { commit, result, sides } of planned)
    changes.push({
      ...commit,
      notes: result.notes.join(''),
      files: await merger.ownChanges(commit.oid, result, sides),
    });
  return changes;
}
