import type { RefUpdate } from '../model/request.ts';
import type { Policy } from '../policy/policy.ts';
import { accessTo, type HostKeys } from './access.ts';
import { hasForeignFolder } from './folders.ts';
import { Lane } from '../model/lane.ts';
import type { Mirrors } from './mirror.ts';
import { byHistory, byValue, tipsUpstream, type Finding } from './outcome.ts';
import type { Turns } from './turns.ts';

const TIMEOUT_MS = 60_000;

/** Asks upstreams about pushes whose answers were lost. It only reads, and so needs no permit. */
export class Questions {
  readonly #turns: Turns;
  readonly #mirrors: Mirrors;
  /** Apart from the turns, so that upstreams that are down hold up no push. */
  readonly #lane = new Lane(4);

  constructor(turns: Turns, mirrors: Mirrors) {
    this.#turns = turns;
    this.#mirrors = mirrors;
  }

  /** Whether a git that a dead service started may still be running. */
  async hasOrphans({ state }: Policy): Promise<boolean> {
    return state !== undefined && hasForeignFolder(`${state.folder}/git`);
  }

  /** `over` says that the push can no longer land. Rejects if the upstream cannot be asked. */
  async askUpstream(
    policy: Policy,
    upstream: HostKeys,
    repo: string,
    updates: readonly RefUpdate[],
    over: boolean,
  ): Promise<Map<RefUpdate, Finding>> {
    // No agent has such a name, so the questions about a repo take their turns as one more agent would.
    const claim = { agent: `about ${repo}`, signal: new AbortController().signal, large: false, memory: Infinity };
    const access = accessTo(repo, policy, upstream, claim);
    const tips = await this.#lane.run(claim.agent, claim.signal, () => {
      const turn = { ...claim, niceness: 5, outgrown: false, signal: AbortSignal.timeout(TIMEOUT_MS) };
      return this.#mirrors.withConnection(access, turn, (connected) => tipsUpstream(connected, updates));
    });
    const findings = new Map<RefUpdate, Finding>();
    for (const update of updates) {
      const finding = byValue(update, tips);
      if (finding && !(over && finding.result === 'pending')) findings.set(update, finding);
    }
    if (findings.size === updates.length) return findings;
    await this.#mirrors.withScratch(access, async (scratch) => {
      for (const update of updates.filter((each) => !findings.has(each)))
        findings.set(update, await this.#turns.take('local', claim, (turn) => byHistory({ ...scratch, turn }, update)));
    });
    return findings;
  }
}
