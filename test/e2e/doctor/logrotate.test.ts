import { expect, test } from 'vitest';
import { DoctorFixture } from './fixture.ts';

test('copytruncate is a hole, in the stanza or before it, and the fix closes it', async () => {
  for (const [global, own] of [
    ['copytruncate', 'daily'],
    ['weekly', 'copytruncate'],
  ]) {
    const fixture = new DoctorFixture();
    fixture.write('logrotate.conf', `${global}\ninclude ${fixture.path('logrotate.d')}\n`);
    fixture.write('logrotate.d/hopgate', `${fixture.path('log')}/*.jsonl {\n  ${own}\n}\n`);
    const args = [...fixture.loginArgs, '--logrotate-config', fixture.path('logrotate.conf')];
    await fixture.expectCured(['logrotate-copytruncate'], args);
  }
});

test('a configuration that was named must exist', async () => {
  const fixture = new DoctorFixture();
  const { status, stderr } = await fixture.run(['--logrotate-config', fixture.path('none')]);
  expect([status, stderr]).toEqual([64, expect.stringContaining('does not exist')]);
});
