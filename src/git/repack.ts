import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { RefUpdate } from '../model/request.ts';
import { git } from './command.ts';
import type { Scratch } from './mirror.ts';

/**
 * Replaces the agent's pack with one that the gateway compressed. `git push` copies compressed data and deltas as they
 * are, and both have room for bytes that are part of no object, and so of no review.
 */
export async function repack(scratch: Scratch, updates: readonly RefUpdate[]): Promise<void> {
  const folder = join(scratch.dir, 'objects/pack');
  const tips = updates.flatMap(({ change, new: tip }) => (change === 'delete' ? [] : `${tip}\n`));
  const upstream = [...scratch.refs.values()].map((oid) => `^${oid}\n`);
  await git(scratch, ['pack-objects', '--quiet', '--revs', '--no-reuse-object', join(folder, 'reviewed')], {
    input: [...tips, ...upstream].join(''),
  });
  for (const name of await readdir(folder)) if (name.startsWith('pack-')) await rm(join(folder, name));
}
