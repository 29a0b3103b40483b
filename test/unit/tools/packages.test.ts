import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { noticesOf } from '../../../tools/build/notices.ts';
import { bundledPackages } from '../../../tools/build/packages.ts';
import { tempFolder } from '../../support/paths.ts';

const FOLDER = 'node_modules/outer/node_modules/@scope/lib';
const INPUTS = ['src/own.ts', `${FOLDER}/a.js`, `${FOLDER}/deep/b.js`];
const LICENSED = { LICENSE: 'Permission is granted.' };

function project(
  declared: string | undefined,
  files: Record<string, string>,
  fields: object = { license: 'MIT' },
): string {
  const root = tempFolder();
  const manifest = { dependencies: { '@scope/lib': declared }, devDependencies: { '@scope/lib': '1.2.3' } };
  writeFileSync(join(root, 'package.json'), JSON.stringify(manifest));
  mkdirSync(join(root, FOLDER), { recursive: true });
  writeFileSync(
    join(root, FOLDER, 'package.json'),
    JSON.stringify({ name: '@scope/lib', version: '1.2.3', ...fields }),
  );
  for (const [name, text] of Object.entries(files)) writeFileSync(join(root, FOLDER, name), text);
  return root;
}

test('a file belongs to its innermost package, which is listed once, with its licence and NOTICE', () => {
  const packages = bundledPackages(project('1.2.3', { ...LICENSED, NOTICE: 'Made by its makers.' }), INPUTS);
  expect(packages).toMatchObject([{ name: '@scope/lib', version: '1.2.3', license: 'MIT' }]);
  expect(noticesOf(packages)).toMatch(
    /@scope\/lib 1\.2\.3 \(MIT\)\n-+\n\nPermission is granted\.\n\nMade by its makers\./,
  );
});

test.each([undefined, '^1.2.3', '1.2.2'])('a bundled package that is declared as %s fails the build', (declared) => {
  expect(() => bundledPackages(project(declared, LICENSED), INPUTS)).toThrow('needs "@scope/lib": "1.2.3"');
});

test.each<Record<string, string>>([{}, { LICENSE: '\n' }, { NOTICE: 'Only a notice.' }])(
  'a bundled package with the files %j has no licence text, and fails the build',
  (files) => {
    expect(() => bundledPackages(project('1.2.3', files), INPUTS)).toThrow('has no licence text');
  },
);

test('a bundled package that names no licence fails the build', () => {
  expect(() => bundledPackages(project('1.2.3', LICENSED, {}), INPUTS)).toThrow('names no licence');
});
