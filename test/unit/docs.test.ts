import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { COMMANDS } from '../../src/cli/commands.ts';
import { helpFor } from '../../src/cli/help.ts';
import { DEFAULT_LIMITS } from '../../src/model/limits.ts';
import { ROOT } from '../support/paths.ts';

function pagesIn(folder: string, recursive: boolean): string[] {
  const names = readdirSync(join(ROOT, folder), { recursive, encoding: 'utf8' });
  return names.filter((name) => name.endsWith('.md')).map((name) => join(folder, name));
}

const MANUAL = pagesIn('docs', true);
const PAGES = [...pagesIn('.', false), ...MANUAL];

const read = (file: string): string => readFileSync(join(ROOT, file), 'utf8');

function anchorsIn(file: string): string[] {
  const titles = read(file).match(/(?<=^#+ ).*/gm) ?? [];
  return titles.map((title) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

test.each(PAGES)('every link, path and option in %s leads somewhere', (page) => {
  const text = read(page);
  const links = [...text.matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].filter(([, path, anchor]) => {
    const file = path ? join(dirname(page), path) : page;
    return !existsSync(join(ROOT, file)) || (anchor !== undefined && !anchorsIn(file).includes(anchor));
  });
  const paths = [...text.matchAll(/`((?:src|test|tools|docs|config|systemd|bin|\.ci)\/[\w./-]*)`/g)].filter(
    ([, path = '']) => !existsSync(join(ROOT, path)),
  );
  const options = [...text.matchAll(/hopgate ([a-z-]+) ([^\n`|#]*)/g)].flatMap(([, name = '', rest = '']) => {
    const command = name === 'ssh' ? undefined : COMMANDS.get(name);
    const used = rest.split(' -- ')[0]?.match(/(?<=^| )--[a-z-]+/g) ?? [];
    return command ? used.filter((option) => option !== '--help' && !helpFor(command).includes(option)) : [];
  });
  expect([...[...links, ...paths].map(([found]) => found), ...options]).toEqual([]);
});

test('the README lists every page', () => {
  expect(PAGES.filter((page) => page !== 'README.md' && !read('README.md').includes(`(${page})`))).toEqual([]);
});

test('every page of the manual is in one of its three groups', () => {
  expect(new Set(MANUAL.map(dirname))).toEqual(new Set(['docs/guide', 'docs/reference', 'docs/development']));
});

test('the table of limits has every key with its default', () => {
  const rows = [...read('docs/reference/limits.md').matchAll(/^\| `(\w+)` +\| (\d+) /gm)];
  expect(Object.fromEntries(rows.map(([, key, value]) => [key, Number(value)]))).toEqual(DEFAULT_LIMITS);
});

test('each known failure stands beside a test that exists', () => {
  const rows = [...read('docs/reference/threat-model.md').matchAll(/\(\.\.\/\.\.\/(test\/\S+)\) +\| `(.*)`/g)];
  expect(rows.length).toBeGreaterThan(20);
  expect(rows.filter(([, file = '', words = '']) => !read(file).includes(words)).map(([row]) => row)).toEqual([]);
});
