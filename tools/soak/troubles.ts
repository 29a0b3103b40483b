// What goes wrong around the clients in a round.
import { equal, match } from 'node:assert/strict';
import { EXIT } from '../../src/model/exit.ts';
import { exited, marked, started, type Act } from './acts.ts';
import { MIB } from './checks.ts';
import { descendantsOf, unlessGone } from './gauge.ts';
import type { SoakFixture } from './fixture.ts';

/** Many times what a channel may buffer. */
const STALLED_BYTES = 48 * MIB;

export type Attempt = (name: string, act: Act) => Promise<void>;

/** Kills a target with its sessions and warm connections, and starts it again. */
export async function restartTarget({ servers, clients }: SoakFixture, attempt: Attempt): Promise<void> {
  await attempt('cut off by its target', async (fixture, mark) => {
    const running = await started(clients.shaky.start(marked(fixture, mark, 'echo started; cat')));
    for (const pid of descendantsOf(servers.shaky.pid ?? NaN)) unlessGone(() => process.kill(pid, 'SIGKILL'));
    return exited(await running.result, EXIT.unreachable);
  });
  await servers.shaky.stop();
  await attempt('while its target is down', async (fixture, mark) =>
    exited(await clients.shaky.ssh(marked(fixture, mark, 'exit 0')), EXIT.unreachable),
  );
  await servers.shaky.start();
  await attempt('once its target is back', async (fixture, mark) =>
    exited(await clients.shaky.ssh(marked(fixture, mark, 'exit 0')), 0),
  );
}

/** A bad policy, then a changed one that permits the same work. */
export async function reload({ proxy, policy }: SoakFixture, round: number): Promise<void> {
  match(await proxy.reload({ ...policy, rules: 'broken' }), /not reloaded/);
  const agents = { ...policy.agents, [`spare-${round}`]: { keys: [] } };
  match(await proxy.reload({ ...policy, agents }), /reloaded policy/);
}

/** A client that reads nothing until `meanwhile` is over, and must then get every byte. */
export function stalledDuring(meanwhile: () => Promise<void>): Act {
  return async (fixture, mark) => {
    const command = marked(fixture, mark, `head -c ${STALLED_BYTES} /dev/zero`);
    const running = fixture.clients.app.start(command, { timeoutMs: 600_000 });
    running.child.stdout.pause();
    await meanwhile().finally(() => running.child.stdout.resume());
    const result = await running.result;
    equal(result.stdoutBytes.length, STALLED_BYTES);
    return exited(result, 0);
  };
}
