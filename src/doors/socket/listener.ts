import { once } from 'node:events';
import { lstatSync, statSync, unlinkSync } from 'node:fs';
import { connect, createServer, type Server } from 'node:net';
import { dirname } from 'node:path';
import { Refusal } from '../../model/reasons.ts';
import { messageOf } from '../../model/text.ts';
import type { Listener } from '../../service/connection.ts';
import { say, type Service } from '../../service/service.ts';
import { SocketSession } from './session.ts';

const GROUP_OR_OTHERS_WRITE = 0o022;
const STICKY = 0o1000;
/** Leaves 0660: the service's account, and the group that the folder hands down. */
const SOCKET_UMASK = 0o117;

/** A wrapper runs what its socket tells it to, so whoever could put another socket there could run anything. */
function checkFolder(folder: string): void {
  const { mode } = statSync(folder);
  if (!(mode & GROUP_OR_OTHERS_WRITE)) return;
  const problem = `${folder} is writable by group or others, who could put their own socket there`;
  if (!(mode & STICKY)) throw new Error(problem);
  say(`warning: ${problem} while the service is down`);
}

/** Removes only a socket that refuses connections, as one left by a service that was killed does. */
async function removeStale(path: string): Promise<void> {
  const found = lstatSync(path, { throwIfNoEntry: false });
  if (!found) return;
  if (!found.isSocket()) throw new Error('something that is not a socket has this name');
  const probe = connect({ path });
  const failure = await once(probe, 'connect').then(
    () => undefined,
    (error: unknown) => error as NodeJS.ErrnoException,
  );
  probe.destroy();
  const now = lstatSync(path, { throwIfNoEntry: false });
  // A service that is stopping has just removed it.
  if (!now) return;
  if (failure && failure.code !== 'ECONNREFUSED') throw failure;
  if (!failure || now.ino !== found.ino || now.ctimeMs !== found.ctimeMs)
    throw new Error('another service listens there');
  unlinkSync(path);
}

async function bind(server: Server, path: string): Promise<void> {
  checkFolder(dirname(path));
  await removeStale(path);
  // The file is made within `listen`, so it never has another mode.
  const umask = process.umask(SOCKET_UMASK);
  server.listen({ path, backlog: 4096 });
  process.umask(umask);
  await once(server, 'listening');
}

/** Starts taking the connections of `force --socket`. Rejects with `service-unreachable` if it cannot. */
export async function openSocket(service: Service, path: string): Promise<Listener> {
  const server = createServer((socket) => {
    socket.on('error', () => undefined);
    new SocketSession(service, path, socket);
  });
  await bind(server, path).catch((error: unknown) => {
    throw new Refusal('service-unreachable', `cannot listen on ${path}: ${messageOf(error)}`);
  });
  // Such as running out of descriptors.
  server.on('error', (error) => {
    say(`cannot take a connection: ${error.message}`);
  });
  // Closing removes the file, also where the service gives up before it has started. A second close does nothing, so
  // the exit leaves a successor's socket alone.
  const close = (): unknown => server.close();
  process.once('exit', close);
  return { address: path, close };
}
