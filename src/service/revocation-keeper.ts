import { stat } from 'node:fs/promises';
import { idOf, nameOfScope } from '../approvals/revocation.ts';
import type { Restored, Revocations } from '../approvals/revocations.ts';
import type { ApprovalRecord } from '../audit/record.ts';
import { record, type GateContext } from '../gate/context.ts';
import { newRequestId } from '../gate/request-id.ts';
import { messageOf } from '../model/text.ts';
import { within } from '../model/within.ts';
import { stateFile } from '../policy/policy.ts';

/** A revocation by another process on the same state folder takes effect here within this time. */
const TICK_MS = 400;
const SAVE_RETRY_MS = 1000;
/** How long a stop waits for what is still owed, and then for the database to close. */
const LAST_ATTEMPT_MS = 1000;
const CLOSE_MS = 10_000;

/** What the keeper needs of the service. */
interface Service extends Pick<GateContext, 'policy' | 'log' | 'approvals'> {
  readonly admitsAgents: boolean;
  readonly stopping: boolean;
  stopRevoked(): void;
}

/** Work that is tried again and again. Runs do not overlap, and callers that arrive during one share the next. */
class Task {
  /** Why the last run failed. */
  failure: string | undefined;
  failedAt = -Infinity;
  readonly #work: () => Promise<void> | undefined;
  readonly #report: (failure: string) => void;
  #running: Promise<void> = Promise.resolve();
  #next: Promise<void> | undefined;

  constructor(work: () => Promise<void> | undefined, report: (failure: string) => void) {
    this.#work = work;
    this.#report = report;
  }

  /** It never rejects. */
  run(): Promise<void> {
    this.#next ??= this.#running.then(async () => {
      this.#next = undefined;
      try {
        await this.#work();
        this.failure = undefined;
      } catch (error) {
        if (this.failure === undefined) this.#report(messageOf(error));
        [this.failure, this.failedAt] = [messageOf(error), performance.now()];
      }
    });
    return (this.#running = this.#next);
  }
}

function restoreRecord({ entry, into }: Restored): ApprovalRecord {
  const lost = `${entry.lifted ? 'lift' : 'revocation'} of ${nameOfScope(entry)} by ${(entry.lifted ?? entry).by}`;
  return {
    event: 'approval',
    action: 'restore',
    requestId: newRequestId(new Date()),
    agent: entry.request === undefined ? entry.agent : null,
    instance: entry.instance,
    grantId: entry.request,
    revocationIds: [idOf(entry)],
    reason: `${into} had lost the ${lost}, which was put back`,
  };
}

/** Gets each revocation onto the disk, into the database and into the log, as soon as each of them can take it. */
export class RevocationKeeper {
  /** Set once the service is done with the database, whose failures then mean nothing. */
  closed = false;
  readonly saving: Task;
  readonly storing: Task;
  readonly recording: Task;
  readonly #service: Service;
  readonly #say: (text: string) => void;
  /** The revocations whose records the log or its backlog has, though not yet on disk. */
  readonly #written = new Set<string>();
  #timer: NodeJS.Timeout | undefined;

  constructor(service: Service, say: (text: string) => void) {
    this.#service = service;
    this.#say = say;
    const task = (verb: string, work: (revocations: Revocations) => Promise<void> | undefined): Task =>
      new Task(
        () => service.approvals && work(service.approvals.revocations),
        (failure) => {
          say(`cannot ${verb} revocations yet, and will keep trying: ${failure}`);
        },
      );
    this.saving = task('save', (revocations) => revocations.save());
    this.storing = task('store', (revocations) => service.approvals && revocations.reconcile(service.approvals.store));
    this.recording = task('record', (revocations) => this.#record(revocations));
  }

  /** Call it once the start is recorded. `Service.enforce` does the storing. */
  async start(): Promise<void> {
    if (!this.#service.admitsAgents) this.#say('no agent is admitted until the database has said who is revoked');
    this.#timer = setInterval(() => {
      this.#tick();
    }, TICK_MS);
    await this.saving.run();
    await this.recording.run();
  }

  /** Tries all three at once, since any of them may hang. The copy then notes what was done. It never rejects. */
  async settle(): Promise<void> {
    const thenSave = (task: Task): Promise<void> => task.run().then(() => this.saving.run());
    await Promise.all([this.saving.run(), thenSave(this.storing), thenSave(this.recording)]);
  }

  /** Makes a last attempt, says what stays undone, and closes the database. It never rejects. */
  async close(): Promise<void> {
    const { approvals } = this.#service;
    clearInterval(this.#timer);
    this.closed = true;
    if (!approvals) return;
    const { revocations, store } = approvals;
    revocations.readCopy();
    await within(LAST_ATTEMPT_MS, this.settle());
    await within(LAST_ATTEMPT_MS, this.saving.run());
    for (const entry of revocations.entries) {
      const { saved, stored } = revocations.progressOf(entry);
      const where = saved ? "not in the database; only this gateway's own copy has it" : 'stored nowhere; repeat it';
      if (!stored) this.#say(`the revocation of ${nameOfScope(entry)} is ${where}`);
    }
    // PostgreSQL needs no farewell, and one that hangs must not hold up the stop.
    const { state } = this.#service.policy;
    if (!state || state.database !== undefined) return;
    await within(CLOSE_MS, store.close());
    const wal = `${stateFile(state, 'state.db')}-wal`;
    if (
      await stat(wal).then(
        ({ size }) => size > 0,
        () => false,
      )
    )
      this.#say(`${wal} is in use or could not be emptied, so state.db is not whole without it`);
  }

  #tick(): void {
    const service = this.#service;
    service.approvals?.revocations.readCopy();
    service.stopRevoked();
    if (performance.now() - this.saving.failedAt > SAVE_RETRY_MS) void this.saving.run();
    // A process that is stopping leaves the records to its successor, or both would write them.
    if (!service.stopping) void this.recording.run();
  }

  async #record(revocations: Revocations): Promise<void> {
    const { log } = this.#service;
    for (const restore of revocations.restored.splice(0).map(restoreRecord)) {
      this.#say(restore.reason ?? '');
      record(log, restore);
    }
    const owed = revocations.entries.filter((entry) => typeof entry.record === 'object');
    if (owed.length === 0) return;
    for (const entry of owed) {
      if (typeof entry.record === 'object' && !this.#written.has(idOf(entry))) record(log, entry.record);
      this.#written.add(idOf(entry));
    }
    await log.sync();
    for (const entry of owed) {
      revocations.markRecorded(entry);
      this.#written.delete(idOf(entry));
    }
  }
}
