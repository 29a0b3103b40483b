import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, describe, expect, it } from 'vitest';
import { hopgateBin, removeFolder, tempFolder } from '../../support/paths.ts';

const folder = tempFolder();
afterAll(() => {
  removeFolder(folder);
});

const config = join(folder, "the agent's policy.yaml");
const POLICY = `version: 1
agents: { bot: { keys: [] } }
targets: { app: { host: app.example, user: deploy, identityFile: absent, knownHostsFile: absent } }
rules: [{ id: ops, agents: bot, targets: app, allow: uptime, ask: 'systemctl restart *' }]
gateways: [{ host: gw.example }]
`;
writeFileSync(config, POLICY, { mode: 0o600 });

const TOOLS = ['claude', 'codex', 'gemini', 'cursor'] as const;
type Tool = (typeof TOOLS)[number];

function eventOf(tool: Tool, command: unknown): string {
  if (tool === 'cursor') return JSON.stringify({ command, cwd: '/', hook_event_name: 'beforeShellExecution' });
  return JSON.stringify({ tool_name: tool === 'gemini' ? 'run_shell_command' : 'Bash', tool_input: { command } });
}

function hopgate(args: string[], input: string | Buffer, bin = hopgateBin()) {
  const { status, stdout, stderr } = spawnSync(process.execPath, [bin, 'hook', ...args], { input, encoding: 'utf8' });
  return { status, stdout, stderr };
}

const hook = (tool: Tool, input: string | Buffer, ...more: string[]) =>
  hopgate([tool, '--config', config, '--agent', 'bot', ...more], input);

function answer(tool: Tool, command: string, ...more: string[]): unknown {
  const { status, stdout, stderr } = hook(tool, eventOf(tool, command), ...more);
  expect([status, stderr]).toEqual([0, '']);
  return stdout === '' ? 'nothing' : JSON.parse(stdout);
}

function shaped(tool: Tool, decision: string, part: string): object {
  const reason = expect.stringContaining(part) as string;
  if (tool === 'gemini') return { decision, reason };
  if (tool === 'cursor') return { permission: decision, user_message: reason, agent_message: reason };
  return {
    hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: decision, permissionDecisionReason: reason },
  };
}

describe.each(TOOLS)('the hook of %s', (tool) => {
  const canAsk = tool === 'claude' || tool === 'cursor';

  it('says nothing of a command that passes', () => {
    expect(answer(tool, 'npm test | tail && ssh -i key app@gw.example uptime')).toBe('nothing');
  });

  it('refuses an option that never crosses the wire', () => {
    const refusal = shaped(tool, 'deny', '(ssh-option-denied)');
    expect(answer(tool, 'ssh -o ProxyCommand=nc app@gw.example uptime')).toEqual(refusal);
  });

  it('never lets an ask run unasked', () => {
    const expected = shaped(tool, canAsk ? 'ask' : 'deny', '(command-ask, rule ops)');
    expect(answer(tool, 'ssh app.example systemctl restart app')).toEqual(expected);
    expect(answer(tool, 'ssh app systemctl restart app')).toEqual(expected);
    expect(answer(tool, 'ssh app@gw.example systemctl restart app')).toEqual(canAsk ? expected : 'nothing');
    expect(answer(tool, 'ssh app systemctl restart app; ssh app uptime', '--leave-asks')).toBe('nothing');
  });

  it('prints settings whose command works, and blocks when hopgate is missing', () => {
    const { stdout, stderr } = hook(tool, '', '--settings');
    expect(stderr).toContain(`~/.${tool}/`);
    const command = JSON.parse(/"command": (".*")/.exec(stdout)?.[1] ?? '') as string;
    const bin = join(folder, tool);
    mkdirSync(bin);
    const run = (text: string) =>
      spawnSync('/bin/sh', ['-c', command], { input: eventOf(tool, text), env: { PATH: bin }, encoding: 'utf8' });
    expect(run('ls')).toMatchObject({ status: 2, stderr: expect.stringContaining('not found') as string });
    symlinkSync(hopgateBin(), join(bin, 'hopgate'));
    symlinkSync(process.execPath, join(bin, 'node'));
    expect(run('ls')).toMatchObject({ status: 0, stdout: tool === 'cursor' ? '{}\n' : '' });
    expect(JSON.parse(run('ssh -F x app uptime').stdout)).toEqual(shaped(tool, 'deny', '-F'));
  });
});

describe('every error blocks', () => {
  const event = eventOf('claude', 'ls');
  const blocked = (part: string) => ({ status: 2, stdout: '', stderr: expect.stringContaining(part) as string });

  it.each([
    ['', 'not JSON'],
    ['null', 'no tool_name'],
    [eventOf('cursor', 'ls'), 'no tool_name'],
    [eventOf('claude', ['ssh', 'x']), 'no command'],
    [eventOf('claude', undefined), 'no command'],
    [eventOf('claude', 'ls \ud800'), 'surrogate'],
    [Buffer.from([0x22, 0xff, 0x22]), 'bad-encoding'],
  ])('in the event %s', (input, part) => {
    const result = hook('claude', input);
    expect(result).toEqual(blocked(part));
    expect(result.stderr).not.toContain('    at ');
  });

  it.each([
    [['vim', '--config', config, '--agent', 'bot'], 'name the coding agent'],
    [['claude', '--config', config], '--agent is required'],
    [['claude', '--config', config, '--agent', 'bot', '--', 'ls'], 'not after --'],
    [['claude', '--config', config, '--agent', 'other'], 'agent-unknown'],
    [['claude', '--config', `${config}.absent`, '--agent', 'bot'], 'policy-invalid'],
  ])('in the arguments %j', (args, part) => {
    expect(hopgate(args, event)).toEqual(blocked(part));
  });

  it('in a checkout that is not built', () => {
    cpSync(dirname(hopgateBin()), join(folder, 'bare/bin'), { recursive: true });
    expect(hopgate(['claude'], '', join(folder, 'bare/bin/hopgate'))).toEqual(blocked('not built'));
  });
});

describe('another tool', () => {
  const call = (name: string, input: object) => hook('codex', JSON.stringify({ tool_name: name, tool_input: input }));

  it('passes if it runs no command', () => {
    expect(call('Read', { file_path: 'a' })).toEqual({ status: 0, stdout: '', stderr: '' });
    expect(call('apply_patch', { command: "*** Begin Patch\n+ssh -F it's" }).stdout).toBe('');
  });

  it('is judged if it has one', () => {
    expect(call('Monitor', { command: 'ssh -F x app uptime' }).stdout).toContain('"deny"');
  });
});

it('waits for an event that comes late on a pipe that does not block', () => {
  const script = `import os, subprocess, sys, time
r, w = os.pipe(); os.set_blocking(r, False)
child = subprocess.Popen(sys.argv[2:], stdin=r)
os.write(w, sys.argv[1][:9].encode()); time.sleep(1); os.write(w, sys.argv[1][9:].encode()); os.close(w)
sys.exit(child.wait())`;
  const args = [process.execPath, hopgateBin(), 'hook', 'cursor', '--config', config, '--agent', 'bot'];
  const stdout = execFileSync('python3', ['-c', script, eventOf('cursor', 'ssh -F x app uptime'), ...args]);
  expect(JSON.parse(stdout.toString())).toEqual(shaped('cursor', 'deny', '-F'));
});
