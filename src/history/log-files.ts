import { statSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { isRotated } from '../audit/rotated-names.ts';
import { Refusal } from '../model/reasons.ts';
import { chainFiles, type ChainFiles } from '../policy/chain-files.ts';
import { loadPolicy } from '../config/load.ts';

export function filesOf(config: string, policy = loadPolicy(config)): ChainFiles {
  const files = chainFiles(policy);
  if (!files) throw new Refusal('policy-invalid', `${config} has no audit.file to read`);
  return files;
}

export const EXIT_INCOMPLETE = 2;

export async function requireLog(file: string): Promise<void> {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (stats?.isFile() || (await readdir(dirname(file))).some((name) => isRotated(file, name))) return;
  throw new Error(`${file} ${stats ? 'is not a regular file' : 'does not exist'}`);
}
