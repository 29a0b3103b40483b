import { constants } from 'node:fs';
import { open, readdir, rename, rm, statfs, type FileHandle } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import { chunksOf } from './lines.ts';
import { copyAccess } from './rotate.ts';
import { isOwnRotated } from './rotated-names.ts';

const { O_NOFOLLOW, O_NONBLOCK, O_RDONLY } = constants;

/** Records shrink to about a sixth. A try that cannot fit would only take the last room from new records. */
const ROOM_PER_BYTE = 1 / 4;

async function withFile<Result>(
  path: string,
  flags: number | string,
  work: (handle: FileHandle) => Promise<Result>,
): Promise<Result> {
  const handle = await open(path, flags, 0o600);
  return work(handle).finally(() => handle.close());
}

/** The plain file goes only once the whole .gz is on disk. Until then readers take the plain one. */
async function compress(path: string, plain: FileHandle, draft: string): Promise<void> {
  const stats = await plain.stat();
  if (!stats.isFile()) return;
  const { blocks, bavail, bsize } = await statfs(path);
  if (blocks > 0 && bavail * bsize < stats.size * ROOM_PER_BYTE) throw new Error('its disk is too full');
  await withFile(draft, 'wx', async (packed) => {
    await pipeline(chunksOf(plain, 0), createGzip(), async (chunks) => {
      for await (const chunk of chunks) await packed.writeFile(chunk as Buffer);
    });
    copyAccess(packed.fd, stats);
    // Retention goes by the time of the last write.
    await packed.utimes(stats.atime, stats.mtime);
    await packed.sync();
  });
  await rename(draft, `${path}.gz`);
  await withFile(dirname(path), O_RDONLY, (folder) => folder.sync());
  // A writer that opened the file before its rotation may have added a line. Then the next round begins again.
  if ((await plain.stat()).size === stats.size) await rm(path);
}

/** Compresses each file that hopgate has rotated, also where a crash interrupted that. One process at a time may call it. */
export async function compressRotated(file: string): Promise<void> {
  const folder = dirname(file);
  // The draft is hidden, so that no reader or pattern takes it for a part of the log.
  const draft = join(folder, `.${basename(file)}.compressing`);
  const failures: unknown[] = [];
  for (const name of (await readdir(folder)).filter((name) => isOwnRotated(file, name)).sort()) {
    const path = join(folder, name);
    await rm(draft, { force: true });
    await withFile(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, (plain) => compress(path, plain, draft)).catch(
      (error: unknown) => failures.push(error),
    );
  }
  if (failures.length === 0) return;
  await rm(draft, { force: true });
  throw failures[0];
}
