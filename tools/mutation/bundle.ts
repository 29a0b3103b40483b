import { build, type Plugin } from 'esbuild';
import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type * as suite from './suite.ts';

export interface Bundle {
  readonly suite: typeof suite;
  readonly loadCode: () => Promise<unknown>;
  readonly testFiles: Readonly<Record<string, () => Promise<unknown>>>;
}

const SUITE = 'tools/mutation/suite.ts';

const standIn: Plugin = {
  name: 'stand-in-for-vitest',
  setup(bundler) {
    bundler.onResolve({ filter: /^vitest$/ }, ({ importer }) =>
      importer.endsWith(SUITE) ? undefined : { path: resolve(SUITE) },
    );
    bundler.onLoad({ filter: /\/test\/.*\.ts$/ }, ({ path }) => ({
      contents: readFileSync(path, 'utf8')
        .replaceAll('import.meta.dirname', JSON.stringify(dirname(path)))
        .replaceAll('import.meta.url', JSON.stringify(`file://${path}`)),
      loader: 'ts',
    }));
  },
};

/** The code and its tests as one module, built in the current folder. */
export async function loadBundle(code: readonly string[], tests: readonly string[]): Promise<Bundle> {
  const load = (file: string): string => `import(${JSON.stringify(resolve(file))})`;
  const contents = `export * as suite from './${SUITE}';
    export const loadCode = () => Promise.all([${code.map(load).join()}]);
    export const testFiles = { ${tests.map((file) => `'${file}': () => ${load(file)}`).join()} };`;
  const outfile = resolve(`bundle-${process.pid}.mjs`);
  await build({
    stdin: { contents, resolveDir: process.cwd() },
    absWorkingDir: process.cwd(),
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
    plugins: [standIn],
    outfile,
  });
  return (await import(outfile)) as Bundle;
}
