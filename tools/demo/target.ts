import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { createServer, type AddressInfo, type Socket } from 'node:net';
import ssh2, { type AuthContext, type ParsedKey, type ServerChannel } from 'ssh2';
import { newKey } from '../../src/ssh/keys/new-key.ts';

export interface DemoTarget {
  readonly port: number;
  /** The line of its public host key. */
  readonly hostKey: string;
  readonly close: () => void;
}

function proves(context: AuthContext, key: ParsedKey): boolean {
  if (context.method !== 'publickey' || !context.key.data.equals(key.getPublicSSH())) return false;
  // Without a signature it is only a question, and ssh2 answers it without logging anybody in.
  if (!context.signature || !context.blob) return true;
  const verdict: unknown = key.verify(context.blob, context.signature, context.hashAlgo);
  return verdict === true;
}

function execute(command: string, channel: ServerChannel, home: string): ChildProcess {
  const child = spawn('/bin/sh', ['-c', command], { cwd: home, env: { HOME: home, PATH: process.env.PATH } });
  child.stdin.on('error', () => undefined);
  channel.pipe(child.stdin);
  child.stdout.pipe(channel, { end: false });
  child.stderr.pipe(channel.stderr, { end: false });
  channel.on('close', () => child.kill());
  child.on('close', (status) => {
    channel.exit(status ?? 1);
    channel.end();
  });
  return child;
}

/** A stand-in for sshd on loopback: one key may run commands, as this user, in `home`. It has no SFTP and no terminals. */
export async function startTarget(home: string, authorizedKey: string): Promise<DemoTarget> {
  const key = ssh2.utils.parseKey(authorizedKey);
  if (key instanceof Error) throw key;
  const hostKey = newKey('demo-target');
  const children = new Set<ChildProcess>();
  const sockets = new Set<Socket>();

  const server = new ssh2.Server({ hostKeys: [hostKey.privateText] }, (client) => {
    client.on('error', () => undefined);
    client.on('authentication', (context) => {
      if (proves(context, key)) context.accept();
      else context.reject(['publickey']);
    });
    client.on('session', (acceptSession) => {
      const session = acceptSession();
      session.on('exec', (accept, _, { command }) => {
        const child = execute(command, accept(), home);
        children.add(child.on('close', () => children.delete(child)));
      });
    });
  });
  const listener = createServer({ noDelay: true }, (socket) => {
    sockets.add(socket.on('close', () => sockets.delete(socket)));
    server.injectSocket(socket);
  });
  await once(listener.listen(0, '127.0.0.1'), 'listening');

  return {
    port: (listener.address() as AddressInfo).port,
    hostKey: hostKey.publicLine,
    close() {
      listener.close();
      for (const child of children) child.kill();
      for (const socket of sockets) socket.destroy();
    },
  };
}
