import { join } from 'node:path';
import { expect, test } from 'vitest';
import { keyedDigest } from '../../../src/audit/digest.ts';
import type { DecisionRecord } from '../../../src/audit/record.ts';
import { once } from './clock.ts';
import { LOCALLY, GateFixture } from './fixture.ts';

const WAIT = { approvals: { waitSeconds: 3 } };
const NONE = Buffer.alloc(0);
const LATE = {
  code: 'input-late',
  message: 'input began to arrive after this action was taken to have none, and an approval covers its input',
  try: 'write the input to a file first, and give it with <FILE',
};

test.each([
  ['has bytes', Buffer.of(0, 255, 10), { open: false, bytes: Buffer.of(0, 255, 10) }, 0],
  ['ends at once', NONE, { open: false, bytes: NONE }, 0],
  ['stays open and silent', undefined, { open: true, bytes: NONE }, 1000],
])('a stdin that %s is shown, recorded and delivered as it was approved', async (_, stdin, input, heldMs) => {
  const fixture = new GateFixture();
  const file = join(fixture.folder, 'audit.jsonl');
  fixture.reload({}, { audit: { file } });
  fixture.stdin = stdin;
  await fixture.refusal('touch x');
  expect([fixture.heldMs, await fixture.store.stdinOf(fixture.asked)]).toEqual([heldMs, input.bytes]);
  await fixture.approve();
  expect((await fixture.permit('touch x')).approvedStdin).toEqual(input);
  const { stdinSha256 } = fixture.records.at(-1) as DecisionRecord;
  expect(stdinSha256).toBe(input.bytes.length > 0 ? keyedDigest(file, input.bytes) : undefined);
});

test('input that begins within a second is waited for, and no longer', async () => {
  const fixture = new GateFixture();
  fixture.stdin = undefined;
  await fixture.refusal('touch x', LOCALLY, () => (fixture.stdin = 'slow'));
  expect([fixture.heldMs, String(await fixture.store.stdinOf(fixture.asked))]).toEqual([0, 'slow']);
});

test('an approval is not for other input', async () => {
  const fixture = new GateFixture();
  fixture.stdin = 'a';
  await fixture.refusal('touch x');
  await fixture.approve();
  fixture.stdin = 'b';
  expect(await fixture.outcome('touch x')).toBe('75 approval-pending command-ask');
});

test('input up to the limit is asked about, and more is refused', async () => {
  const fixture = new GateFixture({}, { limits: { inputBytes: 4 } });
  fixture.stdin = '12345';
  expect(await fixture.reason('touch x')).toEqual({
    code: 'limit-exceeded',
    message: 'the input to approve on stdin is longer than 4 bytes (limits.inputBytes)',
  });
  fixture.stdin = '1234';
  expect(await fixture.outcome('touch x')).toBe('75 approval-pending command-ask');
});

test('input that comes during the hold fails it and withdraws the request, approved or not', async () => {
  const fixture = new GateFixture({}, WAIT);
  fixture.stdin = undefined;
  const meanwhile = async () => {
    if (fixture.announced.length === 0) return;
    await fixture.approve();
    fixture.stdin = 'late';
  };
  expect(await fixture.reason('touch x', {}, meanwhile)).toEqual(LATE);
  expect(await fixture.store.get(fixture.asked)).toMatchObject({ state: 'void', reason: LATE.message });
});

test('a silent stdin that ends during the hold is still no input', async () => {
  const fixture = new GateFixture({}, WAIT);
  fixture.stdin = undefined;
  const meanwhile = async () => {
    if (fixture.announced.length === 0) return;
    await fixture.approve();
    fixture.stdin = '';
  };
  expect((await fixture.permit('touch x', {}, meanwhile)).approvedStdin).toEqual({ open: true, bytes: NONE });
});

test('input is read once, however often the request is judged', async () => {
  const fixture = new GateFixture({}, WAIT);
  fixture.stdin = 'whole';
  const meanwhile = once(async () => {
    fixture.stdin = '';
    await fixture.approve();
    fixture.reload({}, WAIT);
  });
  expect(String((await fixture.permit('touch x', {}, meanwhile)).approvedStdin?.bytes)).toBe('whole');
});

test('a script is its own input, and is delivered as the plan has it', async () => {
  const fixture = new GateFixture();
  const script = { action: { kind: 'shell' } } as const;
  fixture.stdin = 'touch x';
  await fixture.refusal('', script);
  expect(String(await fixture.store.stdinOf(fixture.asked))).toBe('touch x');
  await fixture.approve();
  const { approvedStdin, plan } = await fixture.permit('', script);
  expect(approvedStdin).toBeUndefined();
  expect(plan).toMatchObject({ script: expect.stringContaining('touch x') as string });
});

test.each([
  ['ssh -n app touch x', ''],
  ['ssh app touch x', 'data'],
])('on a bastion, the input of %s is %j', async (command, input) => {
  const fixture = new GateFixture();
  fixture.stdin = 'data';
  await fixture.refusal(command, { destination: { kind: 'bastion' } });
  expect(String(await fixture.store.stdinOf(fixture.asked))).toBe(input);
});
