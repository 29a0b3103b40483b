import { isUtf8 } from 'node:buffer';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import type { ClientStreams } from '../model/program.ts';
import { Refusal } from '../model/reasons.ts';
import type { RefUpdate } from '../model/request.ts';
import { startGit, stopGit } from './command.ts';
import type { Scratch } from './mirror.ts';

/** What a client asks of one ref. Nothing about it has been checked. */
export type RequestedUpdate = Pick<RefUpdate, 'ref' | 'old' | 'new'>;

/** For each ref, why it was not published. A ref that is not in the map was published. */
export type Rejections = ReadonlyMap<string, string>;

/**
 * pre-receive runs before git has checked anything, so it only notes the whole list. proc-receive takes the place of
 * git's own update, and hands its conversation to us on descriptor 3. Without these hooks git updates nothing.
 */
const HOOKS = {
  'pre-receive': 'exec cat >requested',
  'proc-receive': 'cat <&3 2>/dev/null &\nexec cat >&3',
};

/** A delta of a few bytes can describe an object of any size. A whole file over 512 MiB is streamed, and so passes. */
const MAX_OBJECT = '1g';

const FLUSH = '0000';
/** git's report on a push starts so. A client with nothing to push gets no report. */
const REPORT = 'unpack ';
/** Room for a thousand refs of ordinary length. */
const MAX_CONVERSATION = 1024 * 1024;

function packet(text: string): string {
  return (Buffer.byteLength(text) + 4).toString(16).padStart(4, '0') + text;
}

/** Yields the lines up to each flush packet. */
async function* sections(stream: Duplex): AsyncGenerator<Buffer[], undefined> {
  let [bytes, lines, total] = [Buffer.alloc(0), [] as Buffer[], 0];
  for await (const chunk of stream.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    if ((total += chunk.length) > MAX_CONVERSATION)
      throw new Refusal('limit-exceeded', 'the list of refs is too long (limits.refsPerPush)');
    bytes = Buffer.concat([bytes, chunk]);
    for (
      let size;
      bytes.length >= Math.max(4, (size = parseInt(bytes.toString('latin1', 0, 4), 16)));
      bytes = bytes.subarray(Math.max(4, size))
    ) {
      if (size > 0) lines.push(bytes.subarray(4, size));
      else {
        yield lines;
        lines = [];
      }
    }
  }
}

function parseUpdate(line: Buffer): RequestedUpdate {
  if (!isUtf8(line)) throw new Refusal('bad-encoding', 'the name of a ref is not UTF-8');
  const [, old = '', oid = '', ref = ''] = /^(\S+) (\S+) (.*?)\n?$/s.exec(line.toString()) ?? [];
  return { ref, old, new: oid };
}

/**
 * Waits for the requested updates, has them decided, and reports back. `complete` is false if git has refused some already.
 * Returns whether git passed on any.
 */
async function converse(
  hook: Duplex,
  scratch: Scratch,
  decide: (requested: RequestedUpdate[], complete: boolean) => Promise<Rejections>,
): Promise<boolean> {
  const incoming = sections(hook);
  if ((await incoming.next()).done) return false;
  hook.write(packet('version=1\0atomic') + FLUSH);
  const requested = (await incoming.next()).value?.map(parseUpdate);
  if (!requested) return false;
  // proc-receive is not told of the refs that git has refused, even in an atomic push.
  const sent = (await readFile(join(scratch.dir, 'requested'), 'latin1')).split('\n').length - 1;
  const rejections = await decide(requested, sent === requested.length);
  const lines = requested.map(({ ref }) =>
    rejections.has(ref) ? `ng ${ref} ${rejections.get(ref)?.slice(0, 1000) ?? ''}` : `ok ${ref}`,
  );
  hook.end(lines.map(packet).join('') + FLUSH);
  return true;
}

export interface ReceiveOptions {
  readonly client: ClientStreams;
  readonly packBytes: number;
  readonly signal: AbortSignal;
  decide(requested: RequestedUpdate[], complete: boolean): Promise<Rejections>;
}

/** Lets the client push into the scratch repository, with no credential in reach. Returns receive-pack's status. */
export async function receive(scratch: Scratch, options: ReceiveOptions): Promise<number> {
  const { client, packBytes, signal } = options;
  const hooks = join(scratch.folder, 'hooks');
  await mkdir(hooks);
  for (const [name, text] of Object.entries(HOOKS))
    await writeFile(join(hooks, name), `#!/bin/sh\n${text}\n`, { mode: 0o700 });
  signal.throwIfAborted();

  const settings = [
    `core.hooksPath=${hooks}`,
    'core.alternateRefsCommand=true',
    'receive.procReceiveRefs=refs',
    'receive.fsckObjects=true',
    'receive.unpackLimit=1',
    'receive.autogc=false',
    'receive.keepAlive=5',
  ];
  const child = startGit(
    { dir: scratch.dir, env: { ...scratch.env, GIT_ALLOC_LIMIT: MAX_OBJECT } },
    [...settings.flatMap((setting) => ['-c', setting]), 'receive-pack', scratch.dir],
    ['pipe', 'pipe', 'pipe', 'pipe'],
  );
  const [stdin, stdout, stderr, hook] = child.stdio as unknown as [Duplex, Duplex, Duplex, Duplex];
  for (const stream of [stdin, hook]) stream.on('error', () => undefined);
  let failure: unknown;
  // receive-pack outlives a client that has gone, and would go on to ask us to publish.
  const stop = (why?: unknown): void => {
    failure ??= why;
    stopGit(child);
    for (const stream of [hook, stdout, stderr]) stream.destroy();
  };
  signal.addEventListener('abort', () => {
    stop(signal.reason);
  });

  let received = 0;
  client.stdin.pipe(stdin);
  client.stdin.on('data', (chunk: Buffer) => {
    if ((received += chunk.length) > packBytes)
      stop(new Refusal('limit-exceeded', `the push is larger than ${packBytes} bytes (limits.packBytes)`));
  });
  let said = '';
  stdout.on('data', (chunk: Buffer) => {
    if (!said.includes(REPORT)) said = said.slice(-REPORT.length) + chunk.toString('latin1');
  });
  stdout.pipe(client.stdout, { end: false });
  stderr.pipe(client.stderr, { end: false });
  const closed = new Promise<number | null>((resolve) => child.once('error', stop).once('close', resolve));
  const judged = await converse(hook, scratch, options.decide.bind(options)).catch(stop);
  hook.end().resume();
  const status = await closed;
  if (failure instanceof Error) throw failure;
  if (!judged && said.includes(REPORT)) {
    throw new Refusal('push-invalid', "git refused this push at the gateway, for the reason in git's own output", {
      try: 'git fsck --strict, and rewrite the objects that it names; in a shallow clone, git fetch --unshallow',
    });
  }
  return status ?? 1;
}
