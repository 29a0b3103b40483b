import { describe, expect, it } from 'vitest';
import { parsePolicy } from '../../../src/config/load.ts';
import { shadowedEntries } from '../../../src/config/shadowed.ts';
import { policyWith } from '../../support/verdicts.ts';

const BASE = `version: 1
agents: { bot: {}, other: {} }
targets: { app: { host: app, user: [a, b] }, db: { host: db, user: a } }
rules:
  - id: r
    agents: bot
    targets: app
`;

const warnings = (text: string): string => parsePolicy(BASE + text, 'p').warnings.join('\n');

describe('an allow entry that can never win', () => {
  it('is named with its line and the entry that beats it', () => {
    expect(warnings('    allow:\n      - id\n      - rm a\n    ask: rm a\n    deny: [w, rm *]')).toBe(
      'p:10: the allow entry "rm a" can never win against the deny entry "rm *" of rule r; remove it, or except it there with a leading !',
    );
  });

  it.each([
    ['sudo systemctl restart app', 'ask: "systemctl restart **"', true],
    ['sudo systemctl restart app', 'ask: ["systemctl restart **", "!systemctl restart app"]', false],
    ['rm /tmp/*', 'deny: "rm *"', true],
    ['rm /tmp/*', 'deny: "**"', true],
    ['rm /tmp/*', 'deny: ["rm **", "!rm /tmp/a"]', false],
    ['rm /tmp/*', 'deny: ["rm **", "!rm /var/a", "!w"]', true],
    ['rm /tmp/*', 'deny: ["rm **", "!rm /tmp/a", "!w"]', false],
    ['rm *', 'deny: "rm /tmp/*"', false],
    ['rm **', 'deny: "rm *"', false],
    ['rm **', 'deny: ["rm **", "!rm a b"]', false],
    ['rm a', 'deny: "sudo rm **"', false],
    ['rm a-b.txt', 'deny: "r* *-b.t*"', true],
    ['rm a*b', 'deny: "rm ab"', false],
    ['deploy', 'deny: "/opt/deploy"', true],
    ['/opt/deploy', 'deny: "deploy"', true],
    ['/opt/deploy', 'deny: "** /opt/deploy"', true],
    ['sudo **', 'deny: "sudo -u root **"', false],
    ['sudo **', 'deny: "sudo **"', true],
    ['sudo id', 'deny: "sudo -u root **"', true],
    ['A=1', 'deny: "**"', false],
  ])('allow: %s beside %s: %s', (allow, stricter, warned) => {
    expect(warnings(`    allow: "${allow}"\n    ${stricter}`)).toMatch(warned ? /can never win/ : /^$/);
  });

  /** Each scope is agents, targets and perhaps users. */
  it.each([
    ['* app', ['bot app', 'other app'], true],
    ['* app', ['bot app', 'other db'], false],
    ['* app', ['bot app', 'other app a'], false],
    ['* app', ['bot app', 'other app a', '* * b'], true],
    ['* app a', ['bot app', 'other app a'], true],
    ['* app a,b', ['* app a'], false],
    ['* app b', ['* app a,b'], true],
    ['* app', ['* app a'], false],
    ['* db', ['* * a'], true],
    ['bot *', ['* app', 'bot db'], true],
    ['bot *', ['* app'], false],
    ['bot *', ['* db', 'other app'], false],
    ['bot app,local', ['bot *', '* local'], true],
    ['bot app,local', ['bot *'], false],
    ['bot app', ['other app', 'bot db'], false],
  ])('for %s, denied for %j: %s', (own, others, warned) => {
    const rule = (scope: string, list: string, at: number): string => {
      const [agents, targets, users] = scope.split(' ').map((names) => names.split(','));
      return `  - ${JSON.stringify({ id: `r${at}`, agents, targets, users, [list]: 'rm' })}\n`;
    };
    const text = rule(own, 'allow', 0) + others.map((scope, at) => rule(scope, 'deny', at + 1)).join('');
    expect(warnings(text)).toMatch(warned ? /^p:8: .* can never win against .* of rule r1;[^\n]*$/ : /^$/);
  });

  it('is not blamed on a rule for others', () => {
    const rules = ['other, targets: app', 'bot, targets: db', 'bot, targets: app, allow: [rm]'];
    expect(warnings(rules.map((rule, at) => `  - { id: r${at}, agents: ${rule}, deny: rm }\n`).join(''))).toContain(
      'of rule r2;',
    );
  });

  it.each(['other, targets: app', 'bot, targets: db'])(
    'is not blamed on a rule for %s with the same words',
    (scope) => {
      const rules = [`${scope}, allow: [w, id], deny: rm`, 'bot, targets: app, allow: [rm, ls], deny: rm'];
      expect(warnings(rules.map((rule, at) => `  - { id: r${at}, agents: ${rule} }\n`).join(''))).toContain(
        'of rule r1;',
      );
    },
  );

  it.each<[string, (at: number) => object]>([
    ['agent', (at) => ({ agents: `a${at}`, allow: 'rm a', deny: ['rm *', '!rm a'] })],
    ['target', (at) => ({ targets: `t${at}`, allow: 'rm a', deny: ['rm *', '!rm a'] })],
    ['command', (at) => ({ allow: `rm a${at}`, deny: [`rm a${at}`, '!rm *'] })],
  ])('is sought in linear work where each rule has its own %s', (_, ruleFor) => {
    function reads(length: number): number {
      const each = <T>(make: (at: number) => T): T[] => Array.from({ length }, (__, at) => make(at));
      const { rules, targets } = policyWith(
        each((at) => ({ agents: '*', ...ruleFor(at) })),
        {
          agents: Object.fromEntries(each((at) => [`a${at}`, {}])),
          targets: Object.fromEntries(each((at) => [`t${at}`, { host: 'h', user: 'u' }])),
        },
      );
      let count = 0;
      const get = (rule: object, key: string): unknown => (count++, Reflect.get(rule, key));
      shadowedEntries({ targets, rules: rules.map((rule) => new Proxy<typeof rule>(rule, { get })) });
      return count;
    }
    expect(reads(12)).toBe(3 * reads(4));
  });

  it('costs no set of its own for each rule that selects alike', () => {
    const [first, second] = policyWith([{}, { targets: '*' }]).rules;
    expect(first?.targets).toBe(second?.targets);
  });
});

describe('a warning', () => {
  it.each([
    [
      'allow: timeout 5 ls',
      'the allow entry "timeout 5 ls" does not permit what timeout starts, which is judged alone',
    ],
    ['allow: command ls', 'does not permit what command starts'],
    ['allow: env -v ls', 'does not permit what env starts'],
    ['deny: "!ls"', 'the deny entry "!ls" excepts from its own list, which has nothing else'],
    ['ask: "!ls"', 'the ask entry "!ls" excepts'],
    ['allow: "!ls"', 'the allow entry "!ls" excepts'],
    ['deny: rm **, dd **', 'the deny entry "rm **, dd **" is one entry, commas and all'],
    ['ask: reboot, halt', 'is one entry, commas and all'],
    ['files: { deny: [/a, "**/*.{pem,key}"] }', 'the path "**/*.{pem,key}" matches its braces as they are'],
  ])('is given for %s', (text, message) => {
    expect(warnings(`    ${text}`)).toMatch(/^p:8: [^\n]*$/);
    expect(warnings(`    ${text}`)).toContain(message);
  });

  it.each([
    'allow: [env, command -v *, command -V ls, "** ls", env* ls, sudo -i]',
    'allow: cut -d, -f1',
    'allow: echo "a b, c"',
    'allow: ["echo a, b"]',
    'files: { deny: "/a/{b}" }',
  ])('is not given for %s', (text) => {
    expect(warnings(`    ${text}`)).toBe('');
  });

  it('is given for a rule without a target, but not for one about repos', () => {
    const rules = 'rules:\n  - id: a\n    agents: "*"\n';
    expect(parsePolicy(`version: 1\n${rules}    targets: "*"\n    deny: "!a"`, 'p').warnings).toEqual([
      'p:5: this rule has no target, since "*" never includes local; name local',
    ]);
    const repos = 'repos: { r: { url: "git@forge:r", identityFile: k, knownHostsFile: h } }';
    expect(parsePolicy(`version: 1\n${repos}\n${rules}    repos: r`, 'p').warnings).toEqual([]);
  });
});
