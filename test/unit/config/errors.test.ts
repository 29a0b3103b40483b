import { describe, expect, it } from 'vitest';
import { messageOf } from '../../../src/model/text.ts';
import { parsePolicy } from '../../../src/config/load.ts';
import { formatConfigErrors } from '../../../src/config/errors.ts';
import { suggest } from '../../../src/model/suggest.ts';
import { readAgentName, readDate, readHost, readLabel, readTargetName, readUser } from '../../../src/config/values.ts';

function errors(text: string): string {
  try {
    parsePolicy(text, 'p');
    return 'it loaded';
  } catch (error) {
    return messageOf(error);
  }
}

describe('a value of the wrong shape', () => {
  const INDENT = 'correct the value or its indentation';
  const QUOTE = 'put the whole value in quotes';

  it.each([
    ['listen: {}', 'listen.hostKey is missing; add it'],
    ['listen:', 'listen has no value; write {} for one without settings, or remove it'],
    ['trustedUserCAs:', 'trustedUserCAs has no value; give it text or a list, or remove it'],
    ['stateDir: 7', `stateDir must be text, but YAML reads it as 7; ${QUOTE}`],
    ['stateDir: { a: b }', `stateDir must be text, but YAML reads it as a mapping of keys to values; ${QUOTE}`],
    ['stateDir: [a]', `stateDir must be text, but YAML reads it as a list; ${INDENT}`],
    [
      'rules: { id: a }',
      'rules must be a list, but YAML reads it as a mapping of keys to values; start each item with "- "',
    ],
    ['rules: a', `rules must be a list, but YAML reads it as text; ${INDENT}`],
    ['agents: a', `agents must be a mapping of names to settings, but YAML reads it as text; ${INDENT}`],
    ['limits: { hops: 1.5 }', `limits.hops must be a whole number, but YAML reads it as 1.5; ${INDENT}`],
    [
      'limits: { hops: {} }',
      `limits.hops must be a whole number, but YAML reads it as a mapping of keys to values; ${INDENT}`,
    ],
    [
      'audit: { syslog: 1 }',
      `audit.syslog must be true or false or a mapping of keys to values, but YAML reads it as 1; ${INDENT}`,
    ],
    ['trustedUserCAs: [a, 1]', `trustedUserCAs[1] must be text, but YAML reads it as 1; ${QUOTE}`],
    [
      'gateways: [{ host: a, kind: 1 }]',
      'gateways[0].kind has a value that is not known; use one of proxy, bastion, host',
    ],
  ])('%s', (text, message) => {
    expect(errors(`version: 1\n${text}`)).toBe(`p:2: ${message}`);
  });
});

describe('text that YAML cannot read', () => {
  it.each([
    ['a: [b\nc: d', /^p:3: this is not valid YAML \(.+\); check indentation/],
    ['a: *b c', /^p:2: YAML reads a leading \* as an alias/],
    ['a: [*bc d]', /^p:2: YAML reads a leading \* as an alias/],
    ['a: "\\q"', /^p:2: YAML does not know this backslash escape/],
    ['? [a]\n: b', /^p:2: a key must be plain text[^\n]*$/],
    ['a: &b c\nd: *e', /^p:3: YAML reads \*e as an alias[^\n]*$/],
    ['!a b: c', /^p:2: YAML reads a leading ! as a tag/],
  ])('%j', (text, message) => {
    expect(errors(`version: 1\n${text}`)).toMatch(message);
  });
});

it('an error is placed at the nearest thing that is written', () => {
  expect(errors('# a\n\nagents: {}')).toMatch(/^p:3: /);
  expect(errors('version: 1\nagents:\n  a: &a\n    from: x\n  b:\n    <<: *a')).toMatch(/^p:4: .*\np:5: [^\n]*$/);
});

it.each([
  ...['groups', 'keys', 'operator', 'expires'].map((key) => ['agents', `${key}: ""`, 'from: ::1']),
  ...['aliases', 'knownHostsFile', 'tags'].map((key) => ['targets', `${key}: ""`, 'host: a\n    user: a']),
  ['targets', 'identityFile: ""', 'host: a\n    user: a\n    knownHostsFile: h'],
  ['targets', 'user: []', 'host: a'],
])('under %s, %s is placed at its own line', (section, wrong, rest) => {
  expect(errors(`version: 1\n${section}:\n  a:\n    ${wrong}\n    ${rest}`)).toMatch(/^p:4: [^\n]*$/);
});

it('a group has each of its members, who may call from anywhere', () => {
  const { agents, rules } = parsePolicy(
    'version: 1\nagents: { a: { groups: g }, b: { groups: g } }\nrules: [{ id: r, agents: group:g, targets: local }]',
    'p',
  );
  expect(rules[0]?.agents).toEqual(new Set(['a', 'b']));
  expect(agents.get('a')?.from).toBeUndefined();
});

it('errors come once each, in the order of the file', () => {
  const all = [10, 9, 10].map((line) => ({ line, message: 'm' }));
  expect(formatConfigErrors('p', all)).toEqual(['p:9: m', 'p:10: m']);
});

describe('a suggestion', () => {
  it.each([
    ['ab', 'ba', true],
    ['AB', 'ab', true],
    ['ab', 'AB', true],
    ['abc', 'abcd', true],
    ['abc', 'bc', true],
    ['abc', 'xabc', true],
    ['abc', 'xbc', true],
    ['abc', 'xbz', false],
    ['abc', 'bca', false],
    ['abc', 'cab', false],
    ['abc', 'xac', false],
    ['abc', 'bxc', false],
    ['abc', 'abcde', false],
    ['abcd', 'badc', true],
    ['xab', 'yba', false],
    ['xyab', 'pqba', false],
    ['abcdefghijklm', 'xbcdefxhijklx', true],
    ['abcdefghijklm', 'xbcxefxhijklx', false],
    ['a'.repeat(64), 'a'.repeat(63), true],
    ['a'.repeat(65), 'a'.repeat(64), false],
  ])('for %s is %s: %s', (typed, known, near) => {
    expect(suggest(typed, [known])).toBe(near ? `did you mean "${known}"?` : `use one of ${known}`);
  });

  it('is the first of the nearest', () => {
    expect(suggest('abcd', ['abxx', 'abcx', 'abcy'])).toBe('did you mean "abcx"?');
  });

  it('lists sixteen names at most', () => {
    const names = Array.from('abcdefghijklmnop');
    expect(suggest('other', names)).toBe(`use one of ${names.join(', ')}`);
    expect(suggest('other', [...names, 'q'])).toBe(`use one of ${names.join(', ')}, ...`);
  });
});

it.each([
  ['an agent', readAgentName, 'a a.b@c+d-e', '-a a/b'],
  ['a target', readTargetName, 'a a.b-c', '-a a@b'],
  ['a label', readLabel, 'a env=a:b/c.d-e', '-a a@b'],
  ['a user', readUser, 'a a.b@c-d', '-a a$'],
  ['a host', readHost, 'a a.example. *.a-*.b ::1', 'a..b .a a.. a** a.-b fe80::1%eth0 [::1]'],
  [
    'a date',
    (text: string) => readDate(text.replace('_', ' ')),
    '2030-01-31 2030-01-31_18:00Z 2030-01-31T18:00:00.25-01:00',
    '+002030-01-31 2030-13-01 2030-04-31 2030-01-31T25:00Z 2030-01-31T18:00 2030-01-31x',
  ],
])('%s has its own shape', (_, read, yes, no) => {
  const passes = (text: string): boolean => !Object.hasOwn(Object(read(text)) as object, 'error');
  expect(`${yes} ${no}`.split(' ').filter(passes)).toEqual(yes.split(' '));
});
