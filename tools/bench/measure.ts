export interface Benchmark {
  readonly summary: string;
  /** Gets a private folder, and returns the lines to print. */
  readonly run: (folder: string) => Promise<string[]>;
}

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? NaN;
}

/** The median milliseconds of each job. The jobs take turns, so that a busy moment slows them all alike. */
export async function interleaved<Name extends string>(
  rounds: number,
  jobs: Record<Name, () => unknown>,
): Promise<Record<Name, number>> {
  const runs = Object.entries<() => unknown>(jobs).map(([name, job]) => ({ name, job, times: [] as number[] }));
  for (let round = 0; round <= rounds; round++) {
    for (const { job, times } of runs) {
      const began = performance.now();
      await job();
      // Round 0 fills the file cache.
      if (round > 0) times.push(performance.now() - began);
    }
  }
  return Object.fromEntries(runs.map(({ name, times }) => [name, median(times)])) as Record<Name, number>;
}
