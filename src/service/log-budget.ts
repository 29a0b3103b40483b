import { readdirSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { asRefused, tellsOfEffect } from '../audit/effects.ts';
import { inertLength } from '../audit/escape.ts';
import type { AuditLog } from '../audit/log.ts';
import { addLoss, lossOf, type Loss } from '../audit/loss.ts';
import type { AuditRecord } from '../audit/record.ts';
import { isRotated } from '../audit/rotated-names.ts';
import { shortened } from '../audit/shorten.ts';
import { record as tryToRecord } from '../gate/context.ts';
import { newRequestId } from '../gate/request-id.ts';
import { RateBudget } from '../model/rate-budget.ts';
import { Refusal, type Reason } from '../model/reasons.ts';
import type { Policy } from '../policy/policy.ts';
import { isWithinShare, roomOn } from './disk.ts';
import type { Shed } from './shed.ts';

/** All callers who are not identified share the budget of the empty name. Each of their bytes counts this many times. */
const STRANGERS = '';
const STRANGER_WEIGHT = 16;
/** About what the time and the chain add to a line. */
const LINE_BYTES = 240;
/** How many short records, and how many gap records, an agent gets beyond its budget. */
const SHORT_RECORDS = { amount: 20, seconds: 20 * 60 };
const GAP_RECORDS = { amount: 20, seconds: 20 * 60 };
/** Some file operations fail with no earlier record that the budget could have refused, so their errors have a limit too. */
const ERROR_RECORDS = { amount: 200, seconds: 200 * 60 };
const MEASURE_EVERY_MS = 1000;

interface Context {
  readonly policy: Policy;
  readonly log: AuditLog;
  readonly shed: Shed;
  /** By file. A log that is no regular file has none, and takes no room on a disk. */
  readonly settings: { readonly chains: ReadonlyMap<string, unknown> };
}

const SHUT_OUT = new Set<Reason['code'] | undefined>(['agent-revoked', 'agent-expired', 'certificate-invalid']);

/** Whose budget a record is charged to. The service and the approvers have none. */
function payerOf(record: AuditRecord, { agents }: Policy): string | undefined {
  if (record.event === 'gap' || ('approver' in record && record.approver !== undefined)) return undefined;
  if (record.event === 'approval')
    return /^(?:request|reason)/.test(record.action) ? (record.agent ?? STRANGERS) : undefined;
  if (record.event !== 'decision' && record.event !== 'login-failed') return record.agent ?? undefined;
  // A record names an agent only if its key was proven. Still, a refused certificate, or a key that is used from the wrong
  // address, must not spend the budget of an agent that is at work.
  const code = record.reasons?.[0]?.code;
  const isOwnKey = agents.get(record.agent ?? '')?.keys.some((key) => key.fingerprint === record.keyFingerprint);
  const isOutsider = code === 'agent-source-denied' || (SHUT_OUT.has(code) && !isOwnKey);
  return isOutsider ? STRANGERS : (record.agent ?? STRANGERS);
}

/** Whether the record tells of something that can no longer be refused: it has happened, or has spent an approval. */
function isOwed(record: AuditRecord): boolean {
  if (record.event === 'decision') return record.decision === 'allow' && record.approvalId !== undefined;
  return record.event === 'approval' || tellsOfEffect(record);
}

/** Whether the record is of a request that has been refused for this budget already. */
function isForLogBudget(record: AuditRecord): boolean {
  const reason = record.event === 'decision' && record.decision === 'deny' ? record.reasons[0] : undefined;
  return reason?.code === 'limit-exceeded' && reason.message.endsWith('(limits.logBytes)');
}

function sizeOfLog(file: string): number {
  const rotated = readdirSync(dirname(file)).filter((name) => isRotated(file, name));
  const paths = [file, ...rotated.map((name) => join(dirname(file), name))];
  return paths.reduce((sum, path) => sum + (statSync(path, { throwIfNoEntry: false })?.size ?? 0), 0);
}

/** Holds each agent to its rate of log bytes, and to its share of the log's disk. */
export class LogBudget {
  readonly #context: Context;
  readonly #rate: RateBudget;
  readonly #shortRecords = new RateBudget(() => SHORT_RECORDS);
  readonly #errorRecords = new RateBudget(() => ERROR_RECORDS);
  readonly #gapRecords = new RateBudget(() => GAP_RECORDS);
  /** What each agent has in the log's files, of what was written since the start. */
  readonly #stored = new Map<string, number>();
  readonly #gaps = new Map<string, Loss>();
  #measuredAt = -Infinity;

  constructor(context: Context) {
    this.#context = context;
    this.#rate = new RateBudget(() => {
      const { logBytes, logSeconds } = context.policy.limits;
      return { amount: logBytes, seconds: logSeconds };
    });
  }

  /** The same log, whose `write` also throws the Refusal of a record that the budget does not cover. */
  watching(log: AuditLog): AuditLog {
    return {
      ...log,
      write: (record) => {
        if (record.event === 'stop') this.recordGaps({ all: true });
        const payer = payerOf(record, this.#context.policy);
        if (payer === undefined) log.write(record);
        else this.#write(log, record, payer);
      },
    };
  }

  /** Returns the reason if an agent has spent its budget, so that its next request need not be judged first. */
  spent(agent: string): Reason | undefined {
    const reason = this.#refusal(agent, 0);
    return reason?.code === 'limit-exceeded' ? reason : undefined;
  }

  /** Called every second. Records how many records of each agent were left out. */
  recordGaps({ all = false } = {}): void {
    for (const [payer, loss] of this.#gaps) {
      if (!all && this.#gapRecords.waitSeconds(payer) > 0) continue;
      this.#gapRecords.spend(payer, 1);
      const about = { requestId: newRequestId(new Date()), agent: payer === STRANGERS ? null : payer };
      this.#gaps.delete(payer);
      tryToRecord(this.#context.log, { event: 'gap', ...about, ...loss });
    }
  }

  #write(log: AuditLog, record: AuditRecord, payer: string): void {
    const bytes = inertLength(JSON.stringify(record)) + LINE_BYTES;
    const reason = this.#refusal(payer, bytes);
    if (reason && record.event === 'file' && record.error !== undefined) {
      if (this.#errorRecords.waitSeconds(payer) === 0) {
        this.#errorRecords.spend(payer, 1);
        log.write(shortened(record));
      } else this.#omit(payer, record, reason);
      return;
    }
    if (!reason || isOwed(record)) {
      log.write(reason && (record.event === 'end' || record.event === 'approval') ? shortened(record) : record);
      this.#rate.spend(payer, payer === STRANGERS ? bytes * STRANGER_WEIGHT : bytes);
      this.#stored.set(payer, (this.#stored.get(payer) ?? 0) + bytes);
      return;
    }

    const refusal = new Refusal(reason.code, reason.message, { try: reason.try });
    // The gate goes on to record the denial.
    if (record.event === 'decision' && record.decision !== 'deny' && reason.code === 'limit-exceeded') throw refusal;
    const alreadyRefused = isForLogBudget(record);
    // A query is answered though the disk is full, since `why` has to work then.
    const answered = record.event === 'query' && reason.code === 'audit-failed';
    const short = shortened(alreadyRefused || answered ? record : asRefused(record, reason));
    if (this.#shortRecords.waitSeconds(payer) === 0) {
      this.#shortRecords.spend(payer, 1);
      log.write(short);
    } else {
      this.#omit(payer, record, reason);
      this.#context.shed.countRecord(short);
    }
    if (!alreadyRefused) throw refusal;
  }

  #omit(payer: string, record: AuditRecord, reason: Reason): void {
    this.#gaps.set(payer, addLoss(this.#gaps.get(payer), lossOf(record, reason)));
  }

  #refusal(payer: string, bytes: number): Reason | undefined {
    const { policy, settings } = this.#context;
    const who = payer === STRANGERS ? 'unidentified callers' : payer;
    const wait = this.#rate.waitSeconds(payer);
    if (wait > 0) {
      const { logBytes, logSeconds } = policy.limits;
      return {
        code: 'limit-exceeded',
        message: `the records of ${who} have used up the budget of ${logBytes} bytes in ${logSeconds} seconds (limits.logBytes)`,
        try: `again in ${wait} seconds, with fewer or shorter requests`,
      };
    }
    const file = policy.audit?.file;
    if (file === undefined || !settings.chains.has(file)) return undefined;
    const room = roomOn(file).bytes;
    const instead = "ask this gateway's operator to free space for the log";
    if (room <= 0) return { code: 'audit-failed', message: `the disk of ${file} is full`, try: instead };
    const fits = (): boolean => isWithinShare(this.#stored.get(payer) ?? 0, bytes, room);
    if (!fits()) this.#forgetRemoved(file);
    if (fits()) return undefined;
    const message = `the log's disk is short of space, and the records of ${who} would take more than their share (limits.logBytes)`;
    return { code: 'limit-exceeded', message, try: instead };
  }

  /** Once old files have been compressed or removed, each agent has that much less in the log. */
  #forgetRemoved(file: string): void {
    if (performance.now() - this.#measuredAt < MEASURE_EVERY_MS) return;
    this.#measuredAt = performance.now();
    try {
      const kept = sizeOfLog(file) / [...this.#stored.values()].reduce((sum, bytes) => sum + bytes, 0);
      if (kept < 1) for (const [payer, bytes] of this.#stored) this.#stored.set(payer, bytes * kept);
    } catch {
      // In a folder that cannot be listed, all that was written counts as still there.
    }
  }
}
