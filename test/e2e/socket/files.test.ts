import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { SocketSession } from '../../../src/doors/socket/session.ts';
import type { handleRequest } from '../../../src/gate/gate.ts';
import type { TargetFiles } from '../../../src/gate/target-files.ts';
import { AgentConnections } from '../../../src/service/agent-connections.ts';
import { PendingLogins } from '../../../src/service/pending-logins.ts';
import type { Service } from '../../../src/service/service.ts';
import { makeClient } from '../../support/client.ts';
import { tempFolder } from '../../support/paths.ts';
import { targetFor } from '../../support/proxy.ts';
import { forceCommand, type Sshd } from '../../support/sshd.ts';
import { GateFixture } from '../../unit/gate/fixture.ts';
import { KEYS } from '../../unit/gate/policies.ts';
import { filesOf, KEY, NEVER, startTarget } from '../targets/files-fixture.ts';

/* A real sshd and wrapper. The socket's session is in this process, where a test can read files before and after the command. */

const hooks = vi.hoisted(() => ({ around: undefined as unknown as typeof handleRequest }));
vi.mock('../../../src/gate/gate.ts', () => ({
  handleRequest: (...args: Parameters<typeof handleRequest>) => hooks.around(...args),
}));
const actual = await vi.importActual<{ handleRequest: typeof handleRequest }>('../../../src/gate/gate.ts');

const socket = join(tempFolder(), 'socket');
const F = { name: 'f' };
let front: Sshd;
let target: Sshd;

beforeAll(async () => {
  front = await startTarget({ authorizedKeys: [KEYS.bot], forceCommand: `exec ${forceCommand('--socket', socket)}` });
  target = await startTarget();
});

type Look = (files: TargetFiles) => Promise<unknown>;

/** `seen` gets what `before` and `after` resolve or reject with. An account that has a target's key runs nothing itself. */
async function serve(before: Look, after: Look, app?: object) {
  const gate = new GateFixture(
    { otherwise: 'allow', ask: [], targets: app ? 'app' : 'local' },
    { targets: app ? { app: targetFor(target, KEY, app) } : {}, sockets: [{ path: socket, agents: ['bot'] }] },
  );
  const seen: unknown[] = [];
  hooks.around = async (incoming, context, execute) => {
    const files = await filesOf(incoming, context);
    seen.push(await before(files).catch(String));
    return actual.handleRequest(incoming, context, async (permit) => {
      const result = await execute(permit);
      seen.push(await after(files).catch(String));
      return result;
    });
  };
  const connections = new Set<SocketSession>();
  const service = Object.assign(gate, {
    connections,
    pendingLogins: new PendingLogins(() => 10),
    agentConnections: new AgentConnections(),
    sessions: { add: () => () => undefined },
    sessionLimit: () => undefined,
  }) as unknown as Service;
  const server = createServer((each) => {
    each.on('error', () => undefined);
    new SocketSession(service, socket, each);
  }).listen(socket);
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return { seen, connections, bot: makeClient(front, KEYS.bot) };
}

const text =
  (purpose: 'read' | 'result'): Look =>
  async (files) => {
    const [state] = await files.read([F], purpose);
    return state?.kind === 'read' ? state.bytes.toString('latin1') : state;
  };

describe.each(['local', 'a bastion'])('%s', (form) => {
  const file = (): string => join((form === 'local' ? front : target).home, 'f');
  const app = form === 'local' ? undefined : {};
  const sent = (command: string): string => (form === 'local' ? command : `ssh app '${command}'`);

  test("reads before and after the command, and leaves the agent's streams alone", async () => {
    const old = randomBytes(1024 * 1024);
    writeFileSync(file(), old);
    const sed: Look = (files) => files.sed(F, ['s/a/b/'], Buffer.from('a\0a'), NEVER).then(String);
    const { seen, bot } = await serve((files) => Promise.all([text('read')(files), sed(files)]), text('result'), app);
    expect(await bot.ssh(sent('tee f'), { input: 'new' })).toMatchObject({ status: 0, stdout: 'new', stderr: '' });
    expect(seen).toEqual([[old.toString('latin1'), 'b\0a'], 'new']);
  });

  test('reads the result of a command that was stopped', async () => {
    writeFileSync(file(), '');
    const { seen, bot, connections } = await serve(() => Promise.resolve(), text('result'), app);
    const running = bot.ssh(sent('echo half >f; sleep 5'));
    await expect.poll(() => readFileSync(file(), 'utf8'), { timeout: 20_000 }).toBe('half\n');
    for (const session of connections) session.close('it was closed');
    expect((await running).stderr).toContain('session-ended');
    expect(seen).toEqual([undefined, 'half\n']);
  });

  test('a sed that is given up does not hold up the request', async () => {
    const endless: Look = (files) => files.sed(F, [':a;ba'], Buffer.from('a'), AbortSignal.timeout(300));
    const loud: Look = (files) => files.sed(F, [':a;p;ba'], Buffer.alloc(1000, 'a'), NEVER);
    const { seen, bot } = await serve(endless, loud, app);
    expect(await bot.ssh(sent('echo ran'))).toMatchObject({ status: 0, stdout: 'ran\n', stderr: '' });
    expect(seen).toEqual([expect.stringContaining('took too long'), expect.stringContaining('too large')]);
  });
});

test("the system's ssh tells why it cannot reach a target", async () => {
  const { seen, bot } = await serve(text('read'), text('result'), { hostKeys: [KEYS.host.line] });
  await bot.ssh('ssh app true');
  expect(seen[0]).toContain('its host key is not one that the policy pins');
});

test('a result fails at once when the wrapper has gone', async () => {
  const { seen, bot } = await serve(() => Promise.resolve(), text('result'));
  const pidFile = join(front.home, 'wrapper');
  const running = bot.ssh('echo $PPID >wrapper; sleep 1');
  await expect.poll(() => existsSync(pidFile) && readFileSync(pidFile, 'utf8'), { timeout: 20_000 }).toMatch(/^\d+\n/);
  process.kill(Number(readFileSync(pidFile, 'utf8')), 'SIGKILL');
  await running;
  await expect.poll(() => seen[1]).toContain('has gone');
});
