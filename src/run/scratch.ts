import { constants, openSync, unlinkSync, writeSync } from 'node:fs';
import { tmpdir } from 'node:os';

const { O_CREAT, O_EXCL, O_RDWR } = constants;

/** An open file with no name, so that nothing can swap it and nothing is left behind. It is read from its start. */
export function openScratchFile(content: Buffer = Buffer.alloc(0), name = 'hopgate'): number {
  // The global is loaded at its first use, where an import of node:crypto would slow every start.
  const path = `${tmpdir()}/${name}-${crypto.randomUUID()}`;
  const fd = openSync(path, O_RDWR | O_CREAT | O_EXCL, 0o600);
  unlinkSync(path);
  for (let done = 0; done < content.length;) done += writeSync(fd, content, done, content.length - done, done);
  return fd;
}
