import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { removeFolder, ROOT } from './paths.ts';

export const CACHE = join(ROOT, '.cache', 'tools');

/** Libraries, Python's among them, and the parts of a browser or a shell. LLVM is large, and serves only PostgreSQL's JIT compiler. */
const NEEDED = /(?<=^Inst )(?:lib(?!llvm|z3)|python3|chromium-|(?:zsh|fish)-common)\S*(?= \()/gm;

export interface DebianPackage {
  readonly name: string;
  readonly destination: string;
  /** Adds to the unpacked tree before it is moved into place. */
  readonly finish?: (tree: string) => void;
}

/**
 * Unpacks each package, with the dependencies that the machine lacks. That needs no root and runs none of the
 * package's scripts, so no service is enabled.
 */
export function unpack(packages: readonly DebianPackage[]): void {
  if (packages.length === 0) return;
  mkdirSync(CACHE, { recursive: true });
  const work = mkdtempSync(join(CACHE, 'unpacking-'));
  try {
    updateLists(work);
    for (const each of packages) unpackOne(each, work);
  } catch (cause) {
    const missing = packages.filter(({ destination }) => !existsSync(destination)).map(({ name }) => name);
    throw new Error(`apt-get could not fetch these packages. Install them: ${missing.join(' ')}`, { cause });
  } finally {
    removeFolder(work);
  }
}

function apt(work: string, program: string, ...args: string[]): string {
  return execFileSync(program, ['-c', 'apt.conf', '-q', ...args], { cwd: work, encoding: 'utf8', stdio: 'pipe' });
}

function updateLists(work: string): void {
  mkdirSync(join(work, 'lists/partial'), { recursive: true });
  const settings = [
    `Dir::State::Lists "${work}/lists"; Dir::Cache "${work}"; Debug::NoLocking "true"; Acquire::Retries "3";`,
    // Container images turn this cache off, and apt then parses all lists at each call.
    'Dir::Cache::pkgcache "pkgcache.bin"; Dir::Cache::srcpkgcache "srcpkgcache.bin";',
    // apt's hooks would write to the machine's own caches.
    '#clear APT::Update::Post-Invoke;',
    '#clear APT::Update::Post-Invoke-Success;',
  ];
  writeFileSync(join(work, 'apt.conf'), `${settings.join('\n')}\n`);
  apt(work, 'apt-get', 'update');
}

function unpackOne({ name, destination, finish }: DebianPackage, work: string): void {
  const tree = join(work, `${name}.tree`);
  for (const file of download(name, work)) {
    execFileSync('dpkg-deb', ['-x', file, tree]);
    rmSync(file);
  }
  finish?.(tree);
  try {
    renameSync(tree, destination);
  } catch (error) {
    // Another test run may have got there first.
    if (!existsSync(destination)) throw error;
  }
}

function download(wanted: string, work: string): string[] {
  // This package only names the package of the current version.
  const versioned = wanted === 'postgresql' && /postgresql-\d+/.exec(apt(work, 'apt-cache', 'depends', wanted));
  const name = versioned ? versioned[0] : wanted;
  const plan = apt(work, 'apt-get', 'install', '--simulate', '--no-install-recommends', name);
  apt(work, 'apt-get', 'download', ...new Set([name, ...(plan.match(NEEDED) ?? [])]));
  return readdirSync(work)
    .filter((file) => file.endsWith('.deb'))
    .map((file) => join(work, file));
}
