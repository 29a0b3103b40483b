import { describe, expect, test } from 'vitest';
import type { Entry } from '../../../src/audit/record.ts';
import { MIB, recordFaults, resourceFaults, sinkFaults, type Sample, type Sent } from '../../../tools/soak/checks.ts';

describe("the soak's check of resources", () => {
  const REST: Sample = {
    ...{ live: 12 * MIB, liveInStall: 16 * MIB, resident: 90 * MIB },
    ...{ descriptors: 25, targetConnections: 3, sessions: 0, clients: 1, children: 0, scratchFolders: 0 },
    ...{ databaseConnections: 1, forceProcesses: 0, records: 1000 },
  };

  test('passes a warm-up and a passing peak', () => {
    const [cold, peak] = [
      { ...REST, live: 9 * MIB, descriptors: 20 },
      { ...REST, resident: 200 * MIB, descriptors: 30 },
    ];
    expect(resourceFaults([cold, REST, REST, REST, REST, peak])).toEqual([]);
  });

  test.each<[Partial<Sample>, string]>([
    [{ live: 16 * MIB }, 'live memory grew by 4.0 MiB'],
    [{ resident: 130 * MIB }, 'resident memory grew by 40.0 MiB'],
    [{ liveInStall: 21 * MIB }, 'a stalled reader cost 9.0 MiB'],
    [{ descriptors: 28 }, 'descriptors grew by 3'],
    [{ targetConnections: 9 }, 'targetConnections: 9 at rest'],
    [{ sessions: 1 }, 'sessions: 1 at rest'],
    [{ sessions: NaN }, 'sessions: NaN at rest'],
    [{ clients: 2 }, 'clients: 2 at rest'],
    [{ databaseConnections: 11 }, 'databaseConnections: 11 at rest'],
    [{ forceProcesses: 1 }, 'forceProcesses: 1 at rest'],
    [{ children: 1 }, 'children: 1 at rest'],
    [{ scratchFolders: 1 }, 'scratchFolders: 1 at rest'],
  ])('fails on %j', (change, fault) => {
    expect(resourceFaults([REST, REST, { ...REST, ...change }])).toEqual([expect.stringContaining(fault)]);
  });

  test("allows for the console's index of the records", () => {
    const grown = (records: number) => resourceFaults([REST, REST, { ...REST, live: 20 * MIB, records }]);
    expect(grown(131_000)).toEqual([]);
    expect(grown(51_000)).toEqual(['live memory grew by 8.0 MiB']);
  });

  test('fails on too few samples', () => {
    expect(resourceFaults([REST, REST])).toEqual(['three rounds are needed to tell growth']);
  });
});

describe("the soak's check of the record", () => {
  const decision = (verdict: string, requestId = 'A') =>
    ({ event: 'decision', requestId, command: 'echo mark-1', decision: verdict }) as Entry;
  const end = (exitCode = 0, requestId = 'A') => ({ event: 'end', requestId, exitCode }) as Entry;
  const [allow, ask, deny, mark] = [decision('allow'), decision('ask'), decision('deny'), 'mark-1'];
  const [done, refused, killed]: [Sent, Sent, Sent] = [
    { mark, decision: 'allow', exitCode: 0 },
    { mark, decision: 'deny' },
    { mark },
  ];

  test('passes a request that ran, one that was refused, and one that never arrived', () => {
    expect(recordFaults([done], [ask, allow, end()], [mark])).toEqual([]);
    expect(recordFaults([refused], [ask, deny], [])).toEqual([]);
    expect(recordFaults([killed], [], [])).toEqual([]);
  });

  test.each<[string, Sent, Entry[], string[]]>([
    ['mark-1 got deny, and its decision is missing', refused, [], []],
    ['mark-1 got deny, and its decision is allow', refused, [allow, end()], []],
    ['mark-1 exited 0, and its end says 1', done, [allow, end(1)], [mark]],
    ['mark-1 ran 1 times, and its decision is missing', killed, [], [mark]],
    ['mark-1 ran 1 times, and its decision is deny', refused, [deny], [mark]],
    ['mark-1 ran 2 times, and its decision is allow', done, [allow, end()], [mark, mark]],
    ['mark-1 is recorded as 2 requests', refused, [deny, decision('deny', 'B')], []],
    ['request A has the records: allow', killed, [allow], []],
    ['request A has the records: allow, end, end', done, [allow, end(), end()], []],
    ['request A has the records: end, allow', done, [end(), allow], []],
    ['request A has the records: deny, end', refused, [deny, end()], []],
  ])('says: %s', (fault, sent, log, ran) => {
    expect(recordFaults([sent], log, ran)).toEqual([fault]);
  });
});

describe("the soak's check of the sink", () => {
  test('passes repeats', () => {
    expect(sinkFaults(['a', 'b', 'c'], ['a', 'b', 'a', 'b', 'c'])).toEqual([]);
  });

  test.each([
    ['ac', "2 records of the log's 3, and differs at record 2"],
    ['ab', "2 records of the log's 3, and differs at record 3"],
    ['acb', "3 records of the log's 3, and differs at record 2"],
    ['abcd', "4 records of the log's 3, and differs after the last"],
  ])('fails on %s for abc', (received, fault) => {
    expect(sinkFaults(['a', 'b', 'c'], received.split(''))).toEqual([`the sink got ${fault}`]);
  });
});
