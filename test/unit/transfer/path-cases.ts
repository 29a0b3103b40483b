import { expect } from 'vitest';
import type { Program } from '../../../src/model/program.ts';
import { SftpServer } from '../../../src/transfer/sftp-server.ts';
import { kindOf, STATUS } from '../../../src/transfer/sftp-wire.ts';
import { openTree, type Tree } from '../../../src/transfer/tree.ts';

const DEEP = 'n/'.repeat(20);
const chain = Array.from({ length: 41 }, (_, at) => [`c/${at}`, at < 40 ? `-> ${at + 1}` : '-> ../f']);
export const filesAt = (home: string): Record<string, string> => ({
  ...{
    f: 'abc',
    'd/e/g': 'g',
    'd/up': '-> ..',
    rel: '-> d/e',
    abs: `-> ${home}/d`,
    gone: '-> d/none',
    [`${DEEP}f`]: '',
  },
  ...(Object.fromEntries(chain) as Record<string, string>),
});

export async function treeOf(program: Program): Promise<Tree> {
  const server = new SftpServer(program);
  await server.greet();
  return openTree(server, 'bot');
}

/** The path, whether its last name is followed, and where Linux ends up. */
const WAYS: [string, boolean, string][] = [
  ['', true, '~ folder'],
  ['/', true, '/ folder'],
  ['./d//e/../e/g', true, '~/d/e/g file'],
  [`${DEEP}f`, true, `~/${DEEP}f file`],
  ['rel', false, '~/rel link'],
  ['rel', true, '~/d/e folder by ~/rel'],
  ['rel/g', false, '~/d/e/g file by ~/rel/g'],
  ['rel/..', true, '~/d folder by ~/rel,~'],
  ['abs/up/f', true, '~/f file by ~/abs/up/f,~/d/up/f'],
  ['gone', true, '~/d/none without ~/d/none by ~/gone'],
  ['d/x/y/z', true, '~/d/x/y/z without ~/d/x'],
  ['d/x/../e', true, '~/d/e error 2'],
  ['f/x', true, '~/f/x error 2'],
  ['f/../d', true, '~/d error 2'],
  [`${'./'.repeat(2047)}/f`, true, '~/f file'],
  [`${'./'.repeat(2048)}f`, true, '~ error 5'],
];

export async function expectWays(tree: Tree): Promise<void> {
  for (const [given, follow, expected] of WAYS) {
    const { path, mode, missing, error, spellings } = await tree.resolve(given, follow);
    const state = kindOf(mode) ?? (missing === undefined ? `error ${String(error)}` : `without ${missing}`);
    const by = spellings.length > 0 ? ` by ${spellings.join()}` : '';
    expect(`${path} ${state}${by}`).toBe(expected.replaceAll('~', tree.home));
  }
  expect(await tree.resolve('c/1', true)).toMatchObject({ path: `${tree.home}/f`, size: 3 });
  expect(await tree.resolve('c/0', true)).toMatchObject({ error: STATUS.missing });
  const walked: string[] = [];
  for await (const { name, mode } of tree.walk(`${tree.home}/d`)) walked.push(`${name} ${String(kindOf(mode))}`);
  expect(walked.sort()).toEqual(['e folder', 'e/g file', 'up link']);
}
