import { spawnSync, type SpawnSyncReturns } from 'node:child_process';
import { existsSync, realpathSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Policy } from '../policy/policy.ts';
import { keyFilesOf } from '../run/credentials.ts';
import { glob, namesIn, readConfig, textIfPresent } from './config-file.ts';
import { tryCheck, command, failure, hole, note, shellLine, type Code, type Finding } from './finding.ts';
import { idOf, idOfLine, privateKeysIn } from './key-files.ts';

/** The keys that an agent must not have, by `idOf`. */
type ForbiddenKeys = Map<string, { readonly code: Code; readonly what: string }>;

/** Far more than any key takes. */
const MAX_KEY_BYTES = 1024 * 1024;
const MAX_PATHS = 10_000;
/** The keywords of ssh_config that name a key or a socket. */
const PATH_KEYWORDS = new Set(['identityfile', 'identityagent', 'forwardagent', 'controlpath']);

function identifyKeyFile(file: string): { id?: string; readable: boolean } {
  try {
    return { id: privateKeysIn(file)[0], readable: true };
  } catch {
    // On the agent's machine the private key should be unreadable, so try the .pub file.
  }
  try {
    return { id: idOfLine(textIfPresent(`${file}.pub`)), readable: false };
  } catch {
    return { readable: false };
  }
}

function forbiddenKeys(policy: Policy): { forbidden: ForbiddenKeys; notes: Finding[] } {
  const forbidden: ForbiddenKeys = new Map();
  const notes: Finding[] = [];
  for (const file of keyFilesOf(policy)) {
    const { id, readable } = identifyKeyFile(file);
    const what = `the gateway's key ${file}, with which the agent can go around the gateway`;
    if (id !== undefined) forbidden.set(id, { code: 'upstream-key-in-reach', what });
    else notes.push(note('key-unchecked', `copies of ${file} were not looked for, since ${file}.pub is not here`));
    if (readable) notes.push(note('upstream-key-in-reach', `this account can read ${file}; the agent's must not`));
  }
  for (const [name, keys] of policy.approvers) {
    const what = `the key of the approver ${name}, with which the agent can approve its own requests`;
    for (const { blob } of keys) forbidden.set(idOf(blob), { code: 'approver-key-in-reach', what });
  }
  return { forbidden, notes };
}

function runTool(program: string, args: readonly string[], env: NodeJS.ProcessEnv = {}): SpawnSyncReturns<string> {
  const result = spawnSync(program, args, { env: { ...process.env, ...env }, encoding: 'utf8', timeout: 10_000 });
  if (result.error) throw result.error;
  return result;
}

function checkAgent(forbidden: ForbiddenKeys, socket: string): Finding[] {
  const { status, stdout, stderr } = runTool('ssh-add', ['-L'], { SSH_AUTH_SOCK: socket });
  // An empty agent says so on stdout, and a socket that was left behind refuses.
  if (status !== 0 && stderr !== '' && !stderr.includes('Connection refused')) throw new Error(stderr.trim());
  return stdout.split('\n').flatMap((line) => {
    const key = forbidden.get(idOfLine(line) ?? '');
    if (!key) return [];
    const removal = `${shellLine('echo', line.split(' ', 2).join(' '))} | SSH_AUTH_SOCK=${shellLine(socket)} ssh-add -d -`;
    return [hole(key.code, `the ssh-agent at ${socket} holds ${key.what}`, { kind: 'run', command: removal })];
  });
}

function checkSocket(forbidden: ForbiddenKeys, socket: string): Finding[] {
  const control = (action: string): string[] => [
    '-F',
    '/dev/null',
    '-S',
    socket.replaceAll('%', '%%'),
    '-O',
    action,
    'master',
  ];
  if (runTool('ssh', control('check')).status !== 0) return checkAgent(forbidden, socket);
  // A master does not tell who logged in, and the agent's own ssh keeps such sockets too.
  const message = `${socket} is a live ssh login that the agent can use; end it if an approver made it`;
  return [note('control-socket', message, command('ssh', ...control('exit')))];
}

function checkFile(forbidden: ForbiddenKeys, file: string): Finding[] {
  return privateKeysIn(file).flatMap((id) => {
    const key = forbidden.get(id);
    if (!key) return [];
    const text = `move it to an account that the agent cannot use, or replace the key; then run\n${shellLine('rm', file)}`;
    return [hole(key.code, `${file} is ${key.what}`, { kind: 'manual', text })];
  });
}

/** The paths that the home's ssh_config names, for any host. A token that depends on the connection becomes a star. */
function configuredPaths(home: string): string[] {
  const expand = (path: string): string =>
    path
      .replace(/^~(?=\/)/, () => home)
      .replace(/^\$(\w+)$|\$\{(\w+)\}/g, (_, whole?: string, part?: string) => process.env[whole ?? part ?? ''] ?? '')
      .replace(/%./g, (token) => ({ '%d': home, '%%': '%' })[token] ?? '*');
  return (
    readConfig(join(home, '.ssh', 'config'), (pattern) => resolve(home, '.ssh', expand(pattern)))
      .filter(({ keyword }) => PATH_KEYWORDS.has(keyword))
      .flatMap(({ values }) => values.map(expand))
      .filter((path) => !['', 'none', 'yes', 'no', 'SSH_AUTH_SOCK'].includes(path))
      .flatMap((path) => glob(resolve(home, path)))
      // ssh takes a public key here, and looks for the private one beside it.
      .flatMap((path) => [path, path.replace(/\.pub$/, '')])
  );
}

export function checkClient(policy: Policy, home: string): Finding[] {
  if (!existsSync(home)) return [failure('file-unchecked', home, new Error('there is no such folder'))];
  const { forbidden, notes } = forbiddenKeys(policy);
  const seen = new Set<string>();
  const visit = (path: string, look: 'folders' | 'files' | 'agent'): readonly Finding[] =>
    tryCheck(path, () => {
      const stats = statSync(path, { throwIfNoEntry: false });
      if (!stats || seen.has(realpathSync(path))) return [];
      seen.add(realpathSync(path));
      if (stats.isSocket()) return look === 'agent' ? checkAgent(forbidden, path) : checkSocket(forbidden, path);
      if (stats.isFile()) return stats.size > MAX_KEY_BYTES ? [] : checkFile(forbidden, path);
      if (!stats.isDirectory() || look !== 'folders') return [];
      if (seen.size > MAX_PATHS) throw new Error(`there are more than ${MAX_PATHS} files to look at`);
      return namesIn(path).flatMap((name) => visit(join(path, name), look));
    });

  const { SSH_AUTH_SOCK: agent } = process.env;
  return [
    ...(agent ? visit(agent, 'agent') : []),
    ...visit(join(home, '.ssh'), 'folders'),
    ...tryCheck('the files that ssh_config names', () => configuredPaths(home).flatMap((path) => visit(path, 'files'))),
    ...notes,
  ];
}
