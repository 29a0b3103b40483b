import { existsSync } from 'node:fs';
import { basename } from 'node:path';

const STAMP = /^-\d{8}T\d{6}\.\d{3}Z$/;

/** A free path for a file that hopgate rotates, such as audit.jsonl-20260131T090005.120Z. */
export function rotatedPath(file: string): string {
  for (let time = Date.now(); ; time++) {
    const path = `${file}-${new Date(time).toISOString().replace(/[-:]/g, '')}`;
    if (!existsSync(path) && !existsSync(`${path}.gz`)) return path;
  }
}

/** Whether `rotatedPath` gave this name. A file that another program rotated is that program's to compress. */
export function isOwnRotated(file: string, name: string): boolean {
  return name.startsWith(basename(file)) && STAMP.test(name.slice(basename(file).length));
}
