import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';

/** Below the ports that the kernel picks for a client, or for a server that asks for port 0. */
const [FIRST, END] = [12_000, 32_768];

/** Whether this call is the first of the test run, in any worker, to ask for the port. */
function reserve(port: number): boolean {
  const folder = process.env.HOPGATE_TEST_FOLDER;
  if (folder === undefined) return true;
  try {
    mkdirSync(join(folder, `port-${port}`));
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') return false;
    throw error;
  }
}

async function canBind(port: number): Promise<boolean> {
  const server = createServer();
  try {
    await once(server.listen(port, '127.0.0.1'), 'listening');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EADDRINUSE') return false;
    throw error;
  }
  await once(server.close(), 'close');
  return true;
}

/** A loopback port that no other test of the run will use. A test can rely on it staying closed, or restart a server on it. */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(FIRST, END);
    if (reserve(port) && (await canBind(port))) return port;
  }
}
