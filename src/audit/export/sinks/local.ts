import { constants } from 'node:fs';
import { open, type FileHandle } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { eachLineOf, encodeAll } from './truncate.ts';
import type { Item, SinkTransport, Sink } from './transport.ts';

const { O_APPEND, O_CREAT, O_NOFOLLOW, O_NONBLOCK, O_RDWR } = constants;

function allLinesOf(items: readonly Item[], { format, maxBytes }: Sink): Promise<string[]> {
  return encodeAll(items, (item) => eachLineOf(item, format, maxBytes));
}

function textOf(lines: readonly string[]): string {
  return `${lines.join('\n')}\n`;
}

async function endsMidLine(file: FileHandle, size: number): Promise<boolean> {
  return size > 0 && String((await file.read(Buffer.alloc(1), 0, 1, size - 1)).buffer) !== '\n';
}

/** The file is opened anew for each batch, so it can be rotated by renaming. */
export function fileTransport(sink: Sink): SinkTransport {
  return {
    async send(items) {
      const lines = await allLinesOf(items, sink);
      const file = await open(sink.destination, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK, 0o600);
      try {
        const stat = await file.stat();
        if (!stat.isFile()) throw new Error(`${sink.destination} is not a regular file`);
        await file.appendFile(((await endsMidLine(file, stat.size)) ? '\n' : '') + textOf(lines));
        await file.datasync();
      } finally {
        await file.close();
      }
    },
    close: () => undefined,
  };
}

/** When stdout may take more lines. All sinks share it, since journald counts by service. */
let stdoutFreeAt = 0;

function print(text: string): Promise<void> {
  return new Promise((resolve, reject) => {
    process.stdout.write(text, (error) => {
      if (error) reject(error);
      else resolve();
    });
  });
}

/**
 * journald drops what passes its rate limit, and does not tell the writer. The pace is even, with no burst of more than
 * a second's lines, because the process after a restart cannot know how much of the limit is spent.
 */
export function stdoutTransport(sink: Sink): SinkTransport {
  // `print` gets the error. Without a listener it would also end the process.
  if (process.stdout.listenerCount('error') === 0) process.stdout.on('error', () => undefined);
  const { linesPerSecond = Infinity } = sink;
  let closing = new AbortController();
  return {
    async send(items) {
      const { signal } = closing;
      const lines = await allLinesOf(items, sink);
      while (lines.length > 0) {
        const burst = lines.splice(0, linesPerSecond);
        const now = performance.now();
        const waitMs = Math.max(stdoutFreeAt - now, 0);
        stdoutFreeAt = now + waitMs + (burst.length * 1000) / linesPerSecond;
        await sleep(waitMs, undefined, { signal });
        await print(textOf(burst));
      }
    },
    close() {
      closing.abort();
      closing = new AbortController();
    },
  };
}
