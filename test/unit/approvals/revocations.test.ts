import { existsSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { Revocations } from '../../../src/approvals/revocations.ts';
import type { Revocation, Scope, Store } from '../../../src/approvals/store.ts';
import { reasonThrown } from '../gate/fixture.ts';
import { tempFolder } from '../../support/paths.ts';
import { newSqlite, open } from '../../support/databases.ts';

const BOT = { agent: 'bot', by: 'ana', at: 1 };
const JOB = { agent: 'other', instance: 'job', by: 'ben', at: 2 };

const newFile = (): string => join(tempFolder(), 'var', 'state', 'revocations.json');

/** A store whose answer comes when the test says. */
const answering = (list: Revocation[] | Promise<Revocation[]>) =>
  ({ revocations: () => Promise.resolve(list) }) as Store;

function holding(text: string): string {
  const file = join(tempFolder(), 'revocations.json');
  writeFileSync(file, text);
  return file;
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

test('a private copy carries what the database last said through a restart', async () => {
  const [file, store] = [newFile(), open(newSqlite())];
  const revocations = new Revocations(file);
  await store.revoke(BOT);
  expect(revocations.all).toEqual([]);
  await revocations.refresh(store);
  expect([revocations.all, new Revocations(file).all]).toEqual([[BOT], [BOT]]);
  expect([dirname(file), file].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
  expect(readdirSync(dirname(file))).toEqual(['revocations.json']);
  await store.lift(BOT);
  await revocations.refresh(store);
  expect([revocations.all, new Revocations(file).all]).toEqual([[], []]);
});

test('the copy is not written while nothing changes', async () => {
  const file = newFile();
  await new Revocations(file).refresh(answering([]));
  expect(existsSync(file)).toBe(false);
});

test('a revocation holds though its copy cannot be written, which is tried again', async () => {
  const file = newFile();
  const revocations = new Revocations(file);
  mkdirSync(file, { recursive: true });
  await expect(revocations.refresh(answering([BOT]))).rejects.toThrow('EISDIR');
  expect(revocations.all).toEqual([BOT]);
  rmSync(file, { recursive: true });
  await revocations.refresh(answering([BOT]));
  expect(new Revocations(file).all).toEqual([BOT]);
});

test('a slow answer does not undo a later one', async () => {
  const revocations = new Revocations(newFile());
  const slow = new Promise<Revocation[]>((resolve) => setImmediate(resolve, []));
  await Promise.all([revocations.refresh(answering(slow)), revocations.refresh(answering([BOT]))]);
  expect(revocations.all).toEqual([BOT]);
});

test.each(['{}', '[null]', '["bot"]', '[{}]', '[{"agent":"bot"},{"agent":1}]'])(
  'a copy that holds %s keeps the service from starting',
  async (text) => {
    const file = holding(text);
    expect(await reasonThrown(() => new Revocations(file))).toEqual({
      code: 'policy-invalid',
      message: `cannot read ${file}: it is not a list of revocations`,
      try: 'remove it while the database is up',
    });
  },
);

test('so does a copy that is cut short, or cannot be read', async () => {
  for (const file of [holding('[{"agent"'), tempFolder()])
    expect(await reasonThrown(() => new Revocations(file))).toMatchObject({ code: 'policy-invalid' });
});
