import { defineConfig } from 'vitest/config';
import { TIMEOUTS } from '../support/projects.ts';

// main.ts has done the set-up, and it watches the clock.
export default defineConfig({ test: { ...TIMEOUTS, include: ['test/**/*.test.ts'], testTimeout: 0 } });
