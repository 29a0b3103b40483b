import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import tseslint from 'typescript-eslint';
import { imports } from './tools/lint/imports.js';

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
  {
    files: ['src/**/*.ts'],
    plugins: { hopgate: { rules: { imports } } },
    rules: {
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      'hopgate/imports': 'error',
      'no-restricted-imports': [
        'error',
        { name: 'shell-quote', allowImportNames: ['quote'], message: "shell-quote's parser misreads shell text." },
      ],
    },
  },
);
