import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { Chain } from '../../audit/chain.ts';
import { record } from '../../gate/context.ts';
import { EXIT } from '../../model/exit.ts';
import type { Reason } from '../../model/reasons.ts';
import { messageOf } from '../../model/text.ts';
import { chainFiles, type ChainFiles } from '../../policy/chain-files.ts';
import { say, type Service } from '../service.ts';
import { Follower } from './follower.ts';
import type { OpenRequest } from './open-requests.ts';
import { PushInquiry } from './push-inquiry.ts';

const FOLLOW_MS = 1000;

const CRASHED: Reason = {
  code: 'gateway-crashed',
  message: 'the gateway crashed, or stopped, before it recorded the end of this request, so its outcome is not known',
};

/**
 * Closes the requests that dead services left open, and finds out what became of each push whose result is not known.
 * It runs until the service stops, and never rejects. `inherited` resolves once the backlog has what they left unwritten.
 *
 * Once its predecessors have ended, a service that is not stopping is the only one alive, since no successor can start.
 * So it may close the requests of every other run, and it writes nothing after it has begun to stop.
 */
export async function recover(service: Service, inherited?: Promise<void>): Promise<void> {
  const recovery = new Recovery(service);
  let said: string | undefined;
  while (!service.stopping) {
    const failure = await recovery.step(inherited).then(() => undefined, messageOf);
    if (failure !== undefined && failure !== said) say(`warning: cannot read the log for open requests: ${failure}`);
    said = failure;
    await sleep(FOLLOW_MS);
  }
}

class Recovery {
  readonly #service: Service;
  /** The requests that this process has taken up. They stay open for as long as their records wait in the backlog. */
  readonly #handled = new WeakSet<OpenRequest>();
  #follower: Follower | undefined;

  constructor(service: Service) {
    this.#service = service;
  }

  async step(inherited?: Promise<void>): Promise<void> {
    const service = this.#service;
    const files = chainFiles(service.policy);
    const chain = service.settings.chains.get(files?.file ?? '');
    if (!files || !chain) return;
    const follower = await this.#followerOf(files, chain);
    await Promise.all([chain.predecessorsEnded, inherited]);
    // An end that waits in the backlog closes its request.
    const isWhole = service.backlog.failure === undefined;
    await follower.catchUp();
    const ownRuns = [...service.settings.chains.values()].map(({ run }) => run);
    for (const request of follower.requests.all) {
      const isLeft = !ownRuns.includes(request.run);
      if (isLeft && !isWhole) continue;
      if (this.#handled.has(request) || !(isLeft || (request.ended && request.refs.length > 0))) continue;
      this.#handled.add(request);
      void new PushInquiry(service, follower, request, isLeft).run((settled) => {
        if (!request.ended) this.#close(request, settled);
      });
      await nextTurn();
    }
    await this.#save(follower);
  }

  /** After a reload that names another log, the ends of the open requests go there. */
  async #followerOf({ file, headFile }: ChainFiles, chain: Chain): Promise<Follower> {
    const before = this.#follower;
    if (before?.file === file) return before;
    const follower = await Follower.open(file, `${headFile}.open`, chain.open());
    if (before) {
      await before.catchUp().catch(() => undefined);
      follower.requests.takeOver(before.requests);
      await this.#save(before);
    }
    return (this.#follower = follower);
  }

  async #save(follower: Follower): Promise<void> {
    // The file is a successor's by then. If saving fails, the next start only reads more.
    if (!this.#service.stopping) await follower.save(() => this.#service.log.sync()).catch(() => undefined);
  }

  #close({ requestId, agent, instance, step }: OpenRequest, settled: boolean): void {
    if (this.#service.stopping) return;
    const mayRun = step === 'run' || !settled;
    record(this.#service.log, {
      event: 'end',
      requestId,
      agent,
      instance,
      recovered: true,
      exitCode: EXIT.crashed,
      durationMs: 0,
      ...(mayRun && { stop: 'unconfirmed', stopDetail: 'the gateway did not see it end' }),
      reasons: [CRASHED],
    });
  }
}
