import { setImmediate as nextTurn } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { Pool } from '../../../src/run/pool.ts';
import { readPrivateKey } from '../../../src/transport/private-key.ts';
import { startProxyFixture, upstream } from './fixture.ts';

test('a warm connection does not keep the sessions that are over', async () => {
  // Outside the bundle ssh2 lacks the hybrid exchange.
  const { sshd } = await startProxyFixture({}, { config: ['KexAlgorithms curve25519-sha256'] });
  const { host, port, user } = sshd;
  const account = { host, port, user, key: readPrivateKey(upstream.file), hostKeys: [sshd.hostKey.blob] };
  const pool = new Pool();
  const use = async () => {
    const { channel } = await pool.lease('bot', account);
    channel.close();
    await channel.left;
    return new WeakRef(channel);
  };
  const channels = [];
  for (let count = 0; count < 20; count++) channels.push(await use());
  await nextTurn();
  setFlagsFromString('--expose-gc');
  runInNewContext('gc()');
  expect(channels.filter((channel) => channel.deref()).length).toBeLessThan(3);
  pool.retire();
});
