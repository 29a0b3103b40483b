import { PassThrough } from 'node:stream';
import { expect, onTestFinished, test, vi } from 'vitest';
import { PushGate } from '../../../src/git/push.ts';
import type { ReceiveOptions } from '../../../src/git/receive.ts';
import { Turns } from '../../../src/git/turns.ts';
import { ActiveRequest } from '../../../src/service/active-request.ts';
import { DISK_FULL, GateFixture } from '../gate/fixture.ts';
import { REPOS } from '../gate/policies.ts';

/* The real gate and push gate, without git, so that something can happen at an exact moment of the second request. */

const { UPDATE, publish, received } = vi.hoisted(() => ({
  UPDATE: { ref: 'refs/heads/a', old: '0'.repeat(40), new: '1'.repeat(40), change: 'create' } as const,
  publish: vi.fn(),
  received: vi.fn(),
}));
vi.mock('../../../src/git/publish.ts', () => ({ publish }));
vi.mock('../../../src/git/inspect.ts', () => ({ inspect: () => Promise.resolve({ updates: [UPDATE] }) }));
vi.mock('../../../src/git/mirror.ts', () => ({
  Mirrors: class {
    withScratch = (_: unknown, use: () => unknown) => use();
  },
}));
vi.mock('../../../src/git/receive.ts', () => ({
  receive: (_: unknown, options: ReceiveOptions) => options.decide([UPDATE], true, false).then(received),
}));

/** `meanwhile` is called while the decision to publish is on its way to the disk. */
async function push(meanwhile: (gate: GateFixture, request: ActiveRequest) => void) {
  publish.mockReset().mockResolvedValue({ results: [], messages: [] });
  received.mockReset();
  const gate = new GateFixture({ repos: 'app.git', push: { allow: 'refs/heads/*' } }, { repos: REPOS });
  const request = new ActiveRequest({ activity: () => 0, onStop: () => undefined });
  gate.log.sync = () => {
    if (gate.records.length === 2) meanwhile(gate, request);
    return Promise.resolve();
  };
  const [stdin, stdout, stderr] = [new PassThrough(), new PassThrough(), new PassThrough()];
  const context = {
    gate,
    upstream: { hostKeysOf: () => [] },
    client: { stdin, stdout, stderr, cancelled: gate.leaving.signal },
  };
  const incoming = gate.incoming("git-receive-pack 'app.git'", { destination: { kind: 'git' } });
  await request.handle(incoming, gate, (permit) => new PushGate().run(permit, context));
  await vi.waitUntil(() => received.mock.calls.length > 0);
  const end = gate.records.find(({ event, requestId }) => event === 'end' && requestId === gate.records[1]?.requestId);
  return { end, stderr: String(stderr.read()), rejections: received.mock.calls[0]?.[0] as unknown };
}

test('a push that nothing disturbs is published', async () => {
  expect(await push(() => undefined)).toMatchObject({ end: { exitCode: 0 }, rejections: new Map() });
  expect(publish).toHaveBeenCalledOnce();
});

test('a push whose session is stopped is not published', async () => {
  const reason = { code: 'session-ended', message: 'it was revoked' } as const;
  const { end, rejections } = await push((_, request) => {
    request.stop(reason, 77);
  });
  expect(publish).not.toHaveBeenCalled();
  expect(end).toMatchObject({ exitCode: 77, reasons: [reason] });
  expect(rejections).toEqual(new Map([[UPDATE.ref, 'hopgate: it was revoked']]));
});

test('a push that a reload has denied is not published', async () => {
  const { end } = await push((gate) => {
    gate.reload({ repos: 'app.git', push: { allow: 'refs/heads/b' } }, { repos: REPOS });
  });
  expect(publish).not.toHaveBeenCalled();
  expect(end).toMatchObject({ exitCode: 77, reasons: [{ code: 'session-ended' }] });
});

test('a push whose agent is revoked while it waits for its turn is not published', async () => {
  const turn = vi.spyOn(Turns.prototype, 'publish');
  onTestFinished(() => {
    turn.mockRestore();
  });
  const { end } = await push((gate) => {
    turn.mockImplementationOnce(async (claim, step) => {
      await gate.revoke('bot');
      return new Turns().publish(claim, step);
    });
  });
  expect(publish).not.toHaveBeenCalled();
  expect(end).toMatchObject({ reasons: [{ code: 'agent-revoked' }] });
});

test('the pusher is told if the end record is lost', async () => {
  const { stderr } = await push((gate) => {
    gate.log.write = () => {
      throw DISK_FULL;
    };
  });
  expect(stderr).toContain('(audit-failed)');
});
