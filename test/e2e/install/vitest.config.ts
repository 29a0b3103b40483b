import { defineConfig } from 'vitest/config';
import { RUN_OPTIONS, TIMEOUTS } from '../../support/projects.ts';

/** For .ci/packages. These tests install from the registry, so `npm test` leaves them out. They do not use dist. */
export default defineConfig({
  test: {
    ...TIMEOUTS,
    include: ['test/e2e/install/*.ci.ts'],
    globalSetup: [...RUN_OPTIONS.globalSetup, 'test/support/setup-openssh.ts'],
  },
});
