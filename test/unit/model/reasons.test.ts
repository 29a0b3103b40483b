import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { REASON_CODES } from '../../../src/model/reasons.ts';
import { ROOT } from '../../support/paths.ts';

test('the manual lists exactly the reason codes that there are', () => {
  const rows = readFileSync(join(ROOT, 'docs/reference/reasons.md'), 'utf8').match(/^\| `[^|]+/gm) ?? [];
  expect(rows.flatMap((row) => row.match(/[a-z-]+/g) ?? []).sort()).toEqual([...REASON_CODES].sort());
});
