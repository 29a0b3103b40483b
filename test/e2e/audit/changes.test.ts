import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { Change } from '../../../src/audit/changes/change.ts';
import { hopgateBin, tempFolder } from '../../support/paths.ts';
import { run, start } from '../../support/process.ts';
import { targetFor } from '../../support/proxy.ts';
import { containing, idOf } from '../approvals/fixture.ts';
import { CONSOLE, signIn } from '../console/fixture.ts';
import { commit, startForge } from '../git/fixture.ts';
import { bot, upstream as key } from '../proxy/fixture.ts';
import { startDoor } from '../secrets/every-door.ts';
import { schemaErrors } from './chain-schema.ts';

const { proxy, sshd, policy, clone, app, approver } = await startForge(CONSOLE);
const [here, there] = [tempFolder(), tempFolder()];
const files = { read: `${there}/**`, write: `${there}/**`, delete: `${there}/**` };
const rule = { id: 'work', agents: 'bot', targets: 'app', allow: ['uptime', 'mkdir **'], deny: ['rm **'] };

const hopgate = (args: string[]) => run(hopgateBin(), args);

async function audit(file: string, ...args: string[]): Promise<Change[]> {
  const { stdout, ...rest } = await hopgate(['audit', '--file', file, '--changes', '--json', ...args]);
  expect(rest).toMatchObject({ status: 0, stderr: '' });
  return JSON.parse(`[${stdout.trim().replaceAll('\n', ',')}]`) as Change[];
}

async function approved(command: string): Promise<string> {
  const id = idOf(await app.ssh(command));
  await approver.approve(id);
  expect(await app.ssh(command)).toMatchObject({ status: 0 });
  return id;
}

test('the command line, the approver and the console list what was not a proven read', async () => {
  const work = await clone();
  commit(work.dir);
  await work.push('HEAD:refs/heads/agent/a', 'HEAD:refs/heads/agent/b');
  const rules = [{ ...rule, otherwise: 'ask', files }];
  await proxy.reload({ ...policy, repos: {}, targets: { app: targetFor(sshd, key) }, rules });
  const { configFile, sshCommand } = proxy.client(bot, 'app');
  writeFileSync(`${there}/app.conf`, 'tls = on\n');
  await app.ssh('uptime');
  await approved('cat /etc/hosts');
  await app.ssh(`rm ${there}/app.conf`);
  await app.ssh(`mkdir '${there}/no/<b>\x1b[2J'`);
  const id = await approved(`sed -i s/on/off/ ${there}/app.conf`);
  await run('scp', ['-F', configFile, `server:${there}/app.conf`, here]);
  await run('scp', ['-F', configFile, `${here}/app.conf`, `server:${there}/up`]);
  const batch = `rename ${there}/up ${there}/moved\nrm ${there}/moved\n`;
  await run('sftp', ['-F', configFile, '-b', '-', 'server'], { input: batch });
  mkdirSync(`${here}/tree`);
  for (let n = 0; n < 30; n++) writeFileSync(`${here}/tree/${n}`, 'x');
  await run('rsync', ['-r', '-e', sshCommand, `${here}/tree`, `server:${there}/`]);
  await run('rsync', ['-r', '-e', sshCommand, `server:${there}/tree`, `${here}/back`]);

  const rows = await audit(proxy.auditFile);
  expect(rows).toMatchObject([
    { kind: 'push', target: 'app.git', ref: 'refs/heads/agent/a', change: 'create', result: 'published' },
    { kind: 'push', ref: 'refs/heads/agent/b', result: 'published' },
    { agent: 'bot', target: 'app', command: containing('mkdir'), result: 'failed', exitCode: 1, approvers: [] },
    { id, command: containing('sed -i'), result: 'ok', approvers: ['ana'] },
    { kind: 'transfer', result: 'ok', files: [{ operation: 'write', path: `${there}/up`, size: 10 }] },
    { kind: 'transfer', files: [{ operation: 'rename', otherPath: `${there}/moved` }, { operation: 'delete' }] },
    { kind: 'transfer', result: 'ok', files: { length: 31 } },
  ]);
  expect(proxy.records().flatMap(schemaErrors)).toEqual([]);
  expect(await audit(proxy.auditFile, '--decision', 'deny')).toMatchObject([{ command: containing('rm ') }]);
  expect(await audit(proxy.auditFile, '--target', 'app.git')).toEqual(rows.slice(0, 2));
  expect(JSON.parse((await approver.ssh('changes --json')).stdout)).toEqual(rows);

  const { stdout } = await approver.ssh('changes --since 1h --agent bot');
  expect(stdout).toBe((await hopgate(['audit', '--config', proxy.policyFile, '--changes'])).stdout);
  expect(stdout).toMatch(/failed \(1\) +mkdir .*\\x1b\[2J[^]*and 20 more of write/);
  const limited = await approver.ssh('changes --limit 2 --target app --json');
  expect(JSON.parse(limited.stdout)).toEqual(rows.slice(-2));
  expect(limited.stderr).toContain('the latest 2 of 5 changes');
  const until = /--until \S+/.exec((await approver.ssh('changes --limit 6')).stderr)?.[0] ?? '';
  expect(JSON.parse((await approver.ssh(`changes --json ${until}`)).stdout)).toEqual(rows.slice(0, 2));
  const cef = await hopgate(['audit', '--file', proxy.auditFile, '--changes', '--format', 'cef', '--command', 'mkdir']);
  expect(cef.stdout).toMatch(/^CEF:.*\|change:failed\|.* outcome=failure suser=bot /);

  const { get } = await signIn(approver);
  const { body } = await get('/changes');
  for (const row of rows) expect(body).toContain(`>${row.id}</a>`);
  expect(body).toContain('&#60;b&#62;\\x1b[2J');
  expect((await get('/changes?since=soon')).status).toBe(400);
});

test('an edit has its masked diff, and its id undoes it', async () => {
  const door = await startDoor('the proxy', [{ otherwise: 'ask' }]);
  const [path, token] = [join(tempFolder(), 'app.conf'), 'ghp_' + 'a1'.repeat(18)];
  writeFileSync(path, `tls = on\ntoken = ${token}\n`);
  const edit = () => door.ssh(`cat > ${path}`, { input: 'tls = off\n' });
  await door.approver?.ssh(`approve ${idOf(await edit())}`);
  await edit();
  const [{ id } = { id: '' }] = await audit(door.logFile);
  expect(await door.approver?.ssh(`undo ${id}`)).toMatchObject({ status: 0 });

  const { stdout = '' } = (await door.approver?.ssh(`changes --request ${id}`)) ?? {};
  expect(stdout).toMatch(
    / ana +ok +cat > .*\n +modified \S+ \(\+1 -2; undo until 2[^]*\| -tls = on\n[^]*\| \+tls = off\n/,
  );
  expect(stdout).toMatch(new RegExp(` bot +app +ana +ok +undo ${id}\n +restore ${path}\n$`));
  expect(stdout).not.toContain(token);
});

test('changes is for approvers, and names a bad option', async () => {
  const refused = { status: 77, stdout: '', stderr: containing('not-approver') };
  expect(await proxy.client(bot, 'hopgate').ssh('changes')).toMatchObject(refused);
  for (const words of ['--since soon', '--limit 1001', '--stdin /etc/hosts', 'bot'])
    expect(await approver.ssh(`changes ${words}`), words).toMatchObject({ status: 64, stderr: containing('usage:') });
});

test.each(['force --config', 'force --socket', 'a bastion'] as const)('behind %s', async (name) => {
  const door = await startDoor(name, [{ otherwise: 'allow' }]);
  const write = `ls > ${join(tempFolder(), 'list')}`;
  await door.ssh('ls');
  await door.ssh(write);
  expect(await audit(door.logFile)).toMatchObject([{ agent: 'bot', command: containing('/list'), result: 'ok' }]);
});

test('--follow prints a shell once it has ended', async () => {
  const door = await startDoor('the proxy', [{ shell: 'allow' }]);
  const follower = start(hopgateBin(), ['audit', '--file', door.logFile, '--changes', '--follow']);
  await door.client.ssh(undefined, { flags: ['-tt'], input: 'exit 3\n' });
  await expect.poll(follower.stdout, { timeout: 30_000 }).toMatch(/WHAT\n.* failed \(3\) +\(shell\)\n$/);
  follower.child.kill();
});
