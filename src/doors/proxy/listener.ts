import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { Refusal } from '../../model/reasons.ts';
import { messageOf } from '../../model/text.ts';
import type { ListenSettings } from '../../policy/policy.ts';
import type { Listener } from '../../service/connection.ts';
import { say, type Service } from '../../service/service.ts';
import { handleConnection } from './client.ts';

/** Starts taking SSH connections. Rejects with `service-unreachable` if it cannot. */
export async function openProxy(service: Service, { host, port }: ListenSettings): Promise<Listener> {
  const server = createServer({ noDelay: true }, (socket) => {
    socket.on('error', () => undefined);
    const source = socket.remoteAddress?.replace(/^::ffff:(?=\d+\.)/, '');
    if (source === undefined) socket.destroy();
    else handleConnection(service, socket, { source });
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
