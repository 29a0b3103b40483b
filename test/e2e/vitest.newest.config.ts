import { defineConfig } from 'vitest/config';
import { testsStartingWith } from '../support/paths.ts';
import { E2E_PROJECT, RUN_OPTIONS } from '../support/projects.ts';

/**
 * No real ssh, scp, sftp, rsync or git talks to hopgate in these tests, or is compared with it. Every other test outside
 * test/unit is repeated, so a new folder is included without an entry here.
 */
const WITHOUT_CLIENTS = [
  'e2e/approvals/store-outages',
  ...['cli', 'file', 'sinks-', 'syslog'].map((name) => `e2e/audit/${name}`),
  'e2e/cli/check',
  ...['account', 'rules', 'sshd'].map((name) => `e2e/doctor/${name}`),
  'e2e/hook/',
  'e2e/policy/',
  'e2e/proxy/systemd',
  'e2e/shell/',
  ...['judge', 'real-sizes'].map((name) => `e2e/transfer/${name}`),
  ...['audit', 'messages', 'policy', 'transfer'].map((name) => `fuzz/${name}`),
];

/** For .ci/newest. The quick tests of hopgate's start and of its databases run here too. */
export default defineConfig({
  test: {
    ...RUN_OPTIONS,
    projects: [
      {
        test: {
          ...E2E_PROJECT,
          exclude: [...E2E_PROJECT.exclude, ...WITHOUT_CLIENTS.flatMap((path) => testsStartingWith(`test/${path}`))],
        },
      },
    ],
  },
});
