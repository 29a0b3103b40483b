import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { Verdict } from '../../../src/model/verdict.ts';
import { hopgateBin, tempFolder } from '../../support/paths.ts';
import { run, runHopgate, start, waitUntil } from '../../support/process.ts';

const POLICY = `version: 1
agents:
  bot: { keys: [], from: [10.0.0.0/8] }
  old: { keys: [], expires: "2001-01-01T00:00:00Z" }
targets:
  app: { host: app.example, user: deploy }
  db: { host: db.example, user: deploy }
rules:
  - id: ops
    agents: [bot, old]
    targets: [app, local]
    allow: [uptime, "echo **", "touch **"]
    ask: ["systemctl restart *"]
  - { id: login, agents: [bot], targets: [db], shell: allow }
audit: { file: audit.jsonl }
`;

const folder = tempFolder();
const config = join(folder, 'policy.yaml');
writeFileSync(config, POLICY);

const asBot = ['check', '--config', config, '--agent', 'bot'];

/** The decision, then the code of its first reason unless it is allow. */
function summary(json: string): string {
  const { decision, reasons } = JSON.parse(json) as Verdict;
  return decision === 'allow' ? decision : `${decision} ${reasons[0]?.code ?? ''}`;
}

test.each([
  [['--', 'ssh app.example uptime'], 0, 'allow'],
  [['--', 'ssh', 'app.example', 'systemctl restart app'], 75, 'ask command-ask'],
  [['--', 'ssh', 'app.example', 'uptime;', 'ssh other.example'], 77, 'deny host-denied'],
  [['--', 'reboot'], 0, 'allow'],
  [['--', ''], 0, 'allow'],
  [['--on', 'app', '--', 'uptime'], 0, 'allow'],
  [['--on', 'app', '--', 'reboot'], 77, 'deny command-unlisted'],
  [['--on', 'app', '--', '--help'], 77, 'deny command-unlisted'],
  [['--on', 'app', '--', ''], 77, 'deny interactive-shell'],
  [['--on', 'db', '--', ''], 0, 'allow'],
  [['--on', 'local', '--', 'uptime'], 0, 'allow'],
  [['--on', 'local', '--', 'reboot'], 77, 'deny command-unlisted'],
  [['--on', 'nowhere', '--', 'uptime'], 77, 'deny host-denied'],
  [['--on', 'app', '--', 'echo é \ufffd'], 0, 'allow'],
])('%j exits %i: %s', async (args, status, expected) => {
  const result = await runHopgate([...asBot, '--json', ...args]);
  expect([summary(result.stdout), result.status, result.stderr]).toEqual([expected, status, '']);
  expect(Object.keys(JSON.parse(result.stdout) as Verdict)).toEqual(['decision', 'hops', 'reasons']);
});

test.each([
  ['old', 'deny agent-expired'],
  ['nobody', 'deny agent-unknown'],
])('agent %s gets %s', async (agent, expected) => {
  const result = await runHopgate(['check', '--config', config, '--agent', agent, '--json', '--', 'true']);
  expect([summary(result.stdout), result.status]).toEqual([expected, 77]);
});

test('it explains hops and reasons for people', async () => {
  const { stdout } = await runHopgate([...asBot, '--', 'ssh -p 22 deploy@app.example systemctl restart app']);
  expect(stdout).toMatch(/^ask\n {2}hop 1: deploy@app.example, port 22\n.*\(command-ask, rule ops\)/);
});

test.each([[[]], [['--json']]])('with %j, control characters do not reach the terminal', async (flags) => {
  const { stdout } = await runHopgate([...asBot, ...flags, '--on', 'app', '--', "'re\x1bbo\x9bot\u2028'"]);
  expect(stdout).toContain('command-unlisted');
  expect(stdout).toMatch(/^[ -~\n]+$/);
});

test('it runs nothing and logs nothing', async () => {
  expect((await runHopgate([...asBot, '--on', 'local', '--', `touch ${folder}/ran`])).status).toBe(0);
  expect(readdirSync(folder)).toEqual(['policy.yaml']);
});

test('an argument that is not UTF-8 is refused', async () => {
  const script = `"$@" --json --on app -- echo "$(printf 'caf\\351')" ''`;
  const result = await run('sh', ['-c', script, 'sh', process.execPath, hopgateBin(), ...asBot]);
  expect([summary(result.stdout), result.status]).toEqual(['deny bad-encoding', 77]);
});

test.each([[['--batch']], [['--', 'true']]])('a missing policy exits 78 with %j', async (args) => {
  const result = await runHopgate(['check', '--config', join(folder, 'missing.yaml'), '--agent', 'bot', ...args]);
  expect(result).toMatchObject({ status: 78, stdout: '' });
  expect(result.stderr).toMatch(/missing\.yaml.*policy-invalid/s);
});

test("the policy's warnings go to stderr", async () => {
  const shadowed = join(tempFolder(), 'policy.yaml');
  writeFileSync(shadowed, POLICY.replace('    ask:', '    deny: [uptime]\n    ask:'));
  const result = await runHopgate(['check', '--config', shadowed, '--agent', 'bot', '--json', '--', 'true']);
  expect(summary(result.stdout)).toBe('allow');
  expect(result.stderr).toMatch(/^hopgate: warning: .*uptime/);
});

describe('--batch', () => {
  const batch = [...asBot, '--on', 'app', '--batch'];

  test('every line gets one verdict, in order', async () => {
    const lines: [string | Buffer, string][] = [
      ['\ufeff{"command": "uptime"}\r', 'allow'],
      ['{"id": 1, "agent": "old", "command": "systemctl restart app"}', 'ask command-ask'],
      ['{"command": "uptime\\nreboot"}', 'deny command-unlisted'],
      ['{"command": ""}', 'deny interactive-shell'],
      ['', 'deny bad-encoding'],
      ['uptime', 'deny bad-encoding'],
      ['null', 'deny bad-encoding'],
      ['{}', 'deny bad-encoding'],
      ['{"command": ["uptime"]}', 'deny bad-encoding'],
      ['{"command": "echo \\ud800"}', 'deny bad-encoding'],
      [Buffer.from('{"command": "echo \xe9"}', 'latin1'), 'deny bad-encoding'],
      [JSON.stringify({ command: `echo ${'x'.repeat(200_000)}` }), 'deny limit-exceeded'],
      [`{"command": "uptime"}${' '.repeat(4_000_000)}`, 'deny limit-exceeded'],
      [JSON.stringify({ command: `echo ${'😀'.repeat(30_000)}` }), 'allow'],
      ['{"command": "uptime"}', 'allow'],
    ];
    const input = Buffer.concat(lines.flatMap(([line]) => [Buffer.from(line), Buffer.from('\n')])).subarray(0, -1);
    const result = await runHopgate(batch, { input });
    expect(result.stdout.trimEnd().split('\n').map(summary)).toEqual(lines.map(([, expected]) => expected));
    expect(result.status).toBe(0);
  });

  test('no lines, no verdicts', async () => {
    expect(await runHopgate(batch)).toMatchObject({ status: 0, stdout: '' });
  });

  test('a line is answered while stdin is still open', async () => {
    const { child, stdout, result } = start(process.execPath, [hopgateBin(), ...batch]);
    child.stdin.write('{"command": "uptime"}\n{"comm');
    await waitUntil('the first verdict arrives', () => stdout().endsWith('\n'));
    child.stdin.end('and": "reboot"}\n');
    expect((await result).stdout.trimEnd().split('\n').map(summary)).toEqual(['allow', 'deny command-unlisted']);
  });

  test('a reader that leaves early is no error', async () => {
    const { child, result } = start(process.execPath, [hopgateBin(), ...batch]);
    child.stdout.destroy();
    child.stdin.end('{"command": "uptime"}\n'.repeat(1000));
    expect(await result).toMatchObject({ status: 0, stderr: '' });
  });
});
