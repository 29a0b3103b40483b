/* Targets with a forced command that the policy does not declare. A preview should not start it. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { makeKey } from '../../support/keys.ts';
import { tempFolder } from '../../support/paths.ts';
import { startDoor } from '../secrets/every-door.ts';
import { approverOf, idOf, STARTER } from './fixture.ts';

describe.each(['the proxy', 'a bastion with a socket'] as const)('behind %s', (name) => {
  /** `optionsFor` gets a command that counts its starts. */
  async function start(optionsFor: (counted: string) => Parameters<typeof startDoor>[3]) {
    const count = join(tempFolder(), 'count');
    writeFileSync(count, '');
    const door = await startDoor(name, [STARTER], {}, optionsFor(`printf x >>${count}`));
    if (!door.approver) throw new Error('no approver');
    const approver = approverOf(door.approver);
    const ask = async (command: string) => {
      const id = idOf(await door.ssh(command));
      return { id, shown: (await approver.ssh(`show ${id}`)).stdout };
    };
    const purposes = () => door.records().flatMap(({ event, purpose }) => (event === 'preview' ? [purpose] : []));
    return { door, approver, ask, purposes, starts: () => readFileSync(count).length };
  }

  test.each(['', 'restrict,'])("a key's command starts only once it is approved (%s)", async (options) => {
    const { door, approver, ask, purposes, starts } = await start((counted) => ({
      keyOptions: `${options}command="${counted}" `,
    }));
    const { id, shown } = await ask('echo a >f');
    expect(shown).toMatch(/no preview: .*forced command.*set forceCommand: true/);
    expect(starts()).toBe(0);
    await approver.approve(id);
    expect(await door.ssh('echo a >f')).toMatchObject({ status: 0, stderr: '' });
    expect(starts()).toBe(1);
    expect(purposes()).not.toContain('result');
  });

  test("a target that is hopgate's proxy is sent no read", async () => {
    const key = makeKey(tempFolder(), 'outer');
    const { service } = await startDoor('the proxy', [STARTER], { agents: { bot: { keys: key.line } } });
    if (!service) throw new Error('no service');
    const { host, port, hostKey } = service;
    const app = { host, port, user: 'app', identityFile: key.file, hostKeys: [hostKey.line] };
    const door = await startDoor(name, [STARTER], { targets: { app } });
    const shown = await door.approver?.ssh(`show ${idOf(await door.ssh('echo a >f'))}`);
    expect(shown?.stdout).toContain('forced command, so hopgate touches no files');
    expect(service.records('decision').filter(({ decision }) => decision !== 'deny')).toEqual([]);
  });

  test.each([
    ['ends', ''],
    ['waits', '; sleep 15'],
  ])("sshd's ForceCommand that %s is started by the first read only", async (_, more) => {
    const { ask, purposes, starts } = await start((counted) => ({ forceCommand: counted + more }));
    expect((await ask('echo a >f')).shown).toContain('may have a forced command');
    expect((await ask('echo b >f')).shown).toMatch(/until the policy is reloaded.*set forceCommand: true/);
    expect([starts(), purposes()]).toEqual([1, ['read']]);
  });
});
