import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import tseslint from 'typescript-eslint';

/** The folders under src, top to bottom. A folder imports only from those below it. */
const LAYERS = [
  'cli',
  'doctor',
  'setup',
  'history',
  'shim',
  'daemon',
  'console',
  'doors',
  'service',
  'git',
  'run',
  'transfer',
  'gate',
  'approvals',
  'audit',
  'config',
  'judge',
  'policy',
  'secrets',
  'transport',
  'ssh',
  'attribution',
  'shell',
  'model',
];

const unlisted = readdirSync(join(import.meta.dirname, 'src')).filter((name) => !LAYERS.includes(name));
if (unlisted.length > 0) throw new Error(`Give src/${unlisted[0]} its place in LAYERS.`);

/** The folders that may use each library. */
const OWNERS = {
  unbash: ['shell'],
  pino: ['audit'],
  zod: ['config'],
  yaml: ['config', 'setup'],
  ssh2: ['transport'],
  libsql: ['approvals'],
  pg: ['approvals'],
  diff: ['console'],
};

const PURE = ['judge', 'secrets', 'ssh', 'attribution', 'shell', 'model'];

function importRules(folder, row) {
  const patterns = [
    ...LAYERS.slice(0, row).map((other) => ({
      regex: `^(\\.\\./)+${other}/`,
      message: `${folder} is not above ${other}.`,
    })),
    ...Object.entries(OWNERS)
      .filter(([, owners]) => !owners.includes(folder))
      .map(([library, owners]) => ({ regex: `^${library}(/|$)`, message: `Only ${owners.join(' and ')} may use it.` })),
    { regex: '/gate/permit\\.ts', message: 'Only the gate makes a Permit. Its type comes from gate.ts.' },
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
  LAYERS.map(importRules),
);
