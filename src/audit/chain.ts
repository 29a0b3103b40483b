import { randomBytes } from 'node:crypto';
import { mkdirSync, writeSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { LogFile } from './file.ts';
import { endsTorn, findEnd, formatHead, openLocked, readHead } from './head.ts';
import { fingerprintOf, ORIGIN, seal, signedBytes, TORN_MARK, type Head } from './chain-record.ts';

export interface SigningKey {
  /** The public key as it travels on the wire. */
  readonly blob: Buffer;
  sign(data: Buffer): Buffer;
}

export interface ChainOptions {
  readonly file: string;
  readonly headFile: string;
  /** Called once the log is ours, so that two services never both make a key. */
  readonly key: () => SigningKey;
}

/** The one writer of a numbered, hash-chained log. Nothing is touched until the first record. */
export class Chain {
  /** Records since the last checkpoint. */
  unsigned = 0;
  readonly #options: ChainOptions;
  readonly #log: LogFile;
  /** In every id, since a number is used again where a power cut took the record that had it. */
  readonly #run = randomBytes(8).toString('hex');
  readonly #torn = new Set<string>();
  #locked = false;
  #headFd: number | undefined;
  #key: SigningKey | undefined;
  #head: Head | undefined;
  #savedSeq = -1;
  /** False at first and after a failed write, when the file may end in anything. */
  #sound = false;

  constructor(options: ChainOptions) {
    this.#options = options;
    this.#log = new LogFile(options.file, 'in-background');
  }

  /** Takes a JSON object, and returns the line that it became. */
  append(json: string): string {
    const line = this.#extend((place) => `${json.slice(0, -1)},${place}`);
    this.unsigned++;
    return line;
  }

  checkpoint(): string {
    const line = this.#extend((place, key) => {
      const record = {
        time: new Date().toISOString(),
        event: 'checkpoint',
        requestId: this.#run,
        agent: null,
        keyFingerprint: fingerprintOf(key.blob),
      };
      const body = `${JSON.stringify(record).slice(0, -1)},${place}`;
      return `${body},"signature":"${key.sign(signedBytes(Buffer.from(body))).toString('base64')}"`;
    });
    this.unsigned = 0;
    return line;
  }

  /** The head file is never ahead of the disk, or a power cut would look like a removal. */
  async sync(): Promise<void> {
    const head = this.#head;
    await this.#log.sync();
    if (!head || this.#headFd === undefined || head.seq <= this.#savedSeq) return;
    try {
      writeSync(this.#headFd, formatHead(head), 0);
      this.#savedSeq = head.seq;
    } catch {
      // The records are safe, and the chain can go on from an older head. The next sync tries again.
    }
  }

  #extend(bodyOf: (place: string, key: SigningKey) => string): string {
    const key = (this.#key ??= this.#open());
    if (!this.#sound) this.#mend();
    const last = this.#head ?? ORIGIN;
    const seq = last.seq + 1;
    const torn = this.#torn.size > 0 ? [...this.#torn] : undefined;
    const place = JSON.stringify({ torn, seq, id: `${this.#run}-${seq}`, prev: last.hash }).slice(1, -1);
    const { line, hash } = seal(bodyOf(place, key));
    this.#head = last;
    try {
      this.#log.append(line);
    } catch (error) {
      this.#sound = false;
      // At once, because whoever frees the disk may move this file out of sight.
      this.#survey();
      throw error;
    }
    this.#head = { seq, hash };
    this.#torn.clear();
    return line;
  }

  #open(): SigningKey {
    const { file, headFile, key } = this.#options;
    try {
      if (!this.#locked) openLocked(join(dirname(file), `.${basename(file)}.lock`));
      this.#locked = true;
    } catch (error) {
      // The log may have been made for us in a folder that is not ours. Then the head file's lock is the only one.
      if (!['EACCES', 'EROFS'].includes((error as NodeJS.ErrnoException).code ?? '')) throw error;
    }
    mkdirSync(dirname(headFile), { recursive: true, mode: 0o700 });
    this.#headFd ??= openLocked(headFile);
    this.#head = readHead(headFile);
    return key();
  }

  #survey(): void {
    const { head, torn } = findEnd(this.#options.file, this.#head);
    this.#head = head;
    for (const digest of torn) this.#torn.add(digest);
  }

  /** A torn line is closed and owned up to, never cut away: the file may be append-only. */
  #mend(): void {
    this.#survey();
    if (endsTorn(this.#options.file)) this.#log.finishLine(TORN_MARK);
    this.#sound = true;
  }
}
