import { describe, expect, test } from 'vitest';
import { SSH_FLAGS } from '../../../../src/ssh/argv/option-table.ts';
import { findOption, parseOptionEntry } from '../../../../src/ssh/argv/options.ts';
import { caseLines, codes, policyOf, readArgv, summary } from './calls.ts';

const NEVER = ['redirects', 'loads-config', 'runs-local-code', 'multiplexes'];
const SAMPLES = new Map(
  Object.entries({ Port: '22', '-p': '22', RequestTTY: 'no', SessionType: 'default', StdinNull: 'no' }),
);

const table = caseLines('ssh-options.tsv')
  .slice(1)
  .map((line) => {
    const [name = '', , takesValue, , kind = '', values = '', other = '', alias = ''] = line.split('\t');
    const risk = kind === 'safe' || kind === 'identity' ? undefined : other || kind;
    return { name, takesValue: takesValue === 'yes', risk, values: values.split(',').filter(Boolean), alias };
  })
  .filter(({ name }) => name !== '-o');

describe('the table', () => {
  test.each(table)('agrees on $name', ({ name, takesValue, risk, values, alias }) => {
    const isFlag = name.startsWith('-');
    const refusals = (value: string): string[] => {
      const option = isFlag ? [name, ...(takesValue ? [value] : [])] : ['-o', `${name.toUpperCase()}=${value}`];
      return codes(readArgv(['ssh', ...option, 'h', 'true']));
    };
    expect(findOption(name)?.risk).toBe(risk);
    expect(findOption(name)?.name).toBe(isFlag ? name : (alias || name).toLowerCase());
    if (isFlag) expect(SSH_FLAGS.includes(`${name.slice(1)}:`)).toBe(takesValue);
    for (const value of values) expect(refusals(value)).toEqual([]);
    for (const value of SAMPLES.has(name) ? [SAMPLES.get(name) ?? ''] : ['other', 'yes', 'no', 'off', 'none', '0']) {
      expect(refusals(value)).toEqual(risk && !values.includes(value) ? ['ssh-option-denied'] : []);
    }
    expect('error' in parseOptionEntry(name, 'allow')).toBe(NEVER.includes(risk ?? ''));
    expect(parseOptionEntry(name, 'deny')).not.toHaveProperty('error');
  });
});

describe('policy entries', () => {
  test.each([
    ['ControlPath=/tmp/s', 'cannot be allowed'],
    ['ProxyJump=none', 'cannot be allowed'],
    ['PermitLocalCommand=yes', 'cannot be allowed'],
    ['-J', '-J cannot be allowed: it can send the session'],
    ['Hostnam', 'ssh has no option Hostnam'],
    ['a -i', 'not an ssh option entry'],
    ['User a', 'not an ssh option entry'],
    ['User==a', 'one word'],
    ['-z', 'no option'],
    ['-o', 'not an ssh option entry'],
    ['-i key', 'not an ssh option entry'],
    ['-S=none', 'not an ssh option entry'],
    ['', 'not an ssh option entry'],
    ['IdentityFile=%d/key', 'one word'],
    ['IdentityFile=', 'one word'],
  ])('%j is an error', (text, error) => {
    expect(parseOptionEntry(text, 'allow')).toEqual({ error: expect.stringContaining(error) as string });
  });

  test('a denied user keeps its case', () => {
    const policy = policyOf([], ['User=root']);
    expect(summary('ssh -l root h', policy)).toBe('ssh-option-denied');
    expect(summary('ssh -l Root h', policy)).toBe('Root@h login');
  });

  test('a safe value of a dangerous key may be listed', () => {
    expect(parseOptionEntry('controlpath=NONE', 'allow')).toEqual({ name: 'controlpath', value: 'NONE' });
    expect(parseOptionEntry('-4', 'allow')).toStrictEqual({ name: '-4' });
  });

  test.each([
    ['-i', '-i ~/.ssh/key', true],
    ['-i', '-o IdentityFile2=key', true],
    ['-i', '-o CertificateFile=key', false],
    ['IdentityFile=/k/a', '-i /k/a', true],
    ['IdentityFile=key', '-i Key', false],
    ['-A', '-o ForwardAgent=true', true],
    ['-A', '-o ForwardAgent=/tmp/socket', false],
    ['StrictHostKeyChecking=no', '-o stricthostkeychecking=OFF', true],
    ['-X', '-Y', false],
    ['-X', '-o ForwardX11=yes', true],
    ['ForwardAgent=/tmp/a', '-o ForwardAgent=/tmp/A', false],
    ['ForwardAgent=/tmp/a', '-A', false],
    ['-K', '-K', true],
    ['StrictHostKeyChecking=no', '-o StrictHostKeyChecking=false', true],
    ['SendEnv=TERM', '-o SendEnv=term', false],
  ])('allowing %s: %s passes is %s', (entry, option, passes) => {
    expect(summary(`ssh ${option} h true`, policyOf([entry]))).toBe(passes ? 'h $ true' : 'ssh-option-denied');
  });

  test.each([
    ['-t', '-o RequestTTY=FORCE', false],
    ['-t', '-o RequestTTY=no', true],
    ['RequestTTY', '-T', false],
    ['RequestTTY=force', '-tt', false],
    ['Compression=yes', '-C', false],
    ['-C', '-o Compression=true', false],
    ['KeepAlive', '-o TCPKeepAlive=no', false],
    ['IdentityFile', '-i key', false],
    ['-y', '-y', false],
    ['-y', '-q', true],
    ['StrictHostKeyChecking=accept-new', '-o StrictHostKeyChecking=yes', true],
  ])('denying %s: %s passes is %s', (entry, option, passes) => {
    expect(summary(`ssh ${option} h true`, policyOf(['-i'], [entry]))).toBe(passes ? 'h $ true' : 'ssh-option-denied');
  });
});
