import { expect, test } from 'vitest';
import { STATUS, TYPE } from '../../../src/transfer/sftp-wire.ts';
import { child } from '../../../src/transfer/tree.ts';
import { soon } from './fixture.ts';
import { HOME, request, TableServer } from './table-server.ts';
import { expectWays, filesAt, treeOf } from './path-cases.ts';

test('paths are followed as the kernel does', () => soon(treeOf(new TableServer(filesAt(HOME))).then(expectWays)));

test('a look-up that fails is not taken for a missing file', async () => {
  const files = { 'closed/': 'closed', odd: '-> ?' };
  const quirk = (_: unknown, path: string) => (path === '/h/bare' ? request(TYPE.attrs, 0) : undefined);
  const tree = await soon(treeOf(new TableServer(files, quirk)));
  const found = await soon(Promise.all(['closed/f', 'odd', 'bare'].map((path) => tree.resolve(path, true))));
  expect(found).toEqual([
    { path: '/h/closed/f', spellings: [], error: STATUS.denied },
    { path: '/h/odd', spellings: [], error: STATUS.missing },
    { path: '/h/bare', spellings: [], error: STATUS.failure },
  ]);
});

test('a listing is whole or nothing, and its handle is closed', async () => {
  const server = new TableServer({ 'dark/': 'unlistable', 'half/': 'failing', 'half/f': '', 'd/f': 'abc' });
  const tree = await soon(treeOf(server));
  const lists = await soon(Promise.all(['/h/dark', '/h/half', '/h/d'].map((path) => tree.list(path))));
  expect(lists).toEqual([undefined, undefined, [{ name: 'f', mode: 0o100644, size: 3 }]]);
  expect(server.listings.size).toBe(0);
});

test.each([
  ['/', 'a', '/a'],
  ['/d', 'a', '/d/a'],
  ['/d', '', '/d'],
  ['/d', '.', '/d'],
])('in %s, %j is %s', (folder, name, path) => {
  expect(child(folder, name)).toBe(path);
});
