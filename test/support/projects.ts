// The parts that the vitest configs share.
import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { ROOT, testFiles } from './paths.ts';

export const RUN_OPTIONS = {
  globalSetup: ['test/support/setup-environment.ts'],
  // More workers than cores, since many end-to-end tests wait for one of hopgate's timeouts.
  maxWorkers: availableParallelism() + 2,
};

/** Generous, since no test measures speed and a shared machine can be slow. */
export const TIMEOUTS = { testTimeout: 120_000, hookTimeout: 120_000, expect: { poll: { timeout: 20_000 } } };

/** All tests outside test/unit. vitest runs a project's set-up only if it runs one of the project's files. */
export const E2E_PROJECT = {
  ...TIMEOUTS,
  name: 'e2e',
  include: ['test/**/*.test.ts'],
  exclude: ['test/unit/**'],
  globalSetup: ['test/support/setup-e2e.ts'],
};

const mocking = testFiles('test/unit').filter((file) =>
  /\bvi\.(?:mock|doMock)\(/.test(readFileSync(join(ROOT, file), 'utf8')),
);

/** Loading src takes longer than most unit tests, so their files share a worker's modules, unless they replace one. */
export const UNIT_PROJECTS = [
  { test: { ...TIMEOUTS, name: 'unit', include: ['test/unit/**/*.test.ts'], exclude: mocking, isolate: false } },
  { test: { ...TIMEOUTS, name: 'unit-isolated', include: mocking } },
];
