import pino from 'pino';
import { Refusal } from '../model/reasons.ts';
import { messageOf } from '../model/text.ts';
import type { AuditSettings } from '../policy/policy.ts';
import type { Chain } from './chain.ts';
import { inertJson } from './escape.ts';
import { shortFirst } from './field-order.ts';
import { LogFile, type Waiting } from './file.ts';
import { CHECKPOINT_RECORDS, SIGNED_AT_ONCE } from './chain-record.ts';
import type { AuditRecord, CheckpointRecord } from './record.ts';
import { sendToSyslog } from './syslog.ts';

export interface AuditLog {
  /** Returns once the file and syslog have the record. Otherwise throws the Refusal `audit-failed`. */
  write(record: AuditRecord): void;
  /** Resolves once all that was written is on disk. Otherwise rejects with the same Refusal. */
  sync(): Promise<void>;
}

const CHECKPOINT_MS = 5000;

/** With a chain, which only `serve` has, the file's records are numbered and signed. */
export function openAuditLog(settings: AuditSettings, waiting: Waiting = 'in-background', chain?: Chain): AuditLog {
  const { syslog } = settings;
  const file = chain ?? (settings.file === undefined ? undefined : new LogFile(settings.file, waiting));
  const serialize = serializer();
  const sign = chain && signer(chain, settings);
  return {
    write(record) {
      let line = serialize(record);
      const failures: string[] = [];
      // A failure of the file must not keep the record from syslog, nor the reverse.
      try {
        if (chain) line = chain.append(line);
        else file?.append(line);
      } catch (error) {
        failures.push(`${settings.file}: ${messageOf(error)}`);
      }
      try {
        if (syslog) sendToSyslog(syslog, line, record);
      } catch (error) {
        failures.push(`syslog at ${syslog?.socket}: ${messageOf(error)}`);
      }
      // A successor's `start` after an unsigned record would read as a crash.
      sign?.(SIGNED_AT_ONCE.includes(record.event) || chain?.shared === true);
      if (failures.length > 0) throw failure(`cannot write the ${record.event} record to ${failures.join('; or to ')}`);
    },
    async sync() {
      await file?.sync().catch((error: unknown) => {
        throw failure(`cannot get the record onto the disk: ${messageOf(error)}`);
      });
    },
  };
}

function failure(message: string): Refusal {
  return new Refusal('audit-failed', message, { try: "tell this gateway's operator" });
}

/**
 * Returns the function to call after each record. That function writes a checkpoint at once if asked to or if many
 * records are unsigned, and otherwise starts a timer.
 */
function signer(chain: Chain, { syslog }: AuditSettings): (atOnce: boolean) => void {
  let timer: NodeJS.Timeout | undefined;
  const sign = (atOnce: boolean): void => {
    try {
      if (chain.unsigned >= (atOnce ? 1 : CHECKPOINT_RECORDS)) {
        const line = chain.checkpoint();
        if (syslog) sendToSyslog(syslog, line, JSON.parse(line) as CheckpointRecord);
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
