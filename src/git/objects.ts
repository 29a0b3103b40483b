import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { createHash } from 'node:crypto';
import { Readable, type Writable } from 'node:stream';
import { spawnGit, stopGit, type Repository } from './command.ts';
import { pause } from './pause.ts';

export interface StoredObject {
  readonly oid: string;
  readonly type: string;
  /** What followed the id on the line that asked for it. */
  readonly rest: string;
  readonly bytes: Buffer;
}

/** A larger object is refused on its stated size, before it is read. */
export const LARGEST_OBJECT = 8 * 1024 * 1024;

const NEWLINE = 0x0a;
const BATCH = ['cat-file', '--buffer', '--batch=%(objectname) %(objecttype) %(objectsize) %(rest)'];

interface Git {
  readonly stdin: Writable;
  readonly stdout: Readable;
  /** Throws, with git's own words, unless it exited 0. */
  readonly succeeded: () => Promise<void>;
  readonly stop: () => void;
}

export function startGit({ dir, env, ...bounds }: Repository, args: readonly string[]): Git {
  // Replacement refs and grafts both make git show a history other than the one that a push would send.
  const child = spawnGit({ ...bounds, env: { ...env, GIT_NO_REPLACE_OBJECTS: '1', GIT_GRAFT_FILE: '' } }, [
    '-C',
    dir,
    ...args,
  ]) as ChildProcessWithoutNullStreams;
  let said = '';
  child.stderr.on('data', (chunk: Buffer) => (said = (said + chunk.toString()).slice(-1000)));
  // If git stops reading, its exit status says why.
  child.stdin.on('error', () => undefined);
  const failure = new Promise<string | undefined>((resolve) => {
    child.on('error', (error) => {
      resolve(error.message);
    });
    child.on('close', (status, signal) => {
      resolve(
        status === 0 ? undefined : said.trim().replaceAll('\n', '; ') || `it ended with ${signal ?? status ?? ''}`,
      );
    });
  });
  return {
    stdin: child.stdin,
    stdout: child.stdout,
    async succeeded() {
      const cause = await failure;
      if (cause !== undefined) throw new Error(`git ${args[0] ?? ''} failed: ${cause}`);
    },
    stop() {
      stopGit(child);
      child.stdin.destroy();
      child.stdout.destroy();
    },
  };
}

/** The lines that a git command with a short answer prints. */
export async function askGit(repo: Repository, args: readonly string[]): Promise<string[]> {
  const git = startGit(repo, args);
  git.stdin.end();
  const chunks = (await git.stdout.toArray()) as Buffer[];
  await git.succeeded();
  return Buffer.concat(chunks).toString().split('\n').slice(0, -1);
}

export function readObjects(repo: Repository, oids: Iterable<string>): AsyncGenerator<StoredObject> {
  return answersTo(repo, Readable.from(inBatches(oids), { objectMode: false }));
}

function* inBatches(items: Iterable<string>): Generator<Buffer> {
  const batch: string[] = [];
  for (const item of items) if (batch.push(item) === 1000) yield Buffer.from(asLines(batch.splice(0)));
  yield Buffer.from(asLines(batch));
}

/** Each commit that the revisions select, with the parents that git walked to in `rest`. */
export async function* readCommits(repo: Repository, revisions: readonly string[]): AsyncGenerator<StoredObject> {
  const list = startGit(repo, ['rev-list', '--parents', '--stdin']);
  try {
    list.stdin.end(asLines(revisions));
    yield* answersTo(repo, list.stdout);
    await list.succeeded();
  } finally {
    list.stop();
  }
}

function asLines(items: readonly string[]): string {
  return items.map((item) => `${item}\n`).join('');
}

/** Comparing digests shows that every line was answered, in order, without keeping a list. */
async function* answersTo(repo: Repository, lines: Readable): AsyncGenerator<StoredObject> {
  const git = startGit(repo, BATCH);
  const [asked, answered] = [createHash('sha256'), createHash('sha256')];
  try {
    lines.on('data', (chunk: Buffer) => asked.update(chunk)).pipe(git.stdin);
    for await (const object of framed(git.stdout)) {
      answered.update(object.rest === '' ? `${object.oid}\n` : `${object.oid} ${object.rest}\n`);
      yield object;
      await pause();
    }
    await git.succeeded();
    if (!lines.readableEnded || !asked.digest().equals(answered.digest())) {
      throw new Error('git cat-file did not return every object asked for');
    }
  } finally {
    git.stop();
  }
}

/** Cuts `cat-file --batch` output by the stated lengths, since an object can hold any delimiter. */
export async function* framed(chunks: AsyncIterable<Buffer>): AsyncGenerator<StoredObject> {
  let pieces: Buffer[] = [];
  let [held, needed] = [0, 0];
  for await (const chunk of chunks) {
    pieces.push(chunk);
    held += chunk.length;
    if (held < needed) continue;
    let data = Buffer.concat(pieces);
    for (needed = 0; needed === 0;) {
      const start = data.indexOf(NEWLINE) + 1;
      if (start === 0) break;
      const { size, ...header } = readHeader(data.toString('latin1', 0, start - 1));
      if (data.length <= start + size) needed = start + size + 1;
      else if (data[start + size] !== NEWLINE) throw new Error(`${header.oid} is not as long as git said`);
      else {
        yield { ...header, bytes: data.subarray(start, start + size) };
        data = data.subarray(start + size + 1);
      }
    }
    [pieces, held] = [[data], data.length];
    if (needed === 0 && held > LARGEST_OBJECT) throw new Error('git cat-file printed a line with no end');
  }
  if (held > 0) throw new Error('git cat-file stopped in the middle of an object');
}

function readHeader(line: string): Omit<StoredObject, 'bytes'> & { size: number } {
  const [, oid, type, size, rest] = /^([0-9a-f]{40,64}) ([a-z]+) (\d+) (.*)$/.exec(line) ?? [];
  if (oid === undefined || type === undefined || rest === undefined) {
    throw new Error(`git cannot read an object: ${line.slice(0, 100)}`);
  }
  if (Number(size) > LARGEST_OBJECT) throw new Error(`${type} ${oid} is larger than ${LARGEST_OBJECT} bytes`);
  return { oid, type, rest, size: Number(size) };
}
