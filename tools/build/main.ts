import { build, transform, type Plugin } from 'esbuild';
import { spawn, spawnSync, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { COMMANDS } from '../../src/cli/commands.ts';
import { deferredModules, deferredNet, pureModules, slimLibraries } from './slim.ts';
import { patchedSsh2 } from './ssh2-patch.ts';

const ROOT = join(import.meta.dirname, '..', '..');
const DIST = join(ROOT, 'dist');

const LAUNCHER = join(ROOT, 'bin/hopgate');

/** The bundle of `force --socket`, which the launcher picks by that option. */
const WRAPPER = 'force.socket';

/** What src/cli/force.ts loads only for its other form. */
const OTHER_FORM = new Map([
  ['force', /\/wrapper\.ts$/],
  [WRAPPER, /\/(force|load)\.ts$/],
]);

/** V8 compiles a function when it is first called, so a cache holds only what a run like these has reached. */
const WARM_UPS = new Map([
  ['check', ['--config', 'policy.yaml', '--agent', 'bot', '--', 'ssh -p 22 -o BatchMode=yes app.example "ls | wc"']],
  ['force', ['--config', 'policy.yaml', '--agent', 'bot']],
  ['hook', ['claude', '--config', 'policy.yaml', '--agent', 'bot']],
  [WRAPPER, ['--socket', 'socket', '--agent', 'bot']],
]);

const WARM_UP_COMMAND = `cd / && LANG=C echo "a b" 'c' $(true) 2>&1 | cat >/dev/null; true`;

const WARM_UP_EVENT = JSON.stringify({
  tool_name: 'Bash',
  tool_input: {
    command: `git status && ssh -i key -p 2222 app@gateway.example 'ls /; rm x' | tail -n 5; ssh app.example ls`,
  },
});

const WARM_UP_POLICY = `# A policy that uses the common keys and spellings
version: 1
agents:
  bot:
    keys: ["ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI${'A'.repeat(43)}"]
    operator: operator@example.org
    groups: [ci]
targets:
  app: { host: app.example, port: 22, user: deploy, tags: [prod] }
rules:
  - id: warm-up
    agents: ['group:ci']
    targets: [local, 'tag:prod']
    allow:
      - cd *
      - echo **
      - 'true'
      - cat
      - ls **
      - wc
    ask: ["systemctl restart **"]
    deny: ["rm **"]
    otherwise: deny
    files: { read: ["/var/log/**"], deny: ["**/.env"] }
gateways: [{ host: gateway.example, port: 2222 }]
audit: { file: audit.jsonl }
`;

/** Run as `node -e`, with the launcher and the bundle in the environment, so that argv is that of a real run. */
const WARM_UP_SCRIPT = `
  const { LAUNCHER, BUNDLE } = process.env;
  const makeCache = require(LAUNCHER).start(BUNDLE);
  process.on('exit', () => require('node:fs').writeFileSync(BUNDLE + '.cache', makeCache()));
`;

function commandOf(name: string): string {
  return name === WRAPPER ? 'force' : name;
}

/** Leaves every other subcommand out. The launcher picks a bundle by the same word that `main` dispatches on. */
function only(name: string): Plugin {
  return {
    name: 'only-one-subcommand',
    setup(bundler) {
      bundler.onResolve({ filter: /^\.\/[a-z-]+\.ts$/ }, ({ path, importer }) => {
        const other = importer === join(ROOT, 'src/cli/commands.ts') && basename(path, '.ts') !== commandOf(name);
        return other ? { external: true } : undefined;
      });
      const filter = OTHER_FORM.get(name);
      if (!filter) return;
      bundler.onResolve({ filter }, ({ importer }) =>
        importer === join(ROOT, 'src/cli/force.ts') ? { external: true } : undefined,
      );
    },
  };
}

async function bundle(name: string): Promise<Uint8Array> {
  const { outputFiles } = await build({
    absWorkingDir: ROOT,
    entryPoints: ['src/cli/main.ts'],
    plugins: [only(name), slimLibraries, deferredModules, deferredNet, pureModules, patchedSsh2],
    bundle: true,
    // Loaded from node_modules when a store first needs one, through `require`: bin/hopgate gives a bundle no `import()`.
    external: ['libsql', 'pg'],
    supported: { 'dynamic-import': false },
    minify: true,
    platform: 'node',
    target: 'node20.19',
    format: 'cjs',
    // The file is one function expression, which bin/hopgate calls.
    banner: { js: '(function (require, __dirname, __filename) {"use strict";' },
    footer: { js: '})' },
    write: false,
    logLevel: 'warning',
  });
  return Buffer.concat(outputFiles.map((file) => file.contents));
}

/** For the wrapper's warm-up to talk to. If it does not start, that warm-up fails and says so. */
async function startService(folder: string): Promise<ChildProcess> {
  const policy = `${WARM_UP_POLICY}sockets: [{ path: socket, agents: bot }]\n`;
  writeFileSync(join(folder, 'service.yaml'), policy, { mode: 0o600 });
  const args = [LAUNCHER, 'serve', '--config', 'service.yaml'];
  const service = spawn(process.execPath, args, { cwd: folder, env: {}, timeout: 60_000 });
  await Promise.race([once(service.stderr, 'data'), once(service, 'exit')]);
  return service;
}

async function makeCache(name: string, args: readonly string[], code: Uint8Array): Promise<Buffer | undefined> {
  const folder = mkdtempSync(join(tmpdir(), 'hopgate-build-'));
  const service = name === WRAPPER ? await startService(folder) : undefined;
  try {
    const file = join(folder, `${name}.js`);
    writeFileSync(file, code);
    writeFileSync(join(folder, 'policy.yaml'), WARM_UP_POLICY, { mode: 0o600 });
    const { status, stderr } = spawnSync(
      process.execPath,
      ['-e', WARM_UP_SCRIPT, 'hopgate', commandOf(name), ...args],
      {
        cwd: folder,
        env: { LAUNCHER, BUNDLE: file, SSH_ORIGINAL_COMMAND: WARM_UP_COMMAND },
        input: name === 'hook' ? WARM_UP_EVENT : undefined,
        encoding: 'utf8',
        timeout: 60_000,
      },
    );
    if (status === 0) return readFileSync(`${file}.cache`);
    console.warn(`build: ${name} gets no code cache and will start slowly; its warm-up exited ${String(status)}:`);
    console.warn(stderr);
    return undefined;
  } finally {
    service?.kill('SIGKILL');
    rmSync(folder, { recursive: true });
  }
}

/** By rename, so that a hopgate starting at this moment reads the old file or the new one. */
function install(file: string, content: Uint8Array): void {
  const draft = `${file}.${process.pid}.tmp`;
  writeFileSync(draft, content, { mode: 0o644 });
  renameSync(draft, file);
}

async function buildOne(name: string): Promise<void> {
  const file = join(DIST, `${name}.js`);
  const code = await bundle(name);
  const warmUp = WARM_UPS.get(name);
  const cache = warmUp && (await makeCache(name, warmUp, code));
  if (cache) install(`${file}.cache`, cache);
  install(file, code);
}

/** What the web console serves. The player goes as its makers built it, with its licence. */
async function buildAssets(): Promise<void> {
  const [own, folder] = [join(ROOT, 'src/console/browser'), join(DIST, 'console')];
  const player = dirname(createRequire(import.meta.url).resolve('asciinema-player/dist/bundle/asciinema-player.css'));
  mkdirSync(folder, { recursive: true, mode: 0o755 });
  const { code } = await transform(readFileSync(join(own, 'console.ts')), { loader: 'ts' });
  install(join(folder, 'console.js'), Buffer.from(code));
  const copies = {
    'console.css': join(own, 'console.css'),
    'icon.svg': join(own, 'icon.svg'),
    'player.css': join(player, 'asciinema-player.css'),
    'player.js': join(player, 'asciinema-player.min.js'),
    'player.LICENSE': join(player, '../../LICENSE'),
  };
  for (const [name, source] of Object.entries(copies)) install(join(folder, name), readFileSync(source));
}

mkdirSync(DIST, { recursive: true, mode: 0o755 });
const results = await Promise.allSettled([buildAssets(), ...['main', ...COMMANDS.keys()].map(buildOne)]);
// Last, since its warm-up runs `serve`.
results.push(...(await Promise.allSettled([buildOne(WRAPPER)])));
for (const result of results) {
  if (result.status === 'fulfilled') continue;
  console.error(`build: ${String(result.reason)}`);
  process.exitCode = 1;
}
