import { DEFAULT_LIMITS, type Limits } from '../model/limits.ts';
import type { Account } from '../transport/dial.ts';
import { HostDialer } from './host-dialer.ts';
import type { Lease } from './pooled-connection.ts';

/** Warm connections to targets. Each belongs to one agent, so that agents never share a login or a session's slot. */
export class Pool {
  readonly #limits: Limits;
  readonly #hosts = new Map<string, HostDialer>();
  #retired = false;

  constructor(limits: Limits = DEFAULT_LIMITS) {
    this.#limits = limits;
  }

  /**
   * Resolves with an open session, or rejects with a Refusal. Connections that turn out dead or full are replaced
   * meanwhile. That is safe because no command has been sent yet; once one has, nothing is ever tried again.
   */
  lease(agent: string, account: Account, cancelled?: AbortSignal): Promise<Lease> {
    const address = `${account.host} ${account.port}`;
    const forget = (): void => {
      if (this.#hosts.get(address) === host) this.#hosts.delete(address);
    };
    const host: HostDialer = this.#hosts.get(address) ?? new HostDialer(this.#limits, forget);
    this.#hosts.set(address, host);
    const lease = host.queueOf(agent, account).wait(cancelled);
    if (this.#retired) host.retire();
    return lease;
  }

  /** Closes idle connections now, and the others when their sessions end. Requests that wait are still served. */
  retire(): void {
    this.#retired = true;
    for (const host of this.#hosts.values()) host.retire();
  }
}
