import { readFile, rename, stat, writeFile } from 'node:fs/promises';
import { isSealed, seal } from '../../audit/chain-record.ts';
import { entriesFrom, type Position } from '../../audit/reader.ts';
import { OpenRequests, runOf, type OpenRequest } from './open-requests.ts';
import { recentPosition } from './recent.ts';

/** How much of a log is searched if nothing says which of its requests are open. */
const LOOK_BACK_BYTES = 64 * 1024 * 1024;

interface Saved {
  readonly position?: Position;
  readonly requests: readonly OpenRequest[];
}

/** Undefined for a file that is absent or damaged. */
async function load(savedFile: string): Promise<Saved | undefined> {
  const bytes = await readFile(savedFile).catch(() => undefined);
  return bytes && isSealed(bytes) ? (JSON.parse(bytes.toString()) as Saved) : undefined;
}

/**
 * Reads a log as it grows, and knows which of its requests are open. It saves them with its position, so that the next
 * start reads only what follows, however old an open request is.
 */
export class Follower {
  readonly file: string;
  readonly requests: OpenRequests;
  /** The run that wrote the `start` record with the id that was given. */
  run: string | undefined;
  readonly #savedFile: string;
  readonly #startId: string;
  #position: Position | undefined;
  #savedText = '';
  /** The state of the log's file when it was last read to its end. */
  #seen = '';
  #reading: Promise<unknown> = Promise.resolve();

  private constructor(file: string, savedFile: string, startId: string, { position, requests }: Saved) {
    this.file = file;
    this.requests = new OpenRequests(requests);
    this.#savedFile = savedFile;
    this.#startId = startId;
    this.#position = position;
  }

  static async open(file: string, savedFile: string, startId: string): Promise<Follower> {
    const saved = (await load(savedFile)) ?? { position: await recentPosition(file, LOOK_BACK_BYTES), requests: [] };
    return new Follower(file, savedFile, startId, saved);
  }

  /** Resolves once every record that is in the log now has been read. */
  catchUp(): Promise<void> {
    const read = this.#reading.then(() => this.#read());
    this.#reading = read.catch(() => undefined);
    return read;
  }

  /** `sync` puts the log on disk, so that a power cut cannot take an `end` that the saved file counts on. */
  async save(sync: () => Promise<void>): Promise<void> {
    const text = JSON.stringify({ position: this.#position, requests: this.requests.all } satisfies Saved);
    if (text === this.#savedText) return;
    await sync();
    await writeFile(`${this.#savedFile}.new`, seal(text.slice(0, -1)).line, { mode: 0o600 });
    await rename(`${this.#savedFile}.new`, this.#savedFile);
    this.#savedText = text;
  }

  async #read(): Promise<void> {
    const stats = await stat(this.file).catch(() => undefined);
    const state = `${stats?.ino} ${stats?.size} ${stats?.ctimeMs}`;
    if (state === this.#seen) return;
    for await (const { entry, after } of entriesFrom(this.file, this.#position)) {
      // The operator has begun a new chain, and the requests of the old one are not its business.
      if (entry.seq === 1 && entry.event === 'start') this.requests.clear();
      if (entry.event === 'start' && entry.requestId === this.#startId) this.run = runOf(entry);
      this.requests.take(entry);
      this.#position = after;
    }
    this.#seen = state;
  }
}
