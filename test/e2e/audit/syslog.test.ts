import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { openAuditLog, type AuditLog } from '../../../src/audit/log.ts';
import { tempFolder } from '../../support/paths.ts';
import { start, waitUntil } from '../../support/process.ts';
import { decision } from '../../unit/audit/records.ts';

/** Node has no datagram sockets. This prints each message on a line, cut at 8 KiB as rsyslog would. */
const RECEIVER = `
  use Socket; $| = 1;
  socket(S, AF_UNIX, SOCK_DGRAM, 0) and bind(S, sockaddr_un($ARGV[0])) or die $!;
  shutdown(S, 0) if $ARGV[1];
  print "ready\\n";
  $ARGV[1] and sleep 60;
  print "$m\\n" while defined recv(S, $m, 8096, 0);`;

async function listen({ deaf = false } = {}): Promise<{ log: AuditLog; messages: () => string[] }> {
  const socket = join(tempFolder(), 'log');
  const receiver = start('perl', ['-e', RECEIVER, socket, deaf ? '1' : '0']);
  onTestFinished(() => void receiver.child.kill());
  await waitUntil('it listens', () => receiver.stdout() !== '');
  return {
    log: openAuditLog({ syslog: { socket, facility: 'local3' } }),
    messages: () => receiver.stdout().split('\n').slice(1, -1),
  };
}

const body = (message = ''): unknown => JSON.parse(message.slice(message.indexOf('{')));

test('a record is one message, with the facility and the tag', async () => {
  const { log, messages } = await listen();
  const record = decision('A', `echo é\n<0>forged ${'x'.repeat(5000)}`);
  log.write(record);
  await waitUntil('it arrives', () => messages().length > 0);
  expect(messages()).toEqual([expect.stringMatching(/^<158>.* hopgate: \{/)]);
  expect(body(messages()[0])).toMatchObject(record);
});

test('a long record arrives whole, in numbered parts', async () => {
  const { log, messages } = await listen();
  const record = decision('A', '"\\😀'.repeat(1000) + '"'.repeat(4000));
  log.write(record);
  const parts = (): { part: number; parts: number; data: string }[] => messages().map(body) as ReturnType<typeof parts>;
  await waitUntil('all arrive', () => parts().length === parts()[0]?.parts);
  expect(parts()).toMatchObject(parts().map((_, index) => ({ event: 'part', requestId: 'A', part: index + 1 })));
  expect(body(parts().reduce((json, { data }) => json + data, ''))).toMatchObject(record);
});

test('a socket that takes no messages is a failure', async () => {
  const { log } = await listen({ deaf: true });
  expect(() => {
    log.write(decision('A', 'true'));
  }).toThrow(/cannot write the decision record to syslog/);
});
