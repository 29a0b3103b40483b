import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectOver, RAN } from '../limits/refusal.ts';
import { OPEN } from '../proxy/fixture.ts';
import { tempFolder } from '../../support/paths.ts';
import { waitUntil } from '../../support/process.ts';
import { CAN_MOUNT } from '../../support/disk.ts';
import { MIB, startGateway } from './budget-fixture.ts';

const RECORDED = { rules: [{ ...OPEN, record: true }] };
const output = (bytes: number): string => `head -c ${bytes} /dev/zero`;

function filesIn(folder: string): string[] {
  return readdirSync(folder)
    .map((name) => join(folder, name))
    .sort();
}

function stopped(limit: string): object {
  return { status: 77, stderr: expect.stringContaining(`(limits.${limit}) (limit-exceeded)`) as string };
}

test.skipIf(!CAN_MOUNT)(
  'outputs of binary fill no state disk of 32 MiB, and hide no text',
  async () => {
    const gateway = await startGateway(RECORDED, { for: 'state', mib: 32 });
    const [app, binary] = [gateway.app(), join(tempFolder(), 'binary')];
    const bytes = Buffer.concat([randomBytes(MIB / 2), Buffer.from('\nin plain words\n'), Buffer.alloc(MIB / 2)]);
    writeFileSync(binary, bytes);
    for (let sent = 0; sent < 10; sent++) expect((await app.ssh(`cat ${binary}`)).stdoutBytes.equals(bytes)).toBe(true);
    const casts = filesIn(gateway.seen('state', 'recordings'));
    expect(casts.reduce((sum, file) => sum + statSync(file).size, 0)).toBeLessThan(12 * MIB);
    expect(readFileSync(String(casts[0]), 'utf8')).toContain('in plain words');

    expect(await app.ssh(output(40 * MIB))).toMatchObject(stopped('recordingBytesPerAgent'));
    expect(gateway.free()).toBeGreaterThan(16 * MIB);
    expect(await gateway.shed('recordingBytesPerAgent', 'bot')).toBe(1);
    expect((await gateway.otherApp().ssh(`cat ${binary}`)).status).toBe(0);
    expect(await gateway.health()).toBe('200 ok\n');

    const free = gateway.fill();
    expect(await gateway.health()).toBe(
      '503 recordings cannot be stored: the disk is full\nthe state cannot be stored: the disk is full\n',
    );
    expect((await gateway.otherApp().ssh('true')).status).toBe(74);
    free();
    expect(await gateway.health()).toBe('200 ok\n');
    expect((await gateway.approver().ssh('revoke bot')).status).toBe(0);
  },
  120_000,
);

test("an agent's budget counts what is stored, also after a restart, until files are removed", async () => {
  const gateway = await startGateway({ ...RECORDED, limits: { recordingBytesPerAgent: 204_800 } });
  expect((await gateway.app().ssh(output(201_500))).status).toBe(0);
  expectOver(await gateway.app().ssh('echo ran'), 'recordingBytesPerAgent');
  await gateway.proxy.stop();
  await gateway.proxy.start();
  expectOver(await gateway.app().ssh('echo ran'), 'recordingBytesPerAgent');
  expect(await gateway.otherApp().ssh('echo ran')).toMatchObject(RAN);
  expect(await gateway.metric('recording_bytes')).toBe(204_800 + 4096);
  rmSync(String(filesIn(gateway.seen('state', 'recordings'))[0]));
  await expect.poll(() => gateway.app().ssh('echo ran'), { timeout: 20_000 }).toMatchObject(RAN);
});

test('no agent takes the whole total, old files count toward it, and only a retention removes them', async () => {
  const gateway = await startGateway({ ...RECORDED, limits: { recordingTotalBytes: MIB } });
  expect(await gateway.app().ssh(output(MIB))).toMatchObject(stopped('recordingTotalBytes'));
  expect((await gateway.otherApp().ssh(output(MIB / 8))).status).toBe(0);

  const folder = gateway.seen('state', 'recordings');
  const kept = filesIn(folder);
  const [old, foreign] = [join(folder, '0OLD.cast'), join(folder, 'notes.txt')];
  for (const file of [old, foreign]) {
    writeFileSync(file, Buffer.alloc(MIB));
    utimesSync(file, 1, 1);
  }
  await gateway.proxy.reload();
  await expect
    .poll(gateway.health, { timeout: 20_000 })
    .toBe('503 recordings cannot be stored: they have reached limits.recordingTotalBytes\n');
  expectOver(await gateway.otherApp().ssh('echo ran'), 'recordingTotalBytes');
  expect(existsSync(old)).toBe(true);

  expect(await gateway.proxy.reload({ ...gateway.policy, recordings: { retention: '0d' } })).toContain(
    'not a length of time',
  );
  await gateway.proxy.reload({ ...gateway.policy, recordings: { retention: '30d' } });
  await expect.poll(gateway.health, { timeout: 20_000 }).toBe('200 ok\n');
  expect(filesIn(folder)).toEqual([...kept, foreign]);
});

test('a retention spares a recording that is still open, and health sees a folder that cannot be written', async () => {
  const gateway = await startGateway({ ...RECORDED, recordings: { retention: '1s' } });
  const running = gateway.app().start('echo started; cat');
  await waitUntil('it has started', () => running.stdout() !== '');
  const folder = gateway.seen('state', 'recordings');
  const open = filesIn(folder);
  await gateway.app().ssh('true');
  await expect.poll(() => filesIn(folder), { timeout: 20_000 }).toEqual(open);
  running.child.stdin.end();
  await running.result;

  rmSync(folder, { recursive: true });
  writeFileSync(folder, '');
  expect(await gateway.health()).toBe('503 recordings cannot be stored: ENOTDIR\n');
  rmSync(folder);
  expect(await gateway.health()).toBe('200 ok\n');
});
