import { expect, it } from 'vitest';
import { sedSecrets } from '../../../src/secrets/in-sed.ts';

const FILE = 'port = 8080\ntls = on\nuser = deploy\ndb_password = hunter2.old\nsmtp_pass = CHANGEME\n';

it.each([
  ['sed -i s/hunter2.old/Tr0ub4dor/ f', ['hunter2.old', 'Tr0ub4dor']],
  [String.raw`sed -i 's|hunter2\.old$|Tr0ub\&4dor|g' f`, [String.raw`hunter2\.old$`, String.raw`Tr0ub\&4dor`]],
  ["sed -i -e s/8080/9090/ -e 's/= hunter2.old/= Tr0ub4dor/' f", ['hunter2.old', 'Tr0ub4dor']],
  ['sed -i s/hunter2.old/pässw0rd9/ f', ['hunter2.old', 'pässw0rd9']],
  ["perl -pi -e 's/hunter2.old/Tr0ub4dor/' f", ['hunter2.old', 'Tr0ub4dor']],
  ['sed -i s/8080/9090/ f', []],
  ['sed -i s/deploy/www-data/ f', []],
  ['sed -i s/hunter2.not/Tr0ub4dor/ f', []],
  ['echo hunter2.old', []],
])('%s has the secrets %j', (command, secrets) => {
  expect(sedSecrets(command, ['', FILE])).toEqual(secrets);
});

it('finds the password that takes the place of a placeholder', () => {
  expect(sedSecrets('sed -i s/CHANGEME/Tr0ub4dor/ f', [FILE])).toContain('Tr0ub4dor');
});

it('does not let the file grow without bound', () => {
  const command = `sed -i ${`-e s/a/${'a'.repeat(50)}/g `.repeat(64)} f`;
  expect(sedSecrets(command, ['a'.repeat(10_000)])).toEqual([]);
});
