import { setTimeout as sleep } from 'node:timers/promises';
import { within } from '../model/within.ts';
import { bodyOf, type Notice } from './webhook-body.ts';
import { notify, type Failure, type Message, type Webhook } from './webhook.ts';

/** docs/guide/state.md states each of these. */
export const QUEUE_LIMITS = {
  /** Slack takes about one message a second. */
  paceMs: 1000,
  notices: 1000,
  /** The wait after a failure doubles up to this. */
  maxBackoffMs: 30_000,
  maxRetryAfterMs: 600_000,
  flushMs: 5000,
};

/** After this many failures a notice lets its agent's others go first, since its own content may be the cause. */
const FAILURES_IN_FRONT = 3;

export interface QueueContext {
  /** Asked before each call, since a reload may change it. */
  readonly webhook: () => Webhook | undefined;
  /** Whether approvers still have to answer. It never rejects. */
  readonly stateOf: (notice: Pick<Notice, 'id' | 'expiresAt'>) => Promise<'waiting' | 'closed' | 'expired'>;
  readonly say: (text: string) => void;
}

/** It keeps the body, whose size is bounded, and not the command. */
interface Waiting extends Message, Pick<Notice, 'agent' | 'expiresAt'> {
  /** How many calls had failed when it came, not counting an outage that was under way. */
  readonly failedBefore: number;
  failures: number;
}

/** Sends notices one at a time, taking the agents in turn, and tries again for as long as a request waits. */
export class WebhookQueue {
  readonly #context: QueueContext;
  readonly #limits: typeof QUEUE_LIMITS;
  /** The agent whose turn is next comes first. No list is empty. */
  readonly #byAgent = new Map<string, Waiting[]>();
  #sending: Promise<void> | undefined;
  #calledAt = -Infinity;
  /** Present from a failed call until the next that is answered for good. */
  #outage: { readonly url: string; readonly failure: Failure; readonly calls: number } | undefined;
  #failedCalls = 0;
  #stopping = false;

  constructor(context: QueueContext, limits = QUEUE_LIMITS) {
    this.#context = context;
    this.#limits = limits;
  }

  add(notice: Notice): void {
    const { id, agent, expiresAt } = notice;
    const own = this.#byAgent.get(agent) ?? [];
    const failedBefore = this.#failedCalls - (this.#outage?.calls ?? 0);
    own.push({ id, agent, expiresAt, body: bodyOf(notice), failedBefore, failures: 0 });
    this.#byAgent.set(agent, own);
    const lists = [...this.#byAgent.values()];
    if (lists.reduce((sum, { length }) => sum + length, 0) > this.#limits.notices) {
      const last = lists.reduce((longest, list) => (list.length > longest.length ? list : longest), own).at(-1);
      if (last) this.#remove(last, `${this.#limits.notices} notices are waiting, and its agent has the most`);
    }
    this.#sending ??= this.#sendAll();
  }

  /** Sends what it can in a bounded time, and names the rest. */
  async close(): Promise<void> {
    this.#stopping = true;
    if (this.#sending) await within(this.#limits.flushMs, this.#sending);
    this.#dropAll();
  }

  async #sendAll(): Promise<void> {
    do {
      for (let ms; (ms = this.#msToWait()) > 0;) await sleep(Math.min(ms, this.#limits.paceMs));
      const [next] = this.#byAgent.values().next().value ?? [];
      if (next) await this.#send(next);
    } while (this.#byAgent.size > 0);
    this.#sending = undefined;
  }

  #msToWait(): number {
    const { paceMs, maxBackoffMs, maxRetryAfterMs } = this.#limits;
    const outage = this.#outage?.url === this.#context.webhook()?.url ? this.#outage : undefined;
    const backoff = outage && !this.#stopping ? Math.min(paceMs * 2 ** (outage.calls - 1), maxBackoffMs) : 0;
    const asked = outage?.failure.retryAfterMs;
    const ms = Math.max(paceMs, asked === undefined ? backoff : Math.min(asked, maxRetryAfterMs));
    return this.#byAgent.size === 0 ? 0 : this.#calledAt + ms - performance.now();
  }

  async #send(waiting: Waiting): Promise<void> {
    const { agent } = waiting;
    const found = await this.#context.stateOf(waiting);
    // A receiver that is up hears of every request, also of one that was answered while its notice awaited its turn.
    const state = found === 'closed' && waiting.failedBefore === this.#failedCalls ? 'waiting' : found;
    const webhook = this.#context.webhook();
    if (state !== 'waiting' || !webhook) {
      const why = state === 'expired' ? 'the request expired first' : 'the policy no longer has a webhook';
      this.#remove(waiting, state === 'closed' ? undefined : why);
      return;
    }
    const failure = await notify(webhook, waiting);
    this.#calledAt = performance.now();
    if (failure?.mayPass) this.#keep(waiting, webhook.url, failure);
    else {
      this.#outage = undefined;
      this.#remove(waiting, failure?.text);
    }
    const own = this.#byAgent.get(agent);
    if (own && this.#byAgent.delete(agent)) this.#byAgent.set(agent, own);
  }

  #keep(waiting: Waiting, url: string, failure: Failure): void {
    const calls = this.#outage?.url === url ? this.#outage.calls + 1 : 1;
    this.#outage = { url, failure, calls };
    this.#failedCalls++;
    // A stop does not wait for a receiver that is down, only for one that has named a time.
    if (this.#stopping && failure.retryAfterMs === undefined) this.#dropAll();
    else if (calls === 1) this.#context.say(`${failure.text}; the notice of request ${waiting.id} will be sent again`);
    const own = this.#byAgent.get(waiting.agent);
    if (++waiting.failures >= FAILURES_IN_FRONT && own?.[0] === waiting) own.push(...own.splice(0, 1));
  }

  #dropAll(): void {
    for (const waiting of [...this.#byAgent.values()].flat()) this.#remove(waiting, 'the gateway is stopping');
  }

  /** `why` is present if the notice is lost. */
  #remove(waiting: Waiting, why: string | undefined): void {
    const { id, agent } = waiting;
    const own = this.#byAgent.get(agent);
    if (!own?.includes(waiting)) return;
    own.splice(own.indexOf(waiting), 1);
    if (own.length === 0) this.#byAgent.delete(agent);
    const last = this.#outage ? `; at the last call, ${this.#outage.failure.text}` : '';
    if (why !== undefined) this.#context.say(`the webhook was not told of request ${id}: ${why}${last}`);
  }
}
