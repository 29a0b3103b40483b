import { expect, test } from 'vitest';
import { inputWaitMsOf } from '../../../src/judge/input-wait.ts';
import { judge } from '../../../src/judge/judge.ts';
import { onceApproved, redactionOf } from '../../../src/judge/redaction.ts';
import { markerFor } from '../../../src/secrets/marker.ts';
import { outcome, policyWith, requestFor } from '../../support/verdicts.ts';

const PRESET = { allow: ['@read-only'], otherwise: 'ask' };
const NAMED = { allow: ['pg_dump **', 'cat /etc/app.conf', 'ssh db.example **', 'git-upload-pack *', 'rsync **'] };
const judged = (rules: object[], command: string) =>
  judge(requestFor('app', command, { stdin: { kind: 'stream' } }), policyWith(rules));

/** The cause under the rules in either order, since order never matters. */
function cause(rules: object[], command: string, approved = false): string {
  const [first, second] = [rules, rules.toReversed()].map((each) => {
    const found = redactionOf(judged(each, command));
    return (approved ? onceApproved(found) : found)?.kind ?? 'exact';
  });
  expect(second).toBe(first);
  return first ?? '';
}

test.each([
  ['cat app.yml', 'preset'],
  ['git remote -v', 'preset'],
  ['echo password=abc', 'preset'],
  ['timeout 5 sh -c "cat app.yml"', 'preset'],
  ['docker exec app cat app.yml', 'preset'],
  ['ssh db.example cat app.yml', 'preset'],
  ['pg_dump shop; cat app.yml', 'preset'],
  ['pg_dump shop; echo "$(cat app.yml)"', 'preset'],
  ['pg_dump shop; echo "$DB_URL"', 'preset'],
  ['git-upload-pack a; cat app.yml', 'preset'],
  ['cat /etc/app.conf', 'exact'],
  ['pg_dump shop; echo "$(<app.yml)"', 'preset'],
  ['pg_dump shop', 'exact'],
  ['date >&2; command -v pg_dump && pg_dump shop || echo "failed at $(date +%F): $?" >&2', 'exact'],
  ['set -e; cd /srv && test -d a && echo start && pg_dump shop', 'exact'],
  ['ssh db.example pg_dump shop', 'exact'],
])('under a preset and entries, %j is %s', (command, expected) => {
  expect(cause([PRESET, NAMED], command)).toBe(expected);
});

test('what a person approved is exact, and what a grant covers does not make its neighbours so', () => {
  expect(cause([PRESET], 'make; cat app.yml', true)).toBe('exact');
  expect(cause([PRESET], 'make; cat app.yml')).toBe('preset');
  expect(cause([PRESET], 'cd /srv && make')).toBe('exact');
});

test('without a preset nothing is redacted, and a secret store that otherwise lets through is', () => {
  expect(cause([{ otherwise: 'allow' }], 'cat app.yml')).toBe('exact');
  expect(cause([{ ...PRESET, otherwise: 'allow' }], 'make')).toBe('exact');
  expect(cause([{ ...PRESET, otherwise: 'allow' }], 'cat .env')).toBe('preset');
  expect(cause([{ ...PRESET, observe: true }], 'cat .env')).toBe('preset');
});

test.each([
  [[{ ...NAMED, redact: true }], 'pg_dump shop', 'rule'],
  [[{ ...NAMED, redact: true }], 'git-upload-pack a', 'exact'],
  [[{ ...NAMED, redact: true }], 'ssh db.example git-upload-pack a', 'exact'],
  [[{ ...NAMED, redact: true }, PRESET], 'cd /srv && rsync --server --sender -logDtpre.iLsfxCIvu . a', 'exact'],
  [[{ ...NAMED, redact: true }, { allow: ['backup'] }], 'backup', 'exact'],
  [[{ ...NAMED, redact: true }, { otherwise: 'allow' }], 'backup', 'exact'],
  [[{ redact: true }, { allow: ['backup'] }], 'backup', 'rule'],
  [[{ ...PRESET, redact: true }, { otherwise: 'ask' }], 'make', 'rule'],
  [[{ ask: ['make'], redact: true }, PRESET], 'make', 'rule'],
  [[{ unreadable: 'allow', redact: true }], 'eval "$x"', 'rule'],
  [[{ shell: 'allow', redact: true }], 'bash -i </dev/tty', 'rule'],
  [[{ otherwise: 'allow', redact: true }], 'export HOPGATE_REDACT=off; cat app.yml', 'rule'],
  [[{ ...PRESET, redact: false }], 'git log', 'exact'],
  [[{ ...PRESET, files: { read: ['/srv/.env'] }, redact: false }], 'cat </srv/.env', 'exact'],
  [[{ ...PRESET, redact: false }, PRESET], 'cat app.yml', 'exact'],
  [[{ redact: false }, PRESET], 'cat app.yml', 'exact'],
  [[{ ...NAMED, redact: false }, PRESET], 'cat app.yml', 'preset'],
  [[{ ...PRESET, redact: false }, { redact: true }], 'cat app.yml', 'rule'],
])('under %j, %j is %s', (rules, command, expected) => {
  expect(cause(rules, command)).toBe(expected);
  expect(cause(rules, command, true)).toBe(expected === 'rule' ? 'rule' : 'exact');
});

test('HOPGATE_REDACT=off is judged as a variable, and only then gives the original', () => {
  const command = 'export HOPGATE_REDACT=off; cat app.yml';
  expect(outcome(policyWith(PRESET), 'app', command)).toBe('ask secret-store');
  expect(outcome(policyWith({ allow: ['@read-only'] }), 'app', command)).toBe('deny secret-store');
  expect(cause([PRESET, { allow: ['HOPGATE_REDACT=off'] }], command)).toBe('exact');
  expect(cause([PRESET, { allow: ['HOPGATE_REDACT=*'] }], 'HOPGATE_REDACT=on cat app.yml')).toBe('preset');
});

test('a marker denies a command on a target, and is harmless on the agent’s own machine', () => {
  const policy = policyWith({ otherwise: 'allow' });
  const command = `echo ${markerFor('0123abcd')}`;
  expect(outcome(policy, 'app', command)).toBe('deny redaction-marker');
  expect(outcome(policy, undefined, command)).toBe('allow');
});

test.each([
  ['cat', 0],
  ['grep a - | wc -l', 0],
  ['deploy', 10],
  ['cat a >/srv/b', 10],
  ['echo a | tee /srv/a', 10],
  ['dd if=/dev/zero of=/srv/a', 10],
  ['crontab -l >/srv/a', 10],
  ['deploy; cat', 10],
  ['kubectl apply -f -', 1000],
  ['jq .a=1 | sponge /srv/a', 5000],
  ['cat >/srv/a', 5000],
  ['sed s/a/b/ >/srv/a', 5000],
  ['jq .a=1 >b', 5000],
  ['sudo tee /etc/a', 5000],
  ['crontab -', 5000],
])('%j waits %i ms for its input', (command, ms) => {
  const rule = { allow: ['@read-only'], files: { write: ['/srv/**'] }, otherwise: 'allow' };
  expect(inputWaitMsOf(judged([rule], command))).toBe(ms);
});
