import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { E2E_PROJECT, RUN_OPTIONS, UNIT_PROJECTS } from './test/support/projects.ts';

export default defineConfig({
  // More workers than cores, since many end-to-end tests wait for a timeout of the product's.
  test: { ...RUN_OPTIONS, maxWorkers: availableParallelism() + 2, projects: [{ test: E2E_PROJECT }, ...UNIT_PROJECTS] },
});
