import { isUtf8 } from 'node:buffer';
import { closeSync, constants, fstatSync, lstatSync, openSync, readFileSync, readlinkSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { quote } from 'shell-quote';
import { Refusal } from '../model/reasons.ts';
import { messageOf, visible } from '../model/text.ts';
import { invalid } from './errors.ts';

const GROUP_OR_OTHERS_WRITE = 0o022;
const STICKY = 0o1000;
const MAX_BYTES = 16 * 1024 * 1024;
/** As in Linux. */
const MAX_LINKS = 40;

const CAUSES = new Map([
  ['ENOENT', 'there is no such file; check the path'],
  ['ENOTDIR', 'there is no such file; check the path'],
  ['EACCES', 'this account may not read it; give it read access to the file and the folders above'],
  ['ELOOP', 'its symbolic links form a loop; point them at the file'],
]);

function refusal(file: string, messages: readonly string[]): Refusal {
  return new Refusal('policy-invalid', messages.map((message) => visible(`${file}: ${message}`)).join('\n'));
}

/**
 * Resolves a path as the kernel does, and notes each folder in which a name is looked up, including those reached
 * through links.
 */
function follow(path: string): { real: string; folders: Map<string, Stats> } {
  const folders = new Map<string, Stats>();
  const pending = path.split('/').reverse();
  let real = '/';
  let links = 0;
  for (let name = pending.pop(); name !== undefined; name = pending.pop()) {
    if (name === '') continue;
    if (!folders.has(real)) folders.set(real, lstatSync(real));
    const next = join(real, name);
    if (!lstatSync(next).isSymbolicLink()) {
      real = next;
      continue;
    }
    if (++links > MAX_LINKS) throw new Error('too many symbolic links');
    const destination = readlinkSync(next);
    if (destination.startsWith('/')) real = '/';
    for (const part of destination.split('/').reverse()) pending.push(part);
  }
  return { real, folders };
}

function problemsWith(file: string, opened: Stats): string[] {
  if (!opened.isFile()) return ['it is not a regular file; give the path of the policy file itself'];
  if (opened.size > MAX_BYTES) return [`it is larger than ${MAX_BYTES} bytes; check the path`];
  const { real, folders } = follow(file);
  const named = lstatSync(real);
  if (named.dev !== opened.dev || named.ino !== opened.ino) return ['it was replaced while being read; try again'];
  const writable = [...folders].filter(([, { mode }]) => !(mode & STICKY)).concat([[real, opened]]);
  return writable
    .filter(([, { mode }]) => mode & GROUP_OR_OTHERS_WRITE)
    .map(
      ([path]) =>
        `${path} is writable by group or others, who could change the policy; run: chmod go-w ${quote([path])}`,
    );
}

function decode(bytes: Buffer, file: string): string {
  if (isUtf8(bytes) && !bytes.includes(0)) return bytes.toString('utf8');
  const lines = bytes.toString('latin1').split('\n');
  const line = lines.findIndex((text) => text.includes('\0') || !isUtf8(Buffer.from(text, 'latin1'))) + 1;
  throw invalid(file, [{ line, message: 'this line is not UTF-8 text; save the file as UTF-8, not UTF-16 or ANSI' }]);
}

/**
 * Reads the file at an absolute path. Throws unless only its owner, and the owners of the folders above it, can change
 * it.
 */
export function readTrustedFile(file: string): string {
  let descriptor: number | undefined;
  try {
    // Without O_NONBLOCK, opening a named pipe would wait for ever.
    descriptor = openSync(file, constants.O_RDONLY | constants.O_NONBLOCK);
    const problems = problemsWith(file, fstatSync(descriptor));
    if (problems.length > 0) throw refusal(file, problems);
    return decode(readFileSync(descriptor), file);
  } catch (error) {
    if (error instanceof Refusal) throw error;
    const cause = CAUSES.get((error as NodeJS.ErrnoException).code ?? '') ?? messageOf(error);
    throw refusal(file, [`the policy cannot be read: ${cause}`]);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
