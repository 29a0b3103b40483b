import { messageOf } from '../model/text.ts';
import { within } from '../model/within.ts';
import { shareOf } from './effects.ts';
import { addLoss, lossOf, type Loss } from './loss.ts';
import type { AuditRecord, CheckpointRecord } from './record.ts';
import { messagesOf, sendToSyslog, type SyslogSettings } from './syslog.ts';

const TIMEOUT_MS = 5000;
const RETRY_MS = 1000;
const BATCH_BYTES = 256 * 1024;
const TOO_SLOW = `it has not taken a record within ${TIMEOUT_MS / 1000} seconds`;
const TOO_MANY = 'too many records wait for it (limits.backlogBytes)';

/** Sends records to syslog in order, and keeps them while syslog fails or does not read. */
export class SyslogQueue {
  readonly settings: SyslogSettings;
  maxBytes: number;
  /** The messages of each record that syslog has not taken. */
  readonly #waiting: string[] = [];
  /** When the queue was last empty. */
  #since = '';
  #bytes = 0;
  #taken = 0;
  #loss: Loss | undefined;
  #lastError: string | undefined;
  #batch: { readonly began: number; readonly ended: Promise<void> } | undefined;
  #retry: NodeJS.Timeout | undefined;

  constructor(settings: SyslogSettings, maxBytes: number) {
    this.settings = settings;
    this.maxBytes = maxBytes;
  }

  get length(): number {
    return this.#waiting.length;
  }

  /** Says why a record would not reach syslog soon. */
  get problem(): string | undefined {
    return this.#overload ?? this.#lastError ?? (this.#bytes > this.maxBytes / 2 ? TOO_MANY : undefined);
  }

  get #overload(): string | undefined {
    if (this.#batch && performance.now() - this.#batch.began >= TIMEOUT_MS) return TOO_SLOW;
    return this.#loss?.reasons[0]?.message;
  }

  /** Never throws. A record that is not kept makes `flush` fail until `takeLoss` has returned the loss. */
  add(line: string, record: AuditRecord | CheckpointRecord): void {
    try {
      const text = messagesOf(line, record);
      const share = record.event === 'checkpoint' ? 1 : shareOf(record);
      if (this.#bytes > 0 && this.#bytes + text.length > this.maxBytes * share) throw new Error(TOO_MANY);
      if (this.#waiting.push(text) === 1) this.#since = new Date().toISOString();
      this.#bytes += text.length;
    } catch (error) {
      if (record.event === 'checkpoint') return;
      const message = `syslog was not sent some records: ${messageOf(error)}`;
      this.#loss = addLoss(this.#loss, lossOf(record, { code: 'audit-failed', message }));
    }
    if (!this.#retry) void this.#send();
  }

  /** Returns what was dropped, once there is room to say so. */
  takeLoss(): Loss | undefined {
    if (this.#bytes > this.maxBytes / 4) return undefined;
    const loss = this.#loss;
    this.#loss = undefined;
    return loss;
  }

  /** What syslog lacks, once nobody waits for this queue any longer. `why` says what has happened. */
  unsent(why: string): Loss | undefined {
    if (this.length === 0) return this.#loss;
    const message = `${why} before syslog at ${this.settings.socket} had taken its last records`;
    return addLoss(this.#loss, {
      omitted: this.length,
      since: this.#since,
      reasons: [{ code: 'audit-failed', message }],
    });
  }

  /** Resolves once syslog has every record so far. Otherwise rejects, within 5 seconds. The records then stay queued. */
  async flush(): Promise<void> {
    const last = this.#taken + this.#waiting.length;
    const deadline = performance.now() + TIMEOUT_MS;
    if (this.#overload !== undefined) throw new Error(this.#overload);
    while (this.#taken < last) {
      if ((await within(deadline - performance.now(), this.#send())) === 'late') throw new Error(TOO_SLOW);
      if (this.#lastError !== undefined) throw new Error(this.#lastError);
    }
  }

  /** Starts a batch unless one is under way, and resolves when that batch has ended. */
  #send(): Promise<void> {
    if (this.#waiting.length > 0) this.#batch ??= { began: performance.now(), ended: this.#sendBatch() };
    return this.#batch?.ended ?? Promise.resolve();
  }

  /** A logger that waits is left to wait, since nothing would say how much of its batch it had sent. */
  async #sendBatch(): Promise<void> {
    clearTimeout(this.#retry);
    let [count, text] = [0, ''];
    while (count < this.#waiting.length && text.length < BATCH_BYTES) text += this.#waiting[count++] ?? '';
    this.#lastError = await sendToSyslog(this.settings, text).then(() => undefined, messageOf);
    [this.#batch, this.#retry] = [undefined, undefined];
    if (this.#lastError !== undefined) {
      this.#retry = setTimeout(() => void this.#send(), RETRY_MS).unref();
      return;
    }
    this.#waiting.splice(0, count);
    this.#bytes -= text.length;
    this.#taken += count;
    void this.#send();
  }
}
