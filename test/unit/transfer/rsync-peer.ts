import { play, type Setting } from './fixture.ts';

/* What rsync says, as far as the end of its file list. Strings hold one byte to a character. */

export const [FILE, FOLDER, LINK, FIFO, SOCKET, DEVICE] = [0o100644, 0o40755, 0o120777, 0o10644, 0o140644, 0o20644];
export const SEED = 'seed';

export const byte = (...values: number[]): string => String.fromCharCode(...values);
export const int = (value: number): string => byte(...[0, 8, 16, 24].map((shift) => (value >> shift) & 0xff));
export const frame = (data: string, kind = 0): string => int(data.length + ((7 + kind) << 24)) + data;
export const rules = (...texts: string[]): string => texts.map((text) => int(text.length) + text).join('') + int(0);

/** In version 31 without negotiation: 3 bytes long, with the time and owners of the entry before. */
export function entry(name: string, mode: number, extended = 0, text?: string): string {
  const link = text === undefined ? '' : byte(text.length) + text;
  return `${byte(0x9c, extended, name.length)}${name}\0\x03\0${int(mode)}${link}`;
}

/** Bits of an entry's second byte. */
export const [IMPLIED, FIRST_OF_HARD_LINKS] = [0x01, 0x12];

/** `name` is a file, `name/` a folder and `name -> text` a link. What `entry` has made stays as it is. */
export function listOf(names: readonly string[]): string {
  const entries = names.map((written) => {
    if (written.startsWith('\x9c')) return written;
    const [name = '', text] = written.split(' -> ');
    return entry(name, text !== undefined ? LINK : name.endsWith('/') ? FOLDER : FILE, 0, text);
  });
  return `${entries.join('')}\0`;
}

export const CLIENT_HELLO = int(31);
export const SERVER_HELLO = `${int(31)}\0${SEED}`;

/** `line` is the options and the paths, with a dot between. */
export function upload(line: string, names: readonly string[], setting?: Setting, filters: readonly string[] = []) {
  const sent = /--delete|-m\b/.test(line) ? rules(...filters) : '';
  return play(`rsync --server ${line}`, CLIENT_HELLO + frame(sent + listOf(names)), SERVER_HELLO, setting);
}

export function download(line: string, names: readonly string[], setting?: Setting) {
  const target = SERVER_HELLO + frame(listOf(names));
  return play(`rsync --server --sender ${line}`, CLIENT_HELLO + frame(rules()), target, setting);
}
