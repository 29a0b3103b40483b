import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

/** The far end of an `http` sink, on loopback. */
export async function startReceiver() {
  const lines: string[] = [];
  let toLose = 0;
  const server = createServer((request, response) => {
    text(request).then(
      (body) => {
        if (toLose === 0) {
          lines.push(...body.split('\n').slice(0, -1));
          response.end();
        } else if (toLose-- % 2 === 0) response.writeHead(503).end();
        else response.destroy();
      },
      // The sink sends a batch again if it was cut off.
      () => undefined,
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`,
    /** Every line that it has acknowledged, repeats included. */
    lines,
    /** It keeps none of the next batches, and by turns answers 503 and hangs up. */
    lose: (batches: number): void => void (toLose = batches),
    isUp: (): boolean => toLose === 0,
  };
}
