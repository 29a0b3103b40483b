import { execFileSync } from 'node:child_process';
import { tempFolder } from './paths.ts';

export const PERSON = 'Marta Quiroga <marta@example.org>';
export const AGENT = 'Claude <noreply@anthropic.com>';
export const EMPTY_TREE = '4b825dc642cb6eb9a060e54bf8d69288fbee4904';

/** Free of this machine's git settings, and of GITHUB_ACTIONS where the tests themselves run there. */
export const ENV = {
  PATH: process.env.PATH,
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_CONFIG_NOSYSTEM: '1',
  GITHUB_ACTIONS: undefined,
  GIT_AUTHOR_NAME: 'Marta Quiroga',
  GIT_AUTHOR_EMAIL: 'marta@example.org',
  GIT_COMMITTER_NAME: 'Marta Quiroga',
  GIT_COMMITTER_EMAIL: 'marta@example.org',
};

export function git(dir: string, args: readonly string[], input: string | Buffer = ''): string {
  return execFileSync('git', args, { cwd: dir, env: ENV, input, encoding: 'utf8', stdio: 'pipe' }).trim();
}

export function newRepo(...options: string[]): string {
  const dir = tempFolder();
  git(dir, ['init', '-q', '-b', 'main', ...options]);
  return dir;
}

/** Stores any bytes at all, as a forger could. */
export function store(dir: string, type: string, content: string | Buffer): string {
  return git(dir, ['hash-object', '-w', '--literally', '-t', type, '--stdin'], content);
}

export interface Draft {
  readonly parents?: readonly string[];
  readonly author?: string;
  readonly committer?: string;
  readonly headers?: string;
  readonly message?: string;
  readonly bytesAs?: BufferEncoding;
}

export function commit(dir: string, draft: Draft = {}): string {
  const { parents = [], author = PERSON, committer = PERSON, headers = '', message = 'Fix\n', bytesAs } = draft;
  const links = parents.map((parent) => `parent ${parent}\n`).join('');
  const text = `tree ${EMPTY_TREE}\n${links}author ${author} 1 +0000\ncommitter ${committer} 1 +0000\n${headers}\n${message}`;
  return store(dir, 'commit', Buffer.from(text, bytesAs));
}

/** A line of `count` commits on a branch, each with the message given for its number. */
export function importHistory(dir: string, branch: string, count: number, messageOf: (n: number) => string): void {
  const commits = Array.from({ length: count }, (_, n) => {
    const message = messageOf(n);
    return `commit refs/heads/${branch}\ncommitter ${PERSON} ${n + 1} +0000\ndata ${Buffer.byteLength(message)}\n${message}\n`;
  });
  git(dir, ['fast-import', '--quiet'], commits.join(''));
}
