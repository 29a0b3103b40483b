/** The code that decides, and where its tests are. Only tests that stay in one process take part: see runner.ts. */
export const AREAS: Readonly<Record<string, { readonly code: readonly string[]; readonly tests: readonly string[] }>> =
  {
    shell: {
      code: ['src/shell/**'],
      tests: [
        'test/shell',
        'test/policy/judge',
        'test/policy/login-shell',
        'test/policy/containers',
        'test/policy/presets-matching',
        'test/policy/presets.test',
      ],
    },
    ssh: {
      code: ['src/ssh/**'],
      tests: [
        'test/ssh',
        'test/policy/judge',
        'test/policy/identify',
        'test/hook',
        'test/shim',
        'test/audit/mask',
        'test/transfer/judge',
      ],
    },
    policy: {
      code: ['src/policy/*'],
      // Not the long tables of shell text and presets: every survivor would run them, and they are about other code.
      tests: [
        ...'containers destinations edit files findings gateways git growing identify judge.test load login-shell paths patterns reasons scope settings warnings'
          .split(' ')
          .map((name) => `test/policy/${name}`),
        'test/policy/presets-matching',
        'test/hook',
      ],
    },
    presets: {
      code: ['src/policy/presets/**'],
      tests: ['test/policy/presets', 'test/policy/containers', 'test/policy/login-shell'],
    },
    gate: { code: ['src/gate/**'], tests: ['test/gate'] },
    approvals: { code: ['src/approvals/**'], tests: ['test/approvals', 'test/gate'] },
    attribution: { code: ['src/attribution/**'], tests: ['test/attribution'] },
    transfer: { code: ['src/run/transfer/**'], tests: ['test/transfer'] },
    masking: { code: ['mask', 'leeway', 'code'].map((name) => `src/audit/${name}.ts`), tests: ['test/audit/mask'] },
    chain: {
      code: ['chain', 'head', 'link', 'lines', 'verify'].map((name) => `src/audit/${name}.ts`),
      tests: ['test/audit/chain', 'test/audit/verify'],
    },
  };
