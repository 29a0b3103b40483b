import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Entry } from './objects.ts';
import { forge, work, objects, requestIn, refFor, readAndApprove } from './review-fixture.ts';

const { bare } = forge;

test('every marker that arrives upstream in generated objects was shown', async () => {
  // Each % becomes a marker of its own.
  const text = (...pieces: string[]) =>
    fc
      .array(fc.constantFrom('%', '%', ' ', '\t', '\r', '\xff', '"', '\\', ...pieces), { maxLength: 4 })
      .map((parts) => `${parts.join('')}%`);
  const key = fc.constantFrom(
    '%',
    'gpgsig',
    'gpgsig-sha256',
    'mergetag',
    'encoding',
    'committer',
    'tagger',
    'parent',
    'tree',
  );
  const headers = fc
    .array(fc.tuple(key, text('\n ')), { maxLength: 3 })
    .map((lines) => lines.map((line) => `${line.join(' ')}\n`).join(''));
  const body = (...pieces: string[]) =>
    fc.oneof(
      fc.constant(''),
      text('\n', '\n\n', ...pieces).map((each) => `\n${each}`),
    );
  type Node = { mode: string; name: string; content: string | Node[] };
  const nodes = (depth: number): fc.Arbitrary<Node[]> => {
    const name = text('\n');
    const file = fc.record({
      mode: fc.constantFrom('100644', '100644', '100755', '120000', '100664'),
      name,
      content: text('\0', '\n'),
    });
    return fc.array(
      depth === 0 ? file : fc.oneof(file, fc.record({ mode: fc.constant('40000'), name, content: nodes(depth - 1) })),
      { maxLength: 2 },
    );
  };
  const history = fc.record({
    commits: fc.array(
      fc.record({ root: nodes(3), parents: fc.uniqueArray(fc.nat(3), { maxLength: 3 }), headers, body: body() }),
      { minLength: 1, maxLength: 4 },
    ),
    tags: fc.array(fc.record({ headers, body: body('\0') }), { maxLength: 2 }),
  });

  let [markers, arrived] = [0, 0];
  const mark = (template: string) => template.replaceAll('%', () => `zq${markers++}qz`);
  const treeOf = (list: Node[]): string => {
    const entries = list.map(({ mode, name, content }): Entry => [
      mode,
      mark(name),
      typeof content === 'string' ? objects.blob(mark(content)) : treeOf(content),
    ]);
    return objects.tree(...entries.toSorted((a, b) => (a[1] < b[1] ? -1 : 1)));
  };
  const seen = new Set<string>();
  const runs = { seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: Number(process.env.FUZZ_RUNS ?? 25) };
  for (const { commits, tags } of fc.sample(history, runs)) {
    const made = [objects.main];
    for (const each of commits) {
      const parents = each.parents.flatMap((back) => made.at(-1 - back) ?? []);
      made.push(
        objects.commit({
          tree: treeOf(each.root),
          parents,
          author: mark('% <%> 1 +0000'),
          headers: mark(each.headers),
          body: mark(each.body),
        }),
      );
    }
    const tip = tags.reduce(
      (object, each, depth) =>
        objects.tag({
          object,
          type: depth === 0 ? 'commit' : 'tag',
          name: mark('%'),
          headers: mark(each.headers),
          body: mark(each.body),
        }),
      made.at(-1) ?? '',
    );
    const spec = `${tip}:${refFor(tip)}`;
    const asked = await work.push(spec);
    expect(asked.stderr).toMatch(/\((approval-pending|push-invalid)\)/);
    const views = requestIn(asked) ? await readAndApprove(requestIn(asked)) : [''];
    await work.push(spec);
    const stored = execFileSync(
      'git',
      ['--no-replace-objects', '-C', bare, 'cat-file', '--batch-all-objects', '--batch'],
      { maxBuffer: 2 ** 28 },
    );
    const fresh = (stored.toString('latin1').match(/zq\d+qz/g) ?? []).filter((marker) => !seen.has(marker));
    for (const view of views) expect(fresh.filter((marker) => !view.includes(marker))).toEqual([]);
    for (const marker of fresh) seen.add(marker);
    if (fresh.length > 0) arrived++;
  }
  expect(arrived).toBeGreaterThan(runs.numRuns / 2);
}, 600_000);
