import { chownSync, closeSync, mkdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { RESERVE_BYTES } from '../../../src/approvals/reserved-file.ts';
import { GRANT_REVOCATION_KEPT_MS, type Revocation } from '../../../src/approvals/revocation.ts';
import { Revocations } from '../../../src/approvals/revocations.ts';
import type { Scope, Store } from '../../../src/approvals/store.ts';
import { openLocked } from '../../../src/audit/lock.ts';
import { revocationFiles } from '../../../src/policy/policy.ts';
import { GateFixture, reasonThrown } from '../gate/fixture.ts';
import { tempFolder } from '../../support/paths.ts';
import { newSqlite, open } from '../../support/databases.ts';

/** As an earlier version wrote them. */
const BOT = { agent: 'bot', by: 'ana', at: 1 };
const JOB = { agent: 'other', instance: 'job', by: 'ben', at: 2 };

const LIFT = { by: 'ben', at: 0 };
const RECORD = { event: 'approval', action: 'revoke', requestId: 'A', agent: 'bot' } as const;

function newFiles() {
  const folder = tempFolder();
  const files = revocationFiles({ folder: join(folder, 'var', 'state') }, join(folder, 'audit.jsonl'));
  return { ...files, besideLog: files.besideLog ?? '' };
}

function holding(text: string) {
  const files = newFiles();
  mkdirSync(dirname(files.main), { recursive: true });
  writeFileSync(files.main, text);
  return files;
}

const names = ({ all }: Revocations) => all.map(({ agent }) => agent);
const restoredInto = ({ restored }: Revocations) => restored.splice(0).map(({ into }) => into);

const codeFor = (revocations: Revocations, agent: string) =>
  reasonThrown(() => {
    revocations.refuse({ agent });
  }).then(
    ({ code }) => code,
    () => 'admitted',
  );

async function sync(revocations: Revocations, store: Store): Promise<void> {
  await revocations.refresh(store);
  await revocations.reconcile(store);
  await revocations.save();
}

/** A gateway that has revoked `bot`, and has stored and saved that. */
async function gateway(store = open(newSqlite()), revocation: Revocation = { ...BOT, id: 'A' }) {
  const files = newFiles();
  const revocations = new Revocations(files);
  revocations.take(revocation, RECORD);
  await sync(revocations, store);
  return { files, revocations, store };
}

test.each<[Scope, string]>([
  [{ agent: 'bot' }, 'bot was revoked by ana'],
  [{ agent: 'bot', instance: 'any' }, 'bot was revoked by ana'],
  [{ agent: 'other', instance: 'job' }, 'the instance job of other was revoked by ben'],
])('%j is refused: %s', async (scope, message) => {
  const revocations = new Revocations(holding(JSON.stringify([BOT, JOB])));
  const reason = await reasonThrown(() => {
    revocations.refuse(scope);
  });
  expect(reason).toEqual({ code: 'agent-revoked', message, try: 'ask an approver to lift it' });
});

test.each([{ agent: 'other' }, { agent: 'other', instance: 'next' }, { agent: 'third', instance: 'job' }])(
  '%j is let in',
  (scope) => {
    expect(() => {
      new Revocations(holding(JSON.stringify([BOT, JOB]))).refuse(scope);
    }).not.toThrow();
  },
);

describe('a gateway that has never read the database', () => {
  test('admits nobody, also after it has saved a revocation of its own', async () => {
    const files = newFiles();
    const first = new Revocations(files);
    first.take({ ...BOT, id: 'A' }, RECORD);
    await first.save();
    const next = new Revocations(files);
    expect([await codeFor(next, 'bot'), await codeFor(next, 'other')]).toEqual([
      'agent-revoked',
      'database-unavailable',
    ]);
    await sync(next, open(newSqlite()));
    expect(await codeFor(new Revocations(files), 'other')).toBe('admitted');
  });

  test('keeps its agents through a reload, unless the first reading fails', async () => {
    const revocations = new Revocations(newFiles());
    revocations.admitUntilRead();
    expect(await codeFor(revocations, 'bot')).toBe('admitted');
    await expect(revocations.refresh(open({ kind: 'sqlite', file: tempFolder() }))).rejects.toThrow('not a file');
    expect(await codeFor(revocations, 'bot')).toBe('database-unavailable');
  });
});

describe('the database', () => {
  test('gets back a revocation that it lost, and that is noted once', async () => {
    const { revocations } = await gateway();
    expect(restoredInto(revocations)).toEqual([]);
    const empty = open(newSqlite());
    for (const expected of [['the database'], []]) {
      await sync(revocations, empty);
      expect([names(revocations), restoredInto(revocations)]).toEqual([['bot'], expected]);
    }
    expect(await empty.revocations()).toEqual([{ ...BOT, id: 'A' }]);
  });

  test.each([BOT, { ...BOT, id: 'A' }])('brings the lift of %j to a gateway that was off', async (revocation) => {
    const { revocations, store } = await gateway(undefined, revocation);
    revocations.markLifted(revocations.ofScope(BOT), LIFT);
    await sync(revocations, store);
    const wasOff = new Revocations(holding(JSON.stringify([revocation])));
    await sync(wasOff, store);
    expect([names(wasOff), restoredInto(wasOff), await store.revocations()]).toEqual([[], [], []]);
  });

  test('gets back a lift that it lost, which does not end a newer revocation with an earlier time', async () => {
    const { revocations, files } = await gateway();
    revocations.markLifted(revocations.ofScope(BOT), { by: 'ben', at: 99 });
    await revocations.save();
    const { store: restored } = await gateway();
    const newer = { ...BOT, id: 'B', at: 0 };
    await restored.revoke(newer);
    const restarted = new Revocations(files);
    await sync(restarted, restored);
    expect([await restored.revocations(), restoredInto(restarted)]).toEqual([[newer], ['the database']]);
    expect(await codeFor(restarted, 'bot')).toBe('agent-revoked');
  });
});

describe('the copy', () => {
  test('is private, keeps room, and carries what is still owed through a restart', async () => {
    const files = newFiles();
    const revocations = new Revocations(files);
    await revocations.save();
    const { mode, size } = statSync(files.main);
    expect([statSync(dirname(files.main)).mode & 0o777, mode & 0o777, size > RESERVE_BYTES]).toEqual([
      0o700,
      0o600,
      true,
    ]);
    revocations.take({ ...BOT, id: 'A' }, RECORD);
    await revocations.save();
    expect(statSync(files.main).size).toBe(size);
    expect(new Revocations(files).entries).toEqual([{ ...BOT, id: 'A', record: RECORD }]);
  });

  test.each([
    ['missing', undefined],
    ['older', '[]'],
    ['torn', '[{"agent"'],
  ])('is put back if it is %s', async (_, text) => {
    const { files } = await gateway();
    if (text === undefined) rmSync(files.main);
    else writeFileSync(files.main, text);
    rmSync(files.besideLog);
    const revocations = new Revocations(files);
    await revocations.save();
    expect([names(revocations), restoredInto(revocations)]).toEqual([['bot'], [files.main]]);
    expect(JSON.parse(readFileSync(files.main, 'utf8'))).toMatchObject([BOT]);
  });

  test('takes in what another process saved, before it is overwritten', async () => {
    const files = newFiles();
    const [one, two] = [new Revocations(files), new Revocations(files)];
    one.take({ ...BOT, id: 'A' }, RECORD);
    two.take({ ...JOB, id: 'B' }, RECORD);
    await Promise.all([one.save(), two.save()]);
    for (const each of [one, two]) each.readCopy();
    expect([one, two, new Revocations(files)].map(names)).toEqual(Array(3).fill(['bot', 'other']));
  });

  test('is not written while another process holds its lock', async () => {
    const { files, revocations } = await gateway();
    const lock = openLocked(files.spare);
    revocations.take({ ...JOB, id: 'B' }, RECORD);
    await expect(revocations.save()).rejects.toThrow('another process has locked');
    closeSync(lock);
    await revocations.save();
    expect(names(new Revocations(files))).toEqual(['bot', 'other']);
  });

  test('does not bring back a record that has been written', async () => {
    const { files, revocations } = await gateway();
    const older = readFileSync(files.main);
    revocations.markRecorded({ ...BOT, id: 'A' });
    await revocations.save();
    writeFileSync(files.main, older);
    rmSync(files.besideLog);
    expect(new Revocations(files).entries).toMatchObject([{ record: 'done' }]);
  });

  test('forgets the revocation of a grant long after it was stored', () => {
    const grant = { agent: '', by: 'ana', stored: true };
    const old = { ...grant, id: 'A', request: 'OLD', at: Date.now() - GRANT_REVOCATION_KEPT_MS - 1000 };
    const list = [old, { ...grant, id: 'B', request: 'NEW', at: Date.now() }, BOT];
    const { entries } = new Revocations(holding(JSON.stringify(list)));
    expect(entries.map(({ agent, request }) => request ?? agent)).toEqual(['bot', 'NEW']);
  });

  test.each(['{}', '[null]', '["bot"]', '[{}]', '[{"agent":"bot"},{"agent":1}]'])(
    'keeps the service from starting if it holds %s and has no spare',
    async (text) => {
      const files = holding(text);
      expect(await reasonThrown(() => new Revocations(files))).toEqual({
        code: 'policy-invalid',
        message: `cannot read ${files.main}: it is not a list of revocations`,
        try: 'remove it while the database is up',
      });
    },
  );

  test('and so if it is cut short, or is no file', async () => {
    for (const files of [holding('[{"agent"'), { ...newFiles(), main: tempFolder() }])
      expect(await reasonThrown(() => new Revocations(files))).toMatchObject({ code: 'policy-invalid' });
  });
});

describe('the copy beside the log', () => {
  test('can neither lift a revocation nor stand for the database', async () => {
    const { files } = await gateway();
    writeFileSync(files.besideLog, JSON.stringify([{ ...BOT, id: 'A', lifted: LIFT }, JOB]));
    expect(names(new Revocations(files))).toEqual(['bot', 'other']);
    rmSync(dirname(files.main), { recursive: true });
    expect(await codeFor(new Revocations(files), 'third')).toBe('database-unavailable');
  });

  test('is written although the state folder takes no write', async () => {
    const { files, revocations } = await gateway();
    const lock = openLocked(files.spare);
    revocations.take({ ...JOB, id: 'B' }, RECORD);
    await expect(revocations.save()).rejects.toThrow('another process has locked');
    closeSync(lock);
    expect(names(new Revocations(files))).toEqual(['bot', 'other']);
  });

  test('is not followed if it is a link', async () => {
    const [files, { main }] = [newFiles(), holding(JSON.stringify([JOB]))];
    symlinkSync(main, files.besideLog);
    const revocations = new Revocations(files);
    await revocations.save();
    expect([names(revocations), readFileSync(main, 'utf8')]).toEqual([[], JSON.stringify([JOB])]);
  });

  test.runIf(process.getuid?.() === 0)("is not believed if it is another account's", () => {
    const files = newFiles();
    writeFileSync(files.besideLog, JSON.stringify([JOB]));
    chownSync(files.besideLog, 65534, 65534);
    expect(names(new Revocations(files))).toEqual([]);
  });
});

describe('before the database has been told', () => {
  const revokeHere = ({ approvals }: GateFixture, what: Partial<Revocation>) =>
    approvals?.revocations.take({ id: 'A', agent: '', by: 'ana', at: Date.now(), ...what }, RECORD);

  test('a revoked grant covers nothing', async () => {
    const fixture = new GateFixture();
    const request = await fixture.grant();
    expect(await fixture.outcome('touch x')).toBe('permitted');
    revokeHere(fixture, { request });
    expect(await fixture.outcome('touch x')).toBe('75 approval-pending command-ask');
  });

  test('a revoked approval cannot be spent', async () => {
    const fixture = new GateFixture();
    await fixture.refusal('touch x');
    await fixture.approve();
    revokeHere(fixture, { request: fixture.asked });
    expect(await fixture.outcome('touch x')).toBe('75 approval-pending command-ask');
  });

  test("a revoked agent's request is void to approvers", async () => {
    const fixture = new GateFixture();
    await fixture.refusal('touch x');
    revokeHere(fixture, { agent: 'bot' });
    expect(await fixture.store.get(fixture.asked)).toMatchObject({ state: 'void', closedBy: 'ana' });
  });
});
