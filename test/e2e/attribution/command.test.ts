import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { hopgateBin, ROOT, tempFolder } from '../../support/paths.ts';
import { run, runHopgate } from '../../support/process.ts';
import { AGENT, commit, ENV, git, newRepo } from '../../support/git-repo.ts';

interface Case {
  readonly id: string;
  readonly kind: string;
  readonly author: { name: string; email: string };
  readonly committer: { name: string; email: string };
  readonly message: string;
  readonly expect: 'flag' | 'pass';
  readonly surface?: string;
}

interface Report {
  readonly scanned: number;
  readonly findings: { commit: string | null; surface: string; match: string }[];
}

const CASES = readFileSync(join(ROOT, 'test/cases/attribution.jsonl'), 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line) as Case);

const dir = newRepo();
const clean = commit(dir);
const attribution = (args: readonly string[], env: NodeJS.ProcessEnv = {}) =>
  runHopgate(['attribution', '--repo', dir, ...args], { env: { ...ENV, ...env } });
const label = (item: Case) => (item.expect === 'flag' ? [item.surface] : []);

function file(content: unknown): string {
  const path = join(tempFolder(), 'file.json');
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content));
  return path;
}

test('every commit among the cases gets its label', async () => {
  const cases = CASES.filter(({ kind }) => kind !== 'pr');
  const identity = ({ name, email }: Case['author']) => `${name} <${email}>`;
  const oids: string[] = [];
  for (const { author, committer, message } of cases) {
    oids.push(
      commit(dir, { parents: oids.slice(-1), author: identity(author), committer: identity(committer), message }),
    );
  }
  const result = await attribution(['--json', ...oids.slice(-1)]);
  const { scanned, findings } = JSON.parse(result.stdout) as Report;
  const surfaces = (oid?: string) => findings.filter((found) => found.commit === oid).map(({ surface }) => surface);
  expect(cases.map(({ id }, n) => [id, surfaces(oids[n])])).toEqual(cases.map((item) => [item.id, label(item)]));
  expect([result.status, scanned]).toEqual([1, cases.length]);
});

test.each(CASES.filter(({ kind }) => kind === 'pr'))('$id', async (item) => {
  const text = item.surface === 'pr_title' ? { title: item.message, body: null } : { title: 'Fix', body: item.message };
  const result = await attribution([clean, '--json', '--pr-event', file({ pull_request: text })]);
  expect((JSON.parse(result.stdout) as Report).findings.map(({ surface }) => surface)).toEqual(label(item));
  expect(result.status).toBe(item.expect === 'flag' ? 1 : 0);
});

test('a range leaves its base out, and says how much it scanned', async () => {
  const base = commit(dir, { author: AGENT });
  const result = await attribution([`${base}..${commit(dir, { parents: [base] })}`], { GIT_DIR: '/nonexistent' });
  expect(result).toMatchObject({ status: 0, stdout: 'scanned 1 commit, 0 findings\n', stderr: '' });
});

test.each([
  [['nope..nope'], 'nope'],
  [[`..${clean}`], 'must start with a revision'],
  [[''], 'must start with a revision'],
  [['--', '--all'], 'must start with a revision'],
  [[`^${clean}`], 'nothing to scan'],
  [[clean, '--pr-event', file({ ref: 'main' })], 'not a pull request event'],
  [[clean, '--pr-event', file('{')], 'JSON'],
  [[clean, '--vocabulary', file({ names: [] })], 'unknown key "names"'],
  [['--message-file', '/nonexistent'], 'ENOENT'],
])('bad input %# exits 2 with a count', async (args, cause) => {
  const result = await attribution(args);
  expect(result).toMatchObject({ status: 2, stdout: 'scanned 0 commits, 0 findings, incomplete\n' });
  expect(result.stderr).toContain(cause);
});

test('an unreadable commit outranks findings, and the JSON stays whole', async () => {
  const result = await attribution([
    '--json',
    commit(dir, { author: AGENT, parents: [commit(dir, { message: '\0' })] }),
  ]);
  expect(result.status).toBe(2);
  expect(JSON.parse(result.stdout)).toMatchObject({ scanned: 1, findings: [{ surface: 'author' }] });
  expect(result.stdout).toMatch(/"error":".*NUL/);
});

test('a vocabulary file is used', async () => {
  const vocabulary = file({ add: { mailboxes: ['marta@example.org'] } });
  expect((await attribution(['--vocabulary', vocabulary, clean])).status).toBe(1);
});

test.each([
  [[], undefined],
  [[], 'true'],
  [['--json'], 'true'],
])('a hostile field forms no workflow command with %j and GITHUB_ACTIONS=%s', async (args, GITHUB_ACTIONS) => {
  const author = '::warning::a%0A\r::error::b ##[error]c\x1b[2J <noreply@anthropic.com>';
  const unreadable = commit(dir, { headers: 'encoding ##[error]\r::error::é\n' });
  const result = await attribution([...args, commit(dir, { author, parents: [unreadable] })], { GITHUB_ACTIONS });
  const output = result.stdout + result.stderr;
  const commands = output.split(/[\r\n]/).filter((line) => line.trimStart().startsWith('::'));
  expect(commands.map((line) => line.split('::')[1])).toEqual(
    Array(GITHUB_ACTIONS ? 2 : 0).fill('error title=AI attribution'),
  );
  expect(output).not.toContain('##[');
  expect(output).not.toContain('\x1b');
  expect(output).toContain(GITHUB_ACTIONS ? 'a%250A' : 'a%0A');
  if (args.length > 0) expect((JSON.parse(result.stdout) as Report).findings[0]?.match).toBe(author);
});

test('the commit-msg hook in the docs stops credit and nothing else', async () => {
  const [hook = ''] =
    /^#!\/bin\/sh\n.*\n/m.exec(readFileSync(join(ROOT, 'docs/reference/attribution.md'), 'utf8')) ?? [];
  const [work, bin] = [newRepo(), tempFolder()];
  mkdirSync(join(work, '.git/hooks'), { recursive: true });
  writeFileSync(join(work, '.git/hooks/commit-msg'), hook, { mode: 0o755 });
  symlinkSync(hopgateBin(), join(bin, 'hopgate'));
  const env = { ...ENV, PATH: `${bin}:${ENV.PATH ?? ''}`, GIT_EDITOR: 'true' };
  const attempt = (...args: string[]) => run('git', ['commit', ...args], { cwd: work, env });
  // --verbose puts this line into the message file, below the scissors.
  writeFileSync(join(work, 'notes'), `Co-authored-by: ${AGENT}\n`);
  git(work, ['add', 'notes']);

  expect((await attempt('-m', `Fix\n\nCo-authored-by: ${AGENT}`)).stderr).toContain('message: Co-authored-by');
  expect((await attempt('-m', 'Fix', '--author', AGENT)).stderr).toContain('author: Claude');
  expect((await attempt('--verbose', '--edit', '-m', 'Fix\n\n# Made-with: Cursor')).status).toBe(0);
  expect(git(work, ['rev-list', '--count', 'HEAD'])).toBe('1');
});
