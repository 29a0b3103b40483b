import { describe, expect, test } from 'vitest';
import { answerOf, checksOf, type Figures } from '../../../tools/bench/fairness/checks.ts';
import type { Load } from '../../../tools/bench/fairness/loads.ts';

describe("the fairness benchmark's checks", () => {
  const ran = (ms: number) => ({ ms, answer: 'ran' });
  const LOAD: Load = { summary: '', traffic: { kind: 'push', inflatedBytes: 1 }, lanes: 2, proof: [2, /^held/] };
  const AT_THE_AIMS: Figures = {
    ...{ quiet: [ran(40), ran(50), ran(900)], loaded: [ran(10), ran(150), ran(5000)] },
    ...{ revocation: ran(1000), afterRevocation: 'login refused', peakBytes: 511e6, survived: true },
    got: { held: 2, 'limit-exceeded': 5, 'not answered yet': 1 },
    hanging: { ms: 6000, answer: 'target-unreachable (limits.connectSeconds)' },
    reloads: [{ ms: 5, answer: 'reloaded' }],
  };
  const misses = (change: Partial<Figures>, load = LOAD) =>
    checksOf(load, { ...AT_THE_AIMS, ...change }).flatMap(({ met, text }) => (met ? [] : text));

  test('pass figures at the aims', () => {
    expect(misses({})).toEqual([]);
  });

  test.each<[string, Partial<Figures>]>([
    ['3.02x quiet', { loaded: [ran(151)] }],
    ['NaNx quiet', { loaded: [] }],
    ['1 of 5 failed: 1 audit-failed', { loaded: [ran(50), { ms: 5, answer: 'audit-failed' }] }],
    ['revocation: 1001 ms', { revocation: ran(1001) }],
    ['and got database-unavailable', { revocation: { ms: 5, answer: 'database-unavailable' } }],
    ['next request: ran', { afterRevocation: 'ran' }],
    ['next request: audit-failed', { afterRevocation: 'audit-failed' }],
    ['peak memory: 512 MB', { peakBytes: 512e6 }],
    ['peak memory: 0 MB', { peakBytes: 0 }],
    ['the service died', { survived: false }],
    ['got: nothing; the load counts only with 2', { got: {} }],
    ['got: 1 held, 9 limit-exceeded; the load counts only with 2', { got: { held: 1, 'limit-exceeded': 9 } }],
    ['after 6001 ms', { hanging: { ms: 6001, answer: 'target-unreachable' } }],
    ['at that target: ran', { hanging: ran(50) }],
    ['SIGHUP: 1 failed', { reloads: [{ ms: 5, answer: 'failed' }] }],
    ['SIGHUP: nothing', { reloads: [] }],
  ])('miss: %s', (text, change) => {
    expect(misses(change)).toEqual([expect.stringContaining(text)]);
  });

  test('count the failures of a load that must have none', () => {
    expect(misses({}, { ...LOAD, onlyProof: true })).toEqual([expect.stringContaining('5 failed (aim 0)')]);
  });

  test.each([
    ['ran', 0, 'hopgate: a warning (command-allowed)'],
    ['command-denied', 77, 'hopgate: no (command-denied, rule a)\nhopgate: denied, nothing ran (request 1)\n'],
    ['limit-exceeded (limits.hops)', 77, 'hopgate: too deep (limits.hops) (limit-exceeded)\n'],
    ['login refused', 255, 'app@127.0.0.1: Permission denied (publickey).\n'],
    ['exit 255 "Connection refused"', 255, 'Connection refused\n'],
    ['no exit status', null, ''],
  ])('name an answer: %s', (answer, status, stderr) => {
    expect(answerOf({ status, stderr })).toBe(answer);
  });
});
