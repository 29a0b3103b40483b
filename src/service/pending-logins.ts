import type { Duplex } from 'node:stream';

/** A connection that has not logged in. */
export interface PendingLogin {
  /** Its address, or what stands for one. */
  readonly source: string;
  readonly stream: Duplex;
  /** Grows as its login goes on. Of the oldest connections, the one that has got least far is dropped first. */
  progress(): number;
  /** Tells the client why it is being dropped. */
  dropped(message: string): void;
}

/** Bounds the connections that have not logged in. A new one is always taken, and an old one dropped for it. */
export class PendingLogins {
  /** Each source's connections, oldest first. */
  readonly #bySource = new Map<string, Set<PendingLogin>>();
  readonly #limit: () => number;
  #size = 0;

  constructor(limit: () => number) {
    this.#limit = limit;
  }

  get size(): number {
    return this.#size;
  }

  /** Counts a connection until it closes. Returns the function to call once it has logged in. */
  add(login: PendingLogin): () => void {
    while (this.#size >= this.#limit()) this.#dropOne(login.source);
    this.#bySource.set(login.source, (this.#bySource.get(login.source) ?? new Set()).add(login));
    this.#size++;
    const release = (): void => {
      this.#remove(login);
    };
    login.stream.once('close', release);
    return release;
  }

  #remove(login: PendingLogin): void {
    const own = this.#bySource.get(login.source);
    if (own?.delete(login)) this.#size--;
    if (own?.size === 0) this.#bySource.delete(login.source);
  }

  /** The source with the most connections loses one, so a flood pushes out only its own. */
  #dropOne(arriving: string): void {
    let [most, largest] = [0, new Set<PendingLogin>()];
    for (const [source, own] of this.#bySource) {
      // The newcomer counts too, which settles a tie against its source.
      const count = own.size + (source === arriving ? 1 : 0);
      if (count > most) [most, largest] = [count, own];
    }
    const oldest = [...largest].slice(0, Math.ceil(largest.size / 4));
    const login = oldest.reduce((least, next) => (next.progress() < least.progress() ? next : least));
    this.#remove(login);
    login.dropped(`${this.#limit()} connections have not logged in, and the oldest go first (limits.pendingLogins)`);
    // The message has gone out by then. Waiting for the client to close would let a flood use up the descriptors.
    setImmediate(() => login.stream.destroy());
  }
}
