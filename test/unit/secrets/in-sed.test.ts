import { expect, it } from 'vitest';
import { hideKnown, sedSecrets } from '../../../src/secrets/in-sed.ts';
import { maskSecrets } from '../../../src/secrets/mask.ts';
import { policyWith } from '../../support/verdicts.ts';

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

it.each([
  ['old.pw1x', String.raw`sed -i 's/old\.pw1x/new\&pw2x/' f`, String.raw`sed -i 's/@\.@/@\&@/' f`],
  ['ab/cd+pw7x', String.raw`sed -i 's/ab\/cd+pw7x/ef\/gh+pw8x/' f`, String.raw`sed -i 's/@\/@/@\/@/' f`],
  ['Pa$$w0rd1', String.raw`sed -i 's/Pa\$\$w0rd1/Ne$$w0rd2/' f`, String.raw`sed -i 's/@\$\$@/@$$@/' f`],
  ['gehéim123', "sed -i 's/gehéim123/nöuveau45/' f", "sed -i 's/@é@/@ö@/' f"],
  ['hunter2old', String.raw`sed -i 's/\bhunter2old\b/tr0ub4dor/' f`, String.raw`sed -i 's/\b@\b/@/' f`],
  ['tr0ub4dor', "sed -i 's/= hunter2old/= tr0ub4dor/' f", "sed -i 's/= @/= @/' f"],
  ['hunter2old', 'sed -i s/hunter2old/tr0ub4dor/ f; app login tr0ub4dor', 'sed -i s/@/@/ f; app login @'],
  ['touch', 'sed -i s/touch/other/ f; touch /x', 'sed -i s/@/@/ f; touch /x'],
  ['release2', 'sed -i s/release2/other/ f; rm -r /srv/release2/a', 'sed -i s/@/@/ f; rm -r /srv/release2/a'],
])('with the password %s, %s is recorded and kept as %s', (password, command, expected) => {
  const known = sedSecrets(command, [Buffer.from(`password = ${password}\n`).toString('latin1')]);
  const masked = expected.replaceAll('@', '%MASKED%');
  expect([maskSecrets({ command, known }, policyWith({}).ssh)?.command, hideKnown(command, known)]).toEqual([
    masked,
    masked,
  ]);
});
