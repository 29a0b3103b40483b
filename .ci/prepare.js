// npm runs this for `npm pack` and for an install from git. It builds dist, also in a checkout with no node_modules.
import { spawnSync } from 'node:child_process';
import {
  cpSync,
  existsSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import process from 'node:process';

const root = realpathSync(join(import.meta.dirname, '..'));

/** npm passes its flags on as variables. These would install the build's tools in another place, or not at all. */
const NOT_FOR_THE_BUILD = /^npm_config_(global|location|prefix|dry_run)$/i;

/** Output goes to stderr, since `npm pack` prints the package's name on stdout. */
function node(...args) {
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !NOT_FOR_THE_BUILD.test(name)));
  const { status } = spawnSync(process.execPath, args, { cwd: root, env, stdio: ['ignore', 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

/**
 * To build a git URL, npm runs `npm install` in a temporary clone, with _PACOTE_NO_PREPARE_ set. Under --global that
 * inner install is global too: it throws away the package's folder, with the dependencies already in it, and leaves a
 * link to the clone, which is about to be deleted. Returns that link, if there is one.
 */
function linkToClone() {
  const { _PACOTE_NO_PREPARE_: inClone, npm_config_global_prefix: prefix } = process.env;
  if (!inClone || !prefix) return undefined;
  const folder = join(prefix, 'lib', 'node_modules', 'hopgate');
  return existsSync(folder) && folder !== root && realpathSync(folder) === root ? folder : undefined;
}

function copyDependencies(destination) {
  const { packages } = JSON.parse(readFileSync(join(root, 'package-lock.json'), 'utf8'));
  rmSync(join(destination, 'node_modules'), { recursive: true, force: true });
  for (const [folder, { dev, inBundle, optional }] of Object.entries(packages)) {
    // The optional packages in the bundle are those of ssh2's native build.
    if (inBundle && optional) continue;
    if (folder === '' || dev || !existsSync(join(root, folder))) continue;
    cpSync(join(root, folder), join(destination, folder), { recursive: true });
  }
}

/**
 * ssh2 is a dependency only so that scanners see it: hopgate runs the copy in dist, which uses no native code. From the
 * registry, ssh2 and its optional cpu-features would run node-gyp, which downloads Node's headers. So the package
 * carries ssh2 with it (bundleDependencies), and this takes both out of that copy's package.json.
 */
function trimSsh2() {
  // Secret scanners would flag the private keys in these.
  for (const folder of ['test', 'examples'])
    rmSync(join(root, 'node_modules/ssh2', folder), { recursive: true, force: true });
  const file = join(root, 'node_modules/ssh2/package.json');
  const manifest = JSON.parse(readFileSync(file, 'utf8'));
  delete manifest.scripts;
  delete manifest.optionalDependencies;
  // A rename changes the folder's time, which tells npm that its record of node_modules is out of date.
  writeFileSync(`${file}.tmp`, `${JSON.stringify(manifest, undefined, 2)}\n`);
  renameSync(`${file}.tmp`, file);
}

const installed = linkToClone();
if (installed) {
  unlinkSync(installed);
  mkdirSync(installed);
  // Whatever npm unpacked through the link is incomplete.
  rmSync(join(root, 'node_modules'), { recursive: true, force: true });
}
node('.ci/install.js');
node('--import', 'tsx', 'tools/build/main.ts');
trimSsh2();
if (installed) copyDependencies(installed);
