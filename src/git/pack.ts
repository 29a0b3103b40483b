// Reads the sizes that a pack states, and holds its compressed data to them. What the objects say is left to git.
// The format is that of gitformat-pack(5).
import { createInflate, inflateSync, type Inflate } from 'node:zlib';
import { Refusal } from '../model/reasons.ts';
import type { Account } from './budget.ts';
import { pause } from './pause.ts';
import type { Spool } from './spool.ts';
import { outOfMemory } from './turns.ts';

const MIB = 1024 * 1024;
const [BLOB, OFFSET_DELTA, ID_DELTA] = [3, 6, 7];

/** git's memory beside the objects that it holds, and its memory for each object of a pack. */
const [GIT_ITSELF, PER_OBJECT] = [24 * MIB, 400];

/** A pack within all of these is worked on in small turns. */
const SMALL = { objects: 10_000, largest: 4 * MIB, inflated: 64 * MIB };

/** An object up to this size is inflated on the spot, which is many times quicker than a stream. */
const AT_ONCE = 256 * 1024;
/** A delta starts with two sizes. */
const START_BYTES = 20;

/** git streams a file that comes whole, and a client makes no delta of a file over this threshold. */
const SEND_WHOLE = 'send large files whole: git -c core.bigFileThreshold=8m push --no-thin';

export interface PackLimits {
  readonly account: Account;
  /** limits.gitMemoryBytes */
  readonly memory: number;
  /** The length of an object id, in bytes. */
  readonly idBytes: number;
}

function damaged(why: string): Refusal {
  return new Refusal('push-invalid', `the pack is damaged: ${why}`, { try: 'git fsck, and push again' });
}

/** Seven bits to a byte, the lowest first, for as long as a byte's top bit is set. */
function numberAt(bytes: Buffer, start: number): [value: number, end: number] {
  let value = 0;
  for (const [at, byte] of bytes.subarray(start, start + 8).entries()) {
    value += (byte & 0x7f) * 128 ** at;
    if (byte < 0x80) return [value, start + at + 1];
  }
  throw damaged('a number has no end');
}

/** Takes one zlib stream of `size` bytes from the spool, and returns how its content starts. */
async function inflate(spool: Spool, size: number): Promise<Buffer> {
  if (size <= AT_ONCE) {
    try {
      const options = { info: true, maxOutputLength: size + 1, chunkSize: Math.max(64, size + 1) };
      const { buffer, engine } = inflateSync(spool.unread, options) as unknown as { buffer: Buffer; engine: Inflate };
      if (buffer.length === size) {
        spool.take(engine.bytesWritten);
        return buffer;
      }
    } catch {
      // The rest has not arrived, or the stream below finds the same fault.
    }
  }
  const stream = createInflate({ chunkSize: 64 * 1024 });
  let [start, length] = [Buffer.alloc(0), 0];
  stream.on('data', (chunk: Buffer) => {
    if (length < START_BYTES) start = Buffer.concat([start, chunk.subarray(0, START_BYTES)]);
    if ((length += chunk.length) > size) stream.destroy(new Error('an object is longer than it says'));
  });
  try {
    // zlib leaves input over only at its stream's end, and a pack has more after each object.
    do {
      await spool.need(1);
      const before = stream.bytesWritten;
      await new Promise<void>((resolve, reject) => {
        stream.removeAllListeners('error').on('error', (error) => {
          reject(damaged(error.message));
        });
        stream.write(spool.unread, (error) => {
          if (!error && !stream.destroyed) resolve();
        });
      });
      spool.take(stream.bytesWritten - before);
    } while (spool.unread.length === 0);
    // The last output may still be on its way.
    while (stream.read() !== null);
  } finally {
    stream.destroy();
  }
  if (length !== size) throw damaged('an object is not as long as it says');
  return start;
}

/** Takes a pack from the spool, and tells whether it is large. Throws a Refusal as soon as it passes a limit. */
export async function measurePack(spool: Spool, { account, memory, idBytes }: PackLimits): Promise<boolean> {
  await spool.need(12);
  const header = spool.take(12);
  if (header.toString('latin1', 0, 4) !== 'PACK') throw damaged('it does not start as a pack does');
  const objects = header.readUInt32BE(8);
  if (objects * PER_OBJECT > memory) throw outOfMemory(`${objects} objects take`, memory);

  let [largest, inflated] = [0, 0];
  const count = (size: number, spent = size, isStreamed = false): void => {
    // To apply a delta git holds both the old and the new object.
    if (!isStreamed && 2 * size + GIT_ITSELF > memory)
      throw outOfMemory(`a delta or other object of ${size} bytes takes`, memory, SEND_WHOLE);
    account.spend('inflatedBytes', spent);
    [largest, inflated] = [Math.max(largest, size), inflated + spent];
  };
  for (let left = objects; left > 0; left--) {
    await pause();
    // The checksum at the end of the pack leaves this much after the start of any object.
    await spool.need(20);
    const first = spool.take(1).readUInt8();
    const [type, [high, length]] = [(first >> 4) & 7, first < 0x80 ? [0, 0] : numberAt(spool.unread, 0)];
    const size = high * 16 + (first & 15);
    spool.take(length);
    count(size, size, type === BLOB);
    if (type === OFFSET_DELTA) spool.take(numberAt(spool.unread, 0)[1]);
    if (type === ID_DELTA) {
      await spool.need(idBytes);
      spool.take(idBytes);
    }
    const start = await inflate(spool, size);
    if (type !== OFFSET_DELTA && type !== ID_DELTA) continue;
    const [base, next] = numberAt(start, 0);
    // A base that is named by its id may be in the mirror, and git then copies it into the pack.
    count(base, type === ID_DELTA ? base : 0);
    count(numberAt(start, next)[0]);
  }
  await spool.need(idBytes);
  spool.take(idBytes);
  return objects > SMALL.objects || largest > SMALL.largest || inflated > SMALL.inflated;
}
