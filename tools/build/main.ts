import { build, transform, type BuildOptions } from 'esbuild';
import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { makeCodeCaches } from './code-cache.ts';
import { noticesOf } from './notices.ts';
import { bundledPackages, readManifest } from './packages.ts';
import { replaceFile } from './replace-file.ts';
import { sbomOf } from './sbom.ts';
import { patchedSsh2 } from './ssh2-patch.ts';

const ROOT = join(import.meta.dirname, '..', '..');
const DIST = join(ROOT, 'dist');

/** Loaded from node_modules when a store first needs one. */
const EXTERNAL = ['libsql', 'pg'];

const FOR_NODE = { absWorkingDir: ROOT, bundle: true, platform: 'node', target: 'node20.19', format: 'cjs' } as const;

/** The web console's files that are copied unchanged. */
const ASSETS = {
  'console.css': 'src/console/browser/console.css',
  'icon.svg': 'src/console/browser/icon.svg',
  'player.css': 'node_modules/asciinema-player/dist/bundle/asciinema-player.css',
  'player.js': 'node_modules/asciinema-player/dist/bundle/asciinema-player.min.js',
};

/** Writes the output, and returns the input files that have code in it. */
async function emit(options: BuildOptions): Promise<string[]> {
  const { outputFiles, metafile } = await build({ ...options, write: false, metafile: true, logLevel: 'warning' });
  for (const { path, contents } of outputFiles) replaceFile(path, contents);
  return Object.values(metafile.outputs).flatMap(({ inputs }) =>
    Object.entries(inputs).flatMap(([file, { bytesInOutput }]) => (bytesInOutput > 0 ? [file] : [])),
  );
}

/** A bundle for bin/hopgate. "sideEffects" in package.json lets it drop each module of which it uses nothing. */
function bundle(name: string, entry: Pick<BuildOptions, 'entryPoints' | 'stdin'>): Promise<string[]> {
  return emit({
    ...FOR_NODE,
    ...entry,
    outfile: join(DIST, `${name}.js`),
    plugins: [patchedSsh2],
    external: EXTERNAL,
    // The file is one function expression, which bin/hopgate calls. It gets `require`, but no `import()`.
    banner: { js: '(function (require, __dirname, __filename) {"use strict";' },
    footer: { js: '})' },
    supported: { 'dynamic-import': false },
    minify: true,
    // Read by src/cli/source-map.ts.
    sourcemap: 'external',
    sourcesContent: false,
  });
}

function bundleCommand(file: string): Promise<string[]> {
  const contents = `import { startCommand } from './start.ts';
    import { usage, run } from './commands/${file}';
    startCommand({ usage, run });`;
  return bundle(basename(file, '.ts'), { stdin: { contents, resolveDir: join(ROOT, 'src/cli') } });
}

async function buildConsole(): Promise<string[]> {
  const { code } = await transform(readFileSync(join(ROOT, 'src/console/browser/console.ts')), { loader: 'ts' });
  replaceFile(join(DIST, 'console/console.js'), code);
  for (const [name, source] of Object.entries(ASSETS)) {
    replaceFile(join(DIST, 'console', name), readFileSync(join(ROOT, source)));
  }
  return Object.values(ASSETS);
}

mkdirSync(join(DIST, 'console'), { recursive: true, mode: 0o755 });
const inputs = await Promise.all([
  buildConsole(),
  bundle('main', { entryPoints: ['src/cli/main.ts'] }),
  ...readdirSync(join(ROOT, 'src/cli/commands')).map(bundleCommand),
  emit({
    ...FOR_NODE,
    entryPoints: ['src/daemon/judging-thread.ts'],
    outfile: join(DIST, 'judging-thread.cjs'),
    minify: true,
  }),
  emit({ ...FOR_NODE, entryPoints: ['tools/build/postinstall.ts'], outfile: join(DIST, 'postinstall.cjs') }),
]);
const packages = bundledPackages(ROOT, inputs.flat());
const external = EXTERNAL.map((name) => readManifest(join(ROOT, 'node_modules', name)));
replaceFile(join(DIST, 'sbom.cdx.json'), sbomOf(readManifest(ROOT), packages, external));
replaceFile(join(DIST, 'THIRD-PARTY-NOTICES.txt'), noticesOf(packages));
await makeCodeCaches(ROOT);
