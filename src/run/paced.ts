import { Transform, type Readable } from 'node:stream';

/** How long all paced streams together may work before the process attends to anything else. */
const TURN_MS = 3;
/** A stream is taken in pieces, which shrink while they take longer than a turn. */
const MIN_PIECE = 2048;
const MAX_PIECE = 65_536;

/** The pieces that wait, by agent. The agent whose turn is next comes first. */
const waiting = new Map<string, (() => void)[]>();
/** Undefined while no turn is under way. */
let spentMs: number | undefined;

function work(): void {
  if (spentMs === undefined) {
    spentMs = 0;
    setImmediate(() => {
      spentMs = undefined;
      if (waiting.size > 0) work();
    });
  }
  for (const [agent, steps] of waiting) {
    if (spentMs >= TURN_MS) return;
    const startedAt = performance.now();
    steps.shift()?.();
    spentMs += performance.now() - startedAt;
    waiting.delete(agent);
    if (steps.length > 0) waiting.set(agent, steps);
  }
}

/**
 * Passes each piece of `from` to `take`, which pushes what goes on. Output that is dense with secrets is slow to search,
 * so the agents take turns, and leave time for other sessions and for approvers.
 */
export function paced(agent: string, from: Readable, take: (piece: Buffer) => void, end?: () => void): Transform {
  let size = MAX_PIECE / 4;
  const enqueue = (chunk: Buffer, done: () => void): void => {
    const steps = waiting.get(agent) ?? [];
    waiting.set(agent, steps);
    steps.push(() => {
      const [piece, rest, startedAt] = [chunk.subarray(0, size), chunk.subarray(size), performance.now()];
      take(piece);
      const isSlow = performance.now() - startedAt > TURN_MS;
      size = isSlow ? Math.max(MIN_PIECE, size >> 1) : Math.min(MAX_PIECE, size + MIN_PIECE);
      if (rest.length > 0) enqueue(rest, done);
      else done();
    });
  };
  return from.pipe(
    new Transform({
      transform(chunk: Buffer, _, done) {
        enqueue(chunk, done);
        // Not at once, since `done` may bring the next chunk from within `work`.
        process.nextTick(work);
      },
      flush(done) {
        end?.();
        done();
      },
    }),
  );
}
