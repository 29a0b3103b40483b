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
