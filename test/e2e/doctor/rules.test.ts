import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { Fix } from '../../../src/doctor/finding.ts';
import { checkRules, wayToWrite } from '../../../src/doctor/rules.ts';
import { parsePolicy } from '../../../src/config/load.ts';
import type { Policy } from '../../../src/policy/policy.ts';
import { ROOT } from '../../support/paths.ts';
import { DoctorFixture } from './fixture.ts';

function policyWith(...rules: object[]): Policy {
  const data = {
    version: 1,
    agents: { bot: { keys: [] } },
    targets: { web: { host: 'web-*.example', user: ['a', 'b'] } },
    rules: rules.map((rule, at) => ({ id: `r${at}`, agents: 'bot', targets: ['local', 'web'], ...rule })),
  };
  return parsePolicy(JSON.stringify(data), '/etc/hopgate/policy.yaml');
}

function fixesFor(...rules: object[]): (Fix | undefined)[] {
  return checkRules(policyWith(...rules)).map(({ fix }) => fix);
}

test.for([
  '**',
  '* **',
  'sudo **',
  'python3',
  'python3 **',
  'python3 -c *',
  'python3 -u **',
  'python3.12 *',
  'py* **',
  '/usr/bin/perl -e *',
  '/opt/venv/bin/python **',
  'sudo -u postgres psql **',
  'sudo -u * node **',
  'doas ruby **',
  'psql -d app -c *',
  'bash **',
  'awk *',
  'awk -F: **',
  'sed -n **',
  'git **',
  'git -C /srv/app **',
  'tar -tf **',
  'docker exec app **',
  'kubectl exec **',
  'sudo systemctl **',
  'LD_PRELOAD=*',
  '*=**',
])('%s allows an interpreter', (entry) => {
  expect(fixesFor({ allow: ['uptime', entry] })).toEqual([
    { kind: 'remove', path: ['rules', 'r0', 'allow'], value: entry },
  ]);
});

test.for([
  '@read-only',
  'sudo @read-only',
  'python3 --version',
  'python3 /opt/app/report.py **',
  'python3 -m json.tool **',
  'node -v',
  'bash -c *',
  'env **',
  'xargs **',
  'git log **',
  'git -C /srv/app status **',
  'docker ps **',
  'docker exec app cat /etc/hostname',
  'kubectl get **',
  'sudo systemctl restart *',
  'psql -c "select 1"',
  'npm run test',
  '/opt/tools/* **',
  'grep python3 **',
  'PAGER=cat',
  'APP_*=*',
])('%s does not', (entry) => {
  expect(fixesFor({ allow: [entry] })).toEqual([]);
});

test('what another list or rule takes back is not reported', () => {
  expect(fixesFor({ allow: ['python3 **'] }, { ask: ['python3 **'] })).toEqual([]);
  expect(fixesFor({ allow: ['py* **', '!python **', '!pypy **'] })).toEqual([]);
  expect(fixesFor({ otherwise: 'allow' }, { otherwise: 'deny' })).toEqual([]);
  expect(
    fixesFor({ allow: ['perl **'], targets: 'web' }, { deny: ['perl **'], targets: 'web', users: 'a' }),
  ).toHaveLength(1);
});

test.for(['bastion', 'guarded-host', 'proxy'])('config/%s.yaml is clean', (name) => {
  const policy = parsePolicy(readFileSync(join(ROOT, 'config', `${name}.yaml`), 'utf8'), '/etc/hopgate/policy.yaml');
  expect(checkRules(policy)).toEqual([]);
  for (const agent of policy.agents.keys()) expect(wayToWrite(policy, agent)).toBeUndefined();
});

test.for(['tee -a *', 'cp /srv/a *', 'find /var/log **', 'curl **', 'git log **', 'python3 **'])(
  '%s writes',
  (entry) => {
    expect(wayToWrite(policyWith({ allow: [entry] }), 'bot')).toContain(`"${entry}"`);
  },
);

test('@read-only writes nothing', () => {
  expect(wayToWrite(policyWith({ allow: ['@read-only'], otherwise: 'ask' }), 'bot')).toBeUndefined();
});

test('a rule that observes', () => {
  expect(fixesFor({ observe: true })).toEqual([{ kind: 'set', path: ['rules', 'r0', 'observe'], value: 'false' }]);
  expect(fixesFor({ observe: false })).toEqual([]);
});

test('the fixes close each way in', async () => {
  const fixture = new DoctorFixture();
  const open = { otherwise: 'allow', unreadable: 'allow', shell: 'allow', allow: ['uptime', 'sudo perl **'] };
  fixture.policy.rules = [{ id: 'open', agents: 'bot', targets: 'local', ...open }];
  fixture.policy.audit = { syslog: true };
  expect((await fixture.expectCured(['interpreter-allowed'])).findings).toHaveLength(4);
});
