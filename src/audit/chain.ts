import { randomBytes } from 'node:crypto';
import { withNumber } from './field-order.ts';
import { messageOf } from '../model/text.ts';
import { LogFile } from './file.ts';
import { endsTorn, findEnd, findLiveEnd, hasCompressedFiles, readHead } from './head.ts';
import { fingerprintOf, ORIGIN, seal, signedBytes, TORN_MARK, type Head } from './chain-record.ts';
import { Ownership } from './ownership.ts';
import { findRotatedEnd } from './rotated-end.ts';
import type { LogEnd } from './turn.ts';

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

/** The writer of a numbered, hash-chained log. It opens no file until `open` or the first record. */
export class Chain {
  /** Records since the last checkpoint. */
  unsigned = 0;
  /** Writes a checkpoint if a record is unsigned. The log sets it, since a checkpoint also goes to syslog. */
  signNow: (() => void) | undefined;
  /** Runs before each line, while no other process of the chain writes. It may rotate the file, and must not throw. */
  beforeWrite: (() => void) | undefined;
  readonly #options: ChainOptions;
  readonly #log: LogFile;
  /** Part of every record's id, since a number is used again if a power cut lost the record that had it. */
  readonly run = randomBytes(8).toString('hex');
  readonly #torn = new Set<string>();
  #ownership: Ownership | undefined;
  #key: SigningKey | undefined;
  #head: Head | undefined;
  /** This process's own last record. */
  #written: Head | undefined;
  /** False at first and after a failed write, when the file may end in a torn line. */
  #endsCleanly = false;
  /** Why the compressed files have not been searched for the last record. */
  #unsearched: string | undefined = 'only a start reads them, so restart serve';

  constructor(options: ChainOptions) {
    this.#options = options;
    this.#log = new LogFile(options.file, 'in-background');
  }

  get headFile(): string {
    return this.#options.headFile;
  }

  /** Whether this process is stopping, and a successor may take the log. */
  get shared(): boolean {
    return this.#ownership?.shared ?? false;
  }

  get hasSuccessor(): boolean {
    return this.#ownership?.hasSuccessor ?? false;
  }

  get predecessorsEnded(): Promise<void> | undefined {
    return this.#ownership?.predecessorsEnded;
  }

  /** Takes the log. Throws a LockedError if a service that is not stopping has it. */
  open(): SigningKey {
    if (this.#key) return this.#key;
    const { file, headFile, key } = this.#options;
    if (!this.#ownership) {
      this.#ownership = new Ownership(file, headFile, this.run);
      if (this.#ownership.turn) void this.#writeAloneAfter(this.#ownership);
    }
    this.#head = readHead(headFile);
    return (this.#key = key());
  }

  /** Called at a start, after `open`. Finds the last record, even if it is in a compressed file. It never rejects. */
  async resume(): Promise<void> {
    if (!this.#key || this.#ownership?.turn) return;
    const { file } = this.#options;
    try {
      this.#adopt(findLiveEnd(file, this.#head) ?? (await findRotatedEnd(file, this.#head)));
      this.#unsearched = undefined;
    } catch (error) {
      this.#unsearched = messageOf(error);
    }
  }

  /** Lets a successor take the log. Records still go into the one chain. */
  share(): void {
    this.signNow?.();
    this.#ownership?.share(this.#end);
  }

  /** Appends a JSON object to the chain, and returns the line that was written. */
  append(json: string): string {
    const line = this.#extend((place) => withNumber(json, place));
    this.unsigned++;
    return line;
  }

  checkpoint(): string {
    const line = this.#extend((place, key) => {
      const record = {
        time: new Date().toISOString(),
        event: 'checkpoint',
        requestId: this.run,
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
    const head = this.#written;
    await this.#log.sync();
    if (head) this.#ownership?.saveHead(head);
  }

  get #end(): LogEnd {
    return { head: this.#head ?? ORIGIN, clean: this.#endsCleanly };
  }

  #inTurn<Result>(work: () => Result): Result {
    const turn = this.#ownership?.turn;
    if (!turn) return work();
    ({ head: this.#head, clean: this.#endsCleanly } = turn.take());
    try {
      return work();
    } finally {
      turn.release(this.#end);
    }
  }

  async #writeAloneAfter(ownership: Ownership): Promise<void> {
    await ownership.predecessorsEnded;
    try {
      // A last turn says where the predecessors left the log.
      this.#inTurn(() => undefined);
    } catch {
      // Only a successor can hang in its turn now. Otherwise the turn's file is unusable, and the log must say.
      if (!ownership.shared) this.#endsCleanly = false;
    }
    ownership.writeAlone();
  }

  #extend(bodyOf: (place: string, key: SigningKey) => string): string {
    const key = this.open();
    return this.#inTurn(() => this.#write((place) => bodyOf(place, key)));
  }

  #write(bodyOf: (place: string) => string): string {
    if (!this.#endsCleanly) this.#repairEnd();
    this.beforeWrite?.();
    const last = this.#head ?? ORIGIN;
    const seq = last.seq + 1;
    const torn = this.#torn.size > 0 ? [...this.#torn] : undefined;
    const place = JSON.stringify({ seq, id: `${this.run}-${seq}`, prev: last.hash, torn }).slice(1, -1);
    const { line, hash } = seal(bodyOf(place));
    this.#head = last;
    try {
      this.#log.append(line);
    } catch (error) {
      this.#endsCleanly = false;
      // Find the end of the log now, because whoever frees disk space may move this file away.
      this.#locateEnd();
      throw error;
    }
    this.#head = this.#written = { seq, hash };
    this.#torn.clear();
    return line;
  }

  #locateEnd(): void {
    const { file } = this.#options;
    this.#adopt(findEnd(file, this.#head));
    if (!this.#head && this.#unsearched !== undefined && hasCompressedFiles(file))
      throw new Error(`there is no head file, and the last record may be in a compressed file: ${this.#unsearched}`);
  }

  #adopt({ head, torn }: ReturnType<typeof findEnd>): void {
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
