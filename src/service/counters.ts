import type { AuditLog } from '../audit/log.ts';
import { Tally } from '../model/tally.ts';
import type { Shed } from './shed.ts';

/** What went through the audit log since the start, for the metrics. */
export class Counters {
  /** By agent, where the empty name stands for a caller who was not identified; then by decision. */
  readonly decisions = new Map<string, Tally>();
  failedLogins = 0;
  writeFailures = 0;

  watching(log: AuditLog, shed: Shed): AuditLog {
    return {
      ...log,
      write: (record) => {
        if (record.event !== 'gap') shed.countRecord(record);
        try {
          log.write(record);
        } catch (error) {
          this.#fail(error);
        }
        if (record.event === 'login-failed') this.failedLogins++;
        if (record.event !== 'decision') return;
        const tally = this.decisions.get(record.agent ?? '') ?? new Tally();
        this.decisions.set(record.agent ?? '', tally);
        tally.add(record.decision);
      },
      sync: () => log.sync().catch((error: unknown) => this.#fail(error)),
    };
  }

  #fail(error: unknown): never {
    this.writeFailures++;
    throw error;
  }
}
