import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ForceFixture } from '../force/fixture.ts';
import { SocketFixture } from '../socket/fixture.ts';
import { runHopgate } from '../../support/process.ts';
import { expectOver, RAN, textOf } from './refusal.ts';

/** Linux passes no variable longer than 128 KiB with its name, so sshd cannot hand over the default limit itself. */
const LONGEST_PASSED = 128 * 1024 - 'SSH_ORIGINAL_COMMAND=\0'.length;
const SCRIPT_BYTES = 1024 * 1024;

const socketFixture = new SocketFixture();
beforeAll(() => socketFixture.start());
afterAll(() => socketFixture.close());

describe.each(['--config', '--socket'])('force %s', (mode) => {
  async function forceWith(limits: object) {
    const forceFixture = new ForceFixture({
      agents: { bot: { keys: [] } },
      rules: [{ id: 'all', agents: '*', targets: 'local', otherwise: 'allow' }],
      limits,
    });
    if (mode === '--socket') await socketFixture.service.reload(socketFixture.policy({ limits }));
    return (command: string, input?: string) =>
      mode === '--socket'
        ? socketFixture.bot.ssh(command, { input })
        : runHopgate(['force', '--config', forceFixture.policyFile, '--agent', 'bot'], {
            input,
            env: { SSH_ORIGINAL_COMMAND: command, SSH_USER_AUTH: undefined, HOME: forceFixture.folder },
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
