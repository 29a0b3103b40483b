import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { makeKey } from '../../test/support/keys.ts';
import { hopgateBin } from '../../test/support/paths.ts';
import { start, waitUntil } from '../../test/support/process.ts';
import { interleaved, type Benchmark } from './measure.ts';

const ROUNDS = 61;

const HOOKED = 'cd src && ssh -i ~/.ssh/bot bot@host.example true | tail -n 5';

/** The least that any such gate must do in Node: compute a hash, sync a line to disk and start a shell. */
const FLOOR = `
  const fs = require('node:fs');
  const fd = fs.openSync('floor.log', 'a');
  fs.writeSync(fd, require('node:crypto').createHash('sha256').digest('hex'));
  fs.fdatasyncSync(fd);
  require('node:child_process').spawn('/bin/bash', ['--norc', '-c', 'true'], { stdio: 'inherit' });
`;

export const startup: Benchmark = {
  summary:
    '`hopgate force`, alone and with `--socket`, identifying a key, then judging, recording and running `true`, and `hopgate hook`, against bare Node',
  async run(folder) {
    const key = makeKey(folder, 'bot');
    const [config, authFile] = [join(folder, 'policy.yaml'), join(folder, 'auth')];
    const policy = `version: 1
agents:
  bot: { keys: ["${key.line}"] }
rules:
  - { id: bench, agents: [bot], targets: [local], allow: ["true"] }
gateways: [{ host: host.example, kind: host }]
audit: { file: audit.jsonl }
`;
    writeFileSync(join(folder, 'floor.cjs'), FLOOR);
    writeFileSync(config, policy, { mode: 0o600 });
    const [serviceConfig, socket] = [join(folder, 'service.yaml'), join(folder, 'socket')];
    const servicePolicy = `${policy.replace('audit.jsonl', 'service.jsonl')}sockets: [{ path: socket, agents: bot }]\n`;
    writeFileSync(serviceConfig, servicePolicy, { mode: 0o600 });
    writeFileSync(authFile, `publickey ssh-ed25519 ${key.blob.toString('base64')}\n`, { mode: 0o600 });

    // Only what sshd would set. NODE_EXTRA_CA_CERTS, for one, slows bare Node and would flatter the ratio.
    const env = { SSH_ORIGINAL_COMMAND: 'true', SSH_USER_AUTH: authFile, SSH_CONNECTION: '127.0.0.1 1 127.0.0.1 22' };
    const node = (...args: string[]) => execFileSync(process.execPath, args, { env, cwd: folder });
    const event = JSON.stringify({ tool_name: 'Bash', tool_input: { command: HOOKED } });
    const hookArgs = [hopgateBin(), 'hook', 'claude', '--config', config, '--agent', 'bot'];
    const jobs = {
      hook: () => {
        const answer = execFileSync(process.execPath, hookArgs, { env, input: event }).toString();
        if (answer !== '') throw new Error(`The hook answered ${answer}`);
      },
      bare: () => node('-e', '0'),
      floor: () => node('floor.cjs'),
      force: () => node(hopgateBin(), 'force', '--config', config),
      wrapper: () => node(hopgateBin(), 'force', '--socket', socket),
    };
    const service = start(process.execPath, [hopgateBin(), 'serve', '--config', serviceConfig], { timeoutMs: 600_000 });
    const { bare, hook, floor, force, wrapper } = await waitUntil('serve listens', () => existsSync(socket))
      .then(() => interleaved(ROUNDS, jobs))
      .finally(() => service.child.kill('SIGKILL'));

    for (const log of ['audit.jsonl', 'service.jsonl']) {
      const records = readFileSync(join(folder, log), 'utf8').trimEnd().split('\n').length;
      if (records < 2 * ROUNDS) throw new Error(`Only ${records} records were written to ${log}`);
    }
    return [
      `node -e 0      ${bare.toFixed(1)} ms`,
      `floor          ${floor.toFixed(1)} ms, ${(floor / bare).toFixed(2)}x (a script that only hashes, syncs a line and runs bash)`,
      `hopgate force  ${force.toFixed(1)} ms`,
      `ratio          ${(force / bare).toFixed(2)}x (medians of ${ROUNDS})`,
      `force --socket ${wrapper.toFixed(1)} ms`,
      `ratio          ${(wrapper / bare).toFixed(2)}x`,
      `hopgate hook   ${hook.toFixed(1)} ms`,
      `ratio          ${(hook / bare).toFixed(2)}x`,
    ];
  },
};
