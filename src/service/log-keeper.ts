import { accessSync, constants } from 'node:fs';
import { basename, dirname } from 'node:path';
import { ORIGIN } from '../audit/chain-record.ts';
import type { Chain } from '../audit/chain.ts';
import { compressRotated } from '../audit/compress.ts';
import { loadCursor } from '../audit/export/sinks/cursor.ts';
import type { AuditLog } from '../audit/log.ts';
import { LogFolder } from '../audit/log-folder.ts';
import { deleteFiles, expiredFiles, isStored, type ExpiredFile } from '../audit/retention.ts';
import { rotateIfDue } from '../audit/rotate.ts';
import { newRequestId } from '../gate/request-id.ts';
import { messageOf } from '../model/text.ts';
import type { Policy } from '../policy/policy.ts';
import type { FeedPlan } from './feeds.ts';

/** The rest after a step has failed, and the longest between two looks for expired files. */
const RETRY_MS = 5000;
const MAX_REST_MS = 60_000;

type Step = 'rotate' | 'compress' | 'delete';

const FAILURES: Record<Step, string> = {
  rotate: 'cannot rotate',
  compress: 'cannot compress the rotated files of',
  delete: 'cannot delete the expired files of',
};

interface Context {
  readonly policy: Policy;
  readonly log: AuditLog;
  readonly stopping: boolean;
  readonly settings: { readonly chains: ReadonlyMap<string, Chain>; readonly feeds: readonly FeedPlan[] };
}

/** Rotates, compresses and deletes the log's files. A failure here is a warning, and never holds up a record. */
export class LogKeeper {
  readonly #context: Context;
  readonly #say: (text: string) => void;
  readonly #restsUntil: Record<Step, number> = { rotate: 0, compress: 0, delete: 0 };
  /** The steps whose failure has been reported. */
  readonly #failing = new Set<Step>();
  #policy: Policy | undefined;
  /** Kept from round to round, so that the start of each file is read once. */
  #folder: LogFolder | undefined;
  #busy = false;
  /** The files that the last `retention` record names, until they are gone. A retry needs no second record. */
  #recorded: string | undefined;

  constructor(context: Context, say: (text: string) => void) {
    this.#context = context;
    this.#say = say;
  }

  /** Called at the start, and then every second. */
  review(): void {
    const { policy, settings } = this.#context;
    const file = policy.audit?.file ?? '';
    const chain = settings.chains.get(file);
    if (!chain) return;
    if (policy !== this.#policy) Object.assign(this.#restsUntil, { rotate: 0, compress: 0, delete: 0 });
    this.#policy = policy;
    chain.beforeWrite ??= () => {
      this.#rotate(file);
    };
    if (this.#busy || !chain.predecessorsEnded) return;
    this.#busy = true;
    // During a restart this work is the oldest process's.
    void chain.predecessorsEnded.then(async () => {
      if (policy.rotate) await this.#try('compress', file, () => compressRotated(file));
      await this.#try('delete', file, () => this.#deleteExpired(file, chain));
      this.#busy = false;
    });
  }

  #rotate(file: string): void {
    const { rotate, audit } = this.#context.policy;
    if (!rotate || audit?.file !== file || performance.now() < this.#restsUntil.rotate) return;
    try {
      rotateIfDue(file, rotate);
      this.#failing.delete('rotate');
    } catch (error) {
      this.#fail('rotate', file, error);
    }
  }

  async #deleteExpired(file: string, chain: Chain): Promise<void> {
    const { policy, settings } = this.#context;
    if (policy.logRetentionSeconds === undefined || policy.audit?.file !== file) return;
    const retentionMs = policy.logRetentionSeconds * 1000;
    const cursors = await Promise.all(settings.feeds.map(({ cursorFile }) => loadCursor(cursorFile)));
    const mayGo = (one: ExpiredFile): boolean => cursors.every((cursor) => isStored(file, one, cursor));
    if (this.#folder?.file !== file) this.#folder = new LogFolder(file);
    const expired = await expiredFiles(this.#folder, Date.now() - retentionMs, mayGo);
    // A reload or a successor may have another sink, or a longer retention.
    const isCurrent = (): boolean => this.#context.policy === policy && !this.#context.stopping;
    if (!isCurrent()) return;
    if (expired.length === 0) {
      this.#restsUntil.delete = performance.now() + Math.min(retentionMs / 10, MAX_REST_MS);
      return;
    }
    accessSync(dirname(file), constants.W_OK);
    await this.#record(expired, chain);
    if (isCurrent()) await deleteFiles(expired);
  }

  /** Resolves once the record and its signature are on disk. */
  async #record(expired: readonly ExpiredFile[], chain: Chain): Promise<void> {
    const { log } = this.#context;
    const [firstSeq, { seq: lastSeq, hash: lastHash }] = [expired[0]?.first.seq ?? 0, expired.at(-1)?.last ?? ORIGIN];
    const about = { firstSeq, lastSeq, lastHash, files: expired.map(({ path }) => basename(path)) };
    if (this.#recorded === JSON.stringify(about)) return;
    log.write({ event: 'retention', requestId: newRequestId(new Date()), agent: null, ...about });
    if (chain.unsigned > 0) throw new Error('the retention record could not be signed');
    await chain.sync();
    this.#recorded = JSON.stringify(about);
  }

  async #try(step: Step, file: string, work: () => Promise<void>): Promise<void> {
    if (performance.now() < this.#restsUntil[step]) return;
    try {
      await work();
      this.#failing.delete(step);
    } catch (error) {
      this.#fail(step, file, error);
    }
  }

  #fail(step: Step, file: string, error: unknown): void {
    this.#restsUntil[step] = performance.now() + RETRY_MS;
    if (!this.#failing.has(step)) this.#say(`warning: ${FAILURES[step]} ${file}: ${messageOf(error)}`);
    this.#failing.add(step);
  }
}
