import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import type { Client } from '../../support/client.ts';
import { newPostgres, usePostgres } from '../../support/databases.ts';
import { tempFolder } from '../../support/paths.ts';
import { run, waitUntil } from '../../support/process.ts';
import { startProxy, targetFor, type Proxy } from '../../support/proxy.ts';
import { pathWithTools } from '../../support/tools.ts';
import { schemaErrors } from '../audit/chain-schema.ts';
import { CONSOLE, signIn } from '../console/fixture.ts';
import { bot, other, upstream } from '../proxy/fixture.ts';
import { startDoor } from '../secrets/every-door.ts';
import { ana, approverOf, ASK, ben, containing, idOf, startAsking } from './fixture.ts';

const SECRET = `ghp_${'a1'.repeat(18)}`;
const [OLD, NEW] = [`tls = on\ntoken = ${SECRET}\n`, 'tls = off\n'];
const read = (file: string) => fs.readFileSync(file, 'utf8');

const postgres = usePostgres();
const { sshd, proxy, policy, app, gateway, approver } = await startAsking({
  rules: [{ ...ASK, approvers: ['ana'] }],
  ...CONSOLE,
});
const undos = (at: Proxy = proxy) => at.records('approval').filter(({ action }) => String(action).startsWith('undo'));

function oldFile(content = OLD): string {
  const file = join(fs.realpathSync(tempFolder()), 'app.conf');
  fs.writeFileSync(file, content, { mode: 0o640 });
  return file;
}

/** Has the command approved and run. Gives the approval's id. */
async function ran(command: string, agent: Pick<Client, 'ssh'> = app, by: Client = approver): Promise<string> {
  const id = idOf(await agent.ssh(command, { input: NEW }));
  await approverOf(by).approve(id);
  expect(await agent.ssh(command, { input: NEW })).toMatchObject({ status: 0 });
  return id;
}

async function reloadedFor(changes: object): Promise<void> {
  onTestFinished(async () => {
    await proxy.reload(policy);
  });
  expect(await proxy.reload({ ...policy, ...changes })).toContain('hopgate: reloaded');
}

const failed = (text: string) => ({ status: 1, stdout: '', stderr: containing(text) });

test('undo puts back all the files of a request, once, and is recorded without their content', async () => {
  const file = oldFile();
  const id = await ran(`cat >${file}; echo made >${file}.new`);
  expect((await approver.ssh(`show ${id}`)).stdout).toMatch(/^undo: the edit can be undone until 2\S+Z$/m);
  expect(await gateway.ssh(`undo ${id}`)).toMatchObject({ status: 77, stderr: containing('not-approver') });
  for (const flag of ['', '--script']) {
    const refused = await proxy.client(ben, 'hopgate').ssh(`undo ${id} ${flag}`);
    expect(refused).toMatchObject({ status: 77, stdout: '', stderr: containing('not-approver') });
  }
  expect(read(file)).toBe(NEW);

  const stdout = `Put back ${file}.\nRemoved ${file}.new.\nUndone: request ${id}, on app.\n`;
  expect(await approver.ssh(`undo ${id}`)).toMatchObject({ status: 0, stdout });
  expect([read(file), fs.statSync(file).mode & 0o777, fs.existsSync(`${file}.new`)]).toEqual([OLD, 0o640, false]);
  const undoes = proxy.last('edit')?.requestId;
  expect(await approver.ssh(`undo ${undoes}`)).toMatchObject(failed('has been undone already'));
  const about = { agent: 'bot', target: 'app', approvalId: id, undoes, paths: [file, `${file}.new`] };
  expect(undos()).toMatchObject([{ action: 'undo', approver: 'ana', ...about }]);
  expect([undos().flatMap(schemaErrors), read(proxy.auditFile).includes(SECRET)]).toEqual([[], false]);
});

test('a file that has changed, or a link in its place, is refused until the file is as the edit left it', async () => {
  const file = oldFile();
  const id = await ran(`sed -i /token/d ${file}`);
  fs.renameSync(file, `${file}.moved`);
  fs.symlinkSync(`${file}.moved`, file);
  expect(await approver.ssh(`undo ${id}`)).toMatchObject(failed(`${file} is now a link. Nothing was changed.\n`));
  expect(undos().slice(-2)).toMatchObject([
    { action: 'undo' },
    { action: 'undo-failed', reasons: [{ code: 'undo-refused' }] },
  ]);
  fs.renameSync(`${file}.moved`, file);
  // The start of the old content, which would pass after an undo that was cut short.
  fs.writeFileSync(file, 'tls');
  expect(await approver.ssh(`undo ${id}`)).toMatchObject(failed(`${file} has changed since the edit`));
  fs.writeFileSync(file, 'tls = on\n');
  expect([(await approver.ssh(`undo ${id}`)).status, read(file)]).toEqual([0, OLD]);
});

test('a file that always had a second name is put back under both', async () => {
  const file = oldFile();
  fs.linkSync(file, `${file}.too`);
  expect([(await approver.ssh(`undo ${await ran(`cat >>${file}`)}`)).status, read(`${file}.too`)]).toEqual([0, OLD]);
});

test('after sed -i on a link, it writes only to the place of that link', async () => {
  const [file, kept, elsewhere] = [oldFile(), oldFile(), oldFile('tls = on\n')];
  for (const each of [file, kept]) fs.symlinkSync(each, `${each}.link`);
  const id = await ran(`sed -i 2d ${file}.link; ln -sf ${elsewhere} ${file}.link`);
  expect([await approver.ssh(`undo ${id}`), read(elsewhere)]).toMatchObject([failed('is not an edit'), 'tls = on\n']);
  const { status } = await approver.ssh(`undo ${await ran(`sed -i 1d ${kept}.link`)}`);
  expect([status, read(`${kept}.link`)]).toEqual([0, OLD]);
});

describe('an undo that meets a fault', async () => {
  const bin = tempFolder();
  const own = await startAsking({}, { env: { PATH: `${bin}:${pathWithTools()}` } });
  const undo = (id: string) => own.approver.ssh(`undo ${id}`);
  const lastCode = () => undos(own.proxy).at(-1)?.reasons?.[0]?.code;
  /** The target's tee writes three bytes, and then does this. */
  function teeThat(next: string): void {
    const script = `#!/bin/sh\nrm "$0"; exec >"$1"; dd bs=1 count=3 2>/dev/null; ${next}\n`;
    fs.writeFileSync(join(bin, 'tee'), script, { mode: 0o755 });
  }

  test('names the file that it has cut, and a second one finishes it', async () => {
    const file = oldFile();
    const id = await ran(`cat >${file}`, own.app, own.approver);
    teeThat('exit 1');
    expect(await undo(id)).toMatchObject(failed(`${file} IS CUT SHORT`));
    expect([read(file), lastCode()]).toEqual(['tls', 'undo-incomplete']);
    expect([(await undo(id)).status, read(file)]).toEqual([0, OLD]);
  });

  test('says so if its connection is lost, and goes on without it', async () => {
    const files = [oldFile(), oldFile()] as const;
    const id = await ran(`cat >${files[0]}; echo x >${files[1]}`, own.app, own.approver);
    execFileSync('mkfifo', [join(bin, 'go')]);
    teeThat(`read -r _ <${bin}/go; cat`);
    const undoing = undo(id);
    await waitUntil('the first file is being written', () => read(files[0]) === 'tls');
    const children = (pid: number) => read(`/proc/${pid}/task/${pid}/children`).split(' ').filter(Boolean).map(Number);
    const isServer = (pid: number) => read(`/proc/${pid}/comm`).startsWith('sshd');
    const below = (pid: number): number[] =>
      children(pid)
        .filter(isServer)
        .flatMap((child) => [child, ...below(child)]);
    const servers = below(own.sshd.pid ?? NaN);
    await own.sshd.stop();
    await run('sh', ['-c', `kill -9 ${servers.join(' ')}`]);
    expect(await undoing).toMatchObject(failed(`may be cut short: ${files.join(', ')}. The undo is incomplete`));
    await fs.promises.writeFile(join(bin, 'go'), '\n');
    await waitUntil('the second file is back', () => read(files[1]) === OLD);
    expect([await undo(id), lastCode()]).toMatchObject([failed('Nothing was changed'), 'undo-refused']);
    await own.sshd.start();
    await expect.poll(async () => (await undo(id)).status, { timeout: 20_000 }).toBe(0);
    expect(files.map(read)).toEqual([OLD, OLD]);
  });

  test('does nothing that cannot be recorded', async () => {
    const file = oldFile();
    const id = await ran(`cat >${file}`, own.app, own.approver);
    execFileSync('prlimit', [`--pid=${own.proxy.pid}`, '--fsize=1:']);
    for (const flag of ['', '--script'])
      expect(await undo(`${id} ${flag}`)).toMatchObject({ stdout: '', stderr: containing('(audit-failed)') });
    expect(read(file)).toBe(NEW);
  });
});

test('it says why there is nothing to undo', async () => {
  const why = async (id: string) => (await approver.ssh(`undo ${id}`)).stderr;
  expect(await why('1MAPDC3Q4EN6TSQMS')).toContain('there is no request 1MAPDC3Q4EN6TSQMS');
  expect(await why(idOf(await app.ssh(`echo x >${oldFile()}`)))).toContain('never ran');
  expect(await why(await ran('wc -c'))).toContain('is not an edit');
  expect(await approver.ssh('undo A --force')).toMatchObject({ status: 64 });
  const first = await ran(`cat >${oldFile('x'.repeat(10_000))}`);
  await reloadedFor({ limits: { keptBytesPerAgent: 15_000, undoSeconds: 1 } });
  const second = await ran(`cat >${oldFile('x'.repeat(10_000))}`);
  expect(await why(first)).toContain('pushed out its old content (limits.keptBytesPerAgent)');
  fs.appendFileSync(String(proxy.last('edit')?.path), 'no undo gets past this');
  await expect.poll(() => why(second), { timeout: 10_000 }).toContain('(limits.undoSeconds)');
});

test('it refuses a target whose name now means another account or host key', async () => {
  const file = oldFile();
  const id = await ran(`cat >${file}`);
  for (const [change, text] of [
    [{ user: 'another' }, 'no longer means'],
    [{ host: 'localhost' }, 'no longer means'],
    [{ port: proxy.port }, 'no longer means'],
    [{ hostKeys: [sshd.hostKey.line, other.line] }, 'now has another host key'],
  ] as const) {
    await reloadedFor({ targets: { app: targetFor(sshd, upstream, change) } });
    expect(await approver.ssh(`undo ${id}`)).toMatchObject(failed(text));
  }
  expect(read(file)).toBe(NEW);
});

test("an edit under a grant is undone from the console, by its request's id", async () => {
  const file = oldFile();
  const grant = idOf(await gateway.ssh("request --targets app --allow 'tee **' --for 5m"));
  await approver.approve(grant);
  expect(await app.ssh(`tee ${file}`, { input: NEW })).toMatchObject({ status: 0 });
  await approver.ssh(`revoke ${grant}`);
  expect(await approver.ssh(`undo ${grant}`)).toMatchObject(failed('is a grant'));
  const page = `/requests/${proxy.last('edit')?.requestId}`;
  const [web, bens] = [await signIn(approver), await signIn(proxy.client(ben, 'hopgate'))];
  const pages = [(await web.get(page)).body, (await bens.get(page)).body];
  expect(pages.map((body) => [body.includes(file), body.includes(`${page}/undo`), body.includes(SECRET)])).toEqual([
    [true, true, false],
    [true, false, false],
  ]);
  await bens.post(`${page}/undo`, {});
  expect(read(file)).toBe(NEW);
  await web.post(`${page}/undo`, {});
  expect([read(file), (await web.get(page)).body]).toEqual([OLD, containing('has been undone already')]);
});

test('with PostgreSQL, a gateway that starts later undoes the edit of a revoked agent', async () => {
  const file = oldFile();
  const shared = { ...policy, database: (await newPostgres(postgres())).url };
  const first = await startProxy(shared);
  onTestFinished(async () => {
    await first.stop();
  });
  const id = await ran(`cat >${file}`, first.client(bot, 'app'), first.client(ana, 'hopgate'));
  expect(await first.client(ana, 'hopgate').ssh('revoke bot')).toMatchObject({ status: 0 });
  await first.stop();
  const second = await startProxy(shared);
  onTestFinished(async () => {
    await second.stop();
  });
  expect([(await second.client(ana, 'hopgate').ssh(`undo ${id}`)).status, read(file)]).toEqual([0, OLD]);
});

describe('behind force --socket', () => {
  async function editBehind(door: Parameters<typeof startDoor>[0]) {
    const file = oldFile();
    const { ssh, approver: by, service } = await startDoor(door, [{ otherwise: 'ask' }]);
    if (!by || !service) throw new Error(`${door} has no service`);
    return {
      file,
      by,
      service,
      id: await ran(`cat >${file}`, { ssh: (command = '', options) => ssh(command, options) }, by),
    };
  }

  test("the service undoes an edit on a bastion's target", async () => {
    const { file, by, id } = await editBehind('a bastion with a socket');
    expect([(await by.ssh(`undo ${id}`)).status, read(file)]).toEqual([0, OLD]);
  });

  test('for local it gives a script, and does nothing in its own account', async () => {
    const { file, by, service, id } = await editBehind('force --socket');
    expect([await by.ssh(`undo ${id}`), read(file)]).toMatchObject([failed(`"undo ${id} --script" to sh as`), NEW]);
    const { stdout: input } = await by.ssh(`undo ${id} --script`);
    expect([read(file), undos(service)]).toMatchObject([NEW, [{ action: 'undo-script', paths: [file] }]]);
    expect([(await run('sh', [], { input })).status, read(file)]).toEqual([0, OLD]);
  });
});
