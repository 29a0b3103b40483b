import { accessSync, constants } from 'node:fs';
import { Refusal } from '../model/reasons.ts';

/** The inherited PATH is never searched: whoever can write one of its folders would choose the program. */
export function findProgram(name: string, folders: readonly string[]): string {
  const found = folders.map((folder) => `${folder}/${name}`).find(isExecutable);
  if (found !== undefined) return found;
  throw new Refusal('target-unreachable', `${name} is not installed on the gateway; looked in ${folders.join(', ')}`);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
