import { expect, test } from 'vitest';
import type { Permit } from '../../../src/gate/gate.ts';
import { handOver } from '../../../src/gate/permit-copy.ts';
import { publish } from '../../../src/git/publish.ts';
import { PushGate } from '../../../src/git/push.ts';
import { execute } from '../../../src/run/execute.ts';
import { Upstream } from '../../../src/run/upstream.ts';
import { GateFixture } from '../gate/fixture.ts';
import { policyOf } from '../gate/policies.ts';

// None of them may get as far as its second argument.
const UNUSED = undefined as never;

test.each<[string, (permit: Permit) => unknown]>([
  ['execute', (permit) => execute(permit, UNUSED)],
  ['Upstream', (permit) => new Upstream(policyOf({ targets: 'local' }, { targets: {} })).run(permit, UNUSED)],
  ['PushGate', (permit) => new PushGate().run(permit, UNUSED)],
  ['publish', (permit) => publish(permit, UNUSED)],
  ['handOver', handOver],
])('%s refuses a permit that has been used', async (_, executor) => {
  const permit = await new GateFixture().permit('echo hi');
  permit.start();
  await expect(Promise.resolve(permit).then(executor)).rejects.toThrow('this permit has already been used');
});
