import { expect, test } from 'vitest';
import { startDoor } from '../secrets/every-door.ts';
import { idOf } from './fixture.ts';

const RULES = [{ allow: ['true'], otherwise: 'ask' }];
const COMMAND = 'printenv HOPGATE_REASON || echo none';

test.each(['the proxy', 'force --socket', 'a bastion with a socket'] as const)(
  'behind %s a reason reaches the approver and the record, and not the target',
  async (kind) => {
    const { ssh, approver, lastDecision } = await startDoor(kind, RULES);
    const shown = async (id: string) => (await approver?.ssh(`show ${id}`))?.stdout;
    const id = idOf(await ssh(COMMAND, { flags: ['-o', 'SetEnv=HOPGATE_REASON="the first one"'] }));
    expect(await shown(id)).toContain('(its own claim, unchecked): the first one\n');
    expect(idOf(await ssh(`HOPGATE_REASON='the second one' ${COMMAND}`))).toBe(id);
    expect(await shown(id)).toContain('(its own claim, unchecked): the second one\n');
    await approver?.ssh(`approve ${id}`);
    expect(await ssh(`export HOPGATE_REASON="a third"; ${COMMAND}`)).toMatchObject({ status: 0, stdout: 'none\n' });
    expect(lastDecision()).toMatchObject({ approvalId: id, agentReason: 'a third' });
  },
);

test.each([
  ['the proxy', 'for n in 1; do mysql -p%MASKED%; done'],
  ['a bastion with a socket', "ssh app 'for n in 1; do mysql -p%MASKED%; done'"],
] as const)('behind %s the record has the command without its reason, and so can mask it', async (kind, command) => {
  const { ssh, lastDecision, records } = await startDoor(kind, RULES);
  await ssh("HOPGATE_REASON='is opensesame right?' for n in 1; do mysql -popensesame; done");
  expect(lastDecision()).toMatchObject({ command, agentReason: 'is %MASKED% right?' });
  expect(JSON.stringify(records())).not.toContain('opensesame');
});

test.each(['the proxy', 'force --socket'] as const)('behind %s, SendEnv and `reason` give a reason', async (kind) => {
  const { ssh, gateway, approver } = await startDoor(kind, RULES);
  const shown = async (id: string) => (await approver?.ssh(`show ${id}`))?.stdout;
  const id = idOf(await ssh(COMMAND, { flags: ['-o', 'SendEnv=HOPGATE_REASON'], env: { HOPGATE_REASON: 'sent' } }));
  expect(await shown(id)).toContain('unchecked): sent\n');
  const words = `reason ${id} on second thoughts`;
  expect(await (kind === 'the proxy' ? gateway?.ssh(words) : ssh(`hopgate ${words}`))).toMatchObject({ status: 0 });
  expect(await shown(id)).toContain('unchecked): on second thoughts\n');
});
