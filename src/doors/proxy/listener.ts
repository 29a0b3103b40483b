import { once } from 'node:events';
import { createServer, type AddressInfo, type Socket } from 'node:net';
import { Refusal } from '../../model/reasons.ts';
import { Tally } from '../../model/tally.ts';
import { messageOf } from '../../model/text.ts';
import type { ListenSettings } from '../../policy/policy.ts';
import type { Listener } from '../../service/connection.ts';
import { say, type Service } from '../../service/service.ts';
import { refusalBytes } from '../../transport/transport.ts';
import { handleConnection } from './client.ts';

const REFUSED_LINGER_MS = 1000;

/** Starts taking SSH connections. Rejects with `service-unreachable` if it cannot. */
export async function openProxy(service: Service, { host, port }: ListenSettings): Promise<Listener> {
  const sockets = new Set<Socket>();
  const bySource = new Tally();
  const server = createServer({ noDelay: true }, (socket) => {
    socket.on('error', () => undefined);
    const source = socket.remoteAddress?.replace(/^::ffff:(?=\d+\.)/, '');
    const { connections, connectionsPerSource } = service.policy.limits;
    if (source === undefined || sockets.size >= connections || bySource.of(source) >= connectionsPerSource) {
      const limit = sockets.size >= connections ? 'connections' : 'connectionsPerSource';
      // Closing with the client's banner unread would reset the connection, and lose the reason.
      socket.end(refusalBytes(`too many open connections (limits.${limit})`)).resume();
      setTimeout(() => socket.destroy(), REFUSED_LINGER_MS).unref();
      return;
    }
    const release = bySource.add(source);
    sockets.add(socket);
    socket.once('close', () => {
      release();
      sockets.delete(socket);
    });
    handleConnection(service, socket, { source });
  });
  await once(server.listen({ host, port, backlog: 4096 }), 'listening').catch((error: unknown) => {
    throw new Refusal('service-unreachable', `cannot listen on ${host} port ${port}: ${messageOf(error)}`);
  });
  // Such as running out of descriptors.
  server.on('error', (error) => {
    say(`cannot take a connection: ${error.message}`);
  });
  return { address: `${host}:${(server.address() as AddressInfo).port}`, close: () => server.close() };
}
