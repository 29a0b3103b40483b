import { describe, expect, it } from 'vitest';
import { judge } from '../../../src/judge/judge.ts';
import { rulesText } from '../../../src/judge/judgement.ts';
import { parsePolicy } from '../../../src/config/load.ts';
import { outcome, policyWith, requestFor, TARGETS } from '../../support/verdicts.ts';

describe('a rule that observes', () => {
  const rule = { observe: true, allow: 'ls **', ask: 'reboot', deny: 'rm **', files: { deny: '**/.env' } };
  const verdict = (rules: object, command: string) => judge(requestFor('app', command), policyWith(rules)).verdict;

  it.each(['make', 'PAGER=cat ls', 'ls >out', 'ssh db.example ls'])('lets through, and marks: %s', (command) => {
    expect(verdict(rule, command)).toMatchObject({ decision: 'allow', observed: 'deny' });
    expect(verdict({ ...rule, otherwise: 'ask' }, command)).toMatchObject({ decision: 'allow', observed: 'ask' });
    expect(verdict({ ...rule, observe: false }, command).decision).toBe('deny');
  });

  it('marks nothing that would have gone the same way', () => {
    expect(verdict(rule, 'ls')).not.toHaveProperty('observed');
    expect(verdict(rule, 'make; rm x')).not.toHaveProperty('observed');
    expect(verdict([rule, { otherwise: 'allow' }], 'make')).not.toHaveProperty('observed');
    expect(verdict(rule, 'make; reboot')).toMatchObject({ decision: 'ask', observed: 'deny' });
  });

  it.each([
    ['rm x', 'deny command-denied'],
    ['sudo make; sudo rm x', 'deny command-denied'],
    ['reboot', 'ask command-ask'],
    ['cat .env', 'deny file-denied'],
    ['ls >/dev/tcp/a/1', 'deny file-protected'],
    ['ssh -F x db.example ls', 'deny ssh-option-denied'],
    ['ssh other.example ls', 'deny host-denied'],
    ['ls | sh', 'deny unreadable'],
    ['', 'deny interactive-shell'],
  ])('lifts nothing else: %s', (command, expected) => {
    expect(outcome(policyWith(rule), 'app', command)).toBe(expected);
  });

  it('does not lift what another rule states, or reach another target', () => {
    expect(outcome(policyWith([rule, { otherwise: 'deny' }]), 'app', 'make')).toBe('deny command-unlisted');
    expect(outcome(policyWith([{ otherwise: 'ask' }, rule]), 'app', 'make')).toBe('ask command-unlisted');
    const apart = policyWith([{ ...rule, targets: 'app' }, { targets: 'db' }]);
    expect(outcome(apart, 'app', 'ssh db.example make')).toBe('deny command-unlisted');
  });

  it('keeps its reason among any number of others', () => {
    const command = `${Array.from({ length: 50 }, (_, at) => `ls ${at}`).join('; ')}; make`;
    expect(verdict(rule, command).reasons[0]).toMatchObject({ code: 'command-unlisted', rule: 'r0', at: 'app: make' });
  });
});

describe('examples', () => {
  const rule = { allow: 'ls **', ask: 'reboot' };
  const examples = { allow: ['ls -l', 'ls | ls'], ask: 'ls; reboot', deny: ['make', 'ssh -F x db.example'] };

  it('that hold let the policy load, and are no part of what an approval is bound to', () => {
    const bound = (more: object) => rulesText(judge(requestFor('app', 'ls'), policyWith({ ...rule, ...more })));
    expect(bound({ examples })).toBe(bound({}));
  });

  it('that fail name their line, the answer and its cause', () => {
    const text = `version: 1
agents: { bot: {} }
rules:
  - id: ops
    agents: bot
    targets: local
    allow: 'ls **'
    examples:
      allow:
        - ls
        - make
      deny: ls -l
      ask: ['ls "']
`;
    expect(() => parsePolicy(text, 'p.yaml')).toThrow(
      /^p.yaml:11: the example "make" must allow, but is denied for bot on local: no entry.*\np.yaml:12: .*must deny, but is allowed.* in rule ops;.*\np.yaml:13: .*not valid shell.*$/,
    );
  });

  it('are held to the whole policy, for each agent, target and user', () => {
    const settings = {
      agents: { bot: {}, other: {} },
      targets: { ...TARGETS, web: { host: 'web-*.example', user: ['a', 'b'] } },
    };
    const load = (against: object) => () =>
      policyWith(
        [
          { ...rule, agents: '*', examples },
          { deny: 'ls -l', ...against },
        ],
        settings,
      );
    expect(load({ agents: 'other', targets: 'db' })).toThrow('is denied for other on db');
    expect(load({ targets: 'web', users: 'b' })).toThrow('is denied for bot on web');
    expect(load({ targets: 'local' })).not.toThrow();
  });

  it('are not held to a user that their rule leaves out', () => {
    const targets = { app: { host: 'app.example', user: ['a', 'b'] } };
    expect(policyWith([{ ...rule, users: 'a', examples }, { users: 'b' }], { targets }).rules).toHaveLength(2);
  });

  it('are read as the shell of their target reads them', () => {
    const load = (forceCommand: boolean) => () =>
      policyWith(
        { allow: 'ls', examples: { allow: 'ls 2>/dev/null' } },
        { targets: { app: { host: 'app.example', user: 'deploy', forceCommand } } },
      );
    expect(load(false)).not.toThrow();
    expect(load(true)).toThrow('must allow, but is denied');
  });

  it("follow ssh with their own agent's rules", () => {
    const examples = { allow: ['ssh db.example ls', 'A=1'] };
    expect(policyWith({ allow: ['ssh **', 'ls'], examples }).rules).toHaveLength(1);
  });

  it('that are not valid shell do not count as denied', () => {
    expect(() => policyWith({ examples: { deny: 'ls "' } })).toThrow('is not valid shell');
  });

  it('keep their answers while the rule observes', () => {
    expect(() => policyWith({ ...rule, observe: true, examples })).not.toThrow();
    expect(() => policyWith({ observe: true, examples: { allow: 'make' } })).toThrow('must allow, but is denied');
  });
});
