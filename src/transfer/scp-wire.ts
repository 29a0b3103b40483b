import { Refusal } from '../model/reasons.ts';
import { showPath } from '../policy/file-scope.ts';
import type { ByteReader } from './bytes.ts';

/* The protocol of `scp -O`. The sender writes one record to a line, and waits for an answer to each. */

export interface FileHeader {
  readonly kind: 'file' | 'folder';
  readonly mode: number;
  readonly size: number;
  readonly name: string;
}

export type ScpRecord = FileHeader | { readonly kind: 'times' | 'leave' | 'complaint'; readonly line: Buffer };

const MAX_LINE = 8192;

/** scp cuts a line at 2047 bytes and takes the rest for the next record, so all that we send stays well under that. */
const MAX_ERROR_BYTES = 1000;
const MAX_NAME = 1024;

export const OK = Buffer.of(0);

function malformed(what: string): Refusal {
  return new Refusal('transfer-denied', `scp's protocol was broken by ${showPath(what.slice(0, 200))}`);
}

async function readLine(from: ByteReader, first: number): Promise<Buffer> {
  const bytes = [first];
  while (bytes.at(-1) !== 0x0a) {
    if (bytes.push(await from.byte()) > MAX_LINE) throw malformed('a line that does not end');
  }
  return Buffer.from(bytes);
}

function complaintLine(first: number, text: Buffer): Buffer {
  const kept = text.filter((byte) => byte !== 0 && byte !== 0x0a).subarray(0, MAX_ERROR_BYTES);
  return Buffer.concat([Buffer.of(first), kept, Buffer.of(0x0a)]);
}

/** A zero byte, or a line that says what went wrong. */
export async function readAnswer(from: ByteReader): Promise<Buffer> {
  const first = await from.byte();
  if (first > 2) throw malformed('an answer that is neither yes nor no');
  if (first === 0) return OK;
  return complaintLine(first, (await readLine(from, first)).subarray(1));
}

/** The words of an answer or a complaint. Undefined for a yes. */
export function wordsOf(line: Buffer): string | undefined {
  return line === OK ? undefined : line.toString('latin1', 1, line.length - 1);
}

export async function readRecord(from: ByteReader): Promise<ScpRecord> {
  const first = await from.byte();
  const line = await readLine(from, first);
  const text = line.toString('latin1', 0, line.length - 1);
  if (first === 1 || first === 2) return { kind: 'complaint', line: complaintLine(first, line.subarray(1)) };
  if (text === 'E') return { kind: 'leave', line };
  if (/^T\d{1,18} \d{1,6} \d{1,18} \d{1,6}$/.test(text)) return { kind: 'times', line };
  const [, letter, mode = '', size, name] = /^([CD])([0-7]{4}) (\d{1,15}) (.*)$/s.exec(text) ?? [];
  if (name === undefined) throw malformed(`the line "${text}"`);
  if (name.length > MAX_NAME) throw malformed(`a name of more than ${MAX_NAME} bytes`);
  if (/^\.{0,2}$|[/\0]/.test(name)) throw malformed(`the name "${name}", which is not that of one file`);
  return { kind: letter === 'C' ? 'file' : 'folder', mode: parseInt(mode, 8), size: Number(size), name };
}

export function headerLine({ kind, mode, size, name }: FileHeader): Buffer {
  return Buffer.from(`${kind === 'file' ? 'C' : 'D'}${mode.toString(8).padStart(4, '0')} ${size} ${name}\n`, 'latin1');
}

/** The other end prints it, skips the file and goes on. */
export function scpError(message: string): Buffer {
  return complaintLine(1, Buffer.from(message));
}
