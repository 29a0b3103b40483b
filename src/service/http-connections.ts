import type { Server, Socket } from 'node:net';
import { PendingLogins } from './pending-logins.ts';
import type { Shed } from './shed.ts';

const MAX_CONNECTIONS = 256;

/** With TLS, a request's socket is another object than the connection's. */
function peerOf({ remoteAddress, remotePort }: Socket): string {
  return `${remoteAddress} ${remotePort}`;
}

/**
 * Bounds an HTTP server's connections by dropping old ones, since refusing new ones would let a flood shut everybody
 * out. Returns the function that exempts the connection of somebody who is signed in.
 */
export function limitHttpConnections(server: Server, shed: Shed): (socket: Socket) => void {
  const pending = new PendingLogins(() => MAX_CONNECTIONS);
  const releases = new Map<string, () => void>();
  server.on('connection', (socket: Socket) => {
    const peer = peerOf(socket);
    const release = pending.add({
      source: socket.remoteAddress ?? '',
      stream: socket,
      progress: () => Math.sign(socket.bytesRead),
      dropped: (message) => {
        shed.count(message);
      },
    });
    releases.set(peer, release);
    socket.once('close', () => releases.delete(peer));
  });
  return (socket) => releases.get(peerOf(socket))?.();
}
