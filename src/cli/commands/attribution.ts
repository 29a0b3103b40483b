import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { creditsOf } from '../../attribution/credits.ts';
import { withoutDate, type Field } from '../../attribution/object.ts';
import { annotation, findingAsJson, findingAsText, inert, jsonText, type Shown } from '../../attribution/report.ts';
import { DEFAULT_VOCABULARY, extendVocabulary } from '../../attribution/vocabulary.ts';
import { askGit, type Repo } from '../../git/objects.ts';
import { scanEach } from '../../git/scan.ts';
import { messageOf } from '../../model/text.ts';
import { readArguments, UsageError, type Arguments } from '../../model/arguments.ts';
import type { Usage } from '../help.ts';

export const usage: Usage = {
  summary: 'Check that no commit or pull request credits an AI; needs no policy',
  usage: [
    'hopgate attribution [--repo DIR] [--pr-event FILE] [--vocabulary FILE] [--json] RANGE...',
    'hopgate attribution --message-file FILE [--vocabulary FILE] [--json]',
  ],
  details: `Options:
  --repo DIR           The repository. Default: the current folder
  --pr-event FILE      Also read the title and body in this GitHub pull request event
  --message-file FILE  Check the commit being made, from a commit-msg hook
  --vocabulary FILE    JSON that adds or removes names and switches rules
  --json               Print {"findings": [{"commit", "surface", "match"}], "scanned": N}

Exit status: 0 clean, 1 findings, 2 could not scan everything, 64 usage.`,
  example: 'hopgate attribution origin/main..HEAD',
};

const OPTIONS = {
  repo: 'string',
  'pr-event': 'string',
  'message-file': 'string',
  vocabulary: 'string',
  json: 'boolean',
} as const;
type Options = Arguments<typeof OPTIONS>['options'];

const STATUS = { clean: 0, findings: 1, incomplete: 2 } as const;

export async function run(args: readonly string[]): Promise<number> {
  const { options, ranges } = readCommandLine(args);
  const inActions = process.env.GITHUB_ACTIONS === 'true';
  let [scanned, found] = [0, 0];
  let failure: string | undefined;

  // Findings are printed as they come, so that a history full of them takes no more memory than a clean one.
  if (options.json) await print(process.stdout, '{"findings":[');
  try {
    for await (const { commits, findings } of scan(options, ranges)) {
      scanned += commits;
      for (const finding of findings) {
        if (options.json) await print(process.stdout, `${found > 0 ? ',' : ''}${findingAsJson(finding)}`);
        const text = findingAsText(finding);
        if (inActions) await print(options.json ? process.stderr : process.stdout, annotation(text));
        else if (!options.json) await print(process.stdout, `${text}\n`);
        found++;
      }
    }
  } catch (error) {
    failure = messageOf(error);
    const text = `could not scan everything: ${inert(failure)}`;
    await print(process.stderr, inActions ? annotation(text) : `hopgate: ${text}\n`);
  }

  const error = failure === undefined ? '' : `,"error":${jsonText(failure)}`;
  const summary = `scanned ${count(scanned, 'commit')}, ${count(found, 'finding')}${error && ', incomplete'}\n`;
  await print(process.stdout, options.json ? `],"scanned":${scanned}${error}}\n` : summary);
  if (failure !== undefined) return STATUS.incomplete;
  return found > 0 ? STATUS.findings : STATUS.clean;
}

function readCommandLine(args: readonly string[]): { options: Options; ranges: string[] } {
  const end = args.includes('--') ? args.indexOf('--') : args.length;
  const takesValue = (word = ''): boolean => /^--[^=]+$/.test(word) && word !== '--json';
  const isRange = (word: string, at: number): boolean => at < end && !word.startsWith('-') && !takesValue(args[at - 1]);
  const { options, rest = [] } = readArguments(
    args.filter((word, at) => !isRange(word, at)),
    OPTIONS,
  );
  const ranges = [...args.filter(isRange), ...rest];
  if (ranges.length === 0 && options['pr-event'] === undefined && options['message-file'] === undefined) {
    throw new UsageError('give a range, such as origin/main..HEAD');
  }
  return { options, ranges };
}

async function* scan(
  options: Options,
  ranges: readonly string[],
): AsyncGenerator<{ commits: number; findings: readonly Shown[] }> {
  const { vocabulary: vocabularyFile, 'pr-event': eventFile, 'message-file': messageFile } = options;
  const vocabulary = vocabularyFile === undefined ? DEFAULT_VOCABULARY : readJson(vocabularyFile, extendVocabulary);
  const repo = repoAt(options.repo);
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
function repoAt(dir: string | undefined): Repo {
  if (dir === undefined) return { dir: '.', env: process.env };
  return { dir, env: { ...process.env, GIT_DIR: undefined, GIT_WORK_TREE: undefined, GIT_COMMON_DIR: undefined } };
}

async function resolve(repo: Repo, ranges: readonly string[]): Promise<string[]> {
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
async function draftFields(repo: Repo, file: string): Promise<Field[]> {
  const [draft = ''] = readFileSync(file, 'utf8').split(/^\S+ -{24} >8 -{24}$/m, 1);
  const identity = async (name: string): Promise<string> => withoutDate((await askGit(repo, ['var', name])).join(' '));
  return [
    { surface: 'author', text: await identity('GIT_AUTHOR_IDENT') },
    { surface: 'committer', text: await identity('GIT_COMMITTER_IDENT') },
    { surface: 'message', text: draft.replace(/^#.*\n?/gm, '').trimStart() },
  ];
}

async function print(stream: NodeJS.WriteStream, text: string): Promise<void> {
  if (!stream.write(text)) await once(stream, 'drain');
}

function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? '' : 's'}`;
}
