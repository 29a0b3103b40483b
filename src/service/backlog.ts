import { setImmediate as nextTurn } from 'node:timers/promises';
import { BacklogFile, type Left } from '../audit/backlog-file.ts';
import type { Chain } from '../audit/chain.ts';
import { asRefused, permits, shareOf } from '../audit/effects.ts';
import { DiskFailure, type AuditLog } from '../audit/log.ts';
import { addLoss, lossOf, type Loss } from '../audit/loss.ts';
import type { AuditRecord } from '../audit/record.ts';
import { shortened } from '../audit/shorten.ts';
import type { SyslogQueue } from '../audit/syslog-queue.ts';
import { reasonOf } from '../gate/context.ts';
import { newRequestId } from '../gate/request-id.ts';
import { Refusal, type Reason } from '../model/reasons.ts';
import { messageOf } from '../model/text.ts';
import type { Policy } from '../policy/policy.ts';

/** How many late records are written in one turn of the event loop. */
const SLICE = 50;
/** The texts of a longer record are cut. Only a request that did not run has one. */
const LONG_BYTES = 16 * 1024;

const FULL: Reason = {
  code: 'limit-exceeded',
  message: 'the log could not be written, and too many records waited for it (limits.backlogBytes)',
};
const ENDED: Reason = { code: 'audit-failed', message: 'the service ended while its log could not be written' };

interface Queued {
  readonly record: AuditRecord;
  readonly bytes: number;
  /** Its size in the backlog's file: 0 if that had no room, and undefined if it does not belong there. */
  readonly saved: number | undefined;
}

interface Context {
  readonly policy: Policy;
  readonly settings: { readonly directLog: AuditLog; readonly syslog?: SyslogQueue };
}

function isAction(record: AuditRecord, ...actions: readonly string[]): boolean {
  return record.event === 'approval' && actions.includes(record.action);
}

/** These events do not take place unless their record is written first. */
function needsRecordFirst(record: AuditRecord): boolean {
  return (
    record.event === 'start' ||
    record.event === 'retention' ||
    isAction(record, 'approve', 'deny', 'withdraw', 'reason', 'lift', 'undo', 'undo-script')
  );
}

function now(): string {
  return new Date().toISOString();
}

function gapOf(loss: Loss): AuditRecord {
  return { event: 'gap', requestId: newRequestId(new Date()), agent: null, occurredAt: loss.since, ...loss };
}

/** Keeps the records that the log could not take, and writes them once it can. What is not kept goes into a `gap`. */
export class Backlog {
  /** Why the last late write failed. */
  failure: Reason | undefined;
  readonly #context: Context;
  readonly #say: (text: string) => void;
  readonly #queue: Queued[] = [];
  #bytes = 0;
  #loss: Loss | undefined;
  /** The queued records that are not in the file. */
  #unsaved: Loss | undefined;
  #file: BacklogFile | undefined;
  #draining: Promise<void> | undefined;

  constructor(context: Context, say: (text: string) => void) {
    this.#context = context;
    this.#say = say;
  }

  /** How many records wait for the file or for syslog. */
  get length(): number {
    return this.#queue.length + (this.#context.settings.syslog?.length ?? 0);
  }

  /** The same log. Its `write` still throws, and its `sync` rejects until the backlog has been written. */
  watching(log: AuditLog): AuditLog {
    return {
      write: (record) => {
        this.#drain();
        try {
          log.write(record);
        } catch (error) {
          this.#keep(record, reasonOf(error));
          throw error;
        }
      },
      sync: async () => {
        this.#drain();
        await this.#draining;
        const { failure } = this;
        await log.sync().catch((error: unknown) => {
          // The kernel may have dropped lines, and does not say how many.
          if (error instanceof DiskFailure) this.#lose({ omitted: 1, since: now(), reasons: [error.reason] });
          throw error;
        });
        if (failure) throw new Refusal(failure.code, failure.message, { try: failure.try });
      },
    };
  }

  /** Call it once the log is locked. Resolves when what earlier processes left unwritten is in the log or queued. */
  async open(chain: Chain): Promise<void> {
    try {
      this.#file = new BacklogFile(chain.headFile, chain.open());
    } catch (error) {
      this.#say(`warning: records that wait for the log would not outlast this process: ${messageOf(error)}`);
    }
    await chain.predecessorsEnded;
    for (const path of this.#file?.earlier ?? []) {
      try {
        this.#file?.take(path, (left) => {
          this.#adopt(left);
        });
      } catch (error) {
        const message = `the records that ${path} held are lost: ${messageOf(error)}`;
        this.#say(message);
        this.#lose({ omitted: 1, since: now(), reasons: [{ code: 'audit-failed', message }] });
      }
    }
    this.#drain();
    await this.#draining;
  }

  /** Writes the first late records now, and the rest in later turns of the event loop. */
  #drain(): void {
    this.#lose(this.#context.settings.syslog?.takeLoss());
    if (this.#draining || !this.#writeSlice()) return;
    this.#draining = (async () => {
      do await nextTurn();
      while (this.#writeSlice());
      this.#draining = undefined;
    })();
  }

  /** Marks a gap for what a syslog that the policy no longer names does not take soon. It never rejects. */
  async leave(syslog: SyslogQueue): Promise<void> {
    await syslog.flush().catch(() => undefined);
    this.#lose(syslog.unsent('the policy was reloaded'));
  }

  /** Says what this process leaves unwritten. What syslog lacks is marked by the next start. */
  close(): void {
    this.#lose(this.#context.settings.syslog?.unsent('the service stopped'));
    const owed = this.#queue.length + (this.#loss?.omitted ?? 0);
    const fate = this.#file?.reserved ? 'the next start writes them or marks the gap' : 'they may be lost';
    if (owed > 0) this.#say(`${owed} records are not in the audit log; ${fate}`);
  }

  /** Returns whether there is more to write. */
  #writeSlice(): boolean {
    const log = this.#context.settings.directLog;
    try {
      for (let left = SLICE; this.#queue[0]; left--) {
        if (left === 0) return true;
        log.write(this.#queue[0].record);
        this.#shift(this.#queue[0]);
      }
      if (this.#loss) {
        log.write(gapOf(this.#loss));
        this.#loss = undefined;
        this.#note();
      }
      this.#file?.reserve();
      if (this.failure) this.#say('the audit log takes records again');
      this.failure = undefined;
    } catch (error) {
      this.#fail(reasonOf(error));
    }
    return false;
  }

  #fail(reason: Reason): void {
    if (!this.failure) this.#say(`${reason.message}; records wait until the log takes them`);
    this.failure = reason;
  }

  #keep(record: AuditRecord, reason: Reason): void {
    if (needsRecordFirst(record)) return;
    this.#push({ occurredAt: now(), ...(permits(record) ? asRefused(record, reason) : record) });
    this.#fail(reason);
  }

  #adopt({ records, unsaved }: Left): void {
    for (const record of records) this.#push(record);
    if (unsaved) this.#lose({ ...unsaved, reasons: [ENDED] });
  }

  #push(whole: AuditRecord): void {
    const record = JSON.stringify(whole).length > LONG_BYTES ? shortened(whole) : whole;
    const json = JSON.stringify(record);
    const share = shareOf(record);
    if (this.#bytes + json.length > this.#context.policy.limits.backlogBytes * share) {
      this.#lose(lossOf(record, FULL));
      return;
    }
    // The copy of the revocations keeps their records for the next start.
    const saved = isAction(record, 'revoke') ? undefined : (this.#file?.push(record, share) ?? 0);
    if (saved === 0) this.#unsaved = addLoss(this.#unsaved, lossOf(record, ENDED));
    // A slice of a string would keep a whole script in memory.
    this.#queue.push({ record: JSON.parse(json) as AuditRecord, bytes: json.length, saved });
    this.#bytes += json.length;
    this.#note();
  }

  #shift({ record, bytes, saved }: Queued): void {
    this.#queue.shift();
    this.#bytes -= bytes;
    if (saved) this.#file?.shift(saved);
    if (saved === 0 && this.#unsaved) {
      const omitted = this.#unsaved.omitted - lossOf(record, ENDED).omitted;
      this.#unsaved = omitted > 0 ? { ...this.#unsaved, omitted } : undefined;
    }
    this.#note();
  }

  #lose(loss: Loss | undefined): void {
    if (!loss) return;
    this.#loss = addLoss(this.#loss, loss);
    this.#note();
  }

  #note(): void {
    this.#file?.note(this.#loss ? addLoss(this.#unsaved, this.#loss) : this.#unsaved);
  }
}
