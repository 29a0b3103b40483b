import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { keysFor, knownHostsName, parseKnownHosts } from '../../../../src/ssh/keys/known-hosts.ts';
import { wireString } from '../../../../src/ssh/keys/wire.ts';
import { makeCertificate, makeKey } from '../../../support/keys.ts';
import { tempFolder } from '../../../support/paths.ts';

const folder = tempFolder();
const [a, b, c] = [makeKey(folder, 'a'), makeKey(folder, 'b', 'ecdsa'), makeKey(folder, 'c', 'rsa', 2048)];
const DSA = `ssh-dss ${Buffer.concat(['ssh-dss', 'p', 'q', 'g', 'y'].map(wireString)).toString('base64')}`;

const labelled = (type: string): string => `${type} ${wireString(type).toString('base64')}`;

const lookUp = (text: string, host: string, port = 22) => keysFor(parseKnownHosts(text), host, port);

describe.each(['plain', 'hashed'])('a %s file gives the keys that ssh-keygen -F finds', (form) => {
  const file = join(folder, form);
  const lines = [
    '#a comment',
    '',
    `app.example,10.0.0.5,2001:db8::1 ${a.line}`,
    `  app.example\t${b.line} and more words`,
    `[app.example]:2222,[2001:db8::1]:2222 ${c.line}`,
    `DB.Example ${b.line}`,
    `web-*.prod,!web-9*.prod ${a.line}`,
    `node-?,*a*b*c ${c.line}`,
    `[*.prod]:22?? ${b.line}`,
    `!lonely ${a.line}`,
  ];
  writeFileSync(file, `${lines.join('\n')}\n`);
  if (form === 'hashed') execFileSync('ssh-keygen', ['-H', '-f', file], { stdio: 'ignore' });
  const text = readFileSync(file, 'utf8');

  const found = new Map<string, string>();
  function keysFound(name: string): Buffer[] {
    const printed = found.get(name) ?? spawnSync('ssh-keygen', ['-F', name, '-f', file], { encoding: 'utf8' }).stdout;
    found.set(name, printed);
    return (printed.match(/(?<=\s)AAAA\S+/g) ?? []).map((key) => Buffer.from(key, 'base64'));
  }

  test('and has no problem', () => {
    expect(text.includes('|1|')).toBe(form === 'hashed');
    expect(parseKnownHosts(text).problems).toEqual([]);
  });

  test.each([
    ['app.example', 22, 2],
    ['APP.example', 22, 2],
    ['app.example', 2222, 1],
    ['app.example.evil', 22, 0],
    ['xapp.example', 22, 0],
    ['10.0.0.5', 22, 1],
    ['10.0.0.50', 22, 0],
    ['2001:db8::1', 22, 1],
    ['2001:db8::1', 2222, 1],
    ['db.example', 22, 1],
    ['web-1.prod', 22, 1],
    ['web-.prod', 22, 1],
    ['web-90.prod', 22, 0],
    ['web-90.prod', 2201, 1],
    ['web-90.prod', 220, 0],
    ['node-1', 22, 1],
    ['node-12', 22, 0],
    ['aabbcbc', 22, 1],
    ['acb', 22, 0],
    ['lonely', 22, 0],
  ])('%s port %i', (host, port, count) => {
    const expected = keysFound(knownHostsName(host, port));
    expect(expected).toHaveLength(count);
    expect(lookUp(text, host, port).trusted).toEqual(expected);
    expect(lookUp(`\ufeff${text.replaceAll('\n', '\r\n')}`, host, port).trusted).toEqual(expected);
  });
});

test.each([
  ['an entry without a port', `app ${a.line}`, [a]],
  ['an entry with wide gaps', `app \t ${a.line}`, [a]],
  ['an entry whose last stars match nothing', `app** ${a.line}`, [a]],
  ['an entry with a revocation only in its comment', `app ${a.line.replace(/\S+$/, '@revoked')}`, [a]],
  ['its own entry first', `[app]:2222 ${b.line}\napp ${a.line}`, [b]],
  ['one without a port, where its own only revokes', `@revoked [app]:2222 ${b.line}\napp ${a.line}`, [a]],
  ['each key once', `[app]:2222 ${a.line}\r[a*]:2222**  ${a.line}\r[*]:2222 ${b.line}`, [a, b]],
  ['no entry that any pattern excludes', `*,!other,!app,![app]:2222 ${a.line}`, []],
  ['no entry for a longer name', `app?,apple ${a.line}`, []],
])('a host on another port gets %s', (_, text, keys) => {
  expect(lookUp(text, 'app', 2222).trusted).toEqual(keys.map(({ blob }) => blob));
});

test.each([
  ['by name', `@revoked app ${a.line}`],
  ['without the port', `@revoked a?p ${a.line}`],
  ['with the port', `@revoked [app]:2222 ${a.line}`],
  ['as a certificate', `@revoked * ${makeCertificate(b, a, { id: 'x', principals: [], args: ['-h'] }).line}`],
])('a key revoked %s is not trusted', (_, line) => {
  const text = `[app]:2222 ${a.line}\n[app]:2222 ${b.line}\n${line}`;
  expect(lookUp(text, 'app', 2222)).toEqual({ trusted: [b.blob], revoked: [a.blob] });
});

test('an entry that is left out does not open the way to those without a port', () => {
  expect(lookUp(`[app]:2222 ${DSA}\napp ${a.line}`, 'app', 2222).trusted).toEqual([]);
});

test.each([
  [`@cert-authority * ${a.line}`, '@cert-authority is not supported', false],
  [`@trusted app ${a.line}`, 'unknown marker', false],
  [`app ${DSA}`, 'type ssh-dss', false],
  [`app ${a.line.slice(0, 50)}`, 'truncated', false],
  [`app ${a.line.replace('ssh-ed25519', 'ssh-rsa')}`, 'labelled', false],
  ['app', 'empty', false],
  [a.line, 'names no host', false],
  [`|1|short|hash ${a.line}`, 'hashed name', false],
  [`@revoked * ${DSA}`, 'no effect', false],
  [`@revoked * ${a.line.slice(0, 50)}`, 'truncated', true],
  [`@revoked ${a.line}`, 'names no host', true],
  [`@revoked |1|short|hash ${a.line}`, 'hashed name', true],
  [`@revoked \u200bapp ${a.line}`, 'ASCII', true],
  ['@revoked', 'host names are missing', true],
  ['@revoked app', 'its key is missing', true],
  [`@revoked app\u200b ${a.line}`, 'ASCII', true],
  [`@revoked * ssh-dss ${a.line.split(' ')[1]?.slice(0, 40) ?? ''}`, 'truncated', true],
  ['revoked', 'revocation', true],
  ['app ssh-ed25519', 'nothing follows', false],
  [`app ${labelled('a"b')}`, 'starts with its type', false],
  [`app ${labelled('a'.repeat(65))}`, 'starts with its type', false],
  [`@Revoked * ${a.line}`, 'revocation', true],
  [`@revoke * ${a.line}`, 'revocation', true],
  [`revoked * ${a.line}`, 'revocation', true],
  [`app @revoked ${a.line}`, 'revocation', true],
  [`@cert-authority @revoked * ${a.line}`, 'revocation', true],
])('problem %# is named, and the next line still counts', (line, cause, fatal) => {
  const known = parseKnownHosts(`# first\n${line}\napp ${b.line}\n`);
  expect(known.problems).toEqual([{ line: 2, message: expect.stringContaining(cause) as string, fatal }]);
  expect(keysFor(known, 'app', 22).trusted).toEqual([b.blob]);
});

test('a host may be named revoked, and a comment may say anything', () => {
  const known = parseKnownHosts(`revoked ${a.line} @revoked\n`);
  expect(known.problems).toEqual([]);
  expect(keysFor(known, 'revoked', 22).trusted).toEqual([a.blob]);
});
