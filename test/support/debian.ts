import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { removeFolder, ROOT } from './paths.ts';

export const CACHE = join(ROOT, '.cache', 'tools');

/** Libraries, Python's among them, and the parts of a browser or a shell. LLVM is large, and serves only PostgreSQL's JIT compiler. */
const NEEDED = /(?<=^Inst )(?:lib(?!llvm|z3)|python3|chromium-|(?:zsh|fish)-common)\S*(?= \()/gm;

/**
 * Unpacks a package, with what it needs and the machine lacks, as `destination`. That needs no root and runs none of
 * the package's scripts, so no service is enabled. `finish` may add to the tree before it is moved into place.
 */
export function unpack(debianPackage: string, destination: string, finish?: (tree: string) => void): void {
  mkdirSync(CACHE, { recursive: true });
  const work = mkdtempSync(join(CACHE, 'unpacking-'));
  try {
    const tree = join(work, 'tree');
    for (const file of download(debianPackage, work)) execFileSync('dpkg-deb', ['-x', file, tree]);
    finish?.(tree);
    renameSync(tree, destination);
  } catch (cause) {
    // Another test run may have got there first.
    if (!existsSync(destination)) throw new Error(`apt-get could not fetch ${debianPackage}. Install it.`, { cause });
  } finally {
    removeFolder(work);
  }
}

function download(debianPackage: string, folder: string): string[] {
  mkdirSync(join(folder, 'lists/partial'), { recursive: true });
  // apt's hooks would write to the machine's own caches.
  writeFileSync(
    join(folder, 'apt.conf'),
    `Dir::State::Lists "${folder}/lists"; Dir::Cache "${folder}"; Debug::NoLocking "true"; Acquire::Retries "3";\n` +
      '#clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n',
  );
  const apt = (program: string, ...args: string[]): string =>
    execFileSync(program, ['-c', 'apt.conf', '-q', ...args], { cwd: folder, encoding: 'utf8', stdio: 'pipe' });

  apt('apt-get', 'update');
  // This one only names the package of the current version.
  const versioned = debianPackage === 'postgresql' && /postgresql-\d+/.exec(apt('apt-cache', 'depends', debianPackage));
  const name = versioned ? versioned[0] : debianPackage;
  const plan = apt('apt-get', 'install', '--simulate', '--no-install-recommends', name);
  apt('apt-get', 'download', ...new Set([name, ...(plan.match(NEEDED) ?? [])]));
  return readdirSync(folder)
    .filter((file) => file.endsWith('.deb'))
    .map((file) => join(folder, file));
}
