import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { withoutSecrets } from '../../../src/service/approver-actions.ts';
import { listChanges } from '../../../src/service/changes.ts';
import type { Service } from '../../../src/service/service.ts';
import { tempFolder } from '../../support/paths.ts';
import { GateFixture } from '../gate/fixture.ts';
import { policyOf } from '../gate/policies.ts';

test('a fifth search for changes is refused, and each frees its place however it ends', async () => {
  const file = join(tempFolder(), 'audit.jsonl');
  writeFileSync(file, '');
  const service = { policy: policyOf({}, { audit: { file } }), settings: { chains: new Map([[file, {}]]) } };
  const search = (since: string) => listChanges(service as unknown as Service, { since });
  await Promise.allSettled(Array(4).fill('soon').map(search));
  expect(await Promise.allSettled(Array(5).fill('1h').map(search))).toMatchObject([
    ...Array<object>(4).fill({ value: { changes: [] } }),
    { reason: { reason: { code: 'limit-exceeded' } } },
  ]);
  expect(await search('1h')).toMatchObject({ changes: [] });
});

test("an agent's reasons read its request's input one at a time", async () => {
  const fixture = new GateFixture();
  await fixture.refusal('touch x');
  let [reading, most] = [0, 0];
  vi.spyOn(fixture.store, 'stdinOf').mockImplementation(async () => {
    most = Math.max(most, ++reading);
    await setImmediate();
    reading--;
    return undefined;
  });
  const service = fixture as unknown as Service;
  const masked = fixture.announced.flatMap((about) =>
    ['a', 'b'].map((why) => withoutSecrets(service, why, about, 'bot')),
  );
  expect([await Promise.all(masked), most]).toEqual([['a', 'b'], 1]);
});
