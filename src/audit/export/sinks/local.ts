import { constants } from 'node:fs';
import { open, type FileHandle } from 'node:fs/promises';
import { linesOf } from './truncate.ts';
import type { Item, SinkTransport, Sink } from './transport.ts';

const { O_APPEND, O_CREAT, O_NOFOLLOW, O_NONBLOCK, O_RDWR } = constants;

function textOf(items: readonly Item[], { format, maxBytes }: Sink): string {
  return `${items.flatMap((item) => linesOf(item, format, maxBytes)).join('\n')}\n`;
}

async function endsMidLine(file: FileHandle, size: number): Promise<boolean> {
  return size > 0 && String((await file.read(Buffer.alloc(1), 0, 1, size - 1)).buffer) !== '\n';
}

/** The file is opened anew for each batch, so it can be rotated by renaming. */
export function fileTransport(sink: Sink): SinkTransport {
  return {
    async send(items) {
      const file = await open(sink.destination, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK, 0o600);
      try {
        const stat = await file.stat();
        if (!stat.isFile()) throw new Error(`${sink.destination} is not a regular file`);
        await file.appendFile(((await endsMidLine(file, stat.size)) ? '\n' : '') + textOf(items, sink));
        await file.datasync();
      } finally {
        await file.close();
      }
    },
    close: () => undefined,
  };
}

export function stdoutTransport(sink: Sink): SinkTransport {
  // The callback below gets the error. Without a listener it would also end the process.
  if (process.stdout.listenerCount('error') === 0) process.stdout.on('error', () => undefined);
  return {
    send: (items) =>
      new Promise((resolve, reject) => {
        process.stdout.write(textOf(items, sink), (error) => {
          if (error) reject(error);
          else resolve();
        });
      }),
    close: () => undefined,
  };
}
