// Has some build of hopgate write a gateway's files. README.md says how to run it.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { appendFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { waitUntil, type Result } from '../../support/process.ts';
import {
  APPROVED,
  idOf,
  KEYS,
  REQUESTS,
  SECRET_COMMAND,
  SECRETS,
  startGateway,
  startTarget,
  writeSecrets,
} from './deployment.ts';

const [launcher, folder] = process.argv.slice(2);
assert(launcher && folder, 'Usage: write.ts LAUNCHER NEW_FOLDER');
const policy = join(folder, 'policy.yaml');

const init = (...args: string[]): unknown => execFileSync(process.execPath, [launcher, 'init', ...args]);

function replaceInPolicy(before: string, after: string): void {
  const text = readFileSync(policy, 'utf8');
  assert(text.includes(before), `the policy lacks ${before}`);
  writeFileSync(policy, text.replace(before, after));
}

async function exits(status: number, running: Promise<Result>): Promise<Result> {
  const result = await running;
  assert.equal(result.status, status, result.stdout + result.stderr);
  return result;
}

const target = await startTarget();
init('--dir', folder);
writeSecrets(folder);
replaceInPolicy('port: 2222', 'port: 0');
replaceInPolicy('"audit.jsonl"\n', '"audit.jsonl"\n  sinks:\n    siem: { type: file, path: siem.jsonl }\n');
appendFileSync(
  policy,
  `
stateDir: state
approvals: { waitSeconds: 0 }
trustedUserCAs: ['${KEYS.ca.line}']
approvers:
  ana: { keys: ['${KEYS.ana.line}'] }
`,
);
init('agent', 'build-bot', '--config', policy, '--key', KEYS.bot.line);
const address = ['--host', target.host, '--port', String(target.port), '--user', 'deploy'];
init('target', 'app', '--config', policy, ...address, '--host-key', KEYS.target.line);
init('agent', 'old-bot', '--config', policy, '--key', KEYS.revoked.line);
replaceInPolicy('  build-bot:\n', '  build-bot:\n    principals: [build-bot]\n');
// The keys are out of the schema's order, since a digest covers the rule as it is after parsing.
replaceInPolicy(
  '\nrules:\n',
  `
rules:
  - quorum: 1
    approvers: ana
    files: { read: ['/var/log/**'], deny: '**/.env' }
    ask: ['mkdir **']
    targets: app
    agents: build-bot
    id: releases
    examples: { ask: ['mkdir release-1'] }
`,
);

const gateway = await startGateway(folder, [launcher]);
const answer = async (verb: string, asked: Promise<Result>): Promise<Result> =>
  exits(0, gateway.approver.ssh(`${verb} ${idOf(await exits(75, asked))}`));

await exits(0, gateway.bot.ssh(SECRET_COMMAND));
await exits(77, gateway.bot.ssh('rm -rf /srv/app'));
await answer('approve', REQUESTS.spent(gateway));
await exits(0, REQUESTS.spent(gateway));
await answer('deny', REQUESTS.denied(gateway));
for (const request of Object.values(APPROVED)) await answer('approve', request(gateway));
await exits(75, REQUESTS.pending(gateway));
await answer('approve', REQUESTS.grant(gateway));
await exits(0, gateway.bot.ssh('mkdir release-1'));
await exits(0, gateway.revoked.ssh('echo hello'));
await exits(0, gateway.approver.ssh('revoke old-bot'));

const read = (name: string): string => readFileSync(join(folder, name), 'utf8');
await waitUntil('the sink has caught up', () => read('siem.jsonl') === read('audit.jsonl'));
await exits(0, gateway.stop());
await target.close();
// The sink's own file is the receiver's, and SQLite rebuilds its -shm file.
for (const path of [...Object.keys(SECRETS), 'keys', 'siem.jsonl', 'state/state.db-shm'])
  rmSync(join(folder, path), { recursive: true, force: true });
