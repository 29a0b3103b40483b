import type { Writable } from 'node:stream';
import { Refusal, type Reason } from '../model/reasons.ts';
import { showPath } from '../policy/file-scope.ts';
import { WireError } from '../ssh/keys/wire.ts';
import { send, type ByteReader } from './bytes.ts';
import { transferDenied, type Guard, type Operation } from './guard.ts';
import { PATH_REQUESTS, type Opened, type CheckedRequest } from './sftp-paths.ts';
import type { SftpServer } from './sftp-server.ts';
import {
  Fields,
  idOf,
  kindOf,
  packet,
  readPacket,
  STATUS,
  statusOf,
  statusPacket,
  TYPE,
  typeOf,
  withId,
} from './sftp-wire.ts';

interface Handle extends Opened {
  read: number;
  written: number;
}

const [LIMITS, FSYNC, FSTATVFS, COPY_DATA] = [
  'limits@openssh.com',
  'fsync@openssh.com',
  'fstatvfs@openssh.com',
  'copy-data',
];
const HANDLED = new Set([...PATH_REQUESTS.keys(), LIMITS, FSYNC, FSTATVFS, COPY_DATA]);

const MAX_HANDLES = 1024;
const MAX_DRAFTS = 10_000;

/** Before a DATA reply's bytes. */
const DATA_HEADER = 13;

/** A request that is answered with a status and goes no further. */
class StatusReply extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(`hopgate: ${message}`);
    this.status = status;
  }
}

function refusal(status: number, { message, code }: Reason): StatusReply {
  return new StatusReply(status, `${message} (${code})`);
}

function remember(paths: Set<string>, gone: CheckedRequest['files'], added: string | undefined): void {
  for (const { path, mode } of gone) {
    paths.delete(path);
    if (kindOf(mode) === 'folder') for (const inner of paths) if (inner.startsWith(`${path}/`)) paths.delete(inner);
  }
  if (added !== undefined) paths.add(added);
  if (paths.size > MAX_DRAFTS) paths.delete(paths.values().next().value ?? '');
}

/**
 * Stands between an SFTP client and its server. Reads and writes stream through. Any other request is resolved, judged
 * and answered before the next is looked at, so that no request of this client changes a path between check and use.
 */
export class SftpFilter {
  readonly #guard: Guard;
  readonly #server: SftpServer;
  readonly #output: Writable;
  readonly #handles = new Map<string, Handle>();
  readonly #drafts = new Set<string>();
  readonly #created = new Set<string>();
  #replying: Promise<void> = Promise.resolve();

  constructor(guard: Guard, server: SftpServer, output: Writable) {
    this.#guard = guard;
    this.#server = server;
    this.#output = output;
  }

  /** Returns when the client has no more requests. */
  async serve(input: ByteReader): Promise<void> {
    const greeting = await readPacket(input);
    if (!greeting) return;
    if (typeOf(greeting) !== TYPE.init || idOf(greeting) < 3)
      throw new Refusal('transfer-denied', 'the client does not start version 3 of SFTP');
    const extensions = [...this.#server.extensions].filter(([name]) => HANDLED.has(name));
    await this.#reply(packet(TYPE.version, 3, extensions.flat()));

    for (let request; (request = await readPacket(input));) {
      const id = idOf(request);
      const reply = await this.#answer(request, id).catch((error: unknown) => this.#statusFor(error));
      if (reply) await this.#reply(withId(reply, id));
    }
  }

  /** Records what passed through the files that the client left open. */
  finish(): void {
    for (const handle of this.#handles.values()) this.#noteBytes(handle);
    this.#handles.clear();
  }

  #reply(bytes: Buffer): Promise<void> {
    return (this.#replying = this.#replying.then(() => send(this.#output, bytes)));
  }

  #statusFor(error: unknown): Buffer {
    if (error instanceof StatusReply) return statusPacket(error.status, error.message);
    if (!(error instanceof WireError) && !(error instanceof Refusal)) throw error;
    const reason = error instanceof Refusal ? error.reason : transferDenied(`an SFTP request ${error.message}`);
    this.#guard.recordOperation({ operation: 'request', path: '' }, reason);
    return this.#statusFor(refusal(error instanceof Refusal ? STATUS.denied : STATUS.badMessage, reason));
  }

  #deny(operation: Operation, reason: Reason, status: number = STATUS.denied): never {
    this.#guard.recordOperation(operation, reason);
    throw refusal(status, reason);
  }

  #handle(name: string, use?: 'read' | 'write' | 'list'): Handle {
    const handle = this.#handles.get(name);
    if (!handle) throw new StatusReply(STATUS.failure, 'no such handle');
    if (use === undefined || handle[`${use}s`]) return handle;
    const { path } = handle.file;
    return this.#deny({ operation: use, path }, transferDenied(`${showPath(path)} was not opened to ${use}`));
  }

  /** Undefined where the reply will follow by itself. */
  async #answer(request: Buffer, id: number): Promise<Buffer | undefined> {
    const fields = new Fields(request);
    const type = typeOf(request) === TYPE.extended ? fields.bytes() : typeOf(request);
    const judge = PATH_REQUESTS.get(type);
    if (judge) {
      const isDraft = (path: string): boolean => this.#drafts.has(path);
      const isCreated = (path: string): boolean => this.#created.has(path);
      return this.#carryOut(type, await judge(fields, { guard: this.#guard, isDraft, isCreated }));
    }
    switch (type) {
      case TYPE.read:
      case TYPE.write:
        await this.#stream(request, fields, id);
        return undefined;
      case TYPE.close:
        return this.#close(fields.bytes());
      case TYPE.readdir:
        return this.#readdir(fields.bytes());
      case TYPE.fsetstat:
        return this.#fsetstat(fields);
      case COPY_DATA:
        return this.#copy(fields);
      case TYPE.fstat:
      case FSYNC:
      case FSTATVFS: {
        const name = fields.bytes();
        this.#handle(name);
        return this.#server.ask(type, name);
      }
      case LIMITS:
        return this.#server.ask(type);
      default: {
        const what = typeof type === 'number' ? `packet type ${type}` : `extension ${showPath(type.slice(0, 100))}`;
        const reason = transferDenied(`the SFTP ${what} is not known`);
        return this.#deny({ operation: 'request', path: '' }, reason, STATUS.unsupported);
      }
    }
  }

  async #carryOut(type: number | string, checked: CheckedRequest): Promise<Buffer> {
    const { record, reason, opens, drafts, creates, vacates } = checked;
    if (reason) this.#deny(record, reason);
    const error = checked.files.find((file) => file.error !== undefined)?.error;
    if (error !== undefined) throw new StatusReply(error, 'the path cannot be followed');
    if (opens && this.#handles.size >= MAX_HANDLES)
      throw new Refusal('limit-exceeded', `more than ${MAX_HANDLES} files are open`);
    if (!checked.quiet) this.#guard.recordOperation(record);

    const reply = await this.#server.ask(checked.type ?? type, ...checked.fields);
    if ((statusOf(reply) ?? STATUS.ok) !== STATUS.ok) return reply;
    if (opens) this.#handles.set(new Fields(reply).bytes(), { ...opens, read: 0, written: 0 });
    // What a rename has replaced is no longer a draft.
    const gone = vacates === undefined ? [] : checked.files;
    remember(this.#drafts, gone, drafts);
    remember(this.#created, gone, creates);
    return reply;
  }

  async #stream(request: Buffer, fields: Fields, id: number): Promise<void> {
    const reads = typeOf(request) === TYPE.read;
    const handle = this.#handle(fields.bytes(), reads ? 'read' : 'write');
    fields.uint64();
    const length = reads ? fields.uint32() : fields.string().length;
    fields.end();
    await this.#server.post(request, async (reply) => {
      if (!reply) return;
      if (typeOf(reply) === TYPE.data) handle.read += reply.length - DATA_HEADER;
      else if (!reads && statusOf(reply) === STATUS.ok) handle.written += length;
      await this.#reply(withId(reply, id));
    });
  }

  async #close(name: string): Promise<Buffer> {
    const handle = this.#handle(name);
    const reply = await this.#server.ask(TYPE.close, name);
    this.#handles.delete(name);
    this.#noteBytes(handle);
    return reply;
  }

  #noteBytes({ file: { path }, reads, writes, read, written }: Handle): void {
    if (writes) this.#guard.recordOperation({ operation: 'write', path, size: written });
    if (reads && (!writes || read > 0)) this.#guard.recordOperation({ operation: 'read', path, size: read });
  }

  async #readdir(name: string): Promise<Buffer> {
    const { file } = this.#handle(name, 'list');
    // A client takes an empty batch for the end of the folder.
    for (;;) {
      const reply = await this.#server.ask(TYPE.readdir, name);
      if (typeOf(reply) !== TYPE.name) return reply;
      const shown = new Fields(reply).entries().filter((entry) => this.#guard.shows(file.path, entry));
      if (shown.length > 0) return packet(TYPE.name, 0, [shown.length, Buffer.concat(shown.map(({ raw }) => raw))]);
    }
  }

  #fsetstat(fields: Fields): Promise<Buffer> {
    const [name, { mode, size, raw }] = [fields.bytes(), fields.attributes()];
    const { file } = this.#handle(name);
    const reason = this.#guard.refuses('write', file) ?? this.#guard.refusesMode(file.path, mode, false);
    const record = { operation: 'setstat', path: file.path, size };
    return this.#carryOut(TYPE.fsetstat, { record, reason, files: [], fields: [name, raw] });
  }

  #copy(fields: Fields): Promise<Buffer> {
    const [source, range, target, offset] = [fields.bytes(), fields.take(16), fields.bytes(), fields.take(8)];
    const [{ file }, to] = [this.#handle(source, 'read'), this.#handle(target, 'write')];
    const size = Number(range.readBigUInt64BE(8)) || file.size;
    const record = { operation: 'copy', path: file.path, otherPath: to.file.path, size };
    return this.#carryOut(COPY_DATA, { record, reason: undefined, files: [], fields: [source, range, target, offset] });
  }
}
