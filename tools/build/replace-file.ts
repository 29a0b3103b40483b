import { chmodSync, renameSync, rmSync, writeFileSync } from 'node:fs';

/** Writes by rename, so that a hopgate that starts at this moment reads either the old file or the new one. */
export function replaceFile(file: string, content: Uint8Array | string): void {
  const temporary = `${file}.${process.pid}.tmp`;
  try {
    writeFileSync(temporary, content, { mode: 0o644, flag: 'wx' });
    // Whatever the umask, the accounts that run hopgate must be able to read it.
    chmodSync(temporary, 0o644);
    renameSync(temporary, file);
  } finally {
    rmSync(temporary, { force: true });
  }
}
