import { appendFileSync, copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import type { Change } from '../../../src/history/replay.ts';
import { loadPolicy } from '../../../src/config/load.ts';
import { idOf, startAsking } from '../approvals/fixture.ts';
import { bot, folder, other } from '../proxy/fixture.ts';
import { run, runHopgate } from '../../support/process.ts';
import { outcome } from '../../support/verdicts.ts';

const files = join(folder, 'files');
const OBSERVE = {
  id: 'bot',
  agents: 'bot',
  targets: 'app',
  observe: true,
  allow: 'true',
  deny: 'kill **',
  files: { read: `${files}/**` },
};
const ASK = { id: 'other', agents: 'other', targets: 'app', otherwise: 'ask' };
let fixture: Awaited<ReturnType<typeof startAsking>>;
let drafts = 0;

function draft(rules: object[], more: object = {}): string {
  const file = join(folder, `draft-${drafts++}.yaml`);
  const policy = { version: 1, ...fixture.policy, rules, audit: { file: fixture.proxy.auditFile }, ...more };
  writeFileSync(file, JSON.stringify(policy), { mode: 0o600 });
  return file;
}

async function replay(rules: object[], more: object = {}): Promise<string[]> {
  const { status, stdout } = await runHopgate(['replay', '--config', draft(rules, more), '--json']);
  expect(status).toBe(0);
  const changes = stdout.split('\n').flatMap((line) => (line === '' ? [] : (JSON.parse(line) as Change)));
  return changes.map(({ was, now, command }) => `${was}>${now} ${command}`);
}

beforeAll(async () => {
  mkdirSync(files);
  for (const name of ['a', 'b']) writeFileSync(join(files, name), 'text\n');
  fixture = await startAsking({ rules: [OBSERVE, ASK] });
  const { app, gateway, proxy, approver } = fixture;
  for (const command of [
    'true',
    'uname -a; true',
    `tail -n 1 ${files}/a`,
    `tail -n 20 ${files}/a`,
    `touch '${files}/*'`,
    'python3 -c pass',
    `rm -rf ${files}/absent`,
    'ls "$HOME"',
    'echo "\x1b[2J"',
    'curl --version --password hunter2hunter2',
    'id; kill -0 1',
  ])
    await app.ssh(command);
  await app.ssh('bash -s', { input: 'hostname\n' });
  await gateway.ssh('ssh app whoami');
  await proxy.client(bot, 'db').ssh('true');
  await run('sftp', ['-F', app.configFile, '-b', '-', 'server'], {
    input: `get ${files}/a\nget ${files}/b`,
    cwd: folder,
  });
  const asker = proxy.client(other, 'app');
  await approver.approve(idOf(await asker.ssh(`mkdir ${files}/yes`)));
  expect((await asker.ssh(`mkdir ${files}/yes`)).status).toBe(0);
  await approver.ssh(`deny ${idOf(await asker.ssh(`mkdir ${files}/no`))}`);
  await asker.ssh(`mkdir ${files}/no`);
  await asker.ssh(`mkdir ${files}/unanswered`);
  await asker.ssh('uptime');
  const fed = () => asker.ssh(`tee ${files}/fed`, { input: 'text' });
  await approver.approve(idOf(await fed()));
  expect((await fed()).status).toBe(0);
});

it('what a rule observes runs, and its record says what would have happened', () => {
  const decisions = fixture.proxy.records().filter(({ event }) => event === 'decision');
  expect(decisions.slice(0, 2).map(({ decision, observed }) => [decision, observed])).toEqual([
    ['allow', undefined],
    ['allow', 'deny'],
  ]);
});

describe('replay', () => {
  it('finds no difference under the same rules', async () => {
    const result = await runHopgate(['replay', '--config', draft([OBSERVE, ASK]), '--exit-code']);
    expect(result).toMatchObject({ status: 0, stdout: '23 requests replayed, 0 answers differ\n', stderr: '' });
  });

  it('shows each request that changes: scripts, the bastion form, asks and files too', async () => {
    const bot = { ...OBSERVE, deny: ['hostname', 'whoami'], files: { read: `${files}/a` } };
    expect(await replay([bot, { ...ASK, allow: 'uptime' }])).toEqual([
      'deny>allow id; kill -0 1',
      'allow>deny bash -s <<< hostname\n',
      'allow>deny ssh app whoami',
      ...Array<string>(2).fill(`allow>deny read ${files}/b`),
      'ask>allow uptime',
    ]);
  });

  it('sees a target that is new, and an agent that is gone', async () => {
    const targets = { ...fixture.policy.targets, db: { host: 'db.example', user: 'deploy' } };
    const changes = await replay([{ ...OBSERVE, targets: '*' }], { targets, agents: { bot: {} } });
    expect(changes).toEqual(expect.arrayContaining(['deny>allow true', 'ask>deny uptime']));
  });

  it('prints inert text, and can fail on a difference', async () => {
    const config = draft([{ ...OBSERVE, observe: false }, ASK]);
    const { status, stdout } = await runHopgate(['replay', '--config', config, '--agent', 'bot', '--exit-code']);
    expect(status).toBe(1);
    expect(stdout).toMatch(
      /^allow -> deny .* bot on app\n {2}echo "\\x1b\[2J"\n {2}no entry covers .*\(command-unlisted\)$/m,
    );
    expect(stdout).toMatch(/bot on app, masked\n/);
  });

  it.each(['replay', 'suggest'])('%s says when it cannot read everything', async (command) => {
    const log = join(folder, `${command}.jsonl`);
    const args = [command, '--config', draft([OBSERVE]), '--file', log];
    expect(await runHopgate(args)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('does not exist') as string,
    });
    copyFileSync(fixture.proxy.auditFile, log);
    const broken = {
      time: '2030-01-01T00:00:00.000Z',
      event: 'decision',
      requestId: 'X',
      agent: 'bot',
      target: 'app',
      decision: 'deny',
    };
    appendFileSync(log, `nonsense\n${JSON.stringify(broken)}\n`);
    const { status, stderr } = await runHopgate(args);
    expect([status, stderr]).toEqual([2, expect.stringMatching(/is not a record\n.*request X is malformed/s)]);
  });
});

describe('suggest', () => {
  it('proposes exact entries, and says what it leaves out', async () => {
    const enforced = { ...OBSERVE, observe: false };
    const { status, stdout } = await runHopgate(['suggest', '--config', draft([enforced, ASK])]);
    expect(status).toBe(0);
    const rules = parse(stdout) as object[];
    expect(rules).toEqual([
      {
        id: 'suggested-bot-app',
        agents: ['bot'],
        targets: ['app'],
        allow: [`tail -n * ${files}/a`, 'uname -a', `touch '${files}/*'`, 'hostname', 'whoami'],
      },
      {
        id: 'suggested-other-app',
        agents: ['other'],
        targets: ['app'],
        allow: [`mkdir ${files}/yes`, 'uptime'],
        ask: [`tee ${files}/fed`, `mkdir ${files}/unanswered`],
      },
    ]);
    expect(stdout.match(/(?<=^# Left out, since ).*?(?= \()/gm)).toEqual([
      'it runs code that is not judged',
      'it is in @destructive',
      'a word is not known',
      'it is too long or odd for a rule',
      'a secret in it is masked',
      'an approver denied it',
    ]);
    expect(stdout).not.toContain('\x1b');

    const config = draft([enforced, ASK, ...rules]);
    expect(outcome(loadPolicy(config), 'app', `tail -n 7 ${files}/a; touch '${files}/*'`)).toBe('allow');
    expect(outcome(loadPolicy(config), 'app', `touch ${files}/c`)).toBe('deny command-unlisted');
    expect(JSON.parse((await runHopgate(['suggest', '--config', config, '--json'])).stdout)).toMatchObject({
      rules: [],
    });
  });
});
