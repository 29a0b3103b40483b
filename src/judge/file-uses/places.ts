/* Which file a word names, at one point of a text. */
import { posix } from 'node:path';
import { showFilePath, type FilePath } from '../../model/file-use.ts';
import type { Call } from '../../shell/outline.ts';
import { isSingle, known, textOf, valueOf, type Word } from '../../shell/word.ts';

/** Something that cannot be foreseen. `why` is a sentence for the approver. */
export interface Unknown {
  readonly why: string;
}

interface KnownFolder {
  /** Absent for the folder in which the session starts. */
  readonly path?: string;
  /** The text goes on even if the last cd fails. */
  readonly isUnchecked?: true;
  /** Another reason why the shell may be elsewhere after all. */
  readonly note?: string;
}

export type Folder = KnownFolder | Unknown;

export interface Whereabouts {
  readonly folder: Folder;
  /** The shell that expanded the words has the account's own home. */
  readonly hasOwnHome: boolean;
  /** Present where paths do not name the target's own files. */
  readonly elsewhere?: Unknown;
}

export type Place = { readonly text: string } & ({ readonly path: FilePath; readonly note?: string } | Unknown);

export const MAX_PATH_LENGTH = 1024;

export const UNKNOWN_FOLDER: Unknown = { why: 'It is not known in which folder this step runs.' };
const CD_MAY_FAIL = 'If cd fails, this step still runs, on a file in another folder.';

/** The word as the `name` of a FilePath. */
function nameOf(word: Word, hasOwnHome: boolean): string | Unknown {
  if (word.kind === 'known') return word.value.startsWith('~') ? `./${word.value}` : word.value;
  const [start, rest = '', ...more] = word.pieces;
  const isUnder = typeof rest === 'string' && /^(?:\/|$)/.test(rest) && more.length === 0 && isSingle(word);
  if (typeof start !== 'object' || start.fill !== 'home' || !isUnder)
    return { why: 'The name is worked out only when the command runs.' };
  if (start.text.includes('PWD')) return { why: 'The name depends on $PWD.' };
  return hasOwnHome && !/^~./.test(start.text) ? `~${rest}` : { why: "The name may be in another user's home." };
}

export function placeOf(word: Word, { folder, hasOwnHome, elsewhere }: Whereabouts): Place {
  const text = textOf(word);
  const name = elsewhere ?? nameOf(word, hasOwnHome);
  if (typeof name !== 'string') return { text, why: name.why };
  if (name === '') return { text, why: 'The name is empty.' };
  if (name.length > MAX_PATH_LENGTH) return { text, why: `The name is longer than ${MAX_PATH_LENGTH} characters.` };
  if (/^[/~]/.test(name)) return { text, path: { name } };
  if ('why' in folder) return { text, why: folder.why };
  const note = folder.isUnchecked ? CD_MAY_FAIL : folder.note;
  return { text, path: folder.path === undefined ? { name } : { folder: folder.path, name }, note };
}

/** The same for two spellings of one path, as far as the text tells. A session starts in the home folder. */
export function keyOf(path: FilePath): string {
  return posix.normalize(showFilePath(path).replace(/^~(?=\/|$)/, '.'));
}

/** The folder after `cd` or `pushd`. Like the shell, it takes `..` to undo the name before it. */
export function folderAfter({ words, env }: Call, from: Whereabouts): Folder {
  const args = words.slice(valueOf(words[1]) === '--' ? 2 : 1);
  const isHome = args.length === 0 && valueOf(words[0]) === 'cd' && from.hasOwnHome && !env.has('HOME');
  const [word = known('')] = args;
  if (args.length > 1 || /^[-+]/.test(textOf(word)) || env.has('CDPATH')) return UNKNOWN_FOLDER;
  const place = isHome ? { path: { name: '~' } } : placeOf(word, from);
  if ('why' in place) return UNKNOWN_FOLDER;
  const [, home = '', rest = ''] = /^(~(?:\/+|$))?(.*)$/s.exec(showFilePath(place.path)) ?? [];
  const normal = posix.normalize(rest).replace(/(?<=.)\/$/, '');
  const path = home ? `~/${normal}`.replace(/\/\.$/, '') : normal.replace(/^~/, './~');
  if (path.length > MAX_PATH_LENGTH) return UNKNOWN_FOLDER;
  return { path, note: 'note' in place ? place.note : undefined, isUnchecked: true };
}

/** The folder, once it is certain that the last cd has worked. */
export function reached(folder: Folder): Folder {
  return 'why' in folder || !folder.isUnchecked ? folder : { path: folder.path, note: folder.note };
}

/** Whether the path is a descriptor, a terminal or a socket, and so no file to edit. */
export function isStream(word: Word): boolean {
  if (word.kind === 'unknown') return /^(?:[<>]\(|\/dev\/(?:tcp|udp)\/)/.test(textOf(word));
  return /^\/(?:dev\/(?:null|tty|std(?:in|out|err)|fd\/\d+|(?:tcp|udp)\/.*)|proc\/self\/fd\/\d+)$/.test(word.value);
}

/** Whether the place could be stdin or stdout under another spelling. */
export function mayBeStream(place: Place): boolean {
  return 'why' in place || /(?:^|\/)(?:dev|proc)\//.test(keyOf(place.path));
}
