import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { CAN_MOUNT, smallDisk } from '../../support/disk.ts';
import { tempFolder } from '../../support/paths.ts';
import { waitUntil, type Result } from '../../support/process.ts';
import { DOORS, expectDone, openDoor, operations, type Door, type Tools } from './fixture.ts';

/* Each failure here is one for root too. */

const [here, there, small] = [tempFolder(), tempFolder(), tempFolder()];
writeFileSync(join(here, 'f'), 'content');
writeFileSync(join(here, '.big'), Buffer.alloc(3 * 2 ** 20, 'x'));
mkdirSync(join(there, 'full/f/inner'), { recursive: true });
const [missing, full] = [join(there, 'none/f'), join(there, 'full')];

type Case = [name: string, run: (tools: Tools) => Promise<Result>, operation: string, path: string, error: RegExp];

const UPLOADS: Case[] = [
  ['scp', (tools) => tools.scp('-s', 'f', `server:${missing}`), 'open-write', missing, /^No such file$/],
  ['scp -O', (tools) => tools.scp('-O', 'f', `server:${missing}`), 'write', missing, /No such file/],
  ['rsync', (tools) => tools.rsync('f', `server:${full}/`), 'write', `${full}/f`, /make way|non-empty/],
];

const OTHERS: Case[] = [
  ['sftp mkdir', (tools) => tools.sftp(`mkdir ${full}`), 'mkdir', full, /^Failure$/],
  ['sftp rmdir', (tools) => tools.sftp(`rmdir ${full}`), 'delete', full, /^Failure$/],
  ['sftp rename', (tools) => tools.sftp(`rename ${missing} ${there}/b`), 'rename', missing, /^No such file$/],
  ['sftp chmod', (tools) => tools.sftp(`chmod 600 ${missing}`), 'setstat', missing, /^No such file$/],
  ['scp -O from', (tools) => tools.scp('-O', `server:${missing}`, '.'), 'read', missing, /No such file/],
  ['rsync to no folder', (tools) => tools.rsync('f', `server:${missing}`), 'write', missing, /No such file/],
  ['rsync from no folder', (tools) => tools.rsync(`server:${missing}`, '.'), 'read', missing, /No such file/],
  ['rsync from', (tools) => tools.rsync(`server:${there}/gone`, '.'), 'read', `${there}/gone`, /No such file/],
];

const ON_A_FULL_DISK: Case[] = [
  ...['-a', '--protocol=29', '--inplace'].map((flag): Case => {
    const path = join(small, '.big');
    return [
      `rsync ${flag} to a full disk`,
      (tools) => tools.rsync(flag, '.big', `server:${path}`),
      'write',
      path,
      /No space/,
    ];
  }),
  ['scp to a full disk', (tools) => tools.scp('-s', '.big', `server:${small}/a`), 'write', `${small}/a`, /^Failure$/],
  [
    'scp over a file there',
    (tools) => tools.scp('-s', '.big', `server:${small}/a`),
    'write',
    `${small}/a`,
    /^Failure$/,
  ],
  ['scp -O to a full disk', (tools) => tools.scp('-O', '.big', `server:${small}/b`), 'write', `${small}/b`, /No space/],
];

const disk = CAN_MOUNT ? await smallDisk(small, 1) : undefined;

describe.each([...DOORS, 'socket'] as const)('through a %s', { timeout: 60_000 }, (kind) => {
  let door: Door;
  const failures = async () => {
    await waitUntil('the end is recorded', () => door.lastRecords().at(-1)?.event === 'end');
    return operations(door).filter(({ error }) => error !== undefined);
  };
  beforeAll(async () => {
    door = await openDoor(kind, there, disk?.prefix);
  });
  afterAll(() => door.close());

  // The filters are the same code behind every door, so the finer points are tried behind one.
  test.each(kind === 'socket' ? [...UPLOADS, ...OTHERS, ...(disk ? ON_A_FULL_DISK : [])] : UPLOADS)(
    '%s fails, and one record has the path and the error',
    async (_, run, operation, path, error) => {
      expect((await run(door.as('free', here))).status).toBeGreaterThan(0);
      expect((await failures()).filter((each) => each.operation === operation)).toMatchObject([
        { path, decision: 'allow', error: expect.stringMatching(error) as string },
      ]);
    },
  );

  if (kind !== 'proxy') return;
  test('a look at a missing file and the end of a file or a folder are no errors', async () => {
    expectDone(await door.as('free', here).sftp(`put f ${there}/new`, `get ${there}/new back`, `ls ${there}`));
    expect(await failures()).toEqual([]);
  });
});
