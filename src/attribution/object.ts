// Reads a commit or tag from its own bytes. `git log` would apply .mailmap, stop at a NUL and show one of two authors.
import { isAscii, isUtf8 } from 'node:buffer';

export type Surface = 'author' | 'committer' | 'message' | 'tagger' | 'tag_message' | 'pr_title' | 'pr_body';

export interface Field {
  readonly surface: Surface;
  readonly text: string;
}

export interface GitObject {
  /** A commit's parents, or what a tag points at. */
  readonly links: readonly string[];
  /** A field that reads differently in the encoding that the object declares is here twice. */
  readonly fields: readonly Field[];
}

const SHAPES = {
  commit: { first: 'tree', identities: ['author', 'committer'], message: 'message' },
  tag: { first: 'object', identities: ['tagger'], message: 'tag_message' },
} as const;

/** Names that iconv knows and TextDecoder does not, for encodings in which ASCII stands for itself. */
const KEEPS_ASCII = /^(?:utf[-_]?8.*|latin-?\d+|iso[-_]?8859[-_]\d+|(?:cp|ibm)-?(?:437|85\d|86\d|9[345]\d)|euc-?\w\w)$/;

/** Throws where readers could disagree about what the object says. */
export function readObject(type: 'commit' | 'tag', bytes: Buffer): GitObject {
  if (bytes.includes(0)) throw new Error('it holds a NUL byte, which hides what follows from git log');
  const shape = SHAPES[type];
  const split = bytes.indexOf('\n\n');
  // A signature or a merged tag goes on over lines that start with a blank, so none of those is taken for a header.
  const headers = bytes.toString('latin1', 0, split < 0 ? bytes.length : split).split('\n');
  if (!headers[0]?.startsWith(`${shape.first} `)) throw new Error(`it does not start with "${shape.first}"`);
  const header = (name: string): string | undefined => {
    const lines = headers.filter((line) => line.startsWith(`${name} `));
    if (lines.length > 1) throw new Error(`it has more than one ${name} header`);
    return lines[0]?.slice(name.length + 1);
  };

  const decode = decoderFor(header('encoding'), bytes);
  const fields: Field[] = [];
  const add = (surface: Surface, raw: Buffer): void => {
    // Invalid UTF-8 is read as Latin-1, in which a stray byte stays a letter. As U+FFFD, it would cut a name in two.
    const text = raw.toString(isUtf8(raw) ? 'utf8' : 'latin1');
    const declared = decode?.(raw) ?? text;
    fields.push({ surface, text });
    if (declared !== text) fields.push({ surface, text: declared });
  };
  for (const name of shape.identities) {
    const identity = header(name);
    // Tags from git's first months have no tagger.
    if (identity === undefined && type === 'commit') throw new Error(`it has no ${name} header`);
    if (identity !== undefined) add(name, Buffer.from(withoutDate(identity), 'latin1'));
  }
  if (split >= 0) add(shape.message, bytes.subarray(split + 2));

  const links = type === 'tag' ? headers.slice(0, 1) : headers.filter((line) => line.startsWith('parent '));
  return { links: links.map((line) => line.slice(line.indexOf(' ') + 1).toLowerCase()), fields };
}

export function withoutDate(identity: string): string {
  return identity.replace(/ -?\d{1,20} [+-]{1,2}\d{1,8}$/, '');
}

function decoderFor(declared: string | undefined, bytes: Buffer): ((raw: Buffer) => string) | undefined {
  if (declared === undefined) return undefined;
  const label = declared.trim().toLowerCase();
  try {
    const decoder = new TextDecoder(label);
    return (raw) => decoder.decode(raw);
  } catch {
    // Under an unknown encoding name, plain ASCII is still read as ASCII. The exceptions are UTF-7 and ISO 2022, which
    // encode other text in ASCII bytes.
    if (KEEPS_ASCII.test(label) || (isAscii(bytes) && !bytes.includes(0x1b) && !/utf.?7/.test(label))) return undefined;
    throw new Error(`its encoding, ${label.slice(0, 40)}, cannot be read`);
  }
}
