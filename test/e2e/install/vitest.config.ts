import { defineConfig } from 'vitest/config';
import base from '../../../vitest.config.ts';

/** For .ci/packages. These tests install from the registry and take minutes, so `npm test` leaves them out. */
export default defineConfig({ test: { ...base.test, include: ['test/e2e/install/*.ci.ts'] } });
