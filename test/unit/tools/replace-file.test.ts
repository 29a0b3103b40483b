import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { replaceFile } from '../../../tools/build/replace-file.ts';
import { tempFolder } from '../../support/paths.ts';

test('all accounts can read a file that was written under a strict umask', () => {
  const file = join(tempFolder(), 'force.js.cache');
  const umask = process.umask(0o077);
  try {
    replaceFile(file, 'code');
  } finally {
    process.umask(umask);
  }
  expect(statSync(file).mode & 0o777).toBe(0o644);
});
