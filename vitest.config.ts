import { defineConfig } from 'vitest/config';
import { E2E_PROJECT, RUN_OPTIONS, UNIT_PROJECTS } from './test/support/projects.ts';

export default defineConfig({
  test: { ...RUN_OPTIONS, projects: [{ test: E2E_PROJECT }, ...UNIT_PROJECTS] },
});
