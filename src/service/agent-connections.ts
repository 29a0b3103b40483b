import type { Reason } from '../model/reasons.ts';
import { Tally } from '../model/tally.ts';
import type { Policy } from '../policy/policy.ts';

/** Counts the connections on which agents have logged in. An approver's are not counted, and never refused. */
export class AgentConnections {
  /** By `keyOf`, where a part that is left out stands for all. */
  readonly #open = new Tally();

  /** Counts one more. Returns the function that counts it down again. */
  add(agent: string, source: string): () => void {
    const keys = [keyOf(), keyOf(agent), keyOf('', source), keyOf(agent, source)];
    const releases = keys.map((key) => this.#open.add(key));
    return () => {
      for (const release of releases) release();
    };
  }

  /**
   * Returns the reason to refuse one more. At a limit, an agent is still let in until it has an equal part of that
   * limit, so the others cannot shut it out. The total therefore stays under twice the limit, plus one for each agent.
   */
  refusal(agent: string, source: string, { limits, agents }: Policy): Reason | undefined {
    for (const [limit, from] of [['connections', ''] as const, ['connectionsPerSource', source] as const]) {
      const own = this.#open.of(keyOf(agent, from));
      if (this.#open.of(keyOf('', from)) < limits[limit] || own < limits[limit] / agents.size) continue;
      return {
        code: 'limit-exceeded',
        message: `too many open connections, of which ${agent} has ${own} (limits.${limit})`,
        try: 'again once one of your connections has closed',
      };
    }
    return undefined;
  }
}

/** An agent's name has no blank in it. */
function keyOf(agent = '', source = ''): string {
  return `${agent} ${source}`;
}
