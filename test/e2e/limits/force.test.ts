import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Site } from '../force/fixture.ts';
import { Rig } from '../socket/fixture.ts';
import { runHopgate } from '../../support/process.ts';
import { expectOver, RAN, textOf } from './refusal.ts';

/** Linux passes no variable longer than 128 KiB with its name, so sshd cannot hand over the default limit itself. */
const LONGEST_PASSED = 128 * 1024 - 'SSH_ORIGINAL_COMMAND=\0'.length;
const SCRIPT_BYTES = 1024 * 1024;

const rig = new Rig();
beforeAll(() => rig.start());
afterAll(() => rig.close());

describe.each(['--config', '--socket'])('force %s', (mode) => {
  async function forceWith(limits: object) {
    const site = new Site({
      agents: { bot: { keys: [] } },
      rules: [{ id: 'all', agents: '*', targets: 'local', otherwise: 'allow' }],
      limits,
    });
    if (mode === '--socket') await rig.service.reload(rig.policy({ limits }));
    return (command: string, input?: string) =>
      mode === '--socket'
        ? rig.bot.ssh(command, { input })
        : runHopgate(['force', '--config', site.policyFile, '--agent', 'bot'], {
            input,
            env: { SSH_ORIGINAL_COMMAND: command, SSH_USER_AUTH: undefined, HOME: site.folder },
          });
  }

  test('runs the longest command that can reach it, and refuses it under a limit of one byte less', async () => {
    expect(await (await forceWith({ commandBytes: LONGEST_PASSED }))(textOf(LONGEST_PASSED))).toMatchObject(RAN);
    expectOver(await (await forceWith({ commandBytes: LONGEST_PASSED - 1 }))(textOf(LONGEST_PASSED)), 'commandBytes');
  });

  test('runs a script of 1 MiB, and none longer', async () => {
    const force = await forceWith({});
    expect(await force('sh', textOf(SCRIPT_BYTES))).toMatchObject(RAN);
    expectOver(await force('sh', textOf(SCRIPT_BYTES + 1)), 'scriptBytes');
  });
});
