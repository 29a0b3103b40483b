import { cpSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import manifest from '../../../package.json' with { type: 'json' };
import { hopgateBin, ROOT, tempFolder } from '../../support/paths.ts';
import { run } from '../../support/process.ts';

const postinstall = (cwd: string): ReturnType<typeof run> => run('sh', ['-c', manifest.scripts.postinstall], { cwd });

function installedCopy(): string {
  const folder = tempFolder();
  cpSync(join(hopgateBin(), '..'), join(folder, 'bin'), { recursive: true });
  cpSync(join(ROOT, 'dist'), join(folder, 'dist'), { recursive: true, filter: (path) => !path.endsWith('.map') });
  return folder;
}

test('an install remakes a cache that another Node made, and keeps one that fits', async () => {
  const folder = installedCopy();
  const [stale, fitting] = [join(folder, 'dist/force.js.cache'), join(folder, 'dist/hook.js.cache')];
  // So that the other caches fit the Node that runs this test.
  await postinstall(folder);
  writeFileSync(stale, readFileSync(stale, 'latin1').replace(/^v\d\d/, 'v18'), 'latin1');
  const before = statSync(fitting).ino;

  expect(await postinstall(folder)).toMatchObject({ status: 0, stderr: '' });
  expect(readFileSync(stale, 'latin1').split(' ', 1)).toEqual([process.version]);
  expect(statSync(stale).mode & 0o022).toBe(0);
  expect(statSync(fitting).ino).toBe(before);
});

test('a cache that cannot be written is a warning, and the install goes on', async () => {
  const folder = installedCopy();
  rmSync(join(folder, 'dist/hook.js.cache'));
  mkdirSync(join(folder, 'dist/hook.js.cache'));
  const { status, stderr } = await postinstall(folder);
  expect(status).toBe(0);
  expect(stderr).toContain('hook gets no code cache');
});

test('before the first build, the script does nothing', async () => {
  expect(await postinstall(tempFolder())).toMatchObject({ status: 0, stdout: '', stderr: '' });
});
