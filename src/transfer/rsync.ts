import type { Writable } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { Refusal } from '../model/reasons.ts';
import type { RunResult } from '../model/run-result.ts';
import { deletesExtras, hasOption, removesSources, type RsyncCall } from '../ssh/argv/rsync-server.ts';
import { ByteReader, UnexpectedEnd, send } from './bytes.ts';
import { pathArguments } from './expand.ts';
import type { Guard } from './guard.ts';
import type { TransferIo } from './io.ts';
import { MemoryReservation } from './memory.ts';
import { planDownload } from './rsync-download.ts';
import { readFilters } from './rsync-filters.ts';
import { readFileList, type Dialect } from './rsync-list.ts';
import type { RsyncPlan } from './rsync-plan.ts';
import { planUpload } from './rsync-upload.ts';
import { Cursor, malformedStream, HeldStream } from './rsync-wire.ts';

interface End {
  readonly from: ByteReader;
  readonly to: Writable;
}

/** Writing a record blocks, so other sessions get a turn after this many. */
const RECORDS_AT_ONCE = 1000;

const [OLDEST, NEWEST] = [29, 32];

/** The server's flags, from compat.c. */
const INCREMENTAL = 1 << 0;
const NEGOTIATES = 1 << 7;
const KNOWN_FLAGS = (1 << 9) - 1;

async function relay(length: number, from: End, to: End): Promise<Buffer> {
  const bytes = await from.from.take(length);
  await send(to.to, bytes);
  return bytes;
}

/** A newer rsync is told that its peer speaks the newest version that we read. */
async function relayVersion(from: End, to: End): Promise<number> {
  const bytes = await from.from.take(4);
  const version = bytes.readInt32LE();
  if (version < OLDEST || version > 40)
    throw new Refusal('transfer-denied', `rsync's protocol must be version ${OLDEST} or newer, and this is ${version}`);
  bytes.writeInt32LE(Math.min(version, NEWEST));
  await send(to.to, bytes);
  return Math.min(version, NEWEST);
}

async function relayChoices(count: number, from: End, to: End): Promise<void> {
  for (let left = count; left > 0; left--) {
    const first = (await relay(1, from, to)).readUInt8();
    await relay(first < 0x80 ? first : (first - 0x80) * 256 + (await relay(1, from, to)).readUInt8(), from, to);
  }
}

async function relayHandshake(call: RsyncCall, client: End, server: End): Promise<Dialect> {
  const version = Math.min(...(await Promise.all([relayVersion(client, server), relayVersion(server, client)])));
  let flags = 0;
  if (version >= 30) {
    const first = await relay(1, server, client);
    const rest = await relay(first.readUInt8() < 0x80 ? 0 : 1, server, client);
    flags = first.readUInt8() < 0xc0 ? new Cursor(Buffer.concat([first, rest])).varint() : -1;
    if (flags & (INCREMENTAL | ~KNOWN_FLAGS)) throw malformedStream('features that were not offered');
  }
  const negotiates = (flags & NEGOTIATES) !== 0;
  // One list of checksums each way, and one of compressions. The server then sends its seed.
  const lists = negotiates ? (hasOption(call, '-z') ? 2 : 1) : 0;
  await Promise.all([relayChoices(lists, client, server), relayChoices(lists, server, client)]);
  await relay(4, server, client);
  return { version, negotiates };
}

/** Holds the file list back until each name in it has been judged and recorded, and returns it. */
async function judgeList(
  guard: Guard,
  call: RsyncCall,
  sync: RsyncPlan,
  [client, server]: readonly [End, End],
  memory: MemoryReservation,
): Promise<Buffer> {
  const dialect = await relayHandshake(call, client, server);
  const fromClient = new HeldStream(client.from, dialect.version >= 30 || (call.sends && removesSources(call)), memory);
  const sendsFilters = call.sends || deletesExtras(call) || hasOption(call, '-m');
  const filters = sendsFilters ? await readFilters(fromClient, guard.rules.confined) : [];
  if (call.sends) await send(server.to, fromClient.held);

  const sender = call.sends ? new HeldStream(server.from, true, memory) : fromClient;
  const list = await readFileList(sender, call, dialect).catch(async (error: unknown) => {
    // A server that gives up has sent its reason, which the client should see.
    if (error instanceof UnexpectedEnd && call.sends) await send(client.to, Buffer.concat(sender.messages));
    throw error;
  });
  const operations = await sync.judge(list, filters, memory);
  for (const [index, operation] of hasOption(call, '-n') ? [] : operations.entries()) {
    guard.recordOperation(operation);
    if ((index + 1) % RECORDS_AT_ONCE === 0) await setImmediate();
  }
  return sender.held;
}

export async function runRsync(io: TransferIo, guard: Guard, call: RsyncCall): Promise<RunResult> {
  const sync = await (call.sends ? planDownload : planUpload)(guard, call);
  const program = await io.start({ kind: 'copy', paths: pathArguments(sync.paths), rsyncOptions: sync.options });
  const client = { from: io.input, to: io.output };
  const server = { from: new ByteReader(program.stdout), to: program.stdin };
  // rsync copies nothing until its list has reached the receiver.
  io.started = false;
  const memory = new MemoryReservation(guard.tree.agent);
  try {
    const list = await judgeList(guard, call, sync, [client, server], memory);
    io.started = true;
    await send((call.sends ? client : server).to, list);
  } catch (error) {
    if (!(error instanceof UnexpectedEnd)) throw error;
    // One end has left. Whatever else the server has to say has not been judged.
    program.stdin.end();
    while (!(await server.from.atEnd())) await server.from.some(Infinity);
    return await program.ended;
  } finally {
    memory.release();
  }
  void client.from.passRest(server.to).then(() => server.to.end());
  await server.from.passRest(client.to);
  return program.ended;
}
