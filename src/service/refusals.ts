import type { AuditLog } from '../audit/log.ts';
import { FOR_AGENT, type AuditRecord } from '../audit/record.ts';
import { isOutsideFiles } from '../model/guidance.ts';
import type { Reason } from '../model/reasons.ts';
import { formatReasons } from '../model/report.ts';
import type { Caller } from '../model/request.ts';

const KEPT_PER_AGENT = 200;
const KEPT_BYTES_PER_AGENT = 256 * 1024;

interface Entry {
  readonly requestId: string;
  readonly instance?: string;
  /** As bytes, since a slice of a string would keep a whole script in memory. */
  readonly explanation: Buffer;
  readonly reasons: readonly Pick<Reason, 'rule'>[];
}

/** Each agent's latest refusals and failures, for `why`. SFTP clients cannot show one when it happens. */
export class RecentRefusals {
  readonly #byAgent = new Map<string, Entry[]>();
  /** The rule that let each agent's latest transfer start. It stands for a refusal of a file outside `files`. */
  readonly #transfers = new Map<string, { readonly requestId: string; readonly rule?: string }>();

  /** The same log, with what is written to it remembered here. */
  watching(log: AuditLog): AuditLog {
    return {
      ...log,
      write: (record) => {
        this.#remember(record);
        log.write(record);
      },
    };
  }

  /** The latest one, or the latest of a request. An agent sees only those of its own instance. */
  explain(
    { agent, instance }: Caller,
    requestId?: string,
    advise?: (reasons: Entry['reasons']) => string,
  ): string | undefined {
    const entries = this.#byAgent.get(agent) ?? [];
    const found = entries.findLast(
      (entry) => entry.instance === instance && (requestId ?? entry.requestId) === entry.requestId,
    );
    return found && found.explanation.toString() + (advise?.(found.reasons) ?? '');
  }

  #remember(record: AuditRecord): void {
    const { agent, instance, requestId, event } = record;
    const held = event === 'decision' ? record.reasons.find(({ code }) => code === 'file-allowed') : undefined;
    if (held && agent !== null) this.#transfers.set(agent, { requestId, rule: held.rule });
    const refused =
      event === 'end' ? !record.clientGone : (event === 'decision' || event === 'file') && record.decision !== 'allow';
    if (agent === null || !refused || !('reasons' in record) || !record.reasons) return;
    const entries = this.#byAgent.get(agent) ?? [];
    this.#byAgent.set(agent, entries);
    const explanation = Buffer.from(
      `request ${requestId} at ${new Date().toISOString()}\n${formatReasons(record[FOR_AGENT] ?? record.reasons)}`,
    );
    const transfer = this.#transfers.get(agent);
    const holding = transfer?.requestId === requestId ? transfer.rule : undefined;
    entries.push({
      requestId,
      instance,
      explanation,
      reasons: record.reasons.map((reason) => ({ rule: isOutsideFiles(reason) ? holding : reason.rule })),
    });
    let bytes = entries.reduce((sum, entry) => sum + entry.explanation.length, 0);
    while (entries.length > KEPT_PER_AGENT || bytes > KEPT_BYTES_PER_AGENT)
      bytes -= entries.shift()?.explanation.length ?? bytes;
  }
}
