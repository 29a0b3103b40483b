// Reads trees from their own bytes. A diff is about files, so it says nothing of an empty folder, and it rounds modes.
import { Refusal } from '../model/reasons.ts';
import type { Repository } from './command.ts';
import { readObjects, type StoredObject } from './objects.ts';
import { pause } from './pause.ts';
import { needLargeTurn } from './turns.ts';

/** Two trees to compare, by id. */
export type TreePair = readonly [before: string, after: string];

interface Entry {
  readonly mode: string;
  readonly name: string;
  readonly oid: string;
}

/** An entry that only one of two trees has. */
interface Change extends Entry {
  /** The index of the pair that it lies in. */
  readonly pair: number;
  readonly side: 'before' | 'after';
  readonly path: string;
}

interface Folder {
  /** The index of the pair that it lies in. */
  readonly pair: number;
  readonly prefix: string;
  readonly trees: TreePair;
}

/** A few small trees can stand for a billion folders, and `git diff` would walk them all. */
const MAX_CHANGES = 500_000;
const MAX_TREE_BYTES = 256 * 1024 * 1024;
const MAX_PATH_BYTES = 32 * 1024 * 1024;
const MAX_DEPTH = 128;
/** The changes and the bytes of paths that the service holds for a small turn. */
const SMALL = { changes: 20_000, pathBytes: 2 * 1024 * 1024 };

const USUAL_MODES = new Set(['40000', '100644', '100755', '120000', '160000']);
/** A known type with any permissions, which early git kept. Longer modes could hold any number of digits. */
const OLD_MODE = /^(?:0?40|100|120|160)[0-7]{3}$/;

function tooMuch(what: string, instead = 'push it in smaller steps'): Refusal {
  return new Refusal('limit-exceeded', `the push ${what}`, { try: instead });
}

/** Walks the entries of a tree in place, since a tree may have 300,000 and few of them differ. */
class TreeCursor {
  readonly #tree: StoredObject;
  #start = 0;
  #name = 0;
  #id = 0;
  #end = 0;

  constructor(tree: StoredObject) {
    this.#tree = tree;
    this.advance();
  }

  get done(): boolean {
    return this.#start === this.#tree.bytes.length;
  }

  get entry(): Entry {
    const { bytes } = this.#tree;
    return {
      mode: bytes.toString('latin1', this.#start, this.#name - 1),
      name: bytes.toString('latin1', this.#name, this.#id - 1),
      oid: bytes.toString('hex', this.#id, this.#end),
    };
  }

  advance(): void {
    const { type, oid, bytes } = this.#tree;
    this.#start = this.#end;
    if (type === 'tree' && this.done) return;
    this.#name = bytes.indexOf(0x20, this.#start) + 1;
    this.#id = bytes.indexOf(0, this.#name) + 1;
    this.#end = this.#id + oid.length / 2;
    const hasMode = this.#name > 0 && /^[0-7]+$/.test(bytes.toString('latin1', this.#start, this.#name - 1));
    if (type !== 'tree' || !hasMode || this.#id <= this.#name + 1 || this.#end > bytes.length)
      throw new Error(`${oid} is not a well-formed tree`);
  }

  isSameAs(other: TreeCursor): boolean {
    return this.#tree.bytes.compare(other.#tree.bytes, other.#start, other.#end, this.#start, this.#end) === 0;
  }
}

/** git sorts a folder as if its name ended with a slash. */
const sortKey = (entry: Entry): string => (isFolder(entry) ? `${entry.name}/` : entry.name);

/** The entries that only one tree has. Where a tree is out of order, an entry of both may be among them, as for git. */
async function* differences(...trees: [StoredObject, StoredObject]): AsyncGenerator<readonly [Change['side'], Entry]> {
  const cursors = { before: new TreeCursor(trees[0]), after: new TreeCursor(trees[1]) };
  const { before, after } = cursors;
  for (let steps = 1; !before.done || !after.done; steps++) {
    if (steps % 256 === 0) await pause();
    if (before.isSameAs(after)) {
      before.advance();
      after.advance();
      continue;
    }
    const side = after.done || (!before.done && sortKey(before.entry) <= sortKey(after.entry)) ? 'before' : 'after';
    yield [side, cursors[side].entry];
    cursors[side].advance();
  }
}

/** As git reads a mode: by its type bits alone. */
function typeOf({ mode }: Pick<Entry, 'mode'>): number {
  return parseInt(mode.slice(-6), 8) & 0o170000;
}

export const isFolder = (entry: Entry): boolean => typeOf(entry) === 0o40000;
export const isRegular = (entry: Pick<Entry, 'mode'>): boolean => typeOf(entry) === 0o100000;
export const isBlob = (entry: Pick<Entry, 'mode'>): boolean => [0o100000, 0o120000].includes(typeOf(entry));

/** Each entry that differs, on each side that has it. Each level of all the pairs is read by one git. */
export async function* changesIn(
  repo: Repository,
  pairs: readonly TreePair[],
  emptyTree: string,
): AsyncGenerator<Change> {
  let [changes, treeBytes, pathBytes] = [0, 0, 0];
  let level: Folder[] = pairs.map((trees, pair) => ({ pair, prefix: '', trees }));
  for (let depth = 0; level.length > 0; depth++) {
    const next: Folder[] = [];
    const folders = level.values();
    let before: StoredObject | undefined;
    for await (const tree of readObjects(repo, idsIn(level))) {
      if ((treeBytes += tree.bytes.length) > MAX_TREE_BYTES)
        throw tooMuch(`changes more than ${MAX_TREE_BYTES} bytes of trees`);
      if (!before) {
        before = tree;
        continue;
      }
      const { pair, prefix } = folders.next().value as Folder;
      const inner = new Map<string, [string, string]>();
      for await (const [side, entry] of differences(before, tree)) {
        const { mode, name, oid } = entry;
        // Each folder of the next level will have a change too.
        if (++changes + next.length > MAX_CHANGES) throw tooMuch(`changes more than ${MAX_CHANGES} files and folders`);
        if ((pathBytes += prefix.length + name.length) > MAX_PATH_BYTES)
          throw tooMuch(`changes paths of more than ${MAX_PATH_BYTES} bytes in all`);
        if (changes > SMALL.changes || pathBytes > SMALL.pathBytes) needLargeTurn(repo.turn);
        yield { pair, side, path: prefix + name, mode, name, oid };
        if (!isFolder(entry)) continue;
        if (depth >= MAX_DEPTH) throw tooMuch(`has folders more than ${MAX_DEPTH} deep`, 'move them nearer to the top');
        const trees = inner.get(name) ?? [emptyTree, emptyTree];
        inner.set(name, trees);
        trees[side === 'before' ? 0 : 1] = oid;
      }
      for (const [name, trees] of inner)
        if (trees[0] !== trees[1]) next.push({ pair, prefix: `${prefix}${name}/`, trees });
      before = undefined;
    }
    level = next;
  }
}

function* idsIn(folders: readonly Folder[]): Generator<string> {
  for (const { trees } of folders) yield* trees;
}

/** The lines, in Latin-1, for what a diff leaves out of a change. */
export function* beyondDiff(change: Change, emptyTree: string): Generator<string> {
  const { side, mode, oid } = change;
  const [verb, path] = [side === 'before' ? 'removed' : 'added', (): string => JSON.stringify(change.path)];
  if (isFolder(change) && oid === emptyTree) yield `${verb} empty folder ${path()}\n`;
  if (USUAL_MODES.has(mode)) return;
  if (side === 'after' && !OLD_MODE.test(mode)) {
    const message = `${path().slice(0, 200)} has the mode ${mode.slice(0, 20)}, which git never writes`;
    throw new Refusal('push-invalid', message, { try: 'make that commit again with git add and git commit' });
  }
  yield `${verb} mode ${mode} ${path()}\n`;
}
