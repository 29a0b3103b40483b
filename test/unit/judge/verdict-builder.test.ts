import { describe, expect, it } from 'vitest';
import type { Reason } from '../../../src/model/reasons.ts';
import { VerdictBuilder } from '../../../src/judge/verdict-builder.ts';
import { judge } from '../../../src/judge/judge.ts';
import { rulesText } from '../../../src/judge/judgement.ts';
import { policyWith, requestFor } from '../../support/verdicts.ts';
import { said } from './said.ts';

const judged = (rules: object[], command: string) => judge(requestFor('app', command), policyWith(rules));

describe('the reasons of a verdict', () => {
  function kept(...reasons: Partial<Reason>[]): readonly Reason[] {
    const findings = new VerdictBuilder();
    for (const reason of reasons) findings.deny({ code: 'no-rule', message: 'm', ...reason });
    return findings.result.verdict.reasons;
  }

  it('are each given once', () => {
    expect(
      kept({}, {}, { code: 'unreadable' }, { rule: 'a' }, { rule: 'b' }, { message: 'n' }, { at: 'a' }, { at: 'b' }),
    ).toHaveLength(7);
  });

  it('are 32 at most, and as many again of what was observed', () => {
    const command = Array.from({ length: 40 }, (_, at) => `ls ${at}; w ${at}`).join('; ');
    expect(judged([{ allow: 'ls *' }], command).verdict.reasons).toHaveLength(32);
    expect(judged([{ allow: 'ls *', observe: true }], command).verdict.reasons).toHaveLength(64);
  });

  it('keep one of each code of a denial, however many came before it', () => {
    const padding = Array.from({ length: 40 }, (_, at) => `rm ${at}`).join('; ');
    const { reasons } = judged([{ allow: '**', deny: 'rm *' }], `${padding}; ssh one id; ssh two id`).verdict;
    expect(reasons.slice(31).map(({ code }) => code)).toEqual(['command-denied', 'host-denied']);
  });

  it('tell an approver when some were left out', () => {
    const command = Array.from({ length: 40 }, (_, at) => `ls ${at}`).join('; ');
    const last = (rule: object) => judged([rule], command).verdict.reasons.slice(30);
    expect(last({ ask: 'ls *' })).toMatchObject([
      { at: 'app: ls 30' },
      { code: 'command-ask', rule: 'r0', message: 'more needs approval than can be listed, so read all of it' },
    ]);
    expect(last({ deny: 'ls *' })).toMatchObject([{ at: 'app: ls 30' }, { at: 'app: ls 31' }]);
  });

  it.each(['message', 'at', 'try'])('have their %s cut at 2048 characters, between whole ones', (field) => {
    const [fits, base] = ['a'.repeat(2048), { code: 'no-rule', message: 'm' }];
    expect(kept({ [field]: fits })).toStrictEqual([{ ...base, [field]: fits }]);
    expect(kept({ [field]: `${fits}b` })).toStrictEqual([{ ...base, [field]: `${fits}[... 2049 characters in all]` }]);
    expect(kept({ [field]: `a${'𝄞'.repeat(1024)}` })).toStrictEqual([
      { ...base, [field]: `a${'𝄞'.repeat(1023)}[... 2049 characters in all]` },
    ]);
    expect(kept({ message: fits, at: fits, try: fits, [field]: `${fits}b` })).toMatchObject([
      { message: fits, at: fits, try: fits, [field]: `${fits}[... 2049 characters in all]` },
    ]);
  });

  it('say what a rule only observed, if that would have changed the answer', () => {
    expect(said(policyWith([{ otherwise: 'allow' }, { observe: true, otherwise: 'ask' }]), 'app', 'w')).toBe(
      'allow command-unlisted [r1]: no entry covers this use of w, and "otherwise" asks about that, but the rule only observes | at app: w',
    );
    expect(judged([{ observe: true, deny: 'rm' }], 'w; rm').verdict.reasons).toMatchObject([
      { code: 'command-denied' },
    ]);
    expect(said(policyWith({ observe: true, otherwise: 'allow' }), 'app', 'w')).not.toContain('observes');
  });
});

describe('a judgement', () => {
  it('has a question for each step that asks, with every rule that asks about it', () => {
    const rules = [
      { allow: 'id', otherwise: 'ask' },
      { ask: 'reboot' },
      { ask: 'reb*' },
      { allow: 'reboot' },
      { otherwise: 'ask' },
      { otherwise: 'allow' },
    ];
    const { approvalNeeds } = judged(rules, 'id; reboot; id; w');
    expect(approvalNeeds.map(({ targets, code, rules }) => [targets, code, rules.map(({ id }) => id)])).toEqual([
      [['app'], 'command-ask', ['r1', 'r2']],
      [['app'], 'command-unlisted', ['r0', 'r4']],
    ]);
    expect(approvalNeeds[0]?.subject?.words).toEqual([{ kind: 'known', value: 'reboot' }]);
  });

  it('needs no approval once it is denied', () => {
    expect(judged([{ ask: 'reboot' }], 'w; reboot').approvalNeeds).toEqual([]);
  });

  it('has a result for each answer, deciding or not', () => {
    const { steps, interactive } = judged([{ allow: ['id', 'ssh **'] }], 'id >/dev/null; ssh other id');
    expect(steps.map(({ account, decision, reason }) => [account?.name, decision, reason.code])).toEqual([
      ['app', 'allow', 'command-allowed'],
      ['app', 'allow', 'command-allowed'],
      [undefined, 'deny', 'host-denied'],
    ]);
    expect(interactive).toBe(false);
  });

  it('is bound to the rules of each account that it reaches, in any order', () => {
    const [a, b] = [
      { id: 'a', allow: '**' },
      { id: 'b', targets: 'db' },
    ];
    const text = (rules: object[], command: string) => rulesText(judged(rules, command));
    expect(text([b, a], 'ssh db.example id')).toBe(text([a, b], 'ssh db.example id'));
    const ids = (command: string) =>
      text([b, a], command)
        .split('\n')
        .map((line) => (JSON.parse(line) as typeof a).id);
    expect(ids('ssh db.example id')).toEqual(['a', 'b']);
    expect(ids('id')).toEqual(['a']);
    expect(text([{ id: 'z', allow: '**' }, b], 'ssh db.example id')).toMatch(/^\{"id":"b".*\n\{"id":"z"/);
  });
});
