import { expect, test } from 'vitest';
import { openAuditLog, type AuditLog } from '../../../src/audit/log.ts';
import { SyslogQueue } from '../../../src/audit/syslog-queue.ts';
import { waitUntil } from '../../support/process.ts';
import { startSyslog } from '../../support/syslog.ts';
import { decision } from '../../unit/audit/records.ts';

async function listen(options = {}): Promise<{ log: AuditLog; messages: () => string[] }> {
  const { socket, messages } = await startSyslog(options);
  return { log: openAuditLog({ syslog: new SyslogQueue({ socket, facility: 'local3' }, 2 ** 20) }), messages };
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
  log.write(decision('A', 'true'));
  await expect(log.sync()).rejects.toMatchObject({ reason: { code: 'audit-failed' } });
});
