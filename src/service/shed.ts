import type { AuditRecord } from '../audit/record.ts';
import { DEFAULT_LIMITS } from '../model/limits.ts';
import type { Reason } from '../model/reasons.ts';

const SAY_EVERY_MS = 60_000;

interface Count {
  readonly limit: string;
  /** Empty for a caller who was not identified. */
  readonly agent: string;
  count: number;
  requestId?: string;
  saidAt: number;
}

/** Counts what was refused, stopped or dropped for a limit. Each such message ends with `(limits.KEY)`. */
export class Shed {
  readonly #counts = new Map<string, Count>();
  readonly #say: (text: string) => void;

  constructor(say: (text: string) => void) {
    this.#say = say;
  }

  get counts(): Readonly<Count>[] {
    return [...this.#counts.values()];
  }

  /** Any other message is ignored. Several reasons or records in a row of one request count once. */
  count(message: string, agent = '', requestId?: string): void {
    const limit = /\(limits\.(\w+)\)$/.exec(message.slice(-64))?.[1];
    if (limit === undefined || !Object.hasOwn(DEFAULT_LIMITS, limit)) return;
    const entry = this.#counts.get(`${limit} ${agent}`) ?? { limit, agent, count: 0, saidAt: -Infinity };
    this.#counts.set(`${limit} ${agent}`, entry);
    if (requestId !== undefined && requestId === entry.requestId) return;
    entry.requestId = requestId;
    entry.count++;
    if (performance.now() - entry.saidAt < SAY_EVERY_MS) return;
    entry.saidAt = performance.now();
    this.#say(`shed for limits.${limit}: ${entry.count} of ${agent || 'unidentified callers'} since the start`);
  }

  countReason({ code, message }: Reason, agent?: string, requestId?: string): void {
    if (code === 'limit-exceeded') this.count(message, agent, requestId);
  }

  countRecord(record: AuditRecord): void {
    if (!('reasons' in record)) return;
    for (const reason of record.reasons ?? []) this.countReason(reason, record.agent ?? '', record.requestId);
  }
}
