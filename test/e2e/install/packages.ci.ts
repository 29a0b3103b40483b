import * as fs from 'node:fs';
import { delimiter, join, relative } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import manifest from '../../../package.json' with { type: 'json' };
import { COMMANDS } from '../../../src/cli/commands.ts';
import { ROOT, tempFolder } from '../../support/paths.ts';
import { run } from '../../support/process.ts';
import { linesUnder } from './readme.ts';
import { KINDS, trial } from './trial.ts';
import { walk } from './walk.ts';

/** Without the checkout's tools, which `npx` puts on PATH. */
const PATH = (process.env.PATH ?? '')
  .split(delimiter)
  .filter((folder) => !folder.includes('node_modules'))
  .join(delimiter);

/** Whatever npm installs globally goes to `prefix`. */
async function sh(line: string, cwd: string, prefix: string): Promise<void> {
  const env = {
    PATH,
    NODE_EXTRA_CA_CERTS: process.env.HOPGATE_TEST_REGISTRY_CA,
    npm_config_prefix: prefix,
    npm_config_audit: 'false',
    npm_config_prefer_offline: 'true',
  };
  const { status, stderr } = await run('sh', ['-ec', line], { cwd, env, timeoutMs: 600_000 });
  expect(status, `${line}\n${stderr}`).toBe(0);
  expect(stderr).not.toContain('EBADENGINE');
}

/** The files as they are now, as a fresh clone would have them: no dist and no node_modules. */
async function freshCheckout(prefix: string): Promise<string> {
  const copy = join(tempFolder(), 'hopgate');
  const left = /^(\.git|\.cache|dist|node_modules|.*\.tgz)$/;
  fs.cpSync(ROOT, copy, { recursive: true, filter: (path) => !left.test(relative(ROOT, path)) });
  const settings = '-c user.name=test -c user.email=test@example.org -c commit.gpgSign=false';
  await sh(`git init -q; git add -A; git ${settings} commit -q --no-verify -m test`, copy, prefix);
  return copy;
}

function readmeInstall(source: string): string {
  const line = linesUnder('hopgate', 'sh').find((text) => text.startsWith('npm install') && text.includes(source));
  if (line === undefined) throw new Error(`the README does not say how to install from ${source}`);
  return line;
}

const fromGit = (checkout: string): string => readmeInstall('git+file').replace('/path/to/hopgate', checkout);

const INSTALLS = [
  {
    name: 'npm pack',
    isGlobal: true,
    line: (checkout: string) => `cd ${checkout}; npm pack; ${readmeInstall('.tgz')}`,
  },
  { name: 'a git URL', isGlobal: true, line: fromGit },
  {
    name: 'a git URL, into a project',
    isGlobal: false,
    line: (checkout: string) =>
      `echo '{"name":"project","version":"1.0.0"}' > package.json; ${fromGit(checkout).replace(' --global', '')}`,
  },
];

describe.each(INSTALLS)('installed from $name', ({ isGlobal, line }) => {
  const folder = tempFolder();
  const prefix = join(folder, 'prefix');
  const home = isGlobal ? join(prefix, 'lib/node_modules/hopgate') : join(folder, 'node_modules/hopgate');
  const hopgate = isGlobal ? join(prefix, 'bin/hopgate') : join(folder, 'node_modules/.bin/hopgate');

  beforeAll(async () => {
    fs.mkdirSync(join(prefix, 'lib'), { recursive: true });
    const checkout = await freshCheckout(prefix);
    await sh(line(checkout), folder, prefix);
    // Nothing installed may lean on it.
    fs.rmSync(checkout, { recursive: true });
  }, 900_000);

  test('the package holds the product and nothing else', () => {
    const top = fs.readdirSync(home).filter((name) => name !== 'node_modules');
    expect(top.sort()).toEqual(
      'CHANGELOG.md CONTRIBUTING.md LICENSE README.md SECURITY.md bin config dist docs package.json systemd'.split(' '),
    );
    const dist = fs.readdirSync(join(home, 'dist'));
    expect(dist).toEqual(expect.arrayContaining([...COMMANDS.keys()].map((name) => `${name}.js`)));
    expect(dist.filter((name) => !/\.js(\.cache|\.map)?$/.test(name))).toEqual([
      'THIRD-PARTY-NOTICES.txt',
      'console',
      'judging-thread.cjs',
      'postinstall.cjs',
      'sbom.cdx.json',
    ]);
    expect(fs.readdirSync(join(home, 'dist/console'))).toContain('player.js');
    const modules = fs.readdirSync(isGlobal ? join(home, 'node_modules') : join(folder, 'node_modules'));
    expect(modules.filter((name) => name in manifest.devDependencies)).toEqual([]);
  });

  test('npm sees each bundled package at its bundled version, and none of them has an install script', async () => {
    const query = ['query', '*', ...(isGlobal ? ['--global', '--prefix', prefix] : [])];
    const { stdout } = await run('npm', query, { cwd: folder, env: { PATH } });
    const installed = JSON.parse(stdout) as { name: string; version: string; scripts?: { install?: string } }[];
    const pinned = Object.entries(manifest.dependencies).filter(([, version]) => /^\d/.test(version));
    expect(pinned.map(([name]) => name)).toContain('ssh2');
    expect(installed.map(({ name, version }) => [name, version])).toEqual(expect.arrayContaining(pinned));
    expect(installed.filter(({ scripts }) => scripts?.install).map(({ name }) => name)).toEqual([]);
  });

  test("the package has ssh2's code, and not the private keys of its tests", () => {
    const files = fs.readdirSync(join(home, 'node_modules/ssh2'));
    expect(['lib', 'test', 'examples'].filter((name) => files.includes(name))).toEqual(['lib']);
  });

  test.runIf(!isGlobal)('npm sbom lists the bundled packages', async () => {
    const { stdout } = await run('npm', ['sbom', '--omit', 'dev', '--sbom-format', 'cyclonedx'], {
      cwd: folder,
      env: { PATH },
    });
    for (const name of ['ssh2', 'diff', 'asciinema-player'] as const) {
      expect(stdout).toContain(`"pkg:npm/${name}@${manifest.dependencies[name]}"`);
    }
  });

  test("the README's links lead to files in the package", () => {
    const links = fs.readFileSync(join(home, 'README.md'), 'utf8').match(/(?<=\]\()[\w./-]+(?=[#)])/g) ?? [];
    expect(links).toContain('docs/guide/setup.md');
    expect(links.filter((link) => !fs.existsSync(join(home, link)))).toEqual([]);
  });

  test('every program is installed, and every command has help with an example', async () => {
    expect(fs.readdirSync(join(hopgate, '..'))).toEqual(expect.arrayContaining(Object.keys(manifest.bin)));
    for (const name of COMMANDS.keys()) {
      const { status, stdout } = await run(hopgate, [name, '--help']);
      expect(stdout, name).toMatch(/^Example:\s+\S/m);
      expect(status).toBe(0);
    }
  });

  test.each(KINDS)('a %s in a scratch folder allows, asks and denies', (kind) => trial(hopgate, kind));

  if (isGlobal) test.each(KINDS)("the README's walk for a %s, word for word", (kind) => walk(prefix, kind));
});
