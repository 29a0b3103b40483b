import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: { include: ['test/unit/**/*.test.ts'], testTimeout: 120_000, expect: { poll: { timeout: 20_000 } } },
});
