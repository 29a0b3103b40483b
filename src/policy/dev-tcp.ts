// Paths that bash and gawk treat as network addresses, without looking at the file system.
import { posix } from 'node:path';
import { piecesOf, type Piece, type Word } from '../shell/word.ts';

export const BASH_SOCKETS = ['/dev/tcp/', '/dev/udp/'];
export const GAWK_SOCKETS = '/inet';

const OWN_HOME = /^(?:~|\$HOME|\$\{HOME\})$/;

function mayReach(prefix: string, start: string, [piece, ...rest]: readonly Piece[]): boolean {
  if (start.startsWith(prefix)) return true;
  if (piece === undefined || !prefix.startsWith(start)) return false;
  if (typeof piece === 'string') return mayReach(prefix, start + piece, rest);
  // Only a `value` hole can complete the prefix: a number has only digits, and a glob gives a file that exists or keeps
  // its wildcard.
  if (piece.fill !== 'home') return piece.fill === 'value';
  if (start !== '') return prefix.startsWith(`${start}/`);
  // A tilde expands to a folder that exists. On Debian, ~sys is /dev.
  const folders = OWN_HOME.test(piece.text) ? ['/'] : ['/', posix.dirname(prefix)];
  return folders.some((folder) => mayReach(prefix, folder, rest));
}

/** Whether a path can turn out to start with one of the prefixes above. */
export function mayStartWith(path: Word, prefix: string): boolean {
  return mayReach(prefix, '', piecesOf(path));
}
