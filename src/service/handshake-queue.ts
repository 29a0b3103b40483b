import type { Duplex } from 'node:stream';

/** How long handshakes may work before the process attends to anything else. */
const TURN_MS = 1;
/** The longest that handshakes wait while new connections keep arriving. */
const MAX_DEFER_MS = 8;
/** A login takes fewer reads than this. A client that needs more waits behind the new connections of its source. */
const USUAL_READS = 24;
/** The reads up to the end of a key exchange. */
const EXCHANGE_READS = 3;

export interface QueuedStream {
  /** How far the handshake has got. Infinity while it is the gateway that keeps the client waiting. */
  readonly progress: () => number;
  /** From now on the stream flows freely. */
  release(): void;
}

type Read = () => void;

/**
 * A key exchange costs milliseconds, and anybody can ask for one. So the input of connections that have not logged in
 * is read in short turns, one source after another. Within a source, handshakes that have begun go before new ones.
 */
export class HandshakeQueue {
  readonly #bySource = new Map<string, { readonly begun: Set<Read>; readonly fresh: Set<Read> }>();
  readonly #maxPending: () => number;
  #waiting = 0;
  #scheduled = false;
  #hasArrivals = false;
  #workedAt = 0;

  constructor(maxPending: () => number) {
    this.#maxPending = maxPending;
  }

  /** Call it before anything listens for the stream's data. */
  add(stream: Duplex, source: string): QueuedStream {
    let [reads, queued] = [0, false];
    const read = (): void => {
      queued = false;
      // This emits all that has arrived as one `data` event.
      if (!stream.destroyed && stream.read() !== null) reads++;
    };
    const onReadable = (): void => {
      if (queued) return;
      queued = true;
      this.#enqueue(source, reads > 0 && reads < USUAL_READS ? 'begun' : 'fresh', read);
    };
    // A stream does not flow while it has a listener for this event.
    stream.on('readable', onReadable);
    this.#hasArrivals = true;
    return {
      progress: () => (queued ? Infinity : Math.min(reads, EXCHANGE_READS)),
      release: () => stream.off('readable', onReadable),
    };
  }

  #enqueue(source: string, kind: 'begun' | 'fresh', read: Read): void {
    const own = this.#bySource.get(source) ?? { begun: new Set(), fresh: new Set() };
    own[kind].add(read);
    this.#bySource.set(source, own);
    this.#waiting++;
    this.#schedule();
  }

  #schedule(): void {
    if (this.#scheduled || this.#waiting === 0) return;
    this.#scheduled = true;
    setImmediate(() => {
      this.#scheduled = false;
      if (!this.#defers()) this.#work();
      this.#hasArrivals = false;
      this.#schedule();
    });
  }

  /**
   * Node accepts one connection for each turn of the event loop, and the kernel's queue is not fair to sources. So
   * accepting goes first, until so many wait here that they would be dropped before their turn.
   */
  #defers(): boolean {
    const hasRoom = this.#waiting < this.#maxPending() / 2;
    return this.#hasArrivals && hasRoom && performance.now() - this.#workedAt < MAX_DEFER_MS;
  }

  #work(): void {
    const ends = performance.now() + TURN_MS;
    // A source that is put back goes to the end, and this loop comes to it again.
    for (const [source, own] of this.#bySource) {
      const reads = own.begun.size > 0 ? own.begun : own.fresh;
      const [read] = reads;
      if (read) reads.delete(read);
      this.#waiting--;
      this.#bySource.delete(source);
      if (own.begun.size + own.fresh.size > 0) this.#bySource.set(source, own);
      read?.();
      if ((this.#workedAt = performance.now()) >= ends) return;
    }
  }
}
