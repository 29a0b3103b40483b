// Writes objects byte by byte, with none of git's checks. Text is Latin-1, so that one character is one byte.
import { execFileSync } from 'node:child_process';
import { git } from './fixture.ts';

export const ANA = 'Ana Lima <ana@example.org> 1700000000 +0000';

export type Entry = readonly [mode: string, name: string, oid: string];

export interface CommitParts {
  readonly tree?: string;
  readonly parents?: readonly string[];
  readonly author?: string;
  readonly committer?: string;
  /** Whole lines, after the committer's. */
  readonly headers?: string;
  /** With the empty line before it. */
  readonly body?: string;
}

export type Objects = ReturnType<typeof objectsIn>;

/** For a clone. A commit is an empty one on top of main, unless its parts say otherwise. */
export function objectsIn(dir: string) {
  const write = (type: string, text: string) =>
    execFileSync('git', ['-C', dir, 'hash-object', '-w', '--literally', '--stdin', '-t', type], {
      input: Buffer.from(text, 'latin1'),
      encoding: 'utf8',
    }).trim();
  const [main = '', mainTree = ''] = git(dir, 'rev-parse', 'origin/main', 'origin/main^{tree}').split('\n');
  const tree = (...entries: Entry[]) =>
    write(
      'tree',
      entries.map(([mode, name, oid]) => `${mode} ${name}\0${Buffer.from(oid, 'hex').toString('latin1')}`).join(''),
    );
  const commit = (parts: CommitParts = {}) => {
    const { parents = [main], author = ANA, committer = ANA, headers = '', body = '\nChange\n' } = parts;
    const links = `tree ${parts.tree ?? mainTree}\n${parents.map((parent) => `parent ${parent}\n`).join('')}`;
    return write('commit', `${links}author ${author}\ncommitter ${committer}\n${headers}${body}`);
  };
  return {
    main,
    write,
    tree,
    commit,
    empty: tree(),
    blob: (text = 'text\n') => write('blob', text),
    /** A commit on top of main that holds these entries alone. */
    holding: (...entries: Entry[]) => commit({ tree: tree(...entries) }),
    tag: ({ object = main, type = 'commit', name = 'v1', tagger = ANA, headers = '', body = '\nRelease\n' } = {}) =>
      write('tag', `object ${object}\ntype ${type}\ntag ${name}\ntagger ${tagger}\n${headers}${body}`),
  };
}
