// Stands in for vitest's describe, test and hooks, so that the runner can call one test again and again.
import { format } from 'node:util';

type Callback = (...args: never[]) => unknown;

interface Suite {
  readonly name: string;
  readonly beforeAll: Callback[];
  readonly afterAll: Callback[];
  readonly beforeEach: Callback[];
  readonly afterEach: Callback[];
}

export interface Test {
  readonly name: string;
  /** Outermost first. */
  readonly suites: readonly Suite[];
  readonly work: Callback;
}

export const tests: Test[] = [];
const open: Suite[] = [];
const started = new Set<Suite>();
let finishers: Callback[] = [];

export async function collect(name: string, load: () => unknown): Promise<void> {
  open.push({ name, beforeAll: [], afterAll: [], beforeEach: [], afterEach: [] });
  await load();
  open.pop();
}

function tabled(add: (name: string, work: Callback) => void) {
  const over =
    (spreads: boolean) => (rows: Iterable<unknown>) => (name: string, work: (...args: unknown[]) => unknown) => {
      for (const row of rows) {
        const args: unknown[] = spreads && Array.isArray(row) ? row : [row];
        add(format(name, ...args).slice(0, 200), () => work(...args));
      }
    };
  // Options, such as a timeout, may stand before the work.
  const one = (name: string, ...rest: unknown[]): void => {
    add(name, rest.find((each) => typeof each === 'function') as Callback);
  };
  return Object.assign(one, { each: over(true), for: over(false) });
}

export const describe = tabled((name, work) => {
  open.push({ name, beforeAll: [], afterAll: [], beforeEach: [], afterEach: [] });
  work();
  open.pop();
});

export const test = tabled((name, work) => {
  tests.push({ name: [...open.map((suite) => suite.name), name].join(' > '), suites: [...open], work });
});

const hook = (key: Exclude<keyof Suite, 'name'>) => (work: Callback) => open.at(-1)?.[key].push(work);
export const [beforeAll, afterAll, beforeEach, afterEach] = [
  hook('beforeAll'),
  hook('afterAll'),
  hook('beforeEach'),
  hook('afterEach'),
];
export const onTestFinished = (work: Callback): number => finishers.push(work);
export { test as it };
export { expect, vi } from 'vitest';

/** A suite is set up once, before its first test. */
export async function prepare({ suites }: Test): Promise<void> {
  for (const suite of suites.filter((each) => !started.has(each))) {
    started.add(suite);
    for (const work of suite.beforeAll) await work();
  }
}

export async function perform({ suites, work }: Test): Promise<void> {
  finishers = [];
  for (const each of suites.flatMap((suite) => suite.beforeEach)) await each();
  await work();
}

/** Also after a test that never ended. */
export async function finish({ suites }: Test): Promise<void> {
  for (const work of [...finishers, ...suites.flatMap((suite) => suite.afterEach)].reverse()) await work();
}

export async function tearDown(): Promise<void> {
  for (const work of [...started].flatMap((suite) => suite.afterAll).reverse()) await work();
}
