import type { Limits } from '../model/limits.ts';
import { Refusal } from '../model/reasons.ts';
import { afterSeconds } from '../model/timer.ts';
import type { Account, FirstSession } from '../transport/dial.ts';
import { PooledConnection, SESSIONS_PER_CONNECTION, type Lease } from './pooled-connection.ts';

/** How many idle connections are kept until they are too old. The rest go after SPARE_IDLE_SECONDS. */
const KEPT_WARM = 2;
const SPARE_IDLE_SECONDS = 10;

/** Ends one request's wait. */
type Waiter = (answer: Lease | Refusal) => void;

interface Timers {
  readonly age: NodeJS.Timeout;
  idle?: NodeJS.Timeout;
}

/** One agent's connections to one account, and its requests that wait for a session there, first come first served. */
export class SessionQueue {
  readonly agent: string;
  readonly account: Account;
  /** Connections that are being made for this queue. */
  dials = 0;
  readonly #limits: Limits;
  readonly #changed: () => void;
  readonly #waiters = new Set<Waiter>();
  readonly #connections = new Map<PooledConnection, Timers>();
  #capacity = SESSIONS_PER_CONNECTION;
  #keepsWarm = true;

  /** `changed` is called when the queue needs another connection, or has become empty. */
  constructor(agent: string, account: Account, limits: Limits, changed: () => void) {
    this.agent = agent;
    this.account = account;
    this.#limits = limits;
    this.#changed = changed;
  }

  get isEmpty(): boolean {
    return this.#waiters.size + this.#connections.size + this.dials === 0;
  }

  get needsDial(): boolean {
    return this.#unserved > this.dials * this.#capacity;
  }

  /** The requests for which no connection has room. */
  get #unserved(): number {
    let count = this.#waiters.size;
    for (const { opening } of this.#connections.keys()) count -= opening;
    return count;
  }

  wait(cancelled?: AbortSignal): Promise<Lease> {
    const { queueSeconds } = this.#limits;
    return new Promise((resolve, reject) => {
      const waiter: Waiter = (answer) => {
        this.#waiters.delete(waiter);
        clearTimeout(timer);
        cancelled?.removeEventListener('abort', leave);
        if (answer instanceof Refusal) reject(answer);
        else resolve(answer);
      };
      const giveUp = (refusal: Refusal): void => {
        waiter(refusal);
        this.#advance();
      };
      const leave = (): void => {
        giveUp(new Refusal('session-ended', 'the session was over before the command could start'));
      };
      const timer = afterSeconds(queueSeconds, () => {
        const message = `${this.account.host} had no session free in ${queueSeconds} seconds (limits.queueSeconds)`;
        giveUp(new Refusal('limit-exceeded', message, { try: 'again, with fewer commands at once' }));
      });
      this.#waiters.add(waiter);
      cancelled?.addEventListener('abort', leave);
      if (cancelled?.aborted) leave();
      else this.#advance();
    });
  }

  /** Refuses the requests for which no connection has room. */
  refuseUnserved(refusal: Refusal): void {
    const count = this.#unserved;
    if (count > 0) for (const waiter of [...this.#waiters].slice(-count)) waiter(refusal);
  }

  /** Takes a new connection, with its first session. */
  add({ connection, channel }: FirstSession): void {
    const pooled = new PooledConnection(connection, this.#capacity, {
      opened: (lease) => {
        const [first] = this.#waiters;
        if (first) first(lease);
        else lease.channel.close();
      },
      full: (capacity) => (this.#capacity = capacity),
      stalled: () => {
        // Whatever hit this connection has probably hit the others, and trying each in turn would add up.
        for (const each of this.#connections.keys()) each.retire();
        this.#advance();
      },
      changed: () => {
        this.#advance();
      },
    });
    const age = afterSeconds(this.#limits.upstreamSeconds, () => {
      pooled.retire();
      // The target's MaxSessions may have been raised.
      this.#capacity = SESSIONS_PER_CONNECTION;
      this.#advance();
    });
    this.#connections.set(pooled, { age });
    pooled.adopt(channel);
    this.#advance();
  }

  /** From now on a connection is closed as soon as it is idle. */
  retire(): void {
    this.#keepsWarm = false;
    this.#advance();
  }

  #advance(): void {
    let unserved = this.#unserved;
    let rank = 0;
    for (const [pooled, timers] of this.#connections) {
      for (; unserved > 0 && pooled.hasRoom; unserved--) void pooled.open();
      if (!pooled.isIdle) {
        clearTimeout(timers.idle);
        timers.idle = undefined;
      } else if (pooled.isSpent || !this.#keepsWarm) {
        this.#close(pooled, timers);
      } else if (++rank > KEPT_WARM) {
        timers.idle ??= afterSeconds(SPARE_IDLE_SECONDS, () => {
          this.#close(pooled, timers);
        });
      }
    }
    if (this.#unserved > 0 || this.isEmpty) this.#changed();
  }

  #close(pooled: PooledConnection, { age, idle }: Timers): void {
    clearTimeout(age);
    clearTimeout(idle);
    this.#connections.delete(pooled);
    pooled.close();
  }
}
