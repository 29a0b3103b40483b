import { defineConfig } from 'vitest/config';

/** For `npm run test:presets`. It unpacks 3 GB of Debian and takes many minutes, so `npm test` leaves it out. */
export default defineConfig({
  test: { include: ['test/e2e/strace/*.check.ts'], testTimeout: 1_800_000, hookTimeout: 1_800_000 },
});
