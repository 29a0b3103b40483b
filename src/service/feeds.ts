import { basename, dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Feed, type FeedOptions } from '../audit/export/sinks/feed.ts';
import { readSink } from '../audit/export/sinks/open.ts';
import { isRotated } from '../audit/rotated-names.ts';
import { Refusal } from '../model/reasons.ts';
import { feedsFolder } from '../policy/chain-files.ts';
import type { Policy } from '../policy/policy.ts';

/** How long a sink that is being stopped or changed may go on sending. */
const FLUSH_MS = 2000;

export type FeedPlan = Omit<FeedOptions, 'say'>;

/** Reads tokens and certificates. Throws a `policy-invalid` refusal. */
export function planFeeds(policy: Policy): FeedPlan[] {
  const log = policy.audit?.file;
  if (log === undefined) return [];
  for (const { name, type, destination } of policy.sinks) {
    if (type === 'file' && dirname(destination) === dirname(log) && isRotated(log, basename(destination)))
      throw new Refusal('policy-invalid', `the file of the sink ${name} would be taken for a rotated log; rename it`);
  }
  const folder = feedsFolder(log, policy.state);
  return policy.sinks.map((sink) => ({ sink: readSink(sink), log, cursorFile: `${folder}/${sink.name}.json` }));
}

/** The running feeds. No request ever waits for them. */
export class Feeds {
  readonly #say: FeedOptions['say'];
  /** By plan, so that a reload leaves a sink alone unless it changed. */
  readonly #running = new Map<string, Feed>();
  #changing = Promise.resolve();

  constructor(say: FeedOptions['say']) {
    this.#say = say;
  }

  get all(): Feed[] {
    return [...this.#running.values()];
  }

  /** Starts no feed before then. A predecessor that drains still has the cursors, and also sends this process's records. */
  waitFor(predecessorsEnded: Promise<unknown>): void {
    this.#changing = this.#changing.then(async () => {
      await predecessorsEnded;
    });
  }

  /** Sends what is left, for a bounded time. Feeds that a predecessor still holds up are left to that process. */
  async close(): Promise<void> {
    const ready = await Promise.race([this.#changing.then(() => true), sleep(FLUSH_MS + 500, false)]);
    if (ready) await this.follow([]);
  }

  /** Resolves once exactly these feeds run. Changes are made in turn, since two feeds must not share a cursor. */
  follow(plans: readonly FeedPlan[]): Promise<void> {
    return (this.#changing = this.#changing.then(async () => {
      const wanted = new Map(plans.map((plan) => [JSON.stringify(plan), plan]));
      const old = [...this.#running].filter(([key]) => !wanted.has(key));
      await Promise.all(old.map(([, feed]) => feed.stop(FLUSH_MS)));
      for (const [key] of old) this.#running.delete(key);
      for (const [key, plan] of wanted) {
        if (!this.#running.has(key)) this.#running.set(key, new Feed({ ...plan, say: this.#say }));
      }
    }));
  }
}
