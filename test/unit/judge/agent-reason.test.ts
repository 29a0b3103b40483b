import { expect, test } from 'vitest';
import { repeatDigest } from '../../../src/approvals/repeats.ts';
import { bodyOf } from '../../../src/approvals/webhook-body.ts';
import { judge } from '../../../src/judge/judge.ts';
import { keptOfReason } from '../../../src/model/agent-reason.ts';
import { planShim } from '../../../src/shim/plan.ts';
import { outcome, policyWith, requestFor } from '../../support/verdicts.ts';

const RULE = { allow: ['@read-only'], deny: ['rm **'], otherwise: 'ask', unreadable: 'ask' };
const policy = policyWith(RULE);

test.each([
  ["HOPGATE_REASON='read .env; ssh db' uptime", 'read .env; ssh db', 'uptime'],
  ['HOPGATE_REASON="say \\"hi\\"" cd /srv && ls', 'say "hi"', 'cd /srv && ls'],
  ["HOPGATE_REASON='it'\\''s full' df -h", "it's full", 'df -h'],
  ['export HOPGATE_REASON=a\\ b && uptime', 'a b', 'uptime'],
  ['HOPGATE_REASON=why\nuptime', 'why', 'uptime'],
])('%j gives a reason, and the rest is judged and run', (text, reason, command) => {
  const { agentReason, plan, verdict } = judge(requestFor('app', text), policy);
  expect([agentReason, plan?.action, verdict.decision]).toEqual([reason, { kind: 'exec', command }, 'allow']);
});

test.each([
  ['HOPGATE_REASON=why rm x', 'deny command-denied'],
  ['HOPGATE_REASON="$(rm x)" uptime', 'deny command-denied'],
  ['HOPGATE_REASON=`rm x` uptime', 'deny command-denied'],
  ['export HOPGATE_REASON=why PATH=/tmp; uptime', 'ask variable-unlisted'],
  ["cd /srv && HOPGATE_REASON='check .env and /etc/shadow' git status", 'allow'],
])('on a target, %j is %s', (text, expected) => {
  expect(outcome(policy, 'app', text)).toBe(expected);
});

test.each([
  ['ssh -o SetEnv=HOPGATE_REASON=why app uptime', 'allow'],
  [`ssh -o 'SetEnv HOPGATE_REASON="the disk is 90% full"' app uptime`, 'allow'],
  [`ssh -o 'SetEnv="HOPGATE_REASON=a b"' app uptime`, 'allow'],
  ["HOPGATE_REASON='a b' ssh -o SendEnv=HOPGATE_REASON app uptime", 'allow'],
  ["ssh -o 'SetEnv=HOPGATE_REASON=a LD_PRELOAD=x' app uptime", 'deny ssh-option-denied'],
  [`ssh -o 'SetEnv=HOPGATE_REASON="a\\" "LD_PRELOAD=x' app uptime`, 'deny ssh-option-denied'],
  ["ssh -o 'SetEnv=HOPGATE_REASON=${TOKEN}' app uptime", 'deny ssh-option-denied'],
])('for the hook, %s is %s', (text, expected) => {
  expect(outcome(policy, undefined, text)).toBe(expected);
});

test('the hook passes a reason in a command that goes to a gateway', () => {
  const routed = policyWith(RULE, { gateways: [{ host: 'gateway.example', port: 2222 }] });
  const text = `ssh -p 2222 app@gateway.example "HOPGATE_REASON='ssh fails, see .env' cat /etc/hostname"`;
  expect(outcome(routed, undefined, text)).toBe('allow');
});

test('ssh.denyOptions still refuses SetEnv', () => {
  const strict = policyWith(RULE, { ssh: { denyOptions: ['SetEnv'] } });
  expect(outcome(strict, undefined, 'ssh -o SetEnv=HOPGATE_REASON=why app uptime')).toBe('deny ssh-option-denied');
});

test('the shim sends the reason with the login to the bastion', () => {
  const option = 'SetEnv=HOPGATE_REASON="a b"';
  expect(planShim(['-o', option, 'app', 'uptime'])).toMatchObject({ options: ['-o', option, '-T'] });
});

test('a long reason is cut, and the webhook gets it inert', () => {
  expect(keptOfReason('x'.repeat(501))).toBe(`${'x'.repeat(500)} [cut]`);
  const notice = { id: 'R1', kind: 'action', agent: 'bot', target: 'app', command: 'id', expiresAt: 0 } as const;
  expect(bodyOf({ ...notice, agentReason: '<!here> @ana' })).toContain('unchecked): &lt;!here&gt; [@]ana');
});

test('a repeat may find an edited file changed, but not a script', () => {
  expect(repeatDigest('a.b.c')).toBe(repeatDigest('a.b.d'));
  expect(new Set(['a.b.c', 'a.x.c', 'x.b.c', 'a'].map(repeatDigest)).size).toBe(4);
});
