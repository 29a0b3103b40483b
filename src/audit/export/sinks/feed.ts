import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../../model/text.ts';
import { fieldsOf } from '../formats/facts.ts';
import type { ReadEntry } from '../../reader.ts';
import { SendWindow } from './send-window.ts';
import { loadCursor, saveCursor, syncFolderOf, type SinkCursor } from './cursor.ts';
import { itemOf, shorten } from './truncate.ts';
import { openTransport } from './open.ts';
import { BusyError, RejectedError, type SinkTransport, type Sink } from './transport.ts';

const BATCH = 200;
const SHORTENED_BYTES = 8000;
const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 15_000;
const POLL_MS = 200;
/** The time that a receiver without acknowledgements gets to store what it has read. */
const SETTLE_MS = 5000;
const REMEMBERED_GAPS = 10_000;

export interface FeedOptions {
  readonly sink: Sink;
  readonly log: string;
  readonly cursorFile: string;
  readonly say: (text: string) => void;
  readonly settleMs?: number;
}

/**
 * Delivers the log to one sink, in order and at least once. The log itself is the queue.
 */
export class Feed {
  readonly counts = { sent: 0, errors: 0, rejected: 0, gaps: 0 };
  readonly options: FeedOptions;
  /** Why the last try failed. */
  lastError: string | undefined;
  readonly #transport: SinkTransport;
  readonly #finished: Promise<void>;
  readonly #stopping = new AbortController();
  #abandoned = false;
  /** Three cursors: how far records have been sent, have been read by the receiver, and are taken to be stored. */
  #sent: SinkCursor;
  #read: SinkCursor;
  #stored: SinkCursor;
  #window: SendWindow;
  #confirmedAt = 0;
  #batch = BATCH;
  #waitingSince: number | undefined;
  #unsaved = false;
  /** The latest gaps, so that one is not reported again when its record is sent again. */
  readonly #gaps = new Set<string>();

  constructor(options: FeedOptions) {
    this.options = options;
    this.#transport = openTransport(options.sink);
    this.#sent = this.#read = this.#stored = { log: options.log };
    this.#window = new SendWindow(this.#stored);
    this.#finished = this.#run();
  }

  /** The age of the oldest record that is still to be sent. */
  get lagSeconds(): number {
    return Math.max(0, Date.now() - (this.#waitingSince ?? Infinity)) / 1000;
  }

  /** Sends as much as it can within `flushMs`. The next feed with the same cursor file sends the rest. */
  async stop(flushMs: number): Promise<void> {
    this.#stopping.abort();
    await Promise.race([this.#finished, sleep(flushMs, undefined, { ref: false })]);
    this.#abandoned = true;
    this.#transport.close();
  }

  async #run(): Promise<void> {
    const saved = await loadCursor(this.options.cursorFile).catch((error: unknown) => {
      this.#say(`starts from the oldest record, as ${this.options.cursorFile} is unusable: ${messageOf(error)}`);
    });
    if (saved) this.#startAt(saved);
    for (let retryMs = FIRST_RETRY_MS; !this.#abandoned;) {
      const last = this.#stopping.signal.aborted;
      try {
        const more = await this.#step(last);
        retryMs = FIRST_RETRY_MS;
        if (more) continue;
        if (last && this.#stored === this.#sent) break;
        await (last ? sleep(POLL_MS) : this.#pause(POLL_MS));
      } catch (error) {
        this.#fail(error);
        if (last) break;
        await this.#pause(Math.max(retryMs, error instanceof BusyError ? error.retryMs : 0));
        retryMs = Math.min(retryMs * 2, LAST_RETRY_MS);
      }
    }
    this.#transport.close();
  }

  /** Sends one batch. Returns whether the next step should follow without a pause. */
  async #step(flushing: boolean): Promise<boolean> {
    const entries = await this.#window.peek(this.#batch);
    if (this.#abandoned) return false;
    this.#waitingSince = entries[0] && (Date.parse(entries[0].entry.time) || Date.now());
    if (entries.length > 0 && !(await this.#send(entries))) return true;
    if (await this.#settle(flushing && entries.length === 0)) {
      if (this.lastError !== undefined) this.#say('takes records again');
      this.lastError = undefined;
    }
    if (entries.length > 0) return flushing || !this.#window.atEnd;
    if (this.#unsaved) await this.#save();
    if (this.#sent.log === this.options.log || this.#stored !== this.#sent) return false;
    // The policy names another log now, and the old log has been sent in full.
    this.#startAt({ log: this.options.log });
    return true;
  }

  #startAt(cursor: SinkCursor): void {
    this.#sent = this.#read = this.#stored = cursor;
    this.#window = new SendWindow(cursor);
  }

  /**
   * Returns false if the batch should be retried with fewer records. Halving finds both a bad record and a size that
   * the receiver takes.
   */
  async #send(entries: readonly ReadEntry[]): Promise<boolean> {
    if (this.#stored === this.#sent) this.#confirmedAt = performance.now();
    try {
      await this.#transport.send(entries);
      this.#batch = Math.min(this.#batch * 2, BATCH);
    } catch (error) {
      // Halve the batch after any failure, since some receivers just hang up on a body that is too large.
      this.#batch = Math.ceil(entries.length / 2);
      if (!(error instanceof RejectedError)) throw error;
      if (entries.length > 1 || !entries[0]) return false;
      await this.#replace(entries[0], error.message);
    }
    for (const { gap, after } of entries) if (gap !== undefined) this.#reportGap(gap, `${after.mark} ${after.seq}`);
    this.#window.markSent(entries.length);
    this.counts.sent += entries.length;
    this.#sent = { log: this.#sent.log, position: entries.at(-1)?.after };
    return true;
  }

  #reportGap(gap: string, place: string): void {
    if (this.#gaps.has(place)) return;
    if (this.#gaps.size >= REMEMBERED_GAPS) this.#gaps.clear();
    this.#gaps.add(place);
    this.counts.gaps++;
    this.#say(`found a gap in the log: ${gap}`);
  }

  /**
   * Sends a notice and a shortened copy in place of a rejected record. The notice holds nothing that an agent wrote, so
   * if the notice is rejected too, the sink is at fault and this method throws.
   */
  async #replace(item: ReadEntry, detail: string): Promise<void> {
    const { id, seq, event, requestId, agent, decision } = fieldsOf(item.entry);
    const { format } = this.options.sink;
    const notice = { time: new Date().toISOString(), event: 'undeliverable', requestId, agent, detail };
    const noticeId = typeof id === 'string' ? `${id}.undeliverable` : undefined;
    await this.#transport.send([itemOf({ ...notice, id: noticeId, of: event, ofSeq: seq, ofDecision: decision })]);
    await this.#transport.send([shorten(item, format, SHORTENED_BYTES)]).catch((error: unknown) => {
      if (!(error instanceof RejectedError)) throw error;
    });
    this.counts.rejected++;
    this.#say(`rejected the ${item.entry.event} record of ${item.entry.requestId} (${detail}); it stays in the log`);
  }

  /**
   * Without acknowledgements, a record counts as stored once the receiver has read it and stayed up for a while.
   * Returns false if it is too soon to tell.
   */
  async #settle(flushing: boolean): Promise<boolean> {
    if (this.#stored === this.#sent) return true;
    if (this.#transport.confirm) {
      if (!flushing && performance.now() - this.#confirmedAt < (this.options.settleMs ?? SETTLE_MS)) return false;
      await this.#transport.confirm();
      this.#confirmedAt = performance.now();
      [this.#stored, this.#read] = [this.#read, this.#sent];
      if (this.#stored === this.#sent) this.#transport.close();
    } else {
      this.#stored = this.#read = this.#sent;
    }
    this.#window.markStored(this.#stored.position);
    await this.#save();
    return true;
  }

  /** A full disk must not stop delivery. */
  async #save(): Promise<void> {
    if (!this.#stored.position || this.#abandoned) return;
    try {
      // A `file` sink syncs its file, but a power cut could still take the name of a file that is new.
      if (this.options.sink.type === 'file') await syncFolderOf(this.options.sink.destination);
      await saveCursor(this.options.cursorFile, this.#stored);
      this.#unsaved = false;
    } catch (error) {
      if (this.#unsaved) return;
      this.counts.errors++;
      this.#say(`cannot save its position, so a restart will repeat records: ${messageOf(error)}`);
      this.#unsaved = true;
    }
  }

  #fail(error: unknown): void {
    this.#transport.close();
    this.#sent = this.#read = this.#stored;
    this.#window.rewind();
    if (this.#abandoned) return;
    this.counts.errors++;
    // Node's error for a name with several addresses has a code and no message.
    const lastError = messageOf(error) || String(fieldsOf(error).code);
    if (lastError !== this.lastError) this.#say(`failed, and its records wait in the log: ${lastError}`);
    this.lastError = lastError;
  }

  async #pause(milliseconds: number): Promise<void> {
    await sleep(milliseconds, undefined, { signal: this.#stopping.signal }).catch(() => undefined);
  }

  #say(text: string): void {
    this.options.say(`the sink ${this.options.sink.name} ${text}`);
  }
}
