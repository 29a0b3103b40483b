import { finished } from 'node:stream/promises';
import { expect, test } from 'vitest';
import { Channel } from '../../../src/transport/channel.ts';
import { MSG } from '../../../src/transport/messages.ts';

test('a channel whose streams are discarded sends no more input, and no EOF that would pass a part for the whole', async () => {
  const sent: (number | undefined)[] = [];
  const sink = { congested: false, send: (head: Buffer) => sent.push(head[0]), awaitRoom: () => undefined };
  const channel = new Channel(sink, { id: 0, window: 9, maxData: 1024 }, () => undefined);
  channel.output.end('rm -r /srv/app/tmp');
  channel.discardStreams();
  await finished(channel.output);
  channel.eof();
  channel.notify('signal', 'KILL');
  expect(sent).toEqual([MSG.data, MSG.windowAdjust, MSG.request]);
});
