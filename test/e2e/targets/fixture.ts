import { afterAll } from 'vitest';
import { ForceFixture } from '../force/fixture.ts';
import { makeClient, type SshOptions } from '../../support/client.ts';
import { makeKey } from '../../support/keys.ts';
import { tempFolder } from '../../support/paths.ts';
import { startProxy, targetFor } from '../../support/proxy.ts';
import { startSshd, type SshdOptions } from '../../support/sshd.ts';

const folder = tempFolder();
export const [bot, upstream] = [makeKey(folder, 'bot'), makeKey(folder, 'upstream')];

const stops: (() => Promise<unknown>)[] = [];
afterAll(() => Promise.all(stops.map((stop) => stop())));

/** A real sshd as the target `app`, with a proxy and a bastion in front of it. */
export async function startTarget(options: SshdOptions, rule: object, more: object = {}) {
  const sshd = await startSshd({ authorizedKeys: [upstream], ...options });
  const policy = {
    agents: { bot: { keys: bot.line } },
    targets: { app: targetFor(sshd, upstream, more) },
    rules: [{ id: 'rule', agents: 'bot', targets: 'app', ...rule }],
  };
  const proxy = await startProxy(policy);
  const bastion = await startSshd({ authorizedKeys: [bot], config: new ForceFixture(policy).sshdBlock() });
  stops.push(() => Promise.all([sshd.close(), proxy.stop(), bastion.close()]));
  const [client, atBastion] = [proxy.client(bot, 'app'), makeClient(bastion, bot)];
  const quoted = (command?: string) => (command === undefined ? '' : ` '${command.replaceAll("'", `'\\''`)}'`);
  const doors = [client.ssh, (command?: string, how?: SshOptions) => atBastion.ssh(`ssh app${quoted(command)}`, how)];
  return { sshd, client, doors };
}
