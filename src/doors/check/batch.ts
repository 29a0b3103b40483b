import type { Readable, Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { Limits } from '../../model/limits.ts';
import { Refusal } from '../../model/reasons.ts';
import { decodeUtf8 } from '../../model/text.ts';

const NEWLINE = 0x0a;

/** Room for the longest command with each byte written as `\u00XX`, and for other fields. */
export function longestLine(limits: Limits): number {
  return 6 * limits.commandBytes + 1024 * 1024;
}

/**
 * Writes one answer for each line, as soon as the line is whole. A line longer than `limit` is cut just past it, so that
 * memory stays bounded and `answer` can still tell.
 */
export async function answerLines(
  input: Readable,
  output: Writable,
  limit: number,
  answer: (line: Buffer) => string,
): Promise<void> {
  let pieces: Buffer[] = [];
  let size = 0;
  const keep = (piece: Buffer): void => {
    if (size <= limit) pieces.push(piece);
    size += piece.length;
  };
  const finish = (): string => {
    const [first] = pieces;
    const line = first?.length === size && size <= limit ? first : Buffer.concat(pieces, Math.min(size, limit + 1));
    [pieces, size] = [[], 0];
    return answer(line);
  };

  async function* answers(chunks: AsyncIterable<Buffer>): AsyncGenerator<string> {
    for await (const chunk of chunks) {
      let [text, start] = ['', 0];
      for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
        keep(chunk.subarray(start, end));
        text += finish();
        start = end + 1;
      }
      keep(chunk.subarray(start));
      if (text !== '') yield text;
    }
    if (size > 0) yield finish();
  }

  try {
    await pipeline(input, answers, output, { end: false });
  } catch (error) {
    // The reader has seen enough, as with `| head`.
    if ((error as NodeJS.ErrnoException).code !== 'EPIPE') throw error;
  }
}

/** The command in a `{"command": "..."}` line. Throws a Refusal for any other line. */
export function commandIn(line: Buffer, limit: number): string {
  if (line.length > limit) throw new Refusal('limit-exceeded', `the line is longer than ${limit} bytes`);
  const value = parseJson(decodeUtf8(line, 'the line').replace(/^\ufeff/, ''));
  const command = typeof value === 'object' && value !== null && 'command' in value ? value.command : undefined;
  if (typeof command !== 'string') throw malformed('the line has no "command" that is a string');
  if (/\p{Surrogate}/u.test(command)) throw malformed('the command has half a surrogate pair, which is not UTF-8');
  return command;
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw malformed(text.trim() === '' ? 'the line is blank' : 'the line is not JSON');
  }
}

function malformed(message: string): Refusal {
  return new Refusal('bad-encoding', message, { try: '{"command": "ssh HOST COMMAND"}' });
}
