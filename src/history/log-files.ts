import { statSync } from 'node:fs';
import { closeSegments, openLog } from '../audit/rotation.ts';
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
  const segments = await openLog(file);
  await closeSegments(segments);
  if (segments.length > 0) return;
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats?.isFile()) throw new Error(`${file} ${stats ? 'is not a regular file' : 'does not exist'}`);
}
