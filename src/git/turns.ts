import { Refusal } from '../model/reasons.ts';
import { Lane } from '../model/lane.ts';

/** The bounds within which one step of a push runs git. */
export interface Turn {
  /** Only one large turn is under way at a time. */
  readonly large: boolean;
  /** The most that each process may allocate, in bytes. */
  readonly memory: number;
  readonly niceness: number;
  readonly signal?: AbortSignal;
  /** Set once the step has needed more memory. Whatever it then returns or throws is void. */
  outgrown: boolean;
}

/** Whose step it is, and what is known of its size beforehand. */
export interface Claim {
  readonly agent: string;
  readonly signal: AbortSignal;
  readonly large: boolean;
  /** limits.gitMemoryBytes */
  readonly memory: number;
}

/** What git, zlib and the C library say when an allocation fails. */
export const OUT_OF_MEMORY = /out of memory|cannot allocate memory|unable to create thread/i;

const SMALL_MEMORY = 64 * 1024 * 1024;

export function outOfMemory(
  what: string,
  memory: number,
  instead = 'push it in smaller steps, and keep large files out of git',
): Refusal {
  return new Refusal('limit-exceeded', `${what} more than ${memory} bytes of memory (limits.gitMemoryBytes)`, {
    try: instead,
  });
}

/** Ends a small turn, whose step then starts again in a large one. */
export function needLargeTurn(turn: Turn | undefined): void {
  if (!turn || turn.large) return;
  turn.outgrown = true;
  throw new Error('this step needs a large turn');
}

/** Bounds how many steps of all pushes run git at once. Small steps never wait for large ones. */
export class Turns {
  readonly #large = new Lane(1);
  /** Steps that wait for an upstream have lanes of their own, so that a slow one holds up no other step. */
  readonly #small = { local: new Lane(2), fetch: new Lane(4), publish: new Lane(4) };

  /** Runs a step that may be repeated: in a small turn, and if it outgrows that, in a large one. */
  async take<Result>(kind: 'local' | 'fetch', claim: Claim, step: (turn: Turn) => Promise<Result>): Promise<Result> {
    const { agent, signal } = claim;
    for (const large of claim.large ? [true] : [false, true]) {
      const turn = { ...boundsFor(large, claim.memory), signal };
      try {
        const result = await (large ? this.#large : this.#small[kind]).run(agent, signal, () => step(turn));
        if (!turn.outgrown) return result;
      } catch (error) {
        signal.throwIfAborted();
        if (!turn.outgrown) throw error;
      }
    }
    throw outOfMemory('the push takes', claim.memory);
  }

  /** Publishing is neither repeated nor stopped, so it may have all the memory, and its turn has no signal. */
  publish<Result>({ agent, signal, large, memory }: Claim, step: (turn: Turn) => Promise<Result>): Promise<Result> {
    const lane = large ? this.#large : this.#small.publish;
    return lane.run(agent, signal, () => step({ ...boundsFor(large, memory), memory }));
  }
}

function boundsFor(large: boolean, memory: number): Turn {
  return { large, memory: large ? memory : Math.min(memory, SMALL_MEMORY), niceness: large ? 5 : 3, outgrown: false };
}
