import type { Limits } from '../model/limits.ts';
import { Refusal } from '../model/reasons.ts';
import { Tally } from '../model/tally.ts';
import { messageOf } from '../model/text.ts';
import { dialSession, unreachable, type Account, type DialFailure } from '../transport/dial.ts';
import { SessionQueue } from './session-queue.ts';

/** By default sshd starts to drop connections when 10 are logging in. */
const MAX_DIALS = 4;
/** After the host has dropped a connection. The pause doubles until the host answers one. */
const FIRST_PAUSE_MS = 25;
const MAX_PAUSE_MS = 1000;
/** How long after the last request a host that does not answer is still tried. */
const OUTAGE_MS = 10_000;
/** How long an account is refused after a login there has hung. */
const STUCK_MS = 5000;

/** The host does not answer. Requests are refused at once, while one attempt at a time waits for it to come back. */
interface Outage {
  readonly refusal: Refusal;
  /** The attempts are made for this queue. */
  readonly queue: SessionQueue;
  until: number;
  isTrying: boolean;
}

function keyOf({ user, key, hostKeys }: Account): string {
  return JSON.stringify([user, ...[key.blob, ...hostKeys].map((blob) => blob.toString('base64'))]);
}

function passing(account: Account, why: string): Refusal {
  const { code, message } = unreachable(account, why).reason;
  return new Refusal(code, message, { try: "again in a few seconds, or tell the target's operator" });
}

/** Makes the connections to one host and port, a few at a time, taking agents in turn. */
export class HostDialer {
  readonly #limits: Limits;
  readonly #unused: () => void;
  /** By agent, and then by account. The agent whose turn comes next is first. */
  readonly #queues = new Map<string, Map<string, SessionQueue>>();
  /** The accounts at which a login has just hung. */
  readonly #stuck = new Map<string, Refusal>();
  readonly #dialsByAgent = new Tally();
  #dials = 0;
  #maxDials = MAX_DIALS;
  #answers = 0;
  /** Present while the host drops every connection. */
  #dropping: { readonly since: number; pauseMs: number } | undefined;
  #paused = false;
  #outage: Outage | undefined;
  #retired = false;

  /** `unused` is called when there is nothing left to remember of the host. */
  constructor(limits: Limits, unused: () => void) {
    this.#limits = limits;
    this.#unused = unused;
  }

  queueOf(agent: string, account: Account): SessionQueue {
    const queues = this.#queues.get(agent) ?? new Map<string, SessionQueue>();
    const key = keyOf(account);
    const queue = queues.get(key) ?? new SessionQueue(agent, account, this.#limits, this.#advance);
    this.#queues.set(agent, queues.set(key, queue));
    if (this.#outage) this.#outage.until = performance.now() + OUTAGE_MS;
    return queue;
  }

  retire(): void {
    this.#retired = true;
    for (const queues of [...this.#queues.values()]) for (const queue of queues.values()) queue.retire();
  }

  readonly #advance = (): void => {
    if (this.#outage) this.#keepTrying(this.#outage);
    for (const [agent, queues] of this.#queues) {
      for (const [key, queue] of queues) {
        const refusal = this.#outage?.refusal ?? this.#stuck.get(key);
        if (refusal) queue.refuseUnserved(refusal);
        if (queue.isEmpty && queue !== this.#outage?.queue) queues.delete(key);
      }
      if (queues.size === 0) this.#queues.delete(agent);
    }
    for (let queue = this.#nextTurn(); queue; queue = this.#nextTurn()) void this.#dial(queue);
    if (this.#dials > 0 || this.#paused) return;
    this.#maxDials = MAX_DIALS;
    this.#dropping = undefined;
    if (this.#queues.size + this.#stuck.size === 0) this.#unused();
  };

  #nextTurn(): SessionQueue | undefined {
    if (this.#paused || this.#dials >= this.#maxDials) return undefined;
    for (const [agent, queues] of this.#queues) {
      // One place is left for the others, in case this agent's logins hang.
      if (this.#dialsByAgent.of(agent) >= MAX_DIALS - 1) continue;
      const queue = [...queues.values()].find(({ needsDial }) => needsDial);
      if (!queue) continue;
      this.#queues.delete(agent);
      this.#queues.set(agent, queues);
      return queue;
    }
    return undefined;
  }

  #keepTrying(outage: Outage): void {
    if (outage.isTrying || this.#paused) return;
    if (this.#retired || performance.now() > outage.until) this.#outage = undefined;
    else void this.#dial(outage.queue, outage);
  }

  async #dial(queue: SessionQueue, outage?: Outage): Promise<void> {
    const answers = this.#answers;
    const release = this.#dialsByAgent.add(queue.agent);
    this.#dials++;
    queue.dials++;
    if (outage) outage.isTrying = true;
    const result = await dialSession(queue.account, this.#limits.connectSeconds, () => {
      this.#answers++;
      this.#outage = this.#dropping = undefined;
    }).catch((error: unknown): DialFailure => ({ kind: 'refused', why: messageOf(error) }));
    if (outage) outage.isTrying = false;
    queue.dials--;
    this.#dials--;
    release();
    if (result.kind === 'session') queue.add(result);
    // One connection that was lost on the way says nothing of a host that has answered another since.
    else if (result.kind !== 'silent' || answers === this.#answers) this.#failed(queue, result);
    this.#advance();
  }

  /** Every request that waits for the same host or account shares the failure, instead of having its own in turn. */
  #failed(queue: SessionQueue, { kind, why }: DialFailure): void {
    const { account } = queue;
    const key = keyOf(account);
    switch (kind) {
      case 'silent':
        this.#beginOutage(queue, why);
        return;
      case 'dropped':
        this.#slowDown(queue);
        return;
      case 'stuck':
        if (this.#stuck.has(key)) return;
        this.#stuck.set(key, passing(account, why));
        setTimeout(() => {
          this.#stuck.delete(key);
          this.#advance();
        }, STUCK_MS).unref();
        return;
      case 'refused':
        // Each request can learn this at once, so it is not remembered.
        this.#outage = undefined;
        for (const queues of this.#queues.values()) queues.get(key)?.refuseUnserved(unreachable(account, why));
    }
  }

  #beginOutage(queue: SessionQueue, why: string): void {
    const until = performance.now() + OUTAGE_MS;
    this.#outage ??= { refusal: passing(queue.account, why), queue, until, isTrying: false };
  }

  /** The host is probably past its MaxStartups. */
  #slowDown(queue: SessionQueue): void {
    const { connectSeconds } = this.#limits;
    const dropping = (this.#dropping ??= { since: performance.now(), pauseMs: FIRST_PAUSE_MS });
    this.#maxDials = Math.max(1, this.#dials);
    if (performance.now() - dropping.since >= connectSeconds * 1000)
      this.#beginOutage(queue, `it has closed every connection for ${connectSeconds} seconds (limits.connectSeconds)`);
    if (this.#paused) return;
    this.#paused = true;
    setTimeout(() => {
      this.#paused = false;
      this.#advance();
    }, dropping.pauseMs);
    dropping.pauseMs = Math.min(2 * dropping.pauseMs, MAX_PAUSE_MS);
  }
}
