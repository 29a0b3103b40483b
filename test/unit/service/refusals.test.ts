import { expect, test } from 'vitest';
import { RecentRefusals } from '../../../src/service/refusals.ts';

test("an agent's long refusals push out its own oldest, well before there are 200", () => {
  const refusals = new RecentRefusals();
  const log = refusals.watching({ write: () => undefined, sync: () => Promise.resolve() });
  const text = '\x01'.repeat(1000);
  const reasons = Array.from({ length: 8 }, () => ({ code: 'transfer-denied', message: text, at: text }) as const);
  const refuse = (agent: string, requestId: string): void => {
    log.write({ event: 'file', requestId, agent, operation: 'read', path: '/', decision: 'deny', reasons });
  };
  const explain = (agent: string, requestId: string) => refusals.explain({ agent }, requestId);
  refuse('other', 'O');
  for (let count = 0; count < 20; count++) refuse('bot', `R${count}`);
  expect(explain('bot', 'R0')).toBeUndefined();
  expect(explain('bot', 'R19')).toContain('transfer-denied');
  expect(explain('other', 'O')).toContain('transfer-denied');
});
