import {
  existsSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmdirSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { schemaErrors } from '../audit/chain-schema.ts';
import { expectOver, RAN } from '../limits/refusal.ts';
import { makeCertificate } from '../../support/keys.ts';
import { bot, ca, libraryClient, libraryExec, OPEN, other, rawClient } from '../proxy/fixture.ts';
import { startDoor } from '../secrets/every-door.ts';
import { CAN_MOUNT } from '../../support/disk.ts';
import { tempFolder } from '../../support/paths.ts';
import { run, waitUntil } from '../../support/process.ts';
import { MIB, startGateway } from './budget-fixture.ts';

const CONTROL_BYTES = `# ${'\x01'.repeat(1_000_000)}\n`;
/** Is allowed, and takes 2 MB in the log. */
const QUOTES = `# ${'"'.repeat(1_000_000)}\necho ran\n`;
const SMALL = { limits: { logBytes: 20_000, logSeconds: 86_400 } };
const LONG = `true ${'x'.repeat(25_000)}`;

test.skipIf(!CAN_MOUNT)(
  'denied scripts of control bytes fill no log disk of 64 MiB, and nor do allowed scripts',
  async () => {
    const gateway = await startGateway({}, { for: 'log', mib: 64 });
    const app = gateway.app();
    for (let sent = 0; sent < 12; sent++)
      expect((await app.ssh('sh', { input: `${CONTROL_BYTES}rm x\n` })).status).toBe(77);
    let result;
    do result = await app.ssh('sh', { input: QUOTES });
    while (result.status === 0);
    expectOver(result, 'logBytes');
    expect(gateway.free()).toBeGreaterThan(32 * MIB);
    expect(await gateway.otherApp().ssh('echo ran')).toMatchObject(RAN);
    expect(await gateway.health()).toBe('200 ok\n');

    // Removing old records gives the agent its share back.
    truncateSync(gateway.seen('log', 'audit.jsonl'));
    writeFileSync(gateway.seen('log', 'unrelated'), Buffer.alloc(40 * MIB));
    await expect.poll(() => app.ssh('sh', { input: QUOTES }), { timeout: 20_000 }).toMatchObject(RAN);
    expect((await gateway.approver().ssh('revoke bot')).status).toBe(0);
  },
  120_000,
);

test('a spent budget refuses that agent alone, counts what is left out, and keeps the end of what runs', async () => {
  const gateway = await startGateway(SMALL);
  const running = gateway.app().start('echo started; cat');
  await waitUntil('it has started', () => running.stdout() !== '');
  const client = await libraryClient(gateway.proxy);
  const mark = join(tempFolder(), 'mark');
  expect((await gateway.app().ssh(LONG)).status).toBe(0);
  const before = statSync(gateway.seen('log', 'audit.jsonl')).size;
  for (let sent = 0; sent < 60; sent++) {
    const { ended, output } = await libraryExec(client, `touch ${mark}; ${LONG}`);
    expect([(await ended)[0], output().match(/\(limits\.logBytes\) \(limit-exceeded\)/g)?.length]).toEqual([77, 1]);
  }
  client.end();
  expect(existsSync(mark)).toBe(false);
  expect(await gateway.shed('logBytes', 'bot')).toBe(60);
  expect(statSync(gateway.seen('log', 'audit.jsonl')).size - before).toBeLessThan(50_000);
  expect(await gateway.otherApp().ssh('echo ran')).toMatchObject(RAN);
  expect(await gateway.health()).toBe('200 ok\n');

  running.child.stdin.end();
  expect((await running.result).status).toBe(0);
  const own = (event: string) => gateway.records().filter((one) => one.agent === 'bot' && one.event === event);
  expect(own('end')).toHaveLength(2);
  const denied = own('decision').filter(({ decision }) => decision === 'deny').length;
  await expect
    .poll(() => own('gap').reduce((sum, { omitted }) => sum + Number(omitted), denied), { timeout: 20_000 })
    .toBe(60);
  expect(gateway.records().flatMap(schemaErrors)).toEqual([]);
  expectOver(await gateway.proxy.client(bot, 'hopgate').ssh('whoami'), 'logBytes');
});

test('sessions that were opened before the budget was spent are refused too, and have no end', async () => {
  const gateway = await startGateway(SMALL);
  const waiting = gateway.app().start('sh');
  await expect.poll(() => gateway.metric('sessions'), { timeout: 20_000 }).toBe(1);
  expect((await gateway.app().ssh(LONG)).status).toBe(0);
  waiting.child.stdin.end('echo ran\n');
  expectOver(await waiting.result, 'logBytes');
  expect(gateway.records().findLast(({ event }) => event === 'decision')).toMatchObject({
    decision: 'deny',
    reasons: [{ code: 'limit-exceeded' }],
  });
  expect(gateway.records().filter(({ event }) => event === 'end')).toHaveLength(1);
});

test('a transfer stops at the first operation that the budget does not cover', async () => {
  const [from, to] = [tempFolder(), tempFolder()];
  for (let file = 0; file < 100; file++) writeFileSync(join(from, `f${file}`), '');
  const gateway = await startGateway({
    ...SMALL,
    rules: [{ ...OPEN, files: { read: `${to}/**`, write: `${to}/**` } }],
  });
  const { configFile, alias } = gateway.app();
  const copied = await run('scp', ['-F', configFile, ...readdirSync(from), `${alias}:${to}/`], { cwd: from });
  expect(copied.status).not.toBe(0);
  const opened = gateway.records().filter((one) => one.operation === 'open-write' && one.decision === 'allow');
  expect(opened.length).toBeGreaterThan(0);
  expect(readdirSync(to).length).toBeLessThanOrEqual(opened.length);
  expect(await gateway.shed('logBytes', 'bot')).toBe(1);
});

test('errors of file operations are counted, once an agent is far beyond its budget', async () => {
  const gateway = await startGateway(SMALL);
  const file = join(tempFolder(), 'file');
  writeFileSync(file, '');
  const { configFile, alias } = gateway.app();
  await run('sftp', ['-F', configFile, '-b', '-', alias], { input: `-mkdir ${file}/x\n`.repeat(400) });
  const errors = gateway.records().filter(({ error }) => error !== undefined).length;
  expect(errors).toBeGreaterThan(200);
  const gaps = () => gateway.records().filter(({ event }) => event === 'gap');
  await expect.poll(gaps, { timeout: 20_000 }).not.toEqual([]);
  await expect
    .poll(() => gaps().reduce((sum, { omitted }) => sum + Number(omitted), errors), { timeout: 20_000 })
    .toBe(400);
});

test("callers without a key have a budget, and offering an agent's public key spends none of its own", async () => {
  const gateway = await startGateway(SMALL);
  for (let connection = 0; connection < 10; connection++) {
    const { logIn, socket } = await rawClient(gateway.proxy);
    for (let attempt = 0; attempt < 5; attempt++) expect(await logIn(other, bot)).toBe(false);
    socket.destroy();
  }
  expect(await gateway.app().ssh('echo ran')).toMatchObject(RAN);
  const failed = gateway.records().filter(({ event }) => event === 'login-failed').length;
  expect(failed).toBeLessThan(30);
  const gaps = () => gateway.records().filter(({ event, agent }) => event === 'gap' && agent === null);
  await expect
    .poll(() => gaps().reduce((sum, { omitted }) => sum + Number(omitted), failed), { timeout: 20_000 })
    .toBe(50);
});

test("an expired certificate's failed logins spend none of its agent's budget", async () => {
  const agents = { bot: { keys: bot.line, principals: 'job' } };
  const gateway = await startGateway({
    agents,
    trustedUserCAs: ca.line,
    limits: { logBytes: 3000, logSeconds: 86_400 },
  });
  const expired = makeCertificate(ca, other, { id: 'old', principals: ['job'], validity: '-2h:-1h' });
  await Promise.all(Array.from({ length: 8 }, () => gateway.proxy.client(expired, 'app').ssh('true')));
  await expect.poll(() => gateway.records().filter(({ instance }) => instance === 'old')).toHaveLength(8);
  expect(await gateway.app().ssh('echo ran')).toMatchObject(RAN);
});

test("a revoked agent's failed logins spend its own budget, and not that of callers without a key", async () => {
  const gateway = await startGateway({ limits: { logBytes: 2000, logSeconds: 86_400 } });
  expect((await gateway.approver().ssh('revoke bot')).status).toBe(0);
  for (let connection = 0; connection < 6; connection++) {
    const { logIn, socket } = await rawClient(gateway.proxy);
    for (let attempt = 0; attempt < 5; attempt++) expect(await logIn()).toBe(false);
    socket.destroy();
  }
  await expect
    .poll(() => gateway.records().find(({ event }) => event === 'gap'), { timeout: 20_000 })
    .toMatchObject({ agent: 'bot', reasons: [{ code: 'limit-exceeded' }] });
});

test('the budget holds behind force --socket', async () => {
  const door = await startDoor('force --socket', [{ otherwise: 'allow' }], SMALL);
  expect((await door.ssh(LONG)).status).toBe(0);
  expectOver(await door.ssh('echo ran'), 'logBytes');
});

test.skipIf(!CAN_MOUNT)('health follows a log that is full or out of reach, without traffic', async () => {
  const gateway = await startGateway({}, { for: 'log', mib: 8 });
  const free = gateway.fill();
  expect(await gateway.health()).toBe('503 the audit log cannot be written: the disk is full\n');
  expect((await gateway.app().ssh('true')).status).toBe(74);
  free();
  await expect.poll(gateway.health, { timeout: 20_000 }).toBe('200 ok\n');

  const file = gateway.seen('log', 'audit.jsonl');
  renameSync(file, `${file}.1`);
  mkdirSync(file);
  expect(await gateway.health()).toBe('503 the audit log cannot be written: EISDIR\n');
  rmdirSync(file);
  await expect.poll(gateway.health, { timeout: 20_000 }).toBe('200 ok\n');
});
