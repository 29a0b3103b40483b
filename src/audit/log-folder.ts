import type { Stats } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { inOrder, startOf, type FileStart, type FirstRecord } from './file-start.ts';
import { isRotated } from './rotated-names.ts';
import { inflated, isBadGzip, isCutGzip, openSegment, unlessMissing, type Segment } from './segment.ts';

const HEAD_BYTES = 256;
const CHUNK_BYTES = 256 * 1024;
/** Enough calls at once to keep the thread pool busy, and few enough that the log's own syncs do not queue. */
const AT_ONCE = 8;
/** A folder's time may be this coarse, so a listing taken sooner after a change cannot vouch for later changes. */
const CLOCK_STEP_MS = 1000;
const MAX_LOOKS = 300;
const LOOK_AGAIN_MS = 20;

interface Description extends FileStart {
  /** The first bytes on disk. With the inode they identify the file, since inodes are reused and files truncated. */
  readonly head: string;
  /** Why the start cannot be read. */
  readonly error?: Error;
}

/** One file on disk, as it was when the folder was listed. */
export interface Copy extends Description {
  readonly path: string;
  readonly inode: number;
  readonly size: number;
  readonly modifiedMs: number;
  readonly mode: number;
  readonly compressed: boolean;
}

/** The copies that start with the same record. There are several while gzip or `copytruncate` runs. */
export interface LogPart {
  readonly first: FirstRecord;
  /** The live file comes first, and compressed files last. */
  readonly copies: readonly Copy[];
}

export interface Listing {
  /** Oldest first. */
  readonly parts: readonly LogPart[];
  /** Each part's index, by the id of its first record. */
  readonly places: ReadonlyMap<string, number>;
  /** The files that have no first record. */
  readonly unplaced: readonly Copy[];
  /**
   * Whether the listing before had the same files under the same names. A rotation renames one file after another, so
   * any other listing may lack a file.
   */
  readonly steady: boolean;
}

/** The file was deleted, replaced or truncated. */
export class GoneError extends Error {}

async function read({ handle }: Segment, at: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await handle.read(Buffer.allocUnsafe(length), 0, length, at);
  return buffer.subarray(0, bytesRead);
}

async function isCopy(segment: Segment, { inode, head }: Copy): Promise<boolean> {
  return segment.inode === inode && (await read(segment, 0, head.length)).toString('latin1') === head;
}

/** Stays the same when the file is renamed. */
function stampOf({ ino, size, mtimeMs, birthtimeMs }: Stats): string {
  return [ino, size, mtimeMs, birthtimeMs].join();
}

/** Undefined if the path no longer names that file. */
async function describe(path: string, { ino, size }: Stats): Promise<Description | undefined> {
  if (size === 0) return { head: '', empty: true };
  let segment: Segment | undefined;
  let head = '';
  try {
    segment = await openSegment(path);
    if (segment?.inode !== ino) return undefined;
    head = (await read(segment, 0, HEAD_BYTES)).toString('latin1');
    return { head, ...(await startOf(segment)) };
  } catch (error) {
    return { head, error: error as Error };
  } finally {
    await segment?.handle.close();
  }
}

export function arrange(file: string, copies: readonly Copy[]): Omit<Listing, 'steady'> {
  const rank = ({ path, compressed }: Copy): number => (path === file ? 0 : compressed ? 2 : 1);
  const byId = new Map<string, LogPart>();
  // The time of the last change orders files whose first records do not.
  for (const copy of copies.toSorted((a, b) => a.modifiedMs - b.modifiedMs || a.inode - b.inode)) {
    if (!copy.first) continue;
    const all = [...(byId.get(copy.first.id)?.copies ?? []), copy];
    byId.set(copy.first.id, { first: copy.first, copies: all.sort((a, b) => rank(a) - rank(b)) });
  }
  const isLive = (part: LogPart): number => Number(part.copies[0]?.path === file);
  const parts = inOrder([...byId.values()]).sort((a, b) => isLive(a) - isLive(b));
  // While gzip runs, its output has no start yet, and under logrotate not yet its owner.
  const paths = new Set(copies.map(({ path }) => path));
  const isUnfinished = ({ path, compressed, error }: Copy): boolean =>
    compressed && paths.has(path.slice(0, -3)) && (isCutGzip(error) || !isBadGzip(error));
  return {
    parts,
    places: new Map(parts.map(({ first }, at) => [first.id, at])),
    unplaced: copies.filter((copy) => !copy.first && !copy.empty && !isUnfinished(copy)),
  };
}

/** The part that starts with this record. */
export function partWith({ parts, places }: Listing, first: FirstRecord | undefined): LogPart | undefined {
  return parts[places.get(first?.id ?? '') ?? -1];
}

/** Each file of a listing once, oldest first. While gzip is running, the plain file stands for its .gz file. */
export function filesIn(file: string, { parts, unplaced }: Omit<Listing, 'steady'>): Copy[] {
  // Where a file's only record is repeated in the next, both begin alike.
  const placed = parts.flatMap(({ copies }) =>
    copies
      .filter(({ path }) => !copies.some((plain) => path === `${plain.path}.gz`))
      .filter(({ inode }, at, all) => at === all.findIndex((link) => link.inode === inode))
      .sort((a, b) => a.modifiedMs - b.modifiedMs || a.size - b.size),
  );
  return [...placed, ...unplaced].sort((a, b) => Number(a.path === file) - Number(b.path === file));
}

/**
 * Lists and reads the files of a log while they are being rotated. It reads each file's start once. It keeps no file
 * open, so a reader that waits holds no descriptor, and no disk space of a deleted file.
 */
export class LogFolder {
  readonly file: string;
  /** The latest listing. */
  listing: Listing | undefined;
  /** How many listings in a row were not steady. */
  restless = 0;
  /** By stamp. */
  #known = new Map<string, Description>();
  #names = '';
  /** While the folder and the live file have these stamps, the listing holds. */
  #version: string | undefined;

  constructor(file: string) {
    this.file = file;
  }

  /** Looks at the live file alone. */
  live(): Promise<Copy | undefined> {
    return this.copyAt(this.file);
  }

  /** Undefined where there is no regular file. */
  async copyAt(path: string): Promise<Copy | undefined> {
    const stats = await stat(path).catch(unlessMissing);
    return stats?.isFile() ? this.#copyAt(path, stats) : undefined;
  }

  /** Lists the folder, unless nothing has changed since the latest listing. */
  async current(): Promise<Listing> {
    const [folder, live] = await Promise.all([stat(dirname(this.file)), stat(this.file).catch(unlessMissing)]);
    const version = `${stampOf(folder)} ${live && stampOf(live)}`;
    if (this.listing && version === this.#version) return this.listing;
    const isOld = Math.abs(Date.now() - folder.mtimeMs) > CLOCK_STEP_MS;
    const listing = await this.list();
    if (isOld && listing.steady && listing.unplaced.every(isLasting)) this.#version = version;
    return listing;
  }

  async list(): Promise<Listing> {
    const folder = dirname(this.file);
    const rotated = (await readdir(folder)).filter((name) => isRotated(this.file, name)).sort();
    const paths = [this.file, ...rotated.map((name) => join(folder, name))];
    const [known, copies] = [new Map<string, Description>(), new Array<Copy>()];
    const names: string[] = [];
    const moved: string[] = [];
    const look = async (path: string, at: number): Promise<void> => {
      const stats = await stat(path).catch(unlessMissing);
      names[at] = `${path} ${stats?.ino}`;
      if (!stats?.isFile()) return;
      const copy = await this.#copyAt(path, stats, known);
      if (copy) copies.push(copy);
      else moved.push(path);
    };
    for (let from = 0; from < paths.length; from += AT_ONCE) {
      await Promise.all(paths.slice(from, from + AT_ONCE).map((path, at) => look(path, from + at)));
    }
    const steady = moved.length === 0 && names.join('\n') === this.#names;
    this.restless = steady ? 0 : this.restless + 1;
    [this.#known, this.#names, this.#version] = [known, names.join('\n'), undefined];
    return (this.listing = { ...arrange(this.file, copies), steady });
  }

  /** Lists the folder once more, after `looks` listings that did not serve. */
  async lookAgain(looks: number): Promise<Listing> {
    if (looks >= MAX_LOOKS) throw new Error(`the files of ${this.file} keep changing`);
    // The pause is random, so that the looks cannot keep step with a rotation.
    if (looks > 2) await sleep(Math.random() * LOOK_AGAIN_MS);
    return this.list();
  }

  /** Lists the folder again and again, until `use` returns something. */
  async until<Result>(use: (listing: Listing) => Result | undefined | Promise<Result | undefined>): Promise<Result> {
    for (let looks = 0; ; looks++) {
      const result = await use(await this.lookAgain(looks));
      if (result !== undefined) return result;
    }
  }

  steady(): Promise<Listing> {
    return this.until((listing) => (listing.steady ? listing : undefined));
  }

  /** The files as they were at one moment, oldest first. */
  async files(): Promise<Copy[]> {
    return filesIn(this.file, await this.steady());
  }

  /**
   * Yields a file's content, and follows the file through renames. `from` counts bytes after decompression. `onEnd` is
   * given the size on disk at which the file ended. Throws a GoneError.
   */
  content(copy: Copy, from: number, onEnd?: (size: number) => void): AsyncGenerator<Buffer> {
    return copy.compressed ? inflated(this.#chunks(copy, 0, onEnd), from) : this.#chunks(copy, from, onEnd);
  }

  /** As `content`, but goes on in the .gz file if the plain file is compressed meanwhile. */
  async *wholeContent(copy: Copy, from = 0): AsyncGenerator<Buffer> {
    if (copy.error) throw new Error(`${copy.path}: ${copy.error.message}`);
    let at = from;
    try {
      for await (const chunk of this.content(copy, from)) {
        at += chunk.length;
        yield chunk;
      }
    } catch (error) {
      if (isBadGzip(error)) (error as Error).message = `${copy.path}: ${(error as Error).message}`;
      if (!(error instanceof GoneError) || copy.compressed) throw error;
      const copies = partWith(await this.steady(), copy.first)?.copies ?? [];
      const packed = copies.find(({ path }) => path === `${copy.path}.gz`) ?? copies.at(-1);
      if (!packed?.compressed) throw error;
      yield* this.content(packed, at);
    }
  }

  async *#chunks(listed: Copy, from: number, onEnd?: (size: number) => void): AsyncGenerator<Buffer> {
    for (let [copy, at] = [listed, from]; ;) {
      let chunk = await chunkOf(copy, at);
      if (!chunk) [copy, chunk] = await this.#follow(copy, at);
      at += chunk.length;
      if (chunk.length > 0) yield chunk;
      if (chunk.length < CHUNK_BYTES) return onEnd?.(at);
    }
  }

  /** Finds the file under its new name, and reads a chunk. */
  #follow(lost: Copy, at: number): Promise<[Copy, Buffer]> {
    for (const [stamp, { first }] of this.#known) if (first?.id === lost.first?.id) this.#known.delete(stamp);
    return this.until<[Copy, Buffer]>(async (listing) => {
      const copies = partWith(listing, lost.first)?.copies;
      const copy = copies?.find(({ inode, head }) => inode === lost.inode && head.startsWith(lost.head));
      if (!copy && (listing.steady || copies)) throw new GoneError(`${lost.path} is gone`);
      const chunk = copy && (await chunkOf(copy, at));
      return chunk && [copy, chunk];
    });
  }

  async #copyAt(path: string, stats: Stats, known?: Map<string, Description>): Promise<Copy | undefined> {
    const compressed = path.endsWith('.gz');
    const stamp = `${stampOf(stats)} ${compressed}`;
    const description = this.#known.get(stamp) ?? (await describe(path, stats));
    if (!description) return undefined;
    if (isLasting(description)) known?.set(stamp, description);
    const { ino: inode, size, mtimeMs: modifiedMs, mode } = stats;
    return { ...description, path, compressed, inode, size, modifiedMs, mode };
  }
}

/** False after an error such as a missing permission, which may pass while the file stays the same. */
export function isLasting({ error }: Description): boolean {
  return !error || isBadGzip(error);
}

/** Undefined if the path no longer names that file. The check comes after the read, so it also sees a truncation. */
async function chunkOf(copy: Copy, at: number): Promise<Buffer | undefined> {
  const segment = await openSegment(copy.path);
  if (!segment) return undefined;
  try {
    const chunk = await read(segment, at, CHUNK_BYTES);
    return (await isCopy(segment, copy)) ? chunk : undefined;
  } finally {
    await segment.handle.close();
  }
}
