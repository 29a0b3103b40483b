import { expect, test } from 'vitest';
import { sha256 } from '../../../src/approvals/action.ts';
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
  const office = new GateFixture();
  office.stdin = stdin;
  await office.refusal('touch x');
  expect([office.heldMs, await office.store.stdinOf(office.asked)]).toEqual([heldMs, input.bytes]);
  await office.approve();
  expect((await office.permit('touch x')).input).toEqual(input);
  expect(office.records.at(-1)).toMatchObject({ stdinSha256: sha256(input.bytes) });
});

test('input that begins within a second is waited for, and no longer', async () => {
  const office = new GateFixture();
  office.stdin = undefined;
  await office.refusal('touch x', LOCALLY, () => (office.stdin = 'slow'));
  expect([office.heldMs, String(await office.store.stdinOf(office.asked))]).toEqual([10, 'slow']);
});

test('an approval is not for other input', async () => {
  const office = new GateFixture();
  office.stdin = 'a';
  await office.refusal('touch x');
  await office.approve();
  office.stdin = 'b';
  expect(await office.outcome('touch x')).toBe('75 approval-pending command-ask');
});

test('input up to the limit is asked about, and more is refused', async () => {
  const office = new GateFixture({}, { limits: { inputBytes: 4 } });
  office.stdin = '12345';
  expect(await office.reason('touch x')).toEqual({
    code: 'limit-exceeded',
    message: 'the input to approve on stdin is longer than 4 bytes (limits.inputBytes)',
  });
  office.stdin = '1234';
  expect(await office.outcome('touch x')).toBe('75 approval-pending command-ask');
});

test('input that comes during the hold fails it and withdraws the request, approved or not', async () => {
  const office = new GateFixture({}, WAIT);
  office.stdin = undefined;
  const meanwhile = async () => {
    if (office.announced.length === 0) return;
    await office.approve();
    office.stdin = 'late';
  };
  expect(await office.reason('touch x', {}, meanwhile)).toEqual(LATE);
  expect(await office.store.get(office.asked)).toMatchObject({ state: 'void', reason: LATE.message });
});

test('a silent stdin that ends during the hold is still no input', async () => {
  const office = new GateFixture({}, WAIT);
  office.stdin = undefined;
  const meanwhile = async () => {
    if (office.announced.length === 0) return;
    await office.approve();
    office.stdin = '';
  };
  expect((await office.permit('touch x', {}, meanwhile)).input).toEqual({ open: true, bytes: NONE });
});

test('input is read once, however often the request is judged', async () => {
  const office = new GateFixture({}, WAIT);
  office.stdin = 'whole';
  const meanwhile = once(async () => {
    office.stdin = '';
    await office.approve();
    office.reload({}, WAIT);
  });
  expect(String((await office.permit('touch x', {}, meanwhile)).input?.bytes)).toBe('whole');
});

test('a script is its own input, and is delivered as the plan has it', async () => {
  const office = new GateFixture();
  const script = { action: { kind: 'shell' } } as const;
  office.stdin = 'touch x';
  await office.refusal('', script);
  expect(String(await office.store.stdinOf(office.asked))).toBe('touch x');
  await office.approve();
  const { input, plan } = await office.permit('', script);
  expect([input, plan.input]).toEqual([undefined, expect.stringContaining('touch x')]);
});

test.each([
  ['ssh -n app touch x', ''],
  ['ssh app touch x', 'data'],
])('on a bastion, the input of %s is %j', async (command, input) => {
  const office = new GateFixture();
  office.stdin = 'data';
  await office.refusal(command, { destination: { kind: 'bastion' } });
  expect(String(await office.store.stdinOf(office.asked))).toBe(input);
});
