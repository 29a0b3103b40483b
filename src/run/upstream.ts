import { reasonOf } from '../gate/context.ts';
import type { FilePermit } from '../gate/file-permit.ts';
import type { Permit } from '../gate/gate.ts';
import { remoteLocationOf, type RemoteLocation } from '../judge/plan.ts';
import { EXIT } from '../model/exit.ts';
import type { JobOutput } from '../model/job-output.ts';
import type { RunResult } from '../model/run-result.ts';
import type { Policy, Target } from '../policy/policy.ts';
import { runTransfer } from '../transfer/transfer.ts';
import { readKeyring, type Keyring } from './keyring.ts';
import { Pool } from './pool.ts';
import type { Lease } from './pooled-connection.ts';
import { runPooledJob } from './pooled-job.ts';
import type { ProxyClient } from './proxy-client.ts';
import { relay } from './relay.ts';
import { startRemote } from './remote-program.ts';

/** The proxy's way to its targets. The keys and the pool are private, so only a permit can open a session. */
export class Upstream {
  readonly #keyring: Keyring;
  readonly #pool: Pool;

  /** Throws a `policy-invalid` refusal if a key cannot be read. A reload makes a new one. */
  constructor(policy: Policy) {
    this.#keyring = readKeyring(policy);
    this.#pool = new Pool(policy.limits);
  }

  get warnings(): readonly string[] {
    return this.#keyring.warnings;
  }

  hostKeysOf(target: Target, host: string): readonly Buffer[] {
    return this.#keyring.hostKeysOf(target, host);
  }

  /** Carries out a permit through the pool. Rejects only if the permit has been used. */
  async run(permit: Permit, client: ProxyClient): Promise<RunResult> {
    permit.start();
    const leaseSession = (): Promise<Lease> =>
      this.#lease(permit.request.caller.agent, remoteLocationOf(permit.plan), client.cancelled);
    try {
      switch (permit.plan.kind) {
        case 'command':
        case 'fetch':
          return await relay(permit, client, leaseSession);
        case 'transfer':
          return await runTransfer(permit, client, (choice) => startRemote(permit, leaseSession, client, { choice }));
        case 'receive':
        case 'publish':
          throw new Error('a push is never relayed');
      }
    } catch (error) {
      return { kind: 'failure', code: EXIT.unreachable, reason: reasonOf(error), started: false };
    }
  }

  /** Does a job on a target's files, through the agent's own connections. It needs no client. */
  async runFileJob(permit: FilePermit, cancelled: AbortSignal): Promise<JobOutput> {
    const terms = permit.start();
    return runPooledJob(terms, () => this.#lease(terms.agent, remoteLocationOf(terms), cancelled), cancelled);
  }

  #lease(agent: string, { target, host, user }: RemoteLocation, cancelled: AbortSignal): Promise<Lease> {
    return this.#pool.lease(agent, this.#keyring.accountOf(target, host, user), cancelled);
  }

  /** Closes idle connections now, and the others when their sessions end. */
  retire(): void {
    this.#pool.retire();
  }
}
