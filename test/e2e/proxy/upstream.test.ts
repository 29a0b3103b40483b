import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { knownHostsLine } from '../../support/client.ts';
import { makeCertificate, makeKey } from '../../support/keys.ts';
import { waitUntil } from '../../support/process.ts';
import { startProxy, targetFor } from '../../support/proxy.ts';
import type { Sshd } from '../../support/sshd.ts';
import { tool } from '../../support/tools.ts';
import { bot, ca, family, folder, libraryClient, libraryExec, other, startProxyFixture, upstream } from './fixture.ts';

const { sshd, proxy, policy, app, logins } = await startProxyFixture();

async function killTarget(target: Sshd) {
  const pids = family(target.pid ?? NaN).slice(1);
  await target.stop();
  for (const pid of pids) {
    try {
      process.kill(pid, 'SIGKILL');
    } catch {
      // It went with its parent.
    }
  }
}

describe('the pool', () => {
  test('keeps a connection warm, for one agent only', async () => {
    const connection = async (key = bot) => (await proxy.client(key, 'app').ssh('echo "$SSH_CONNECTION"')).stdout;
    const first = await connection();
    expect(await connection()).toBe(first);
    expect(await connection(other)).not.toBe(first);
    expect(logins()).toBe(2);
  });

  test.each([10, 2])('runs every command once under churn, with MaxSessions %i', async (sessions) => {
    const fixture = await startProxyFixture({}, { config: [`MaxSessions ${sessions}`] });
    const client = await libraryClient(fixture.proxy);
    const file = join(folder, `churn-${sessions}`);
    const lanes = Array.from({ length: 25 }, async (_, lane) => {
      for (let turn = 0; turn < 8; turn++)
        expect(await (await libraryExec(client, `echo ${lane}.${turn} >>${file}`)).ended).toEqual([0]);
    });
    await Promise.all(lanes);
    const lines = readFileSync(file, 'utf8').trim().split('\n');
    expect([lines.length, new Set(lines).size]).toEqual([200, 200]);
    client.end();
  });

  test('is not used up by the commands of killed clients', async () => {
    const fixture = await startProxyFixture();
    for (let count = 1; count <= 12; count++) {
      const running = fixture.app.start("trap '' HUP; echo up; sleep 60");
      await waitUntil('it runs', () => running.stdout() !== '');
      running.child.kill('SIGKILL');
      await waitUntil('its end is recorded', () => fixture.proxy.records('end').length === count);
    }
    expect(fixture.proxy.last('end')).toMatchObject({ clientGone: true });
    expect((await fixture.app.ssh('echo ok')).stdout).toBe('ok\n');
  }, 120_000);

  test('a killed target is a clear error, the command is not run again, and a restart is survived', async () => {
    const file = join(folder, 'once');
    const running = app.start(`echo ran >>${file}; echo up; sleep 60`);
    await waitUntil('it runs', () => running.stdout() !== '');
    await killTarget(sshd);
    expect(await running.result).toMatchObject({
      status: 69,
      stdout: 'up\n',
      stderr: expect.stringMatching(/target-unreachable[^]*the command may have run/) as string,
    });
    expect(await app.ssh('true')).toMatchObject({
      status: 69,
      stderr: expect.stringMatching(/ECONNREFUSED[^]*nothing ran/) as string,
    });
    await sshd.start();
    expect((await app.ssh(`cat ${file}`)).stdout).toBe('ran\n');
  });
});

test('the best key exchange that the target has is used, also to rekey', async () => {
  const hybrid = 'mlkem768x25519-sha256';
  const known = spawnSync(tool('sshd'), ['-t', '-f', sshd.configFile, '-o', `KexAlgorithms=${hybrid}`]).stderr;
  const best = String(known).includes('Unsupported KEX') ? 'curve25519-sha256' : hybrid;
  const fixture = await startProxyFixture({}, { config: ['LogLevel DEBUG1', 'RekeyLimit 256K'] });
  expect((await fixture.app.ssh('head -c 2000000 /dev/zero')).stdout).toHaveLength(2_000_000);
  const used = fixture.sshd.log().match(/(?<=kex: algorithm: )\S+/g) ?? [];
  expect([used.length > 1, new Set(used)]).toEqual([true, new Set([best])]);
});

describe('host keys', () => {
  const withTarget = async (more: object) => ({
    said: await proxy.reload({ ...policy, targets: { app: targetFor(sshd, upstream, more) } }),
    ...(await app.ssh('echo in')),
  });
  const knownHosts = (text: string, hashed = false) => {
    const file = join(folder, 'known_hosts');
    writeFileSync(file, text);
    if (hashed) execFileSync('ssh-keygen', ['-H', '-f', file], { stdio: 'ignore' });
    return { hostKeys: undefined, knownHostsFile: file };
  };

  test('another key than the pinned one is refused before any login', async () => {
    const before = logins();
    expect(await withTarget({ hostKeys: other.line })).toMatchObject({
      status: 69,
      stderr: expect.stringContaining(`${sshd.hostKey.fingerprint} is not a pinned one`) as string,
    });
    expect(logins()).toBe(before);
  });

  test('a hashed known_hosts file works, and what cannot be honoured is named', async () => {
    expect((await withTarget(knownHosts(knownHostsLine(sshd), true))).stdout).toBe('in\n');
    expect(await withTarget(knownHosts(`${knownHostsLine(sshd)}@cert-authority * ${ca.line}\n`))).toMatchObject({
      status: 0,
      said: expect.stringContaining('known_hosts:2:') as string,
    });
  });

  test.each([
    ['revoked', () => `${knownHostsLine(sshd)}@revoked * ${sshd.hostKey.line}\n`],
    ['for another port', () => `[127.0.0.1]:1 ${sshd.hostKey.line}\n`],
  ])('a key that is %s does not count', async (_, text) => {
    expect(await withTarget(knownHosts(text()))).toMatchObject({
      status: 69,
      said: expect.stringContaining('no usable host key') as string,
    });
  });

  test('a key that the target does not take is named', async () => {
    expect(await withTarget({ identityFile: other.file })).toMatchObject({
      status: 69,
      stderr: expect.stringContaining("does not accept the gateway's key") as string,
    });
  });
});

test.each([
  ['rsa', 2048],
  ['ecdsa', 384],
])('%s keys work as host key and as upstream key, and with a certificate', async (type, bits) => {
  const [key, hostKey] = [makeKey(folder, `${type}-user`, type, bits), makeKey(folder, `${type}-host`, type, bits)];
  const certified = makeCertificate(ca, makeKey(folder, `${type}-certified`, type, bits), {
    id: 'gateway',
    principals: [sshd.user],
  });
  for (const { file } of [key, certified]) {
    const fixture = await startProxyFixture(
      { listen: { port: 0, hostKey: hostKey.file } },
      { authorizedKeys: [key], trustedCA: ca, config: [`HostKey ${hostKey.file}`] },
      { identityFile: file, hostKeys: hostKey.line },
    );
    const hosts = join(folder, `${type}-hosts`);
    writeFileSync(hosts, `* ${hostKey.line}\n`);
    expect((await fixture.proxy.client(bot, 'app', [`UserKnownHostsFile ${hosts}`]).ssh('echo in')).stdout).toBe(
      'in\n',
    );
  }
});

test('a private key that cannot be used stops the start, with the cause', async () => {
  const loose = makeKey(folder, 'loose');
  chmodSync(loose.file, 0o644);
  const locked = makeKey(folder, 'locked');
  execFileSync('ssh-keygen', ['-p', '-P', '', '-N', 'a passphrase', '-f', locked.file]);
  for (const [identityFile, cause] of [
    [loose.file, 'chmod'],
    [locked.file, 'passphrase'],
    [join(folder, 'none'), 'ENOENT'],
  ]) {
    await expect(
      startProxy({ ...policy, targets: { app: targetFor(sshd, upstream, { identityFile }) } }),
    ).rejects.toThrow(new RegExp(`exited 78.*${cause ?? ''}`));
  }
});
