import type { Readable } from 'node:stream';
import { Refusal } from '../model/reasons.ts';
import { MARKER_LENGTH, markersIn } from '../secrets/marker.ts';
import { ByteReader, UnexpectedEnd } from '../transfer/bytes.ts';
import type { Repository } from './command.ts';
import { startGit } from './objects.ts';
import { pause } from './pause.ts';

/** A pack of a few bytes can inflate to any size, and can name one blob under any number of paths. */
export const SEARCH_LIMITS = {
  'bytes of files': 8 * 1024 ** 3,
  markers: 100_000,
  'parents of new commits': 100_000,
  comparisons: 1_000_000,
};

export type SearchLimits = typeof SEARCH_LIMITS;

export async function readLine(from: ByteReader): Promise<string> {
  const bytes = [];
  for (let byte; (byte = await from.byte()) !== 0x0a;) bytes.push(byte);
  return Buffer.from(bytes).toString('latin1');
}

/** The markers in a repository's blobs. Blobs are read as stored, a piece at a time, and all count toward the limits. */
export class BlobSearch {
  /** By the id of each blob that has been found to have any. */
  readonly markers = new Map<string, Set<string>>();
  readonly #repo: Repository;
  readonly #limits: SearchLimits;
  readonly #counts = new Map<keyof SearchLimits, number>();

  constructor(repo: Repository, limits: SearchLimits) {
    this.#repo = repo;
    this.#limits = limits;
  }

  /** Throws a Refusal when the limit is passed. */
  count(what: keyof SearchLimits, more: number): void {
    const [count, limit] = [(this.#counts.get(what) ?? 0) + more, this.#limits[what]];
    this.#counts.set(what, count);
    if (count > limit)
      throw new Refusal('limit-exceeded', `checking the push for redaction markers takes more than ${limit} ${what}`, {
        try: 'push it in smaller steps',
      });
  }

  markersOf(oid: string): string[] {
    return [...(this.markers.get(oid) ?? [])];
  }

  has(oid: string | undefined, marker: string): boolean {
    this.count('comparisons', 1);
    return this.markers.get(oid ?? '')?.has(marker) ?? false;
  }

  /** `ids` has one object id to a line. Objects of other types are passed over. */
  async search(ids: Readable): Promise<void> {
    const git = startGit(this.#repo, ['cat-file', '--buffer', '--batch']);
    const output = new ByteReader(git.stdout);
    try {
      ids.pipe(git.stdin);
      while (!(await output.atEnd())) await this.#searchObject(output);
      await git.succeeded();
    } catch (error) {
      if (error instanceof UnexpectedEnd) await git.succeeded();
      throw error;
    } finally {
      git.stop();
    }
  }

  async #searchObject(output: ByteReader): Promise<void> {
    const line = await readLine(output);
    const [oid = '', type, size] = line.split(' ');
    if (size === undefined) throw new Error(`git cannot read an object: ${line}`);
    this.count('bytes of files', Number(size));
    let tail = Buffer.alloc(0);
    // A line break follows the content.
    for (let left = Number(size) + 1; left > 0;) {
      const chunk = await output.some(left);
      left -= chunk.length;
      const bytes = Buffer.concat([tail, chunk]);
      if (type === 'blob') for (const marker of markersIn(bytes)) this.#add(oid, marker);
      tail = bytes.subarray(1 - MARKER_LENGTH);
      await pause();
    }
  }

  #add(oid: string, marker: string): void {
    const found = this.markers.get(oid) ?? new Set();
    if (found.has(marker)) return;
    this.count('markers', 1);
    this.markers.set(oid, found.add(marker));
  }
}
