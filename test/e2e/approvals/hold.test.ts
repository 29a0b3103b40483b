import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { keyedDigest } from '../../../src/audit/digest.ts';
import { bot, ca, folder, libraryClient, libraryExec, other } from '../proxy/fixture.ts';
import { makeCertificate, makeKey } from '../../support/keys.ts';
import { waitUntil } from '../../support/process.ts';
import { ana, approverOf, ASK, ben, containing, counter, idOf, startAsking } from './fixture.ts';

const { sshd, proxy, policy, app, gateway, approver } = await startAsking();
const patient = await startAsking({ approvals: { waitSeconds: 60 } });

describe('the hold', () => {
  test('prints the id, waits, and runs when approved', async () => {
    const { command, runs } = counter();
    const held = patient.app.ssh(`${command}; echo out`);
    const id = await patient.approver.find(command);
    expect(await patient.approver.pending()).toMatchObject([
      { id, agent: 'bot', target: 'app', command: `${command}; echo out` },
    ]);
    expect(runs()).toBe(0);
    await patient.approver.approve(id);
    expect(await held).toMatchObject({ status: 0, stdout: 'out\n', stderr: containing(id) });
    expect(patient.proxy.records().filter(({ approvalId }) => approvalId === id)).toMatchObject([
      { event: 'decision', decision: 'ask' },
      { event: 'approval', action: 'approve', approver: 'ana', agent: 'bot', keyFingerprint: ana.fingerprint },
      { event: 'decision', decision: 'allow', approvers: ['ana'] },
    ]);
  });

  test("a denial gives 77 with the approver's reason, to a retry too", async () => {
    const { command, runs } = counter();
    const held = patient.app.ssh(command);
    await patient.approver.ssh(`deny ${await patient.approver.find(command)} not during the freeze`);
    for (const result of [await held, await patient.app.ssh(command)]) {
      expect(result).toMatchObject({
        status: 77,
        stderr: expect.stringMatching(/ana denied request \w+: not during the freeze \(approval-denied\)/) as string,
      });
    }
    expect(runs()).toBe(0);
  });

  test('with no answer it is 75; a retry finds the same request after a restart; an approval is used once', async () => {
    const fixture = await startAsking();
    const { command, runs } = counter();
    const first = await fixture.app.ssh(command);
    expect(first).toMatchObject({ status: 75, stderr: containing('(approval-pending)') });
    await fixture.proxy.stop();
    await fixture.proxy.start();
    const retry = () => fixture.proxy.client(bot, 'app').ssh(command);
    expect(idOf(await retry())).toBe(idOf(first));
    const waiting = fixture.proxy.client(bot, 'hopgate').ssh(`wait ${idOf(first)}`);
    await approverOf(fixture.proxy.client(ana, 'hopgate')).approve(idOf(first));
    expect(await waiting).toMatchObject({ status: 0, stdout: containing('run the same command again') });
    expect((await retry()).status).toBe(0);
    const third = await retry();
    expect([third.status, idOf(third) === idOf(first), runs()]).toEqual([75, false, 1]);
  });

  test('a client that leaves during the hold spends nothing', async () => {
    const { command, runs } = counter();
    const held = patient.app.start(command, { flags: ['-n'] });
    const id = await patient.approver.find(command);
    held.child.kill('SIGKILL');
    await waitUntil('it is over', () => patient.proxy.last('decision')?.reasons?.[0]?.code === 'session-ended');
    await patient.approver.approve(id);
    expect(runs()).toBe(0);
    expect([(await patient.app.ssh(command)).status, runs()]).toEqual([0, 1]);
  });

  test('an approval expires, and open requests are capped', async () => {
    const fixture = await startAsking({
      approvals: { waitSeconds: 0, expireSeconds: 4 },
      limits: { pendingPerAgent: 1 },
    });
    const { command, runs } = counter();
    const id = idOf(await fixture.app.ssh(command));
    await fixture.approver.approve(id);
    expect(await fixture.app.ssh('id')).toMatchObject({ status: 77, stderr: containing('limits.pendingPerAgent') });
    await sleep(4100);
    expect([(await fixture.app.ssh(command)).status, runs()]).toEqual([75, 0]);
    expect(await fixture.approver.ssh(`approve ${id}`)).toMatchObject({ status: 1, stderr: containing('expired') });
  });

  test('20 identical retries racing for one approval run it once', async () => {
    const { command, runs } = counter();
    await approver.approve(idOf(await app.ssh(command)));
    const results = await Promise.all(Array.from({ length: 20 }, () => app.ssh(command)));
    expect(results.map(({ status }) => status).sort()).toEqual([0, ...Array<number>(19).fill(75)]);
    expect(runs()).toBe(1);
  });

  test('kill -9 at any moment of its use never lets it run twice', async () => {
    const fixture = await startAsking();
    for (const delay of [0, 2, 4, 7, 11, 16, 25, 60, 200]) {
      const { command, runs } = counter();
      const retry = () => fixture.proxy.client(bot, 'app').ssh(command);
      const client = await libraryClient(fixture.proxy);
      await approverOf(fixture.proxy.client(ana, 'hopgate')).approve(idOf(await retry()));
      libraryExec(client, command).then(
        ({ channel }) => channel.end(),
        () => undefined,
      );
      await sleep(delay);
      await fixture.proxy.stop('SIGKILL');
      await fixture.proxy.start();
      const statuses = [(await retry()).status, (await retry()).status];
      expect(statuses[1]).toBe(75);
      expect(runs()).toBeLessThanOrEqual(1);
      if (statuses[0] === 0) expect(runs()).toBe(1);
    }
  }, 120_000);
});

describe('an approval covers no substitute', () => {
  const jobKey = makeKey(folder, 'job');
  const job = (id: string) => proxy.client(makeCertificate(ca, jobKey, { id, principals: ['job'] }), 'app');
  const input = { input: 'approved\n' };
  const first = job('one');
  const withTarget = (more: object) => ({ ...policy, targets: { app: { ...policy.targets.app, ...more } } });
  const underPolicy = (changed: object) => async (command: string) => {
    await proxy.reload(changed);
    const result = await first.ssh(command, input);
    await proxy.reload(policy);
    return result;
  };

  test.each<[string, (command: string) => Promise<{ status: number | null; stderr: string }>]>([
    ['another command', (command) => first.ssh(`${command} `, input)],
    ['other input', (command) => first.ssh(command, { input: 'approved!\n' })],
    ['no input', (command) => first.ssh(command)],
    ['another environment', (command) => first.ssh(command, { ...input, flags: ['-o', 'SetEnv=LANG=C'] })],
    ['a terminal', (command) => first.ssh(command, { ...input, flags: ['-tt'] })],
    ['another instance', (command) => job('two').ssh(command, input)],
    ['no instance', (command) => app.ssh(command, input)],
    ['another agent', (command) => proxy.client(other, 'app').ssh(command, input)],
    ['another host', underPolicy(withTarget({ host: 'localhost' }))],
    ['another port', underPolicy(withTarget({ port: 1 }))],
    ['another user', underPolicy(withTarget({ user: 'somebody-else' }))],
    ['another pinned key', underPolicy(withTarget({ hostKeys: [sshd.hostKey.line, other.line] }))],
    ['a changed rule', underPolicy({ ...policy, rules: [{ ...ASK, allow: ['true', 'id'] }] })],
  ])('%s', async (_, substitute) => {
    const { file, text } = counter();
    const command = `cat >>${file}`;
    const id = idOf(await first.ssh(command, input));
    await approver.approve(id);
    const result = await substitute(command);
    expect([result.status, result.stderr.includes(id), text()]).toEqual([75, false, '']);
    expect([(await first.ssh(command, input)).status, text()]).toEqual([0, 'approved\n']);
  });

  test('a rule for somebody else changes nothing, a new deny wins, and a removed approver no longer counts', async () => {
    const { command, runs } = counter();
    await approver.approve(idOf(await first.ssh(command, input)));
    expect(
      (
        await underPolicy({ ...policy, rules: [ASK, { id: 'no', agents: 'bot', targets: 'app', deny: 'echo **' }] })(
          command,
        )
      ).status,
    ).toBe(77);
    expect((await underPolicy({ ...policy, approvers: { ben: { keys: ben.line } } })(command)).status).toBe(75);
    expect(
      (
        await underPolicy({ ...policy, rules: [ASK, { id: 'no', agents: 'other', targets: 'app', deny: 'echo **' }] })(
          command,
        )
      ).status,
    ).toBe(0);
    expect(runs()).toBe(1);
  });

  test('a request that is being held is judged again after a reload', async () => {
    const { command, runs } = counter();
    const held = patient.app.ssh(command);
    const id = await patient.approver.find(command);
    await patient.proxy.reload({ ...patient.policy, rules: [{ ...ASK, deny: 'echo **' }] });
    await patient.approver.approve(id);
    expect(await held).toMatchObject({ status: 77, stderr: containing('command-denied') });
    expect(runs()).toBe(0);
    await patient.proxy.reload(patient.policy);
  });
});

describe('stdin', () => {
  test('slow input is collected to its end before anybody is asked, and delivered whole', async () => {
    const { file } = counter();
    const data = randomBytes(3_000_000);
    const held = patient.app.start(`cat >${file}`, { input: data.subarray(0, 10) });
    await sleep(2500);
    expect((await patient.approver.pending()).filter(({ command }) => command.includes(file))).toEqual([]);
    held.child.stdin.end(data.subarray(10));
    await patient.approver.approve(await patient.approver.find(file));
    expect((await held.result).status).toBe(0);
    expect(readFileSync(file).equals(data)).toBe(true);
    expect(patient.proxy.last('decision')?.stdinSha256).toBe(keyedDigest(patient.proxy.auditFile, data) ?? 'no key');
  });

  test('input cut short by a killed client is never asked about', async () => {
    const held = app.start('cat >half', { input: 'half', flags: ['-vv'] });
    await waitUntil('the proxy has the request', () => held.stderr().includes('exec request accepted'));
    held.child.kill('SIGKILL');
    await waitUntil('it is refused', () => proxy.last('decision')?.reasons?.[0]?.code === 'input-incomplete');
  });

  test("approved input is not edited by the client's terminal modes", async () => {
    const { file, text } = counter();
    const client = await libraryClient(proxy);
    const send = async (VKILL: number) => {
      const { channel, ended, output } = await libraryExec(client, `head -n1 >${file}`, { pty: { modes: { VKILL } } });
      channel.end('keep this# and this\n');
      await ended;
      return output().replaceAll('\r', '');
    };
    await approver.approve(idOf({ stderr: await send(0x15) }));
    await send('#'.charCodeAt(0));
    expect(text()).toBe('keep this# and this\n');
    client.end();
  });

  test('a stdin that stays silent is no input', async () => {
    const { command, runs } = counter();
    await approver.approve(idOf(await app.ssh(command)));
    expect([(await app.start(command).result).status, runs()]).toEqual([0, 1]);
  });

  test('input that comes during the hold fails it, and the request goes', async () => {
    const { command, runs } = counter();
    const held = patient.app.start(command);
    const id = await patient.approver.find(command);
    held.child.stdin.end('late');
    expect(await held.result).toMatchObject({ status: 77, stderr: containing('(input-late)') });
    expect([(await patient.approver.ssh(`approve ${id}`)).status, runs()]).toEqual([1, 0]);
  });

  test('input that comes once it runs fails it, and is not delivered', async () => {
    const { file, text } = counter();
    const command = `echo up; cat >${file}`;
    await approver.approve(idOf(await app.ssh(command)));
    const running = app.start(command);
    await waitUntil('it runs', () => running.stdout() !== '');
    running.child.stdin.end('late');
    expect(await running.result).toMatchObject({ status: 77, stderr: containing('(input-late)') });
    expect(text()).toBe('');
  });

  test('a script is approved as what it is, and there is a limit', async () => {
    const { command, runs } = counter();
    const id = idOf(await app.ssh('sh', { input: command }));
    expect((await approver.ssh(`show ${id}`)).stdout).toContain(`  | ${command}\n`);
    await approver.approve(id);
    expect((await app.ssh('sh', { input: `${command};` })).status).toBe(75);
    expect([(await app.ssh('sh', { input: command })).status, runs()]).toEqual([0, 1]);
    expect((await app.ssh('wc', { input: Buffer.alloc(2 ** 24) })).status).toBe(75);
    expect((await app.ssh('wc', { input: Buffer.alloc(2 ** 24 + 1) })).stderr).toContain('limits.inputBytes');
  });
});

describe('approvers', () => {
  test('show makes hidden characters visible, and cuts nothing', async () => {
    const tail = `${'x'.repeat(20_000)}END`;
    const id = idOf(await app.ssh(`echo '\x1b[2J\r\u202e\nstdin: none' ${tail}`, { input: 'a\x07\nb' }));
    const { stdout } = await approver.ssh(`show ${id.toLowerCase()}`);
    expect(stdout).toContain(`command:\n  | echo '\\x1b[2J\\r\\u{202e}\n  | stdin: none' ${tail}\nstdin: 4 bytes`);
    expect(stdout).toMatch(/\n {2}\| a\\x07\n {2}\| b\n$/);
    const listed = (await approver.ssh('approvals')).stdout + (await approver.ssh('approvals --json')).stdout;
    expect(listed).toContain('more characters: see show');
    for (const hidden of ['\x1b', '\r', '\u202e']) expect(stdout + listed).not.toContain(hidden);
  });

  test('show tells bytes that are not text apart, and gives millions of lines whole', async () => {
    const input = Buffer.concat([
      Buffer.from(`a${'é'.repeat(40_000)}`),
      Buffer.alloc(2_000_000, '\n'),
      Buffer.from([0x61, 0xff, 0xfe]),
    ]);
    const { stdout } = await approver.ssh(`show ${idOf(await app.ssh('wc -l', { input }))}`);
    expect(stdout.endsWith(`  | a${'é'.repeat(40_000)}${'\n  | '.repeat(2_000_000)}a\\xff\\xfe\n`)).toBe(true);
  });

  test("an agent's key can do nothing that an approver does, and an approver's reaches no target", async () => {
    const { command } = counter();
    const id = idOf(await app.ssh(command));
    for (const words of [`approve ${id}`, `deny ${id}`, `show ${id}`, 'approvals', 'revoke other', 'lift bot']) {
      expect(await gateway.ssh(words)).toMatchObject({ status: 77, stdout: '', stderr: containing('(not-approver)') });
    }
    expect((await app.ssh(command)).status).toBe(75);
    expect((await proxy.client(other, 'hopgate').ssh(`wait ${id}`)).status).toBe(1);
    expect(await proxy.client(ana, 'app').ssh('true')).toMatchObject({
      status: 77,
      stderr: containing('agent-unknown'),
    });
  });

  test('a rule may name its approvers and require two, whatever other rules ask too', async () => {
    const cy = makeKey(folder, 'cy');
    const rules = [
      { ...ASK, ask: 'echo **', approvers: ['ana', 'ben'] },
      { id: 'two', agents: 'bot', targets: 'app', ask: 'echo ran', approvers: ['ana', 'ben'], quorum: 2 },
    ];
    const fixture = await startAsking({
      rules,
      approvers: { ana: { keys: ana.line }, ben: { keys: ben.line }, cy: { keys: cy.line } },
    });
    const id = idOf(await fixture.app.ssh('echo ran'));
    expect(await fixture.proxy.client(cy, 'hopgate').ssh(`approve ${id}`)).toMatchObject({
      status: 77,
      stderr: containing('not-approver'),
    });
    await fixture.approver.approve(id);
    await fixture.approver.approve(id);
    expect((await fixture.app.ssh('echo ran')).status).toBe(75);
    await approverOf(fixture.proxy.client(ben, 'hopgate')).approve(id);
    expect((await fixture.app.ssh('echo ran')).stdout).toBe('ran\n');
    expect(fixture.proxy.last('decision')?.approvers).toEqual(['ana', 'ben']);
  });

  test("a key cannot be both an agent's and an approver's", async () => {
    expect(await proxy.reload({ ...policy, approvers: { ana: { keys: bot.line } } })).toContain(
      'belongs to the agent bot',
    );
    expect(await proxy.reload({ ...policy, rules: [{ ...ASK, approvers: 'ana', quorum: 2 }] })).toContain(
      'there are not 2 approvers',
    );
  });
});

test('the webhook hears of each new request once, and its failure changes nothing', async () => {
  const bodies: string[] = [];
  const server = createServer((request, response) => {
    request.on('data', (chunk: Buffer) => bodies.push(String(chunk))).on('end', () => response.writeHead(400).end());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const secretFile = join(folder, 'secret');
  writeFileSync(secretFile, 'secret\n');
  const webhook = { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/hook`, secretFile };
  const fixture = await startAsking({ approvals: { waitSeconds: 0, webhook } });
  const id = idOf(await fixture.app.ssh('id'));
  await fixture.app.ssh('id');
  await waitUntil('the failure is logged', () => fixture.proxy.stderr.includes(`not told of request ${id}`));
  await fixture.approver.approve(id);
  expect((await fixture.app.ssh('id')).status).toBe(0);
  expect(bodies).toEqual([containing(id)]);
  server.close();
});
