import { join } from 'node:path';
import { expect, test } from 'vitest';
import { byHistory } from '../../../src/git/outcome.ts';
import type { RefUpdate } from '../../../src/model/request.ts';
import { commit, ENV, git, newRepo, store } from '../../support/git-repo.ts';

const work = newRepo();
store(work, 'tree', '');
const a = commit(work);
const b = commit(work, { parents: [a] });
const c = commit(work, { parents: [b] });
const aside = commit(work, { parents: [a], message: 'Aside\n' });
git(work, ['update-ref', 'refs/heads/main', c]);
/** No ref, and a commit that upstream does not have. */
const [NONE, LACKED] = ['0'.repeat(40), '1'.repeat(40)];

test.each<[string, RefUpdate['change'], string, string, string | undefined, string]>([
  ['has the new value', 'fast-forward', a, b, b, 'published'],
  ['had that value before', 'fast-forward', b, b, b, 'already-there'],
  ['has moved on', 'fast-forward', a, b, c, 'published'],
  ['was forced, and has moved on', 'force', aside, b, c, 'published'],
  ['has moved elsewhere', 'fast-forward', a, b, aside, 'unknown'],
  ['was to be set back, and has moved on from the old value', 'force', b, a, c, 'unknown'],
  ['was to be set back from a commit that is gone', 'force', LACKED, a, c, 'unknown'],
  ['has been deleted since', 'fast-forward', a, b, undefined, 'unknown'],
  ['has stayed', 'fast-forward', a, LACKED, a, 'rejected'],
  ['was never created', 'create', NONE, LACKED, undefined, 'rejected'],
  ['may have been merged and deleted', 'create', NONE, b, undefined, 'unknown'],
  ['is deleted', 'delete', a, NONE, undefined, 'published'],
  ['is not deleted', 'delete', a, NONE, a, 'rejected'],
  ['was to be deleted, and has another value', 'delete', a, NONE, c, 'unknown'],
])('a branch that %s', async (_, change, old, tip, now, result) => {
  const [ref, repository] = ['refs/heads/topic', { dir: join(work, '.git'), env: ENV }];
  const refs = new Map(now === undefined ? [] : [[ref, now]]);
  expect(await byHistory({ ...repository, refs }, { ref, old, new: tip, change })).toMatchObject({ result });
});
