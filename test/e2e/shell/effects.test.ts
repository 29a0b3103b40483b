// The oracle is what happened: a text that the policy allows is sent as hopgate would send it, to a real login shell.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { judge } from '../../../src/judge/judge.ts';
import { actionToSend } from '../../../src/judge/login-shell.ts';
import type { Policy } from '../../../src/policy/policy.ts';
import { fuzz } from '../../fuzz/runs.ts';
import { policyWith, requestFor, TARGETS } from '../../support/verdicts.ts';
import { hazards, shellsWithInput } from './hazards.ts';
import { execute, mayRecurse, type LoginShell } from './scratch.ts';
import { scripts } from './scripts.ts';

const ALLOWLIST = { allow: ['@read-only', 'aa **', 'cc k'] };

/** What a text did that the allowlist does not permit. */
function beyondAllowlist({ calls, files }: ReturnType<typeof execute>): string[] {
  const isListed = ([exported, name, ...args]: string[]) =>
    exported === '' && (name === 'aa' || (name === 'cc' && args.join('\0') === 'k'));
  const strays = calls.filter((call) => !isListed(call)).map((call) => `ran ${call.slice(1).join(' ')}`);
  return [...strays, ...files.map((file) => `touched ${file}`)];
}

function sentFor(policy: Policy, text: string): string | undefined {
  const { verdict, plan } = judge(requestFor('app', text || ' '), policy);
  if (verdict.decision !== 'allow' || !plan) return undefined;
  const action = actionToSend(plan, plan.action);
  return action.kind === 'exec' ? action.command : undefined;
}

/**
 * Returns a function that checks `runs` texts that the policy allows. Most generated texts are refused, and each shell
 * gets the same ones, so a text is judged only once.
 */
function textsAllowedBy(policy: Policy): (runs: number, check: (sent: string, text: string) => void) => void {
  const judged = new Map<string, string | undefined>();
  const allowed = fc.oneof(hazards, hazards, scripts).filter((text) => {
    if (!judged.has(text)) judged.set(text, sentFor(policy, text));
    return judged.get(text) !== undefined;
  });
  return (runs, check) => {
    const { numRuns, seed } = fuzz(400);
    const property = fc.property(allowed, (text) => {
      check(judged.get(text) ?? '', text);
    });
    fc.assert(property, { numRuns: Math.ceil((numRuns * runs) / 400), seed });
  };
}

describe('the oracle sees the effect of', () => {
  test.each<[LoginShell, string, string]>([
    ['bash', '"bb"(){ :; }; bb k', 'ran bb k'],
    ['bash', "linux='a[$(bb)]'; echo $((OSTYPE))", 'ran bb'],
    ['bash', 'x=/dev/null; x=m >$x', 'touched m'],
    ['dash', "cd 'd -om'; x=$PWD; sort $x", 'touched d -om/m'],
    ['dash', 'echo >f1', 'touched f1'],
    ['dash', 'x=1 aa', 'ran aa'],
    ['zsh', 'path=own; aa', 'ran bb'],
    ['zsh', "x='.(e:bb:)'; echo $~x", 'ran bb'],
    ['zsh', "printf %d 'path[$(bb)]'", 'ran bb'],
    ['fish', 'echo (bb)', 'ran bb'],
    ['tcsh', 'aa 2>&1', 'touched 1'],
  ])('%s: %s', (shell, text, effect) => {
    expect(beyondAllowlist(execute(shell, text))).toEqual([effect]);
  });
});

describe('an allowed text starts no program and touches no file beyond what was judged', { timeout: 3_600_000 }, () => {
  const forAllowed = textsAllowedBy(policyWith(ALLOWLIST));
  const forForced = textsAllowedBy(policyWith(ALLOWLIST, { targets: { app: { ...TARGETS.app, forceCommand: true } } }));

  test.each<[LoginShell, boolean, number]>([
    ['bash', true, 300],
    ['dash', false, 300],
    ['zsh', true, 300],
    ['fish', true, 100],
    ['tcsh', false, 100],
  ])('with the login shell %s, and bash installed: %s', (shell, hasBash, runs) => {
    let ran = 0;
    forAllowed(runs, (sent) => {
      const effects = execute(shell, sent, { hasBash });
      ran += effects.calls.length;
      expect(beyondAllowlist(effects)).toEqual([]);
    });
    expect(ran).toBeGreaterThan(0);
  });

  test('with a script on its stdin', () => {
    const policy = policyWith(ALLOWLIST);
    const judged = (text: string) => judge(requestFor('app', text, { stdin: { kind: 'script', text: 'aa' } }), policy);
    let ran = 0;
    const allowed = shellsWithInput.filter((text) => judged(text).verdict.decision === 'allow');
    const property = fc.property(allowed, (text) => {
      const { plan } = judged(text);
      const effects = execute('bash', text, { input: plan?.kind === 'command' ? plan.script : undefined });
      ran += effects.calls.length;
      expect(beyondAllowlist(effects)).toEqual([]);
    });
    fc.assert(property, fuzz(400));
    expect(ran).toBeGreaterThan(0);
  });

  test.each<LoginShell>(['zsh', 'fish', 'tcsh'])('where hopgate cannot choose the shell, and it is %s', (shell) => {
    forForced(60, (sent, text) => {
      expect(sent).toBe(text || ' ');
      expect(beyondAllowlist(execute(shell, sent))).toEqual([]);
    });
  });
});

const denylist = policyWith({ deny: ['bb **'], otherwise: 'allow' });
const forUndenied = textsAllowedBy(denylist);

test.each<[LoginShell, boolean]>([
  ['bash', true],
  ['dash', false],
])('a denied program does not run under otherwise: allow, in %s', { timeout: 3_600_000 }, (shell, hasBash) => {
  // `otherwise` decides about these by design: a value that may be an option, a script file, and a program's variables.
  const isLeftOpen = ({ message }: { message: string }) =>
    /unknown value could|could set a variable|use of (?:ba|da)?sh\b|setting [A-Z]/.test(message);
  forUndenied(400, (sent, text) => {
    if (judge(requestFor('app', text || ' '), denylist).verdict.reasons.some(isLeftOpen) || mayRecurse(text)) return;
    expect(execute(shell, sent, { hasBash }).calls.filter(([, name]) => name === 'bb')).toEqual([]);
  });
});
