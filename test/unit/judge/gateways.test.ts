import { describe, expect, it } from 'vitest';
import { judge } from '../../../src/judge/judge.ts';
import { outcome, policyWith, requestFor } from '../../support/verdicts.ts';
import { DIALLED, said } from './said.ts';

const SETTINGS = {
  targets: { app: { host: 'app.example', user: 'deploy', ...DIALLED }, side: { host: 'side', user: 'deploy' } },
  gateways: [
    { host: 'gw', port: 2222, kind: 'proxy' },
    { host: '2001:db8::1', user: 'me', aliases: 'six' },
    { host: 'bastion', kind: 'bastion' },
    { host: 'plain' },
  ],
};
const files = { read: '/log/**', write: '/up/**' };
const policy = (rule: object = {}) => policyWith({ allow: ['id', 'git log'], ask: 'reboot', ...rule }, SETTINGS);
const judged = (command: string, rule?: object) => judge(requestFor(undefined, command), policy(rule));

describe('a hop that misses the gateways', () => {
  const NONE = "is not one of the policy's gateways";
  const ALL = 'gw:2222 or [2001:db8::1]:22 or bastion:22 or plain:22';

  it.each([
    ['ssh -J other app id', `ssh-option-denied: the jump host other ${NONE}`, ALL],
    ['ssh -J you@six app id', `ssh-option-denied: the jump host you@six ${NONE}`, ALL],
    ['hopgate ssh --bastion other app id', `ssh-option-denied: the bastion other ${NONE}`, ALL],
    ['ssh app@gw id', 'port-denied: the gateway gw does not listen on port 22', 'port 2222'],
    ['ssh -p 23 app@gw id', 'port-denied: the gateway gw does not listen on port 23', 'port 2222'],
  ])('%s is explained', (command, reason, instead) => {
    expect(said(policy(), undefined, command)).toBe(`deny ${reason} | at hop 1: ${command} | try ${instead}`);
  });

  it('is refused for its -J where there are none', () => {
    expect(said(policyWith({}), undefined, 'ssh -J other app id')).not.toContain(NONE);
  });
});

describe("the gateway's answer is foreseen", () => {
  it.each<[string, object, string]>([
    ['ssh -J me@six app id', {}, 'allow'],
    ['ssh -J six app id', {}, 'allow'],
    ['ssh -p 2222 app@gw id', {}, 'allow'],
    ['ssh plain ssh app id', {}, 'allow'],
    ['ssh me@plain ssh app id', {}, 'allow'],
    ['ssh me@bastion ssh app id', { targets: ['app', 'local'] }, 'allow'],
    ['ssh me@bastion id', { targets: ['app', 'local'] }, 'deny no-rule'],
    ['ssh -J six app git log', { allow: '@read-only' }, 'allow'],
    ['ssh -tt -J six app git log', { allow: '@read-only' }, 'deny command-unlisted'],
    ['ssh -J six app id "$x"', { unreadable: 'ask' }, 'ask unreadable'],
    ['ssh -J six app ls ~', { allow: 'ls **' }, 'allow'],
    ['ssh -J six app ls *.log', { allow: 'ls **' }, 'deny unreadable'],
    ['ssh -n -J six app sh', { deny: 'sh **' }, 'deny command-denied'],
    ['ssh me@plain id', {}, 'deny no-rule'],
    ['echo reboot | ssh -J six app sh', {}, 'allow'],
    ['scp -J six app:/log/a app:/etc/a .', { files }, 'deny file-denied'],
    ['scp -J six app:/etc/a app:/up/a', { files }, 'deny file-denied'],
    ['scp -J six app:/log/a app:/etc/a', { files }, 'deny file-denied'],
    ['scp -J six a other:/up/a', { files }, 'deny host-denied'],
    [`ssh hopgate ' approve  1'`, {}, 'deny not-approver'],
    [`ssh bastion 'hopgate  approve 1'`, {}, 'deny not-approver'],
  ])('%s under %j: %s', (command, rule, expected) => {
    expect(outcome(policy(rule), undefined, command)).toBe(expected);
  });

  it("with its questions only where nothing but ssh's config leads to it", () => {
    expect(judged('ssh -J six app reboot')).toMatchObject({ verdict: { decision: 'ask' }, approvalNeeds: [] });
    expect(judged('ssh app reboot').approvalNeeds).toMatchObject([{ code: 'command-ask' }]);
  });

  it('with what a rule only observes', () => {
    expect(judged('ssh -J six app w', { observe: true }).verdict).toMatchObject({
      decision: 'allow',
      observed: 'deny',
    });
  });

  it('up to the first refusal', () => {
    expect(judged('ssh -J six -l deploy deploy@app -o User=root -o User=x w').verdict.hops).toHaveLength(1);
  });
});
