import { KEY_TYPES } from './algorithms.ts';
import { inTime, openTransport, unreachable } from './dial.ts';

/** Returns the key that a host proves it holds, for a person to confirm. It does not log in. */
export async function scanHostKey(host: string, port: number): Promise<Buffer> {
  let shown: Buffer | undefined;
  const transport = openTransport(host, port, KEY_TYPES, (key) => {
    shown = Buffer.from(key);
    return true;
  });
  const failure = await inTime(transport, Promise.race([transport.keyed, transport.closed]));
  transport.close('the host key was all that was wanted');
  if (typeof failure === 'string' || !shown) throw unreachable({ host, port }, failure ?? 'it showed no host key');
  return shown;
}
