import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { RUN_OPTIONS, UNIT_PROJECTS } from '../support/projects.ts';

/** For `npm run test:unit`. */
export default defineConfig({ test: { ...RUN_OPTIONS, maxWorkers: availableParallelism(), projects: UNIT_PROJECTS } });
