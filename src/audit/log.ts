import pino from 'pino';
import { Refusal } from '../model/reasons.ts';
import { messageOf } from '../model/text.ts';
import type { Chain } from './chain.ts';
import { asRefused, permits } from './effects.ts';
import { inertJson } from './escape.ts';
import { shortFirst } from './field-order.ts';
import { LogFile, type Waiting } from './file.ts';
import { CHECKPOINT_RECORDS, SIGNED_AT_ONCE } from './chain-record.ts';
import type { AuditRecord, CheckpointRecord } from './record.ts';
import type { SyslogQueue } from './syslog-queue.ts';

export interface AuditLog {
  /** Returns once the file has the record, and it is on its way to syslog. Otherwise throws the Refusal `audit-failed`. */
  write(record: AuditRecord): void;
  /** Resolves once all that was written is on disk, and syslog has it. Otherwise rejects with the same Refusal. */
  sync(): Promise<void>;
}

export interface Destinations {
  readonly file?: string;
  /** With a chain, which only `serve` has, the file's records are numbered and signed. */
  readonly chain?: Chain;
  readonly syslog?: SyslogQueue;
}

export class LogFailure extends Refusal {
  constructor(message: string) {
    super('audit-failed', message, { try: "tell this gateway's operator" });
  }
}

/** Lines that the file had taken may be lost. */
export class DiskFailure extends LogFailure {}

const CHECKPOINT_MS = 5000;

export function openAuditLog(
  { file: path, chain, syslog }: Destinations,
  waiting: Waiting = 'in-background',
): AuditLog {
  const file = chain ?? (path === undefined ? undefined : new LogFile(path, waiting));
  const serialize = serializer();
  const sign = chain && signer(chain, syslog);
  const toSyslog = `syslog at ${syslog?.settings.socket}`;
  return {
    write(record) {
      // A file operation or a preview does not wait for `sync`.
      if (record.event !== 'decision' && permits(record) && syslog?.problem !== undefined)
        throw new LogFailure(`cannot write the ${record.event} record to ${toSyslog}: ${syslog.problem}`);
      let line = serialize(record);
      try {
        if (chain) line = chain.append(line);
        else file?.append(line);
      } catch (error) {
        const failure = new LogFailure(`cannot write the ${record.event} record to ${path}: ${messageOf(error)}`);
        // A failure of the file must not keep a record from syslog. One that is late has been sent already.
        const told = permits(record) ? asRefused(record, failure.reason) : record;
        if (record.occurredAt === undefined) syslog?.add(serialize(told), told);
        throw failure;
      }
      syslog?.add(line, record);
      // A successor's `start` after an unsigned record would read as a crash.
      sign?.(SIGNED_AT_ONCE.includes(record.event) || record.event === 'gap' || chain?.shared === true);
    },
    async sync() {
      await Promise.all([
        file?.sync().catch((error: unknown) => {
          throw new DiskFailure(`cannot get the record onto the disk: ${messageOf(error)}`);
        }),
        syslog?.flush().catch((error: unknown) => {
          throw new LogFailure(`cannot write the record to ${toSyslog}: ${messageOf(error)}`);
        }),
      ]);
    },
  };
}

/**
 * Returns the function to call after each record. That function writes a checkpoint at once if asked to or if many
 * records are unsigned, and otherwise starts a timer.
 */
function signer(chain: Chain, syslog: SyslogQueue | undefined): (atOnce: boolean) => void {
  let timer: NodeJS.Timeout | undefined;
  const sign = (atOnce: boolean): void => {
    try {
      if (chain.unsigned >= (atOnce ? 1 : CHECKPOINT_RECORDS)) {
        const line = chain.checkpoint();
        syslog?.add(line, JSON.parse(line) as CheckpointRecord);
      }
    } catch {
      // No request depends on a checkpoint. The next record reports the cause, and the timer tries again.
    }
    if (chain.unsigned === 0) return;
    timer ??= setTimeout(() => {
      timer = undefined;
      sign(true);
    }, CHECKPOINT_MS).unref();
  };
  chain.signNow = () => {
    sign(true);
  };
  return sign;
}

/**
 * pino only formats the line. Its own destination is not used, because it retries a short write, and another process
 * could write in between.
 */
function serializer(): (record: AuditRecord) => string {
  let line = '';
  const logger = pino(
    // With no level before it, the time is the first member and takes no comma.
    { base: null, formatters: { level: () => ({}) }, timestamp: () => `"time":"${new Date().toISOString()}"` },
    { write: (text) => (line = text) },
  );
  return (record) => {
    logger.info(shortFirst(record));
    return inertJson(line.trimEnd());
  };
}
