import type { Limits } from '../model/limits.ts';
import { Refusal } from '../model/reasons.ts';

const WORDS = { inflatedBytes: 'inflate to', scratchBytes: 'take up' };

type Amounts = Record<keyof typeof WORDS, number>;

/** One push's part of its agent's budgets. */
export interface Account {
  /** Throws a Refusal if the agent's pushes under way would pass the limit. */
  spend(key: keyof Amounts, bytes: number): void;
  /** Gives back all that the push has spent. */
  close(): void;
}

/** What the pushes that each agent has under way inflate to, and take up on disk. */
export class PushBudgets {
  readonly #agents = new Map<string, Amounts>();

  open(agent: string, limits: Limits): Account {
    const all = this.#agents.get(agent) ?? { inflatedBytes: 0, scratchBytes: 0 };
    const own = { inflatedBytes: 0, scratchBytes: 0 };
    this.#agents.set(agent, all);
    return {
      spend(key, bytes) {
        if (all[key] + bytes > limits[key]) {
          const message = `the pushes that ${agent} has under way ${WORDS[key]} more than ${limits[key]} bytes (limits.${key})`;
          throw new Refusal('limit-exceeded', message, { try: 'push it in smaller steps, one at a time' });
        }
        all[key] += bytes;
        own[key] += bytes;
      },
      close() {
        all.inflatedBytes -= own.inflatedBytes;
        all.scratchBytes -= own.scratchBytes;
      },
    };
  }
}
