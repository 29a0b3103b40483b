// `npm start`: the proxy on loopback, before a throwaway target that needs no sshd. `--once` ends after the tour.
import { spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { EXIT } from '../../src/model/exit.ts';
import { newKey } from '../../src/ssh/keys/new-key.ts';
import { hopgateBin, removeFolder, tempFolder } from '../../test/support/paths.ts';
import { run, runHopgate, start, waitUntil } from '../../test/support/process.ts';
import { startTarget } from './target.ts';

const RULES = `rules:
  - id: look-around
    agents: [demo-bot]
    targets: [app]
    allow: ["uname -s", "ls", "cat app.log", "grep * app.log", "wc -l", "echo **"]
    ask: ["truncate -s 0 app.log"]
    deny: ["rm **"]
`;

/** Each is what follows `ssh -F FILE`. The demo runs those that have a status. */
const TOUR = [
  { what: 'Allowed', host: 'app', command: 'grep ERROR app.log', status: EXIT.ok },
  { what: 'Refused, however it is wrapped', host: 'app', command: 'echo $(rm app.log)', status: EXIT.denied },
  { what: 'The agent asks why', host: 'hopgate', command: 'why', status: EXIT.ok },
  { what: 'Needs approval', host: 'app', command: 'ls; truncate -s 0 app.log', status: EXIT.waiting },
  { what: 'Allowed', host: 'app', command: 'cat app.log | wc -l' },
  { what: 'Refused: no rule allows it', host: 'app', command: 'cat /etc/passwd' },
  { what: 'Refused: no onward hop', host: 'app', command: 'ssh -o ProxyCommand=true localhost ls' },
  { what: 'What the agent can reach', host: 'hopgate', command: 'targets' },
  { what: 'What else it can ask', host: 'hopgate', command: 'help' },
];

const cleanUps: (() => unknown)[] = [];

function writeKey(folder: string, name: string): string {
  const key = newKey(name);
  writeFileSync(join(folder, name), key.privateText, { mode: 0o600 });
  return key.publicLine;
}

/** Starts the target, and returns a policy for it. */
async function setUp(folder: string): Promise<string> {
  const home = join(folder, 'home');
  mkdirSync(home);
  writeFileSync(join(home, 'app.log'), 'INFO started\nERROR disk is full\nINFO retrying\n');
  const target = await startTarget(home, writeKey(folder, 'target-key'));
  cleanUps.push(target.close);
  writeKey(folder, 'host-key');
  return `version: 1
listen: { host: 127.0.0.1, port: 0, hostKey: host-key }
audit: { file: audit.jsonl }
console: { port: 0 }
approvals: { waitSeconds: 0 }
approvers:
  you: { keys: ["${writeKey(folder, 'approver-key')}"] }
agents:
  demo-bot: { keys: ["${writeKey(folder, 'agent-key')}"] }
targets:
  app:
    host: 127.0.0.1
    port: ${target.port}
    user: demo
    identityFile: target-key
    hostKeys: ["${target.hostKey}"]
${RULES}`;
}

async function serve(config: string): Promise<{ port: string; ended: Promise<unknown> }> {
  const { child, result } = start(process.execPath, [hopgateBin(), 'serve', '--config', config], { timeoutMs: 0 });
  cleanUps.push(() => child.kill('SIGKILL') && result);
  let said = '';
  child.stderr.on('data', (chunk: Buffer) => (said += String(chunk)));
  const port = (): string | undefined => /listening on \S+:(\d+)\n/.exec(said)?.[1];
  await waitUntil('the proxy listens', () => port() !== undefined || child.exitCode !== null);
  const taken = port();
  if (taken === undefined) throw new Error(`The proxy did not start:\n${said}`);
  return { port: taken, ended: result };
}

async function writeClientFiles(folder: string, config: string, port: string): Promise<string> {
  const args = ['client-config', '--config', config, '--agent', 'demo-bot', '--port', port];
  const paths = ['--identity', join(folder, 'agent-key'), '--known-hosts', join(folder, 'known_hosts')];
  for (const part of ['ssh_config', 'known_hosts']) {
    const { status, stdout, stderr } = await runHopgate([...args, ...paths, '--only', part]);
    if (status !== 0) throw new Error(stderr);
    writeFileSync(join(folder, part), stdout, { mode: 0o600 });
  }
  return join(folder, 'ssh_config');
}

async function tour(sshConfig: string): Promise<void> {
  const hasSsh = !spawnSync('ssh', ['-V']).error;
  const toTry: string[] = [];
  for (const { what, host, command, status } of TOUR) {
    const line = `ssh -F ${sshConfig} ${host} '${command}'`;
    if (status === undefined || !hasSsh) {
      toTry.push(`# ${what}\n${line}`);
      continue;
    }
    const result = await run('ssh', ['-F', sshConfig, host, command]);
    console.log(`# ${what}\n$ ${line}\n${result.stdout}${result.stderr}[exit ${String(result.status)}]\n`);
    if (result.status !== status) throw new Error(`That should have exited ${status}.`);
  }
  console.log(`${hasSsh ? 'More to try' : 'Install an OpenSSH client, and try'} in another terminal:\n`);
  console.log(`${toTry.join('\n')}\n`);
}

/** Prints a link to the console, and how to get the next one. */
function invite(folder: string, sshConfig: string): void {
  const config = join(folder, 'approver_config');
  writeFileSync(config, readFileSync(sshConfig, 'utf8').replaceAll('agent-key', 'approver-key'), { mode: 0o600 });
  const { error, stdout } = spawnSync('ssh', ['-F', config, 'hopgate', 'console'], { encoding: 'utf8' });
  if (!error) console.log(`Approve that request in the console, within a minute:\n  ${stdout.trim()}`);
  console.log(`For a new link: ssh -F ${config} hopgate console\n`);
}

const { values } = parseArgs({ options: { once: { type: 'boolean' } } });
const stop = new AbortController();
const stopped = new Promise((resolve) => (stop.signal.onabort = resolve));
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
  process.on(signal, () => {
    stop.abort();
  });
}
// With its reader gone, as after `npm start | head`, it must still clean up.
process.stdout.on('error', () => {
  stop.abort();
});

const folder = tempFolder();
try {
  const config = join(folder, 'policy.yaml');
  writeFileSync(config, await setUp(folder), { mode: 0o600 });
  const { port, ended } = await serve(config);
  console.log(`hopgate is listening on 127.0.0.1:${port}, before a throwaway target named app.`);
  console.log(`The target runs permitted commands as you, in a temporary folder. From ${config}:\n\n${RULES}`);
  const sshConfig = await writeClientFiles(folder, config, port);
  await tour(sshConfig);
  invite(folder, sshConfig);
  console.log(`The record is in ${join(folder, 'audit.jsonl')}.`);
  if (!values.once) {
    console.log('Serving until Ctrl-C, which removes all of this.');
    await Promise.race([stopped, ended]);
    // Ctrl-C reaches the proxy too, which may be the first to act on it.
    if (!stop.signal.aborted) console.log('The proxy has stopped.');
  }
} catch (error) {
  if (!stop.signal.aborted) throw error;
} finally {
  for (const cleanUp of cleanUps.reverse()) await cleanUp();
  removeFolder(folder);
}
