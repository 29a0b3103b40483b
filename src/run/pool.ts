import type { Channel } from '../transport/channel.ts';
import type { Connection } from '../transport/connection.ts';
import { dial, inTime, unreachable, type Account } from '../transport/dial.ts';

/** sshd allows 10, but frees a slot a little after it has told us so. */
const SESSIONS_PER_CONNECTION = 8;
/** sshd starts to drop connections when 10 are logging in. */
const DIALS_PER_HOST = 4;
const IDLE_MS = 5 * 60_000;
/** How many idle connections an account keeps for that long. The rest go soon. */
const KEPT_WARM = 2;
const SPARE_IDLE_MS = 10_000;
const MAX_TRIES = 12;

/** One connection, from the moment it is asked for. */
interface PooledConnection {
  readonly connection: Promise<Connection>;
  /** Sessions that are promised, open, or not yet closed by the target. */
  load: number;
  capacity: number;
  /** Whether it has ever opened a session. */
  proven: boolean;
  idleTimer?: NodeJS.Timeout;
}

/** A session on a target, in which nothing has been started yet. */
export interface Lease {
  readonly channel: Channel;
  /** Closes the session without waiting for the command, which holds its slot for as long as it runs. */
  abandon(): void;
}

/** Warm connections to targets. Each belongs to one agent, so that agents never share a login. */
export class Pool {
  readonly #connections = new Map<string, Set<PooledConnection>>();
  readonly #dials = new Map<string, { active: number; readonly waiting: (() => void)[] }>();
  #retired = false;

  /**
   * Opens a session, on another connection if one turns out dead or full. That is safe because no command has been
   * sent yet; once one has, nothing is ever tried again.
   */
  async lease(agent: string, account: Account): Promise<Lease> {
    const pins = [account.key.blob, ...account.hostKeys].map((key) => key.toString('base64'));
    const key = JSON.stringify([agent, account.host, account.port, account.user, pins]);
    for (let tries = 1; ; tries++) {
      const pooled = this.#connectionWithRoom(key, account);
      clearTimeout(pooled.idleTimer);
      pooled.load++;
      const connection = await pooled.connection;
      const channel = await inTime(connection.transport, connection.openSession());
      if (typeof channel !== 'string') return this.#leaseOf(key, pooled, channel);

      if (!connection.transport.open) {
        // Whatever killed it has probably killed its idle siblings.
        for (const other of this.#connections.get(key) ?? []) if (other.load === 0) this.#drop(key, other);
      }
      // The target's MaxSessions is lower than usual.
      pooled.capacity = connection.transport.open ? connection.size : 0;
      this.#release(key, pooled);
      if (!pooled.proven || tries === MAX_TRIES) throw unreachable(account, channel);
    }
  }

  /** Closes idle connections now, and the others when their sessions end. */
  retire(): void {
    this.#retired = true;
    for (const [key, connections] of this.#connections)
      for (const pooled of connections) if (pooled.load === 0) this.#drop(key, pooled);
  }

  #leaseOf(key: string, pooled: PooledConnection, channel: Channel): Lease {
    pooled.proven = true;
    let held = true;
    const release = (): void => {
      if (held) this.#release(key, pooled);
      held = false;
    };
    void channel.left.then(() => {
      channel.close();
      if (!held) pooled.capacity++;
      release();
    });
    return {
      channel,
      abandon: () => {
        channel.close();
        if (held) pooled.capacity--;
        release();
      },
    };
  }

  #connectionWithRoom(key: string, account: Account): PooledConnection {
    const connections = this.#connections.get(key) ?? new Set();
    this.#connections.set(key, connections);
    for (const pooled of connections) if (pooled.load < pooled.capacity) return pooled;
    const pooled: PooledConnection = {
      connection: this.#dial(account),
      load: 0,
      capacity: SESSIONS_PER_CONNECTION,
      proven: false,
    };
    connections.add(pooled);
    const forget = (): void => {
      this.#forget(key, pooled);
    };
    pooled.connection.then(({ transport }) => transport.closed).then(forget, forget);
    return pooled;
  }

  async #dial(account: Account): Promise<Connection> {
    const host = `${account.host} ${account.port}`;
    const dials = this.#dials.get(host) ?? { active: 0, waiting: [] };
    this.#dials.set(host, dials);
    if (dials.active < DIALS_PER_HOST) dials.active++;
    else await new Promise<void>((resolve) => dials.waiting.push(resolve));
    try {
      return await dial(account);
    } finally {
      const next = dials.waiting.shift();
      if (next) next();
      else if (--dials.active === 0) this.#dials.delete(host);
    }
  }

  #release(key: string, pooled: PooledConnection): void {
    if (--pooled.load > 0) return;
    if (this.#retired || pooled.capacity <= 0) {
      this.#drop(key, pooled);
      return;
    }
    const rank = [...(this.#connections.get(key) ?? [])].indexOf(pooled);
    const drop = (): void => {
      this.#drop(key, pooled);
    };
    pooled.idleTimer = setTimeout(drop, rank < KEPT_WARM ? IDLE_MS : SPARE_IDLE_MS).unref();
  }

  #forget(key: string, pooled: PooledConnection): void {
    clearTimeout(pooled.idleTimer);
    const connections = this.#connections.get(key);
    if (connections?.delete(pooled) && connections.size === 0) this.#connections.delete(key);
  }

  #drop(key: string, pooled: PooledConnection): void {
    this.#forget(key, pooled);
    void pooled.connection.then(({ transport }) => {
      transport.close('this connection is no longer needed');
    });
  }
}
