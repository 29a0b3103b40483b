import { dirname, join } from 'node:path';
import { makeClient, type Client } from '../../support/client.ts';
import { makeKey } from '../../support/keys.ts';
import { tempFolder } from '../../support/paths.ts';
import { waitUntil, type Running } from '../../support/process.ts';
import { Proxy, type Entry } from '../../support/proxy.ts';
import { forceCommand, startSshd, type Sshd } from '../../support/sshd.ts';
import { pathWithTools, tool } from '../../support/tools.ts';

/** `hopgate serve` with a proxy and a socket, and a real sshd whose ForceCommand uses that socket. */
export class SocketFixture {
  readonly folder = tempFolder();
  readonly socket = join(this.folder, 'socket');
  readonly keys = {
    bot: makeKey(this.folder, 'bot'),
    other: makeKey(this.folder, 'other'),
    ana: makeKey(this.folder, 'ana'),
  };
  readonly service = new Proxy(this.policy());
  sshd!: Sshd;
  bot!: Client;

  policy(more: object = {}): object {
    return {
      agents: { bot: { keys: [this.keys.bot.line] }, other: { keys: [this.keys.other.line] } },
      approvers: { ana: { keys: [this.keys.ana.line] } },
      local: { path: `${pathWithTools()}:${dirname(tool('sftp-server'))}` },
      sockets: [{ path: this.socket, agents: ['bot'] }],
      rules: [
        {
          id: 'here',
          agents: ['bot', 'other'],
          targets: ['local'],
          ask: ['tee **', 'touch **'],
          deny: ['rm **'],
          otherwise: 'allow',
          files: { read: [`${this.folder}/open/**`], write: [`${this.folder}/open/**`] },
        },
      ],
      ...more,
    };
  }

  async start(): Promise<void> {
    await this.service.start();
    this.sshd = await startSshd({
      authorizedKeys: Object.values(this.keys),
      forceCommand: `exec ${forceCommand('--socket', this.socket)}`,
    });
    this.bot = makeClient(this.sshd, this.keys.bot);
  }

  async close(): Promise<void> {
    await Promise.all([this.service.stop(), this.sshd.close()]);
  }

  /** An approver's command at the proxy. Returns what it printed. */
  async approver(command: string): Promise<string> {
    const { status, stdout, stderr } = await this.service.client(this.keys.ana, 'hopgate').ssh(command);
    if (status !== 0) throw new Error(`${command} exited ${String(status)}: ${stderr}`);
    return stdout;
  }

  /** The id that a client is told to wait for. */
  async heldId({ child }: Running): Promise<string> {
    let said = '';
    child.stderr.on('data', (chunk: Buffer) => (said += String(chunk)));
    await waitUntil('it is held', () => /\(request \w+\)/.test(said));
    return /\(request (\w+)\)/.exec(said)?.[1] ?? '';
  }

  /** The end that belongs to the last decision. */
  lastEnd(): Entry | undefined {
    const id = this.service.last('decision')?.requestId;
    return this.service.records('end').find(({ requestId }) => requestId === id);
  }
}
