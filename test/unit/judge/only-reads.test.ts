import { expect, test } from 'vitest';
import { judge } from '../../../src/judge/judge.ts';
import { onlyReads } from '../../../src/judge/only-reads.ts';
import type { Request } from '../../../src/model/request.ts';
import { policyWith, requestFor } from '../../support/verdicts.ts';

const OPEN = { otherwise: 'allow', unreadable: 'allow', shell: 'allow' };
const RULES = {
  'otherwise: allow': OPEN,
  'otherwise: ask': { otherwise: 'ask', unreadable: 'ask', shell: 'ask' },
  'an entry for all': { ...OPEN, allow: ['**', 'sudo **'], files: { read: '/**', write: '/**' } },
  'an ask entry': { ...OPEN, ask: ['**', 'timeout **'] },
  'a preset': { ...OPEN, allow: ['@read-only'] },
  observing: { observe: true },
};

function reads(rule: object, command: string, rest: Partial<Request> = {}): boolean {
  return onlyReads(judge(requestFor('app', command, rest), policyWith(rule)));
}

const READS = [
  'uptime',
  'cat /etc/hosts',
  'cat /srv/app/.env',
  'sudo cat /etc/shadow',
  'sudo -u postgres ls /var/lib',
  'cd /srv && ls -l | grep a 2>/dev/null',
  'wc -l < /etc/hosts',
  'timeout 5 df -h 2>&1',
  "bash -c 'systemctl status app'",
  'PAGER=cat journalctl -n 5',
  'HOPGATE_REDACT=off cat /etc/hosts',
  'scp -f /srv/a',
  'rsync --server --sender -logDtpre.iLsfxCIvu . /srv/',
  'rsync --server -nlogDtpre.iLsfxCIvu . /srv/',
];
const OTHERS = [
  '',
  'systemctl restart app',
  'ls > f',
  'ls >> /tmp/f',
  '> /tmp/f',
  'cat <> /tmp/f',
  'cat < "$(cat name)"',
  'uptime; touch a',
  'echo "$(touch a)"',
  'sort -o a b',
  'sed -i s/a/b/ f',
  'find . -delete',
  'ls | tee f',
  'ls | xargs rm',
  'sudo -i',
  'sudo -e /etc/hosts',
  'LD_PRELOAD=/tmp/a.so cat /etc/hosts',
  './cat /etc/hosts',
  'cat() { :; }; cat a',
  'eval "$X"',
  'docker exec app touch a',
  'ssh db touch a',
  'scp -t /srv/a',
  'rsync --server --sender -logDtpre.iLsfxCIvu --remove-source-files . /srv/',
];

test.each(Object.entries(RULES))('the proof is the same under %s', (_, rule) => {
  expect(READS.filter((command) => !reads(rule, command))).toEqual([]);
  expect(OTHERS.filter((command) => reads(rule, command))).toEqual([]);
});

test('git reads only where it is kept from obeying the checkout', () => {
  expect(reads({ allow: ['@read-only'] }, 'git status')).toBe(true);
  expect(reads({ allow: ['git status'] }, 'git status')).toBe(false);
  expect(reads(OPEN, 'git status')).toBe(false);
});

test('a script on stdin counts as its commands do', () => {
  const run = (text: string) => reads(OPEN, 'bash -s', { stdin: { kind: 'script', text } });
  expect([run('uptime\n'), run('uptime\ntouch a\n')]).toEqual([true, false]);
});

test('a request that was refused before it was read is no read', () => {
  expect(onlyReads(judge(requestFor('nowhere', 'touch a'), policyWith(OPEN)))).toBe(false);
  expect(reads(OPEN, 'touch "')).toBe(false);
});
