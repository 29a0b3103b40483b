import { expect, test } from 'vitest';
import type { RequestState } from '../../../src/gate/request-state.ts';
import { boundDigest, inFileTurn } from '../../../src/gate/snapshot.ts';
import type { Ruling } from '../../../src/judge/ruling.ts';
import type { FileState } from '../../../src/model/file-state.ts';
import type { Edit, FileEdit, ScriptUse } from '../../../src/model/file-use.ts';

const located = { path: { name: 'f' }, notes: [] };
const editing = (edit: Edit): FileEdit => ({ kind: 'edit', ...located, edit, elevation: [] });
const USES = {
  script: { kind: 'script', ...located },
  sed: editing({ kind: 'sed', args: [] }),
  replace: editing({ kind: 'write', appends: false, content: ['input'] }),
  append: editing({ kind: 'write', appends: true, content: ['input'] }),
  empty: editing({ kind: 'write', appends: false, content: [] }),
  output: editing({ kind: 'unknown', why: '' }),
} satisfies Record<string, FileEdit | ScriptUse>;

const FOUND = { real: '/f', isLink: false };
const LARGE = { kind: 'too-large', ...FOUND, stamp: '1', hardLinks: 1, size: 1 } as const;
const READ = { ...LARGE, kind: 'read', bytes: Buffer.from('a') } as const;
const MISSING = { kind: 'missing', ...FOUND } as const;
const ALL = Object.keys(USES).join(' ');
const SHOWN = 'script sed replace append empty';

test.each<[string, FileState, object, string]>([
  ['other bytes', READ, { bytes: Buffer.from('b') }, SHOWN],
  ['the same bytes written again', READ, { stamp: '2' }, ''],
  ['the same bytes in another file with several names', { ...READ, hardLinks: 2 }, { stamp: '2' }, SHOWN],
  ['a write to a file that is not shown', LARGE, { stamp: '2' }, 'script sed replace'],
  ['another real path', READ, { real: '/g' }, ALL],
  ['a link in place of the name', READ, { isLink: true }, ALL],
  ['a further hard link', READ, { hardLinks: 2 }, ALL],
  ['another real path for a missing file', MISSING, { real: '/g' }, ALL],
  ['a link to a missing file', MISSING, { isLink: true }, ALL],
  ['a pipe in place of a missing file', MISSING, { kind: 'special', what: 'a pipe' }, ALL],
  ['a file that can now be read', { kind: 'unknown', why: '' }, READ, ALL],
])('the uses whose approval lapses on %s', (_, before, change, expected) => {
  const lapsed = Object.entries(USES).filter(([, use]) => {
    const digest = (state: FileState) => boundDigest('action', { sightings: [{ use, state }], failed: false });
    return digest(before) !== digest({ ...before, ...change });
  });
  expect(lapsed.map(([name]) => name).join(' ')).toBe(expected);
});

test("eight of an agent's requests have files in memory; the next waits or leaves, and another agent does not wait", async () => {
  const started: string[] = [];
  let finish = (): void => undefined;
  const finished = new Promise<void>((resolve) => (finish = resolve));
  const turn = (agent: string, requestId: string, cancelled?: AbortSignal) => {
    const work = async () => {
      started.push(requestId);
      await finished;
    };
    return inFileTurn({ requestId } as RequestState, { request: { caller: { agent } } } as Ruling, work, cancelled);
  };
  const turns = [...'123456789'.split('').map((id) => turn('bot', id)), turn('other', 'x')];
  const leaving = new AbortController();
  const left = turn('bot', 'y', leaving.signal);
  leaving.abort();
  await expect(left).rejects.toMatchObject({ reason: { code: 'session-ended' } });
  expect(started.join('')).toBe('12345678x');
  finish();
  await Promise.all(turns);
  expect(started.join('')).toBe('12345678x9');
});
