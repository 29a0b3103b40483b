import { expect, test } from 'vitest';
import { CONFIRMED, unconfirmed, type StopResult } from '../../../src/model/stop.ts';
import { Stops } from '../../../src/service/stops.ts';

const REFUSED = Promise.resolve(unconfirmed('it refused'));

type Followed = Parameters<Stops['follow']>[0];

function permit(id: string, agent: string, instance?: string, grantId?: string): Followed {
  return { request: { id, caller: { agent, instance } }, plan: { place: { kind: 'local' } }, grantId } as Followed;
}

test('a report has the doubtful stops that the revocation covers, and waits for none for long', async () => {
  const stops = new Stops();
  stops.follow(permit('A', 'bot', 'one'), REFUSED);
  stops.follow(permit('B', 'bot', 'two', 'GRANT'), new Promise<StopResult>(() => undefined));
  stops.follow(permit('C', 'bot', 'one'), Promise.resolve(CONFIRMED));
  stops.follow(permit('D', 'other'), REFUSED);
  const a = 'Request A may still be running on local: it refused.';
  const b = 'Request B may still be running on local: its end has not been reported yet.';
  expect(await stops.report({ agent: 'bot', instance: 'one' }, 1)).toEqual([a]);
  expect(await stops.report({ agent: '', request: 'GRANT' }, 1)).toEqual([b]);
  expect((await stops.report({ agent: 'bot' }, 1)).sort()).toEqual([a, b]);
});

test("one agent's stops are bounded, and push out no other's", async () => {
  const stops = new Stops();
  stops.follow(permit('FIRST', 'other'), REFUSED);
  for (let count = 0; count < 300; count++) stops.follow(permit(String(count), 'bot'), REFUSED);
  expect((await stops.report({ agent: 'bot' }, 1)).at(-1)).toContain('So may 90 more');
  expect(await stops.report({ agent: 'other' }, 1)).toEqual([expect.stringContaining('FIRST')]);
});
