import { expect, test } from 'vitest';
import { LogFailure, type AuditLog } from '../../../src/audit/log.ts';
import type { AuditRecord } from '../../../src/audit/record.ts';
import { record } from '../../../src/gate/context.ts';
import { Backlog } from '../../../src/service/backlog.ts';
import { LogBudget } from '../../../src/service/log-budget.ts';
import { Shed } from '../../../src/service/shed.ts';
import { policyWith } from '../../support/verdicts.ts';

const about = { requestId: 'R', agent: 'bot', target: 'app' };
const PREVIEW: AuditRecord = { event: 'preview', ...about, purpose: 'read', paths: ['/a'] };
const EDIT: AuditRecord = { event: 'edit', ...about, path: '/a', result: 'modified', diff: '+a\n'.repeat(1000) };
const policy = policyWith({});

function logOf(written: AuditRecord[], fails = () => false): AuditLog {
  return {
    write(each) {
      if (fails()) throw new LogFailure('the disk is full');
      written.push(each);
    },
    sync: () => Promise.resolve(),
  };
}

test("beyond an agent's budget a preview is refused, and an edit is written whole", () => {
  const written: AuditRecord[] = [];
  const direct = logOf(written);
  const small = { ...policy, limits: { ...policy.limits, logBytes: 1000 } };
  const context = { policy: small, log: direct, shed: new Shed(() => undefined), settings: { chains: new Map() } };
  const log = new LogBudget(context).watching(direct);
  expect([EDIT, PREVIEW, EDIT].map((each) => record(log, each)?.code)).toEqual([
    undefined,
    'limit-exceeded',
    undefined,
  ]);
  expect(written).toMatchObject([EDIT, { event: 'preview', reasons: [{ code: 'limit-exceeded' }] }, EDIT]);
});

test('where the log fails, a preview is written late as refused, and an edit as it was', async () => {
  const written: AuditRecord[] = [];
  let isFull = true;
  const directLog = logOf(written, () => isFull);
  const log = new Backlog({ policy, settings: { directLog } }, () => undefined).watching(directLog);
  expect([PREVIEW, EDIT].map((each) => record(log, each)?.code)).toEqual(['audit-failed', 'audit-failed']);
  isFull = false;
  await log.sync();
  expect(written).toMatchObject([{ event: 'preview', reasons: [{ code: 'audit-failed' }] }, EDIT]);
});
