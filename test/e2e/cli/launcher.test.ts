import { chmodSync, cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { hopgateBin, ROOT, tempFolder } from '../../support/paths.ts';
import { run } from '../../support/process.ts';

let folder: string;
let bundle: string;
let cache: string;

const printing = (word: string): string => `(function () { process.stdout.write('${word}'); })`;
const launch = (): ReturnType<typeof run> => run(process.execPath, [join(folder, 'bin/hopgate')]);

beforeEach(() => {
  folder = tempFolder();
  bundle = join(folder, 'dist/main.js');
  cache = `${bundle}.cache`;
  cpSync(dirname(hopgateBin()), join(folder, 'bin'), { recursive: true });
  mkdirSync(join(folder, 'dist'));
});

/** Leaves a bundle that prints `source` and a cache that prints `cached`, so that the output tells which one ran. */
async function buildTelltale(): Promise<void> {
  writeFileSync(bundle, printing('cached'));
  const script = `fs.writeFileSync('dist/main.js.cache', require('./bin/hopgate').start('dist/main.js')())`;
  await run(process.execPath, ['-e', script], { cwd: folder });
  writeFileSync(bundle, printing('source'));
  editCache((text) => text.replace(printing('cached'), printing('source')));
}

function editCache(edit: (text: string) => string): void {
  writeFileSync(cache, edit(readFileSync(cache, 'latin1')), 'latin1');
}

test('before a build, it says how to build', async () => {
  const result = await launch();
  expect(result.status).toBe(70);
  expect(result.stderr).toContain('not built yet');
});

test('it finds its bundle through a link, as npm installs it, and writes no cache', async () => {
  writeFileSync(bundle, printing('source'));
  const link = join(tempFolder(), 'hopgate');
  symlinkSync(join(folder, 'bin/hopgate'), link);
  expect((await run(link, [])).stdout).toBe('source');
  expect(readdirSync(join(folder, 'dist'))).toEqual(['main.js']);
});

test('a cache for this bundle and this Node is used', async () => {
  await buildTelltale();
  expect((await launch()).stdout).toBe('cached');
});

test.each<[string, (text: string) => string]>([
  ['of another bundle of the same length', (text) => text.replace(printing('source'), printing('cached'))],
  ['of another Node', (text) => text.replace(/^v\d\d/, 'v18')],
  ['cut in its header', (text) => text.slice(0, 20)],
  ['cut in its code', (text) => text.slice(0, -40)],
])('a cache %s is ignored', async (_, edit) => {
  await buildTelltale();
  editCache(edit);
  expect(await launch()).toMatchObject({ status: 0, stdout: 'source' });
});

test('a cache that more people can write than the bundle is ignored', async () => {
  await buildTelltale();
  chmodSync(cache, 0o646);
  expect((await launch()).stdout).toBe('source');
});

test.each(['check', 'force', 'force.socket', 'hook'])(
  'the warm-up of %s left a cache for the current bundle',
  (name) => {
    const file = join(ROOT, 'dist', `${name}.js`);
    expect(readFileSync(`${file}.cache`).includes(readFileSync(file))).toBe(true);
  },
);
