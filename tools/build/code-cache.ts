import { spawn, spawnSync, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { replaceFile } from './replace-file.ts';

/** The bundle of `force --socket`. */
const WRAPPER = 'force.socket';

/** V8 compiles a function when it is first called, so a cache holds only the functions that these runs call. */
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
  process.on('exit', () => require('node:fs').writeFileSync('cache', makeCache()));
`;

interface Launcher {
  readonly readCache: (bundle: string, source: Buffer) => Buffer | undefined;
}

/** The wrapper's warm-up needs a service to talk to. If the service does not start, that warm-up fails. */
async function startService(launcher: string, folder: string): Promise<ChildProcess> {
  const policy = `${WARM_UP_POLICY}sockets: [{ path: socket, agents: bot }]\n`;
  writeFileSync(join(folder, 'service.yaml'), policy, { mode: 0o600 });
  const args = [launcher, 'serve', '--config', 'service.yaml'];
  const service = spawn(process.execPath, args, { cwd: folder, env: {}, timeout: 60_000 });
  await Promise.race([once(service.stderr, 'data'), once(service, 'exit')]);
  return service;
}

async function warmUp(launcher: string, bundle: string, name: string, args: readonly string[]): Promise<Buffer> {
  const folder = mkdtempSync(join(tmpdir(), 'hopgate-cache-'));
  const service = name === WRAPPER ? await startService(launcher, folder) : undefined;
  try {
    writeFileSync(join(folder, 'policy.yaml'), WARM_UP_POLICY, { mode: 0o600 });
    const command = name === WRAPPER ? 'force' : name;
    const { status, stderr } = spawnSync(process.execPath, ['-e', WARM_UP_SCRIPT, 'hopgate', command, ...args], {
      cwd: folder,
      env: { LAUNCHER: launcher, BUNDLE: bundle, SSH_ORIGINAL_COMMAND: WARM_UP_COMMAND },
      input: name === 'hook' ? WARM_UP_EVENT : undefined,
      encoding: 'utf8',
      timeout: 60_000,
    });
    if (status !== 0) throw new Error(`its warm-up exited ${String(status)}: ${stderr}`);
    return readFileSync(join(folder, 'cache'));
  } finally {
    service?.kill('SIGKILL');
    rmSync(folder, { recursive: true });
  }
}

/**
 * Writes V8's compiled code beside the bundles that start often, unless a cache there already fits the running Node.
 * hopgate works without a cache, so a failure is only a warning.
 */
export async function makeCodeCaches(root: string): Promise<void> {
  const launcher = join(root, 'bin/hopgate');
  const { readCache } = createRequire(launcher)(launcher) as Launcher;
  for (const [name, args] of WARM_UPS) {
    const bundle = join(root, 'dist', `${name}.js`);
    try {
      if (readCache(bundle, readFileSync(bundle))) continue;
      replaceFile(`${bundle}.cache`, await warmUp(launcher, bundle, name, args));
    } catch (error) {
      console.warn(`hopgate: ${name} gets no code cache and will start more slowly. ${String(error)}`);
    }
  }
}
