import { expect, test } from 'vitest';
import { linkOf } from '../../../src/audit/chain-record.ts';
import { withNumber } from '../../../src/audit/field-order.ts';
import { openAuditLog } from '../../../src/audit/log.ts';
import { chainIn, linesIn } from './chain-fixture.ts';
import { padded } from './records.ts';

test.each([150, 190, 900, 4900, 60_000])(
  'texts of %i characters push no short field of a stored line out',
  (length) => {
    for (const character of ['x', '\u202e', '"', '\u20ac']) {
      const { chain, file } = chainIn();
      const record = padded(character.repeat(length));
      openAuditLog({ file, chain }).write(record);
      chain.signNow?.();
      const bytes = Buffer.from(linesIn(file)[0] ?? '');
      const start = bytes.toString('utf8', 0, 5000);
      expect(start).toMatch(
        /^\{"time":"[^"]+","event":"decision","requestId":"R1","agent":"bot","seq":1,"id":"\w+-1",/,
      );
      for (const text of ['"decision":"deny"', '"target":"app"', '"policyVersion"', '"no-rule"', '"limit-exceeded"'])
        expect(start).toContain(text);
      expect(linkOf(bytes)).toMatchObject(record);
    }
  },
);

test('the list of torn lines comes after the fields of the record', () => {
  expect(withNumber('{"time":"t","decision":"deny"}', '"seq":1,"torn":["a"]')).toBe(
    '{"time":"t","seq":1,"decision":"deny","torn":["a"]',
  );
});
