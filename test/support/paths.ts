import { mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export const ROOT = join(import.meta.dirname, '..', '..');

/** The test files under a folder. The folder and the results are relative to the root. */
export function testFiles(folder = 'test'): string[] {
  return readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.test.ts'))
    .map((name) => `${folder}/${name}`)
    .sort();
}

/** Throws if there is none, so that a list of paths cannot go stale unnoticed. */
export function testsStartingWith(prefix: string): string[] {
  const files = testFiles().filter((file) => file.startsWith(prefix));
  if (files.length === 0) throw new Error(`No test file's path starts with ${prefix}`);
  return files;
}

/** The launcher. Throws where this test run's build failed, so that no test passes on an older build. */
export function hopgateBin(): string {
  const failure = process.env.HOPGATE_TEST_BUILD_FAILURE;
  if (failure) throw new Error(`The build failed:\n${failure}`);
  return join(ROOT, 'bin', 'hopgate');
}

/**
 * A private folder by its real path, which passes the policy's permission check. Under vitest it is removed when the
 * run ends; elsewhere call `removeFolder`.
 */
export function tempFolder(): string {
  return realpathSync(mkdtempSync(join(process.env.HOPGATE_TEST_FOLDER ?? tmpdir(), 'hopgate-')));
}

export function removeFolder(folder: string): void {
  rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
}
