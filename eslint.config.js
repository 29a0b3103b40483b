import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import tseslint from 'typescript-eslint';

/** Folders under src, top to bottom. A folder imports only from the rows below its own. */
const LAYERS = [
  ['cli'],
  ['doors'],
  ['git'],
  ['run'],
  ['gate'],
  ['approvals'],
  ['audit'],
  ['policy', 'transport'],
  ['ssh', 'attribution'],
  ['shell'],
  ['model'],
];

/** Libraries that one folder wraps for everybody else. */
const OWNERS = {
  unbash: 'shell',
  pino: 'audit',
  zod: 'policy',
  yaml: 'policy',
  ssh2: 'transport',
  libsql: 'approvals',
  pg: 'approvals',
  diff: 'doors',
};

const PURE = ['model', 'shell', 'ssh', 'attribution'];

function importRules(folder, row) {
  const above = LAYERS.slice(0, row + 1)
    .flat()
    .filter((other) => other !== folder);
  const patterns = [
    ...above.map((other) => ({ regex: `^(\\.\\./)+${other}/`, message: `${folder} is not above ${other}.` })),
    ...Object.entries(OWNERS)
      .filter(([, owner]) => owner !== folder)
      .map(([library, owner]) => ({ regex: `^${library}(/|$)`, message: `Only src/${owner} uses ${library}.` })),
    { regex: '/gate/permit', message: 'Only the gate makes a Permit. Its type comes from gate.ts.' },
    ...(folder === 'doors'
      ? []
      : [{ regex: '/permit-copy', allowTypeImports: true, message: 'Only the socket door makes one.' }]),
    { regex: '^shell-quote', allowImportNames: ['quote'], message: "shell-quote's parser misreads shell text." },
    ...(PURE.includes(folder) ? [{ regex: '^node:(fs|child_process)', message: `${folder} does no I/O.` }] : []),
  ];
  return { files: [`src/${folder}/**`], rules: { 'no-restricted-imports': ['error', { patterns }] } };
}

export default defineConfig(
  { ignores: ['dist', '.cache', 'reports', '.stryker-*'] },
  js.configs.recommended,
  {
    files: ['**/*.ts'],
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/switch-exhaustiveness-check': ['error', { considerDefaultExhaustiveForUnions: true }],
    },
  },
  { files: ['src/**'], rules: { '@typescript-eslint/explicit-module-boundary-types': 'error' } },
  LAYERS.flatMap((folders, row) => folders.map((folder) => importRules(folder, row))),
);
