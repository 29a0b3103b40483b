import { posix } from 'node:path';
import { PassThrough, Writable } from 'node:stream';
import type { RunResult } from '../../../src/model/run-result.ts';
import type { Program } from '../../../src/model/program.ts';
import { Fields, idOf, packet, STATUS, TYPE, typeOf, withId, type Field } from '../../../src/transfer/sftp-wire.ts';

/*
 * An SFTP server that answers look-ups from a table and only takes note of changes. It can fail as root's server never
 * would, and no wrong path reaches a disk. real-tree.test.ts holds it to the answers of the real one.
 */

export const HOME = '/h';

/**
 * Contents by name, from the home folder. `-> text` is a link, and `-> ?` one that cannot be read. A name that ends in a
 * slash is a folder, which may be `closed` to look-ups, `unlistable`, or `failing` in the middle of a listing.
 */
export type Files = Readonly<Record<string, string>>;

/** Gives another reply than the table's, or leaves. */
export type Quirk = (type: number | string, first: string) => Buffer | 'leave' | undefined;

export function request(type: number | string, ...fields: Field[]): Buffer {
  return typeof type === 'string' ? packet(TYPE.extended, 0, [type, ...fields]) : packet(type, 0, fields);
}

export const status = (code: number): Buffer => request(TYPE.status, code, '', '');
export const named = (name: string): Buffer => request(TYPE.name, 1, name, '', 0);

interface Node {
  readonly mode: number;
  readonly text: string;
}

const FOLDER: Node = { mode: 0o40755, text: '' };
const attributes = ({ mode, text }: Node): Field[] => [5, 0, text.length, mode];

function nodesOf(files: Files): Map<string, Node> {
  const nodes = new Map([['/', FOLDER]]);
  for (const [name, text] of Object.entries(files)) {
    const path = posix.resolve(HOME, name);
    for (let at = posix.dirname(path); !nodes.has(at); at = posix.dirname(at)) nodes.set(at, FOLDER);
    if (name.endsWith('/')) nodes.set(path, { ...FOLDER, text });
    else nodes.set(path, text.startsWith('-> ') ? { mode: 0o120777, text: text.slice(3) } : { mode: 0o100644, text });
  }
  return nodes;
}

const LOOK_UPS: readonly (number | string)[] = [
  ...[TYPE.init, TYPE.lstat, TYPE.readlink, TYPE.realpath, TYPE.opendir, TYPE.readdir, TYPE.close],
  'expand-path@openssh.com',
];

export class TableServer implements Program {
  /** The last request, without its id. */
  last: Buffer = Buffer.alloc(0);
  /** The types of the requests that were not look-ups. */
  readonly others: (number | string)[] = [];
  /** What is left to list, by open handle. */
  readonly listings = new Map<string, { path: string; names: string[] }>();
  readonly stdout = new PassThrough();
  readonly stderr = new PassThrough();
  readonly ended = new Promise<RunResult>((resolve) => {
    this.stdout.once('finish', () => {
      resolve({ kind: 'exit', code: 0 });
    });
  });
  readonly stdin = new Writable({
    write: (bytes: Buffer, _, done) => {
      this.#take(Buffer.from(bytes));
      done();
    },
  }).once('finish', () => {
    this.stop();
  });
  readonly #nodes: Map<string, Node>;
  readonly #quirk: Quirk | undefined;
  #handles = 0;

  constructor(files: Files, quirk?: Quirk) {
    this.#nodes = nodesOf(files);
    this.#quirk = quirk;
  }

  stop(): void {
    this.stdout.end();
    this.stderr.end();
  }

  #take(bytes: Buffer): void {
    if (this.stdout.writableEnded) return;
    const [id, fields] = [idOf(bytes), new Fields(bytes)];
    const type = typeOf(bytes) === TYPE.extended ? fields.bytes() : typeOf(bytes);
    const first = fields.done ? '' : fields.bytes();
    this.last = withId(bytes, 0);
    if (!LOOK_UPS.includes(type)) this.others.push(type);
    const reply = this.#quirk?.(type, first) ?? this.#reply(type, first);
    if (reply === 'leave') this.stop();
    else this.stdout.write(type === TYPE.init ? reply : withId(reply, id));
  }

  #reply(type: number | string, first: string): Buffer {
    const path = first.replace(/(?<=.)\/$/, '');
    const node = this.#nodes.get(path);
    switch (type) {
      case TYPE.init:
        return packet(TYPE.version, 3, []);
      case TYPE.realpath:
        return named(first === '.' ? HOME : first);
      case 'expand-path@openssh.com':
        return first === '~ann' ? named(`${HOME}/ro`) : status(STATUS.missing);
      case TYPE.lstat:
        if (this.#nodes.get(posix.dirname(path))?.text === 'closed') return status(STATUS.denied);
        return node ? request(TYPE.attrs, ...attributes(node)) : status(STATUS.missing);
      case TYPE.readlink:
        return node?.mode === 0o120777 && node.text !== '?' ? named(node.text) : status(STATUS.failure);
      case TYPE.open:
        return request(TYPE.handle, String(this.#handles++));
      case TYPE.opendir: {
        if (node?.mode !== FOLDER.mode || ['closed', 'unlistable'].includes(node.text)) return status(STATUS.denied);
        const inside = [...this.#nodes.keys()].filter((each) => each !== '/' && posix.dirname(each) === path);
        this.listings.set(String(this.#handles), { path, names: ['.', '..', ...inside.map((p) => posix.basename(p))] });
        return request(TYPE.handle, String(this.#handles++));
      }
      case TYPE.readdir:
        return this.#batch(first);
      case TYPE.close:
        this.listings.delete(first);
        return status(STATUS.ok);
      default:
        return status(STATUS.ok);
    }
  }

  /** Two names at a time. */
  #batch(handle: string): Buffer {
    const { path = '', names = [] } = this.listings.get(handle) ?? {};
    const batch = names.splice(0, 2);
    if (batch.length === 0) return status(this.#nodes.get(path)?.text === 'failing' ? STATUS.failure : STATUS.eof);
    const entry = (name: string): Field[] => [
      name,
      '',
      ...attributes(this.#nodes.get(posix.join(path, name)) ?? FOLDER),
    ];
    return request(TYPE.name, batch.length, ...batch.flatMap(entry));
  }
}
