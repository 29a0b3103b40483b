import { readFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { quote } from 'shell-quote';
import { afterAll } from 'vitest';
import { makeClient, type Client, type SshOptions } from '../../support/client.ts';
import { makeKey } from '../../support/keys.ts';
import { tempFolder } from '../../support/paths.ts';
import { Proxy, targetFor, type Entry } from '../../support/proxy.ts';
import { forceCommand, startSshd, type SshdOptions } from '../../support/sshd.ts';
import { pathWithTools, tool } from '../../support/tools.ts';
import { ForceFixture } from '../force/fixture.ts';

export const DOORS = ['the proxy', 'force --config', 'force --socket', 'a bastion'] as const;

const stops: (() => Promise<unknown>)[] = [];
afterAll(() => Promise.all(stops.map((stop) => stop())));

/** One deployment with real sshd and ssh, under the given rules for the agent `bot`. */
export async function startDoor(
  door: (typeof DOORS)[number] | 'a bastion with a socket',
  rules: object[],
  more: object = {},
  { keyOptions = '', ...sshdOptions }: SshdOptions & { keyOptions?: string } = {},
) {
  const folder = tempFolder();
  const [bot, ana, upstream] = [makeKey(folder, 'bot'), makeKey(folder, 'ana'), makeKey(folder, 'upstream')];
  const socket = join(folder, 'socket');
  const sshd = async (options: SshdOptions) => {
    const server = await startSshd({ ...sshdOptions, ...options });
    stops.push(() => server.close());
    return server;
  };
  const isBastion = door.startsWith('a bastion');
  const hasSocket = door.endsWith('socket');
  const isRemote = door === 'the proxy' || isBastion;
  const targets = isRemote
    ? { app: targetFor(await sshd({ authorizedKeys: [keyOptions + upstream.line] }), upstream) }
    : {};
  const policyWith = (list: object[]) => ({
    agents: { bot: { keys: bot.line } },
    approvers: { ana: { keys: ana.line } },
    approvals: { waitSeconds: 0 },
    local: { path: [pathWithTools(), dirname(tool('sftp-server'))].join(delimiter) },
    ...(hasSocket && { sockets: [{ path: socket, agents: ['bot'] }] }),
    targets,
    ...more,
    rules: list.map((rule, at) => ({ id: `r${at}`, agents: 'bot', targets: isRemote ? 'app' : 'local', ...rule })),
  });
  const forced = async (...args: string[]) =>
    makeClient(
      await sshd({
        authorizedKeys: [bot],
        forceCommand: `exec ${forceCommand(...args)}`,
        config: ['AcceptEnv HOPGATE_REASON'],
      }),
      bot,
    );

  let client: Client;
  let service: Proxy | undefined;
  let logFile: string;
  let policyFile: string;
  if (door === 'the proxy' || hasSocket) {
    const started = (service = new Proxy(policyWith(rules)));
    await started.start();
    stops.push(() => started.stop());
    client = door === 'the proxy' ? started.client(bot, 'app') : await forced('--socket', socket);
    logFile = started.auditFile;
    policyFile = started.policyFile;
  } else {
    const fixture = new ForceFixture(policyWith(rules));
    client = await forced('--config', fixture.policyFile);
    logFile = fixture.logFile;
    policyFile = fixture.policyFile;
  }

  const sent = (command: string, { flags = [] }: SshOptions) =>
    isBastion ? quote(['ssh', ...flags, 'app', command]) : command;
  const records = () =>
    readFileSync(logFile, 'utf8')
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line) as Entry);
  const lastDecision = () => records().findLast(({ event }) => event === 'decision');
  return {
    ssh: (command: string, options: SshOptions = {}) => client.ssh(sent(command, options), options),
    start: (command: string, options: SshOptions = {}) => client.start(sent(command, options), options),
    approver: service?.client(ana, 'hopgate'),
    gateway: service?.client(bot, 'hopgate'),
    reload: (list: object[]) => service?.reload(policyWith(list)),
    client,
    service,
    logFile,
    policyFile,
    records,
    lastDecision,
    lastEnd: () => records().find(({ event, requestId }) => event === 'end' && requestId === lastDecision()?.requestId),
  };
}

export type Door = Awaited<ReturnType<typeof startDoor>>;
