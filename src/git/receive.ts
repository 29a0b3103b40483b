import { isUtf8 } from 'node:buffer';
import type { ChildProcess } from 'node:child_process';
import { mkdir, open, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import type { ClientStreams } from '../model/program.ts';
import { Refusal } from '../model/reasons.ts';
import type { RefUpdate } from '../model/request.ts';
import { errorMessageOf, spawnGit, stopGit, tryGit } from './command.ts';
import { packSizes } from './mirror-files.ts';
import type { Scratch } from './mirror.ts';
import { OUT_OF_MEMORY, type Turn } from './turns.ts';
import { storeUpload, type UploadLimits } from './upload.ts';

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

const SETTINGS = [
  'core.alternateRefsCommand=true',
  'receive.procReceiveRefs=refs',
  'receive.fsckObjects=true',
  'receive.unpackLimit=1',
  'receive.autogc=false',
  'receive.keepAlive=5',
];

const FLUSH = '0000';
/** git's report on a push starts so. A client with nothing to push gets no report. */
const REPORT = 'unpack ';
/** So much of git's output is kept during its turn, since git may be started again, and no turn may wait for a client. */
const MAX_KEPT = 1024 * 1024;

function packet(text: string): string {
  return (Buffer.byteLength(text) + 4).toString(16).padStart(4, '0') + text;
}

/** Yields the lines up to each flush packet. */
async function* sections(stream: Duplex): AsyncGenerator<Buffer[], undefined> {
  let [bytes, lines] = [Buffer.alloc(0), [] as Buffer[]];
  for await (const chunk of stream.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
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

export interface ReceiveOptions extends UploadLimits {
  readonly client: ClientStreams;
  readonly signal: AbortSignal;
  /** Runs a step in its turn, and perhaps again in a large one. */
  inTurn<Result>(large: boolean, step: (turn: Turn) => Promise<Result>): Promise<Result>;
  /** `complete` is false if git has refused some refs already. `large` is said of the pack. */
  decide(requested: RequestedUpdate[], complete: boolean, large: boolean): Promise<Rejections>;
}

/** A receive-pack that has stored and checked the pack, and now only waits; or one that has ended. */
interface Receiver {
  readonly child: ChildProcess;
  readonly hook: Duplex;
  /** What the hook says after its greeting. Absent if git passed on no ref. */
  readonly incoming?: ReturnType<typeof sections>;
  /** What git has written so far. The rest waits in its outputs. */
  readonly said: Readonly<Record<'stdout' | 'stderr', Buffer>>;
  readonly closed: Promise<number | null>;
}

function receivePack({ dir, folder }: Scratch, ...flags: string[]): string[] {
  const settings = [`core.hooksPath=${join(folder, 'hooks')}`, ...SETTINGS].flatMap((setting) => ['-c', setting]);
  return [...settings, 'receive-pack', '--stateless-rpc', ...flags, dir];
}

async function startReceiver(scratch: Scratch, upload: string, turn: Turn): Promise<Receiver> {
  const file = await open(upload);
  try {
    const child = spawnGit({ ...scratch, turn }, receivePack(scratch), [file.fd, 'pipe', 'pipe', 'pipe']);
    const [, stdout, stderr, hook] = child.stdio as unknown as [null, Duplex, Duplex, Duplex];
    const closed = new Promise<number | null>((resolve) => child.once('close', resolve));
    let length = 0;
    /** Returns a function that pauses the output, and gives what it has brought. */
    const keep = (output: Duplex): (() => Buffer) => {
      const chunks: Buffer[] = [];
      const add = (chunk: Buffer): void => {
        if ((length += chunk.length) <= MAX_KEPT) chunks.push(chunk);
        else
          hook.destroy(
            new Refusal('push-invalid', 'git finds too many faults in this push', { try: 'git fsck --strict' }),
          );
      };
      output.on('data', add);
      return () => {
        output.off('data', add).pause();
        return Buffer.concat(chunks);
      };
    };
    hook.on('error', () => {
      stopGit(child);
    });
    const [keptStdout, keptStderr] = [keep(stdout), keep(stderr)];
    const incoming = sections(hook);
    const { done } = await incoming.next();
    if (done) await closed;
    const said = { stdout: keptStdout(), stderr: keptStderr() };
    // index-pack's errors are passed to the client, on stdout.
    turn.outgrown = done === true && (turn.outgrown || OUT_OF_MEMORY.test(said.stdout.toString('latin1')));
    return { child, hook, incoming: done ? undefined : incoming, said, closed };
  } finally {
    await file.close();
  }
}

/** Takes the requested updates from the hook, has them decided, and reports back. Returns whether there were any. */
async function converse(
  { hook, incoming }: Receiver,
  scratch: Scratch,
  decide: (requested: RequestedUpdate[], complete: boolean) => Promise<Rejections>,
): Promise<boolean> {
  if (!incoming) return false;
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

/** Lets the client push into the scratch repository, with no credential in reach. Returns receive-pack's status. */
export async function receive(scratch: Scratch, options: ReceiveOptions): Promise<number> {
  const { client, signal, account } = options;
  const [hooks, path] = [join(scratch.folder, 'hooks'), join(scratch.folder, 'upload')];
  await mkdir(hooks);
  for (const [name, text] of Object.entries(HOOKS))
    await writeFile(join(hooks, name), `#!/bin/sh\n${text}\n`, { mode: 0o700 });

  const refs = await options.inTurn(false, (turn) =>
    tryGit({ ...scratch, turn }, receivePack(scratch, '--advertise-refs')),
  );
  if (refs.status !== 0 || refs.overflowed) throw new Error(`git cannot list the refs: ${errorMessageOf(refs)}`);
  client.stdout.write(refs.stdout);
  const { bytes, large } = await storeUpload(client.stdin, path, options, signal);

  const receiver = await options.inTurn(large, (turn) => startReceiver(scratch, path, turn));
  const { child, hook, said, closed } = receiver;
  for (const stream of ['stdout', 'stderr'] as const) {
    client[stream].write(said[stream]);
    child[stream]?.pipe(client[stream], { end: false });
  }
  // receive-pack outlives a client that has gone, and would go on to ask us to publish.
  const stop = (): void => {
    stopGit(child);
    for (const stream of child.stdio) stream?.destroy();
  };
  signal.addEventListener('abort', stop);
  try {
    signal.throwIfAborted();
    await rm(path);
    // git has added to the pack what its deltas need from the mirror.
    const [stored = 0] = await packSizes(scratch.dir);
    account.spend('scratchBytes', Math.max(0, stored - bytes));
    const judged = await converse(receiver, scratch, (requested, complete) =>
      options.decide(requested, complete, large),
    );
    hook.end().resume();
    const status = await closed;
    signal.throwIfAborted();
    if (!judged && said.stdout.includes(REPORT)) {
      throw new Refusal('push-invalid', "git refused this push at the gateway, for the reason in git's own output", {
        try: 'git fsck --strict, and rewrite the objects that it names; in a shallow clone, git fetch --unshallow',
      });
    }
    return status ?? 1;
  } catch (error) {
    stop();
    await closed;
    signal.throwIfAborted();
    throw error;
  }
}
