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
  /** Called once the log is locked, so that two services never both create a key. */
  readonly key: () => SigningKey;
}

/** The only writer of a numbered, hash-chained log. It opens no file until the first record. */
export class Chain {
  /** Records since the last checkpoint. */
  unsigned = 0;
  readonly #options: ChainOptions;
  readonly #log: LogFile;
  /** Part of every record's id, since a number is used again if a power cut lost the record that had it. */
  readonly #run = randomBytes(8).toString('hex');
  readonly #torn = new Set<string>();
  #locked = false;
  #headFd: number | undefined;
  #key: SigningKey | undefined;
  #head: Head | undefined;
  #savedSeq = -1;
  /** False at first and after a failed write, when the file may end in a torn line. */
  #endsCleanly = false;

  constructor(options: ChainOptions) {
    this.#options = options;
    this.#log = new LogFile(options.file, 'in-background');
  }

  /** Appends a JSON object to the chain, and returns the line that was written. */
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

  /**
   * Syncs the log, and only then updates the head file. If the head file were ahead of the disk, a power cut would look
   * like a removal of records.
   */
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
    if (!this.#endsCleanly) this.#repairEnd();
    const last = this.#head ?? ORIGIN;
    const seq = last.seq + 1;
    const torn = this.#torn.size > 0 ? [...this.#torn] : undefined;
    const place = JSON.stringify({ torn, seq, id: `${this.#run}-${seq}`, prev: last.hash }).slice(1, -1);
    const { line, hash } = seal(bodyOf(place, key));
    this.#head = last;
    try {
      this.#log.append(line);
    } catch (error) {
      this.#endsCleanly = false;
      // Find the end of the log now, because whoever frees disk space may move this file away.
      this.#locateEnd();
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
      // The log may have been created for this account in a folder that it cannot write. Then the head file's lock is
      // the only lock.
      if (!['EACCES', 'EROFS'].includes((error as NodeJS.ErrnoException).code ?? '')) throw error;
    }
    mkdirSync(dirname(headFile), { recursive: true, mode: 0o700 });
    this.#headFd ??= openLocked(headFile);
    this.#head = readHead(headFile);
    return key();
  }

  #locateEnd(): void {
    const { head, torn } = findEnd(this.#options.file, this.#head);
    this.#head = head;
    for (const digest of torn) this.#torn.add(digest);
  }

  /**
   * Ends a torn line and notes it for the next record. The line is never cut off, since the file may be append-only.
   */
  #repairEnd(): void {
    this.#locateEnd();
    if (endsTorn(this.#options.file)) this.#log.finishLine(TORN_MARK);
    this.#endsCleanly = true;
  }
}
