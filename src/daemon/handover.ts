import { setTimeout as sleep } from 'node:timers/promises';
import type { Chain } from '../audit/chain.ts';
import { LockedError } from '../audit/lock.ts';
import { messageOf } from '../model/text.ts';
import type { Listener } from '../service/connection.ts';
import { say, type Service } from '../service/service.ts';

/** How long a start waits for a service that has not let go yet, since that one may be about to get SIGTERM. */
const WAIT_MS = 3000;
const POLL_MS = 50;
/** What a listener's refusal says when another process has the port or the socket. */
const IN_USE = /EADDRINUSE|another service listens there/;

/** Passes the log, the ports and the sockets from a service that stops to its successor. */
export class Handover {
  readonly #service: Service;
  #deadline: number | undefined;

  constructor(service: Service) {
    this.#service = service;
  }

  get #chains(): Chain[] {
    return [...this.#service.settings.chains.values()];
  }

  async takeLog(): Promise<void> {
    for (const chain of this.#chains) {
      // The first record tries again, and reports the cause.
      await this.#retry(
        () => chain.open(),
        (error) => error instanceof LockedError,
      ).catch(() => undefined);
      await chain.resume();
      if (chain.predecessorsEnded) this.#service.feeds.waitFor(chain.predecessorsEnded);
    }
  }

  open(listen: () => Promise<Listener>): Promise<Listener> {
    return this.#retry(listen, (error) => IN_USE.test(messageOf(error)));
  }

  /** Closes the doors now. The console and the metrics serve the drain until a successor wants their ports. */
  letGo(doors: readonly Listener[], others: readonly Listener[]): void {
    this.shareLog();
    for (const door of doors) door.close();
    const timer = setInterval(() => {
      // Without a chain, a successor has no way to ask.
      if (this.#chains.length > 0 && !this.#chains.some(({ hasSuccessor }) => hasSuccessor)) return;
      clearInterval(timer);
      for (const listener of others) listener.close();
    }, POLL_MS);
  }

  shareLog(): void {
    for (const chain of this.#chains) {
      try {
        chain.share();
      } catch (error) {
        say(`warning: a successor cannot start until this process has ended: ${messageOf(error)}`);
      }
    }
  }

  async #retry<Result>(attempt: () => Promise<Result> | Result, isTaken: (error: unknown) => boolean): Promise<Result> {
    for (;;) {
      try {
        const result = await attempt();
        // The predecessor has begun to let go, and gets the whole time for the rest.
        this.#deadline = undefined;
        return result;
      } catch (error) {
        if (!isTaken(error)) throw error;
        if (this.#deadline === undefined) this.#service.debug?.(`waiting: ${messageOf(error)}`);
        this.#deadline ??= performance.now() + WAIT_MS;
        if (performance.now() > this.#deadline) throw error;
      }
      await sleep(POLL_MS);
    }
  }
}
