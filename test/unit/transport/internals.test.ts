import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { algorithmsFor } from '../../../src/transport/algorithms.ts';
import { hybridClient, hybridServer } from '../../../src/transport/hybrid.ts';
import { Engine, type Role } from '../../../src/transport/internals.ts';
import { readPrivateKey } from '../../../src/transport/private-key.ts';
import { patchSsh2 } from '../../../tools/build/ssh2-patch.ts';
import { makeKey } from '../../support/keys.ts';
import { ROOT, tempFolder } from '../../support/paths.ts';

const hostKey = readPrivateKey(makeKey(tempFolder(), 'host').file);

/** Two engines joined by queues, which `pump` empties a byte at a time. */
function pair(trusts: (key: Buffer) => boolean) {
  const side = (role: Role) => {
    const state = { out: [] as Buffer[], keyed: 0, messages: [] as string[], failures: [] as string[] };
    const engine = new Engine(
      role,
      'test',
      { ...algorithmsFor([hostKey.type]), kex: ['curve25519-sha256'] },
      {
        write: (bytes) => state.out.push(Buffer.from(bytes)),
        keyed: () => state.keyed++,
        message: (payload) => state.messages.push(payload.toString('latin1')),
        failed: (why) => state.failures.push(why),
      },
    );
    engine.start();
    return { state, engine };
  };
  const [server, client] = [side({ kind: 'server', hostKey }), side({ kind: 'client', trusts })];
  const pump = () => {
    while (server.state.out.length + client.state.out.length > 0 && client.state.failures.length === 0) {
      for (const [from, to] of [
        [server, client],
        [client, server],
      ] as const) {
        const bytes = from.state.out.shift();
        if (bytes?.toString('latin1').startsWith('SSH-')) to.engine.feed(bytes);
        else for (const byte of bytes ?? []) if (!to.state.failures[0]) to.engine.feed(Buffer.of(byte));
      }
    }
  };
  pump();
  return { server, client, pump };
}

test("ssh2's private parts are where we reach for them", () => {
  const { server, client, pump } = pair((key) => key.equals(hostKey.blob));
  expect(client.engine.sessionId).toEqual(server.engine.sessionId);
  server.engine.rekey();
  server.engine.send(Buffer.from('\x5e', 'latin1'), Buffer.from('\xffheld', 'latin1'));
  expect([server.engine.exchanging, server.engine.queued]).toEqual([true, 1]);
  pump();
  expect([server.engine.exchanging, server.engine.queued, client.state.keyed]).toEqual([false, 0, 2]);
  expect(client.state.messages.at(-1)).toBe('\x5e\xffheld');
});

test.each([false, undefined, null, 0, 'yes', Promise.resolve(true)])(
  'a host key is refused when the check answers %s',
  (answer) => {
    const { client } = pair(() => answer as boolean);
    expect(client.state).toMatchObject({ keyed: 0, failures: [expect.stringContaining('Host denied')] });
  },
);

test.each(['kex.js', 'crypto.js', 'constants.js'])(
  'the patch of %s applies, and fails loudly if it does not',
  (name) => {
    const source = readFileSync(join(ROOT, 'node_modules/ssh2/lib/protocol', name), 'utf8');
    expect(patchSsh2(name, source)).not.toBe(source);
    expect(() => patchSsh2(name, '')).toThrow('cannot patch');
  },
);

test('the hybrid exchange agrees on a secret, and refuses a short offer or a weak point', () => {
  const client = hybridClient();
  const { reply, secret } = hybridServer(client.offer);
  expect([client.offer.length, reply.length]).toEqual([1184 + 32, 1088 + 32]);
  expect(client.secretFrom(reply)).toEqual(secret);
  expect(() => hybridServer(client.offer.subarray(1))).toThrow();
  expect(() => hybridServer(Buffer.concat([client.offer.subarray(0, -32), Buffer.alloc(32)]))).toThrow();
});
