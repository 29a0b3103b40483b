import { open } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import { Refusal } from '../model/reasons.ts';
import { ByteReader, UnexpectedEnd } from '../transfer/bytes.ts';
import { measurePack, type PackLimits } from './pack.ts';
import { pause } from './pause.ts';
import { Spool } from './spool.ts';

/** Room for a thousand refs of ordinary length. */
const MAX_COMMAND_BYTES = 1024 * 1024;

/** A pack follows the commands unless all of them delete. */
const WRITES_REF = /^[\da-f]{40,64} 0*[1-9a-f][\da-f]* /i;

export interface UploadLimits extends PackLimits {
  readonly packBytes: number;
}

/** Takes the pkt-lines up to the first flush, and tells whether a pack follows. */
async function takeCommands(spool: Spool): Promise<boolean> {
  for (let hasPack = false; ;) {
    await pause();
    await spool.need(4);
    const digits = spool.take(4).toString('latin1');
    const size = /^[\da-f]{4}$/i.test(digits) ? parseInt(digits, 16) : 0;
    // git names the fault if this is no flush.
    if (size < 4) return hasPack && digits === '0000';
    if (spool.taken + size > MAX_COMMAND_BYTES)
      throw new Refusal('limit-exceeded', 'the list of refs is too long (limits.refsPerPush)');
    await spool.need(size - 4);
    const line = spool.take(size - 4).toString('latin1', 0, 130);
    hasPack ||= WRITES_REF.test(line);
  }
}

/**
 * Stores a client's commands and pack in a file, which holds only bytes that were measured. No git runs meanwhile, so a
 * slow client keeps nobody waiting.
 */
export async function storeUpload(
  stdin: Readable,
  path: string,
  limits: UploadLimits,
  signal: AbortSignal,
): Promise<{ bytes: number; large: boolean }> {
  const file = await open(path, 'wx', 0o600);
  const reader = new ByteReader(stdin);
  const close = (): void => {
    reader.close();
  };
  signal.addEventListener('abort', close);
  try {
    signal.throwIfAborted();
    const spool = new Spool(reader, file, limits.account, limits.packBytes);
    const large = (await takeCommands(spool)) && (await measurePack(spool, limits));
    await file.truncate(spool.taken);
    return { bytes: spool.taken, large };
  } catch (error) {
    signal.throwIfAborted();
    if (!(error instanceof UnexpectedEnd)) throw error;
    if (reader.count === 0) return { bytes: 0, large: false };
    throw new Refusal('push-invalid', 'the push ends in the middle', { try: 'push again' });
  } finally {
    signal.removeEventListener('abort', close);
    close();
    stdin.resume();
    await file.close();
  }
}
