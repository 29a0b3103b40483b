// What goes wrong around the clients in a round.
import { equal, match, ok } from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { EXIT } from '../../src/model/exit.ts';
import { signIn } from '../../test/e2e/console/fixture.ts';
import { waitUntil } from '../../test/support/process.ts';
import { exited, marked, refused, started, type Act } from './acts.ts';
import { MIB } from './checks.ts';
import { descendantsOf, unlessGone } from './gauge.ts';
import type { SoakFixture } from './fixture.ts';

/** Many times what a channel may buffer. */
const STALLED_BYTES = 48 * MIB;

const RECOVERY_MS = 30_000;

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

async function isStoredAsRevoked({ postgres }: SoakFixture, agent: string): Promise<boolean> {
  const client = new pg.Client(postgres.url);
  await client.connect();
  const found = client.query('SELECT 1 FROM hopgate_revocations WHERE agent = $1', [agent]);
  return (await found.finally(() => client.end())).rowCount === 1;
}

/** Stops PostgreSQL, revokes an agent meanwhile, and starts it again. Nothing else may need an approval in that time. */
export async function databaseOutage(fixture: SoakFixture, attempt: Attempt): Promise<void> {
  const { postgres, clients } = fixture;
  const staysOut = async (): Promise<void> => {
    match((await clients.rogue.ssh('exit 0')).stderr, /Permission denied/, 'a revoked agent has logged in');
  };
  const browser = await signIn(clients.approver);
  await postgres.stop();
  await attempt('allowed while the database is down', async (_, mark) =>
    exited(await clients.app.ssh(marked(fixture, mark, 'exit 0')), 0),
  );
  await attempt('in need of approval while the database is down', async (_, mark) =>
    refused(await clients.app.ssh(marked(fixture, mark, 'id')), 'database-unavailable', EXIT.unreachable),
  );
  match((await browser.get('/')).body, /database-unavailable/);
  await attempt('revoked while the database is down', async (_, mark) => {
    const running = await started(clients.rogue.start(marked(fixture, mark, 'echo started; cat')));
    exited(await clients.approver.ssh('revoke rogue'), 0);
    return exited(await running.result, EXIT.denied);
  });
  await staysOut();

  await postgres.start();
  for (const deadline = performance.now() + RECOVERY_MS; !(await isStoredAsRevoked(fixture, 'rogue'));) {
    ok(performance.now() < deadline, 'a revocation was not stored once the database was back');
    await sleep(100);
  }
  await staysOut();
  equal((await browser.get('/')).status, 200);
  exited(await clients.approver.ssh('lift rogue'), 0);
  await attempt('once its revocation is lifted', async (_, mark) =>
    exited(await clients.rogue.ssh(marked(fixture, mark, 'exit 0')), 0),
  );
}

/** The network sink's receiver loses two batches. */
export async function sinkOutage({ receiver }: SoakFixture, attempt: Attempt): Promise<void> {
  receiver.lose(2);
  await attempt('while the sink is down', async (fixture, mark) =>
    exited(await fixture.clients.app.ssh(marked(fixture, mark, 'exit 0')), 0),
  );
  await waitUntil('the sink has tried twice', () => receiver.isUp());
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
