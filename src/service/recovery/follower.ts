import { readFile, rename, writeFile } from 'node:fs/promises';
import type { SigningKey } from '../../audit/chain.ts';
import { LogFolder } from '../../audit/log-folder.ts';
import { macFor, type Mac } from '../../audit/mac.ts';
import { LogReader, type Position } from '../../audit/reader.ts';
import { OpenRequests, type OpenRequest } from './open-requests.ts';
import { recentPosition } from './recent.ts';

/** How much of a log is searched if nothing says which of its requests are open. */
const LOOK_BACK_BYTES = 64 * 1024 * 1024;

interface Saved {
  readonly position?: Position;
  readonly requests: readonly OpenRequest[];
}

/**
 * Reads a log as it grows, and knows which of its requests are open. It saves them with its position, so that the next
 * start reads only what follows, however old an open request is.
 */
export class Follower {
  readonly file: string;
  readonly requests: OpenRequests;
  readonly #savedFile: string;
  readonly #mac: Mac;
  readonly #reader: LogReader;
  /** After the last record that `requests` has taken. */
  #position: Position | undefined;
  #savedText = '';
  #reading: Promise<unknown> = Promise.resolve();

  private constructor(file: string, savedFile: string, mac: Mac, { position, requests }: Saved) {
    this.file = file;
    this.requests = new OpenRequests(requests);
    this.#savedFile = savedFile;
    this.#mac = mac;
    this.#reader = new LogReader(new LogFolder(file), position);
    this.#position = position;
  }

  /** A saved file that is damaged or forged counts as absent. */
  static async open(file: string, savedFile: string, key: SigningKey): Promise<Follower> {
    const mac = macFor(key, 'open requests');
    const saved = await readFile(savedFile, 'utf8')
      .then((text) => mac.open(text.trimEnd()) as Saved)
      .catch(async () => ({ position: await recentPosition(file, LOOK_BACK_BYTES), requests: [] }));
    return new Follower(file, savedFile, mac, saved);
  }

  /** Resolves once every record that is in the log now has been read. */
  catchUp(): Promise<void> {
    const read = this.#reading.then(() => this.#read());
    this.#reading = read.catch(() => undefined);
    return read;
  }

  /** `sync` puts the log on disk, so that a power cut cannot take an `end` that the saved file counts on. */
  async save(sync: () => Promise<void>): Promise<void> {
    const text = this.#mac.seal({ position: this.#position, requests: this.requests.all } satisfies Saved);
    if (text === this.#savedText) return;
    await sync();
    await writeFile(`${this.#savedFile}.new`, text, { mode: 0o600 });
    await rename(`${this.#savedFile}.new`, this.#savedFile);
    this.#savedText = text;
  }

  async #read(): Promise<void> {
    for (let read = await this.#reader.next(); read; read = await this.#reader.next()) {
      const { entry, after } = read;
      // The operator has begun a new chain, and the requests of the old one are not its business.
      if (entry.seq === 1 && entry.event === 'start') this.requests.clear();
      this.requests.take(entry);
      this.#position = after;
    }
  }
}
