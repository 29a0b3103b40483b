import { join } from 'node:path';
import { ESLint } from 'eslint';
import { expect, test } from 'vitest';
import { ROOT } from '../../support/paths.ts';

// The project's own config, without the type information that this rule does not need.
const eslint = new ESLint({
  cwd: ROOT,
  overrideConfig: { languageOptions: { parserOptions: { projectService: false } } },
  ruleFilter: ({ ruleId }) => ruleId === 'hopgate/imports',
});

async function problemsIn(file: string, text: string): Promise<string[]> {
  const [result] = await eslint.lintText(text, { filePath: join(ROOT, 'src', file) });
  return result?.messages.map(({ message }) => message) ?? ['not linted'];
}

test.each([
  ['judge/new.ts', "import type { Permit } from '../gate/gate.ts';", 'gate/gate.ts is not below judge/new.ts'],
  ['service/new.ts', "export * from '../doors/proxy/client.ts';", 'is not below'],
  ['model/new.ts', "await import('../shell/read.ts');", 'is not below'],
  ['model/new.ts', "type Read = typeof import('../shell/read.ts');", 'is not below'],
  ['model/new.ts', "import '../../test/support/paths.ts';", 'is not below'],
  ['model/new.ts', 'await import(name);', 'plain string'],
  ['elsewhere/new.ts', '', 'its place in LAYERS'],
  ['gate/hold.ts', "import type { Permit } from './gate.ts';", 'cycle: gate/hold.ts > gate/gate.ts > gate/hold.ts'],
  ['judge/new.ts', "import { readFile } from 'fs/promises';", 'may not use node:fs'],
  ['gate/new.ts', "import ssh2 from 'ssh2';", 'may not use ssh2'],
  ['console/new.ts', "import { spawn } from 'node:child_process';", 'may not use node:child_process'],
  ['console/new.ts', "process.getBuiltinModule('node:child_process');", 'may not use node:child_process'],
  ['console/new.ts', "require('../run/pool.ts');", 'is private'],
  ['console/new.ts', "import { createRequire } from 'node:module';", 'may not use node:module'],
  ['doors/proxy/new.ts', "import { Permit } from '../../gate/permit.ts';", 'is private'],
  ['doors/proxy/new.ts', "import { PermitTerms } from '../../gate/permit-terms.ts';", 'is private'],
  ['doors/proxy/new.ts', "import { PermitCopy } from '../../gate/permit-copy.ts';", 'is private'],
  ['doors/socket/wrapper.ts', "await import('../socket/../../gate/permit-copy.ts');", 'is private'],
  ['doors/force/new.ts', "import { supervise } from '../../run/supervise.ts';", 'is private'],
  ['doors/force/new.ts', "import { localLaunch } from '../../run/local.ts';", 'is private'],
  ['console/new.ts', "import { Pool } from '../run/pool.ts';", 'is private'],
  ['service/new.ts', "import { dial } from '../transport/dial.ts';", 'is private'],
  ['service/new.ts', "import { Mirrors } from '../git/mirror.ts';", 'is private'],
])('%s may not have %s', async (file, text, problem) => {
  expect(await problemsIn(file, text)).toEqual([expect.stringContaining(problem)]);
});

test.each([
  ['doors/force/new.ts', "import { execute } from '../../run/execute.ts';"],
  ['transfer/new.ts', "import type { PermitTerms } from '../gate/permit-terms.ts';"],
])('%s may have %s', async (file, text) => {
  expect(await problemsIn(file, text)).toEqual([]);
});
