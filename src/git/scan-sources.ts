import { readFileSync } from 'node:fs';
import { creditsOf } from '../attribution/credits.ts';
import { withoutDate, type Field } from '../attribution/object.ts';
import { type Shown } from '../attribution/report.ts';
import { DEFAULT_VOCABULARY, extendVocabulary } from '../attribution/vocabulary.ts';
import type { Repository } from './command.ts';
import { askGit } from './objects.ts';
import { scanEach } from './scan.ts';
import { messageOf } from '../model/text.ts';

/** What `hopgate attribution` reads. */
export interface Sources {
  /** Without it, the current folder. */
  readonly repo?: string;
  readonly ranges: readonly string[];
  readonly vocabularyFile?: string;
  /** A GitHub pull request event. */
  readonly eventFile?: string;
  /** The message of a commit that is being made. */
  readonly messageFile?: string;
}

export async function* scanSources(sources: Sources): AsyncGenerator<{ commits: number; findings: readonly Shown[] }> {
  const { ranges, vocabularyFile, eventFile, messageFile } = sources;
  const vocabulary = vocabularyFile === undefined ? DEFAULT_VOCABULARY : readJson(vocabularyFile, extendVocabulary);
  const repo = repoAt(sources.repo);
  const uncommitted = (fields: Field[]): Shown[] =>
    creditsOf(fields, vocabulary).map((credit) => ({ commit: null, ...credit }));

  if (eventFile !== undefined) yield { commits: 0, findings: uncommitted(readJson(eventFile, pullRequestFields)) };
  if (messageFile !== undefined) yield { commits: 1, findings: uncommitted(await draftFields(repo, messageFile)) };
  if (ranges.length === 0) return;
  for await (const { type, findings } of scanEach(repo, await resolve(repo, ranges), vocabulary)) {
    yield { commits: type === 'commit' ? 1 : 0, findings };
  }
}

/** Inside a hook, git sets variables that would win over `--repo`. */
function repoAt(dir: string | undefined): Repository {
  if (dir === undefined) return { dir: '.', env: process.env };
  return { dir, env: { ...process.env, GIT_DIR: undefined, GIT_WORK_TREE: undefined, GIT_COMMON_DIR: undefined } };
}

async function resolve(repo: Repository, ranges: readonly string[]): Promise<string[]> {
  // With BASE unset, "$BASE..HEAD" is HEAD..HEAD to git: no commits, and a green check.
  const bad = ranges.find((range) => /^(?:-|\.\.|$)/.test(range));
  if (bad !== undefined) throw new Error(`"${bad}" is not a range: it must start with a revision`);
  // Before `--`, a word is never taken for a file's name.
  const revisions = (await askGit(repo, ['rev-parse', ...ranges, '--'])).filter((line) => line !== '--');
  if (revisions.every((revision) => revision.startsWith('^'))) throw new Error('the range names nothing to scan');
  return revisions;
}

function readJson<Value>(file: string, read: (data: unknown) => Value): Value {
  try {
    return read(JSON.parse(readFileSync(file, 'utf8').replace(/^\ufeff/, '')));
  } catch (error) {
    throw new Error(`${file}: ${messageOf(error)}`, { cause: error });
  }
}

function pullRequestFields(event: unknown): Field[] {
  const { title, body } = (event as { pull_request?: Record<string, unknown> } | null)?.pull_request ?? {};
  // GitHub sends null for an empty body.
  const text = body ?? '';
  if (typeof title !== 'string' || typeof text !== 'string') {
    throw new Error('this is not a pull request event: it has no pull_request with a title and a body');
  }
  return [
    { surface: 'pr_title', text: title },
    { surface: 'pr_body', text },
  ];
}

/** The commit about to be made. A commit-msg hook gets the file before git drops its comments and `--verbose` diff. */
async function draftFields(repo: Repository, file: string): Promise<Field[]> {
  const [draft = ''] = readFileSync(file, 'utf8').split(/^\S+ -{24} >8 -{24}$/m, 1);
  const identity = async (name: string): Promise<string> => withoutDate((await askGit(repo, ['var', name])).join(' '));
  return [
    { surface: 'author', text: await identity('GIT_AUTHOR_IDENT') },
    { surface: 'committer', text: await identity('GIT_COMMITTER_IDENT') },
    { surface: 'message', text: draft.replace(/^#.*\n?/gm, '').trimStart() },
  ];
}
