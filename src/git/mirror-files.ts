// A mirror is a cache of packs and their refs. git never runs in it: a push takes hard links to its files, fetches into
// that copy, and puts the copy in its place. So no kill can leave a lock or half a file there, and a mirror may be
// replaced or deleted under a push that is using its objects.
import { link, mkdir, readdir, readFile, rename, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { remove } from './folders.ts';

const [PACKS, REFS] = ['objects/pack', 'packed-refs'];

/** Lists the other files as they were when the fetch had ended. A mirror that differs from its list is not used. */
const MANIFEST = 'hopgate-manifest';

async function packFilesIn(dir: string): Promise<string[]> {
  const names = (await readdir(join(dir, PACKS))).filter((name) => /^pack-[\da-f]+\.(?:pack|idx|rev)$/.test(name));
  return names.sort().map((name) => join(PACKS, name));
}

async function manifestOf(dir: string): Promise<string> {
  const lines = [REFS, ...(await packFilesIn(dir))].map(async (name) => {
    const { size, mtimeMs } = await stat(join(dir, name));
    return `${name} ${size} ${mtimeMs}\n`;
  });
  return (await Promise.all(lines)).join('');
}

/** The size of each pack of a repository, the largest first. */
export async function packSizes(dir: string): Promise<number[]> {
  const packs = (await packFilesIn(dir)).filter((name) => name.endsWith('.pack'));
  return (await Promise.all(packs.map((name) => stat(join(dir, name))))).map(({ size }) => size).sort((a, b) => b - a);
}

export async function linkPacks(from: string, to: string): Promise<void> {
  await mkdir(join(to, PACKS), { recursive: true });
  for (const name of await packFilesIn(from)) await link(join(from, name), join(to, name));
}

/**
 * Gives the new repository `copy` the mirror's packs and refs. It stays empty if the mirror is missing or damaged.
 * `git init` must come first: it would read the refs of a sha256 repo as sha1, and fail.
 */
export async function copyMirror(mirror: string, copy: string): Promise<void> {
  try {
    await linkPacks(mirror, copy);
    await link(join(mirror, REFS), join(copy, REFS));
    if ((await manifestOf(copy)) === (await readFile(join(mirror, MANIFEST), 'utf8'))) return;
  } catch {
    // Whatever the fault, a fetch brings everything again.
  }
  for (const name of [REFS, ...(await packFilesIn(copy))]) await remove(join(copy, name));
}

/** `trash` is a free name, which the old mirror gets. */
export async function replaceMirror(mirror: string, copy: string, trash: string): Promise<void> {
  await writeFile(join(copy, MANIFEST), await manifestOf(copy));
  // There may be no mirror yet, and another process may put its own there first.
  await rename(mirror, trash).catch(() => undefined);
  await rename(copy, mirror).catch(() => undefined);
  await remove(trash);
}
