import { Version } from '@cyclonedx/cyclonedx-library/Spec';
import { JsonStrictValidator } from '@cyclonedx/cyclonedx-library/Validation';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import manifest from '../../../package.json' with { type: 'json' };
import { hopgateBin, ROOT } from '../../support/paths.ts';

interface Bom {
  readonly components: readonly { readonly name: string; readonly version?: string; readonly purl: string }[];
}

const dist = (): string => join(hopgateBin(), '../../dist');
const read = (name: string): string => readFileSync(join(dist(), name), 'utf8');
const components = (): Bom['components'] => (JSON.parse(read('sbom.cdx.json')) as Bom).components;

test("the SBOM passes CycloneDX's own schema", async () => {
  const validator = new JsonStrictValidator(Version.v1dot6);
  expect(await validator.validate(read('sbom.cdx.json'))).toBeNull();
  expect(await validator.validate(read('sbom.cdx.json').replace('"library"', '"libary"'))).not.toBeNull();
});

test('the SBOM lists the dependencies of package.json, each at its pinned version', () => {
  const listed = Object.fromEntries(components().map(({ name, version }) => [name, version]));
  expect(listed).toStrictEqual(manifest.dependencies);
  expect(components().map(({ purl }) => purl)).toContain(`pkg:npm/%40noble/hashes@${listed['@noble/hashes'] ?? ''}`);
});

test('every package that a source map names is in the SBOM', () => {
  const sources = readdirSync(dist())
    .filter((name) => name.endsWith('.map'))
    .flatMap((name) => (JSON.parse(read(name)) as { sources: string[] }).sources);
  const names = new Set(sources.flatMap((path) => /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path)?.[1] ?? []));
  expect(names).toContain('ssh2');
  expect(components().map(({ name }) => name)).toEqual(expect.arrayContaining([...names]));
});

test.each(['ssh2', '@noble/post-quantum', 'diff', 'asciinema-player', 'solid-js', 'pino'])(
  'the notices hold the whole licence of %s',
  (name) => {
    const text = readFileSync(join(ROOT, 'node_modules', name, 'LICENSE'), 'utf8').trim();
    expect(read('THIRD-PARTY-NOTICES.txt')).toContain(text);
  },
);
