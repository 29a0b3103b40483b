import { ByteReader } from '../../../src/transfer/bytes.ts';
import { Fields, idOf, packet, readPacket, TYPE, typeOf, withId, type Field } from '../../../src/transfer/sftp-wire.ts';
import { begin, outcomeOf, soon, type Setting } from './fixture.ts';
import { request } from './table-server.ts';

export type Request = [type: number | string, ...fields: Field[]];

/** A status with hopgate's message, if it is hopgate's; the names of a listing; data; or else the type. */
export function gist(reply: Buffer): string {
  const fields = new Fields(reply);
  if (typeOf(reply) === TYPE.data) return fields.bytes();
  if (typeOf(reply) === TYPE.name) return String(fields.entries().map(({ name }) => name));
  if (typeOf(reply) !== TYPE.status) return `type ${typeOf(reply)}`;
  const [status, message] = [fields.uint32(), fields.text()];
  if (status === 0) return 'ok';
  return message.startsWith('hopgate: ') ? `${status} ${message.slice(9)}` : String(status);
}

export async function openSftp(setting: Setting = {}) {
  const session = begin('internal-sftp', setting);
  const replies = new ByteReader(session.stdout);
  void session.ending.then(() => session.stdout.end());

  const outcome = async (): Promise<string> => outcomeOf(await soon(session.ending));
  const next = async (): Promise<Buffer> => {
    const reply = await soon(readPacket(replies));
    if (!reply) throw new Error(await outcome());
    return reply;
  };
  const send = async (...what: Request): Promise<Buffer> => {
    session.stdin.write(withId(request(...what), 7777));
    const reply = await next();
    if (idOf(reply) !== 7777) throw new Error('the reply is to another request');
    return reply;
  };
  session.stdin.write(packet(TYPE.init, 3, []));
  return {
    ...session,
    version: await next(),
    next,
    outcome,
    ask: async (...what: Request) => gist(await send(...what)),
    /** Returns the handle. */
    open: async (path: string, flags?: number) =>
      new Fields(await (flags === undefined ? send(TYPE.opendir, path) : send(TYPE.open, path, flags, 0))).bytes(),
  };
}
