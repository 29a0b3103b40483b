import type { Channel } from '../transport/channel.ts';
import type { Connection } from '../transport/connection.ts';

/** sshd allows 10, but frees a slot a little after it has told us so. */
export const SESSIONS_PER_CONNECTION = 8;
/** sshd opens a session without any work, so a connection that takes this long may be dead. */
const STALL_MS = 1000;

/** A session on a target, in which nothing has been started yet. */
export interface Lease {
  readonly channel: Channel;
  /** The target has said that the key has one. */
  readonly hasForcedCommand: boolean;
  /** Closes the session without waiting for the command, which holds its slot for as long as it runs. */
  abandon(): void;
}

export interface PooledEvents {
  /** A session is open. The receiver must use it or abandon it. */
  opened(lease: Lease): void;
  /** The target takes no more than this many sessions on a connection. */
  full(capacity: number): void;
  /** A request for a session has had no answer in STALL_MS. */
  stalled(): void;
  /** There may be room, or nothing left to do. */
  changed(): void;
}

/** One connection that has logged in, and the count of its slots for sessions. */
export class PooledConnection {
  /** Sessions that have been asked for, and are still expected. */
  opening = 0;
  readonly #connection: Connection;
  readonly #events: PooledEvents;
  #capacity: number;
  /** Sessions that the target has not closed, including the abandoned ones. */
  #held = 0;
  #abandoned = 0;
  /** How many sessions have been closed, and how many of those before the latest request that the target answered. */
  #closed = 0;
  #freed = 0;
  #retired = false;

  constructor(connection: Connection, capacity: number, events: PooledEvents) {
    this.#connection = connection;
    this.#capacity = capacity;
    this.#events = events;
    void connection.transport.closed.then(() => {
      events.changed();
    });
  }

  get hasRoom(): boolean {
    return !this.isSpent && this.#held + this.opening < this.#capacity;
  }

  /** Nobody waits for it or reads from it. */
  get isIdle(): boolean {
    return !this.#connection.transport.open || (this.opening === 0 && this.#held === this.#abandoned);
  }

  /** It can start no session, now or when its running ones end. */
  get isSpent(): boolean {
    return this.#retired || !this.#connection.transport.open || this.#abandoned >= this.#capacity;
  }

  /** From now on it starts no session, not even one that has been asked for. Running ones finish. */
  retire(): void {
    this.#retired = true;
    this.opening = 0;
  }

  close(): void {
    this.#connection.transport.close('this connection is no longer needed');
  }

  /** Asks for one more session. */
  async open(): Promise<void> {
    const [closed, freed] = [this.#closed, this.#freed];
    this.opening++;
    const timer = setTimeout(() => {
      if (!this.#retired) this.#events.stalled();
    }, STALL_MS);
    const channel = await this.#connection.openSession();
    clearTimeout(timer);
    if (this.#retired) {
      if (typeof channel !== 'string') channel.close();
      return;
    }
    this.opening--;
    this.#freed = closed;
    if (typeof channel !== 'string') this.adopt(channel);
    // A refusal shows the target's MaxSessions only if the target has had time to free the slots of closed sessions.
    else if (this.#connection.transport.open && freed === this.#closed) {
      this.#capacity = this.#held;
      if (this.#held > 0) this.#events.full(this.#held);
    }
    this.#events.changed();
  }

  /** Counts a session that has just been opened, and hands it on. */
  adopt(channel: Channel): void {
    let state: 'leased' | 'abandoned' | 'closed' = 'leased';
    this.#held++;
    void channel.left.then(() => {
      channel.close();
      if (state === 'abandoned') this.#abandoned--;
      state = 'closed';
      this.#held--;
      this.#closed++;
      this.#events.changed();
    });
    this.#events.opened({
      channel,
      hasForcedCommand: this.#connection.transport.hasForcedCommand,
      abandon: () => {
        channel.close();
        if (state !== 'leased') return;
        state = 'abandoned';
        this.#abandoned++;
        this.#events.changed();
      },
    });
  }
}
