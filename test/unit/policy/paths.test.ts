import { expect, it } from 'vitest';
import { compilePath, pathMatches, pathMayMatch, pathsIn, type PathPattern } from '../../../src/policy/paths.ts';
import { word } from './words.ts';

function pattern(text: string): PathPattern {
  const compiled = compilePath(text);
  if ('error' in compiled) throw new Error(compiled.error);
  return compiled;
}

it.each([
  ['/var/log/**', '/var/log /var/log/a /var/log/.a/b', '/var /var/logs /x/var/log'],
  ['/srv/*.txt', '/srv/a.txt /srv/.txt', '/srv/a/b.txt /srv/a.txt/b /srv/A.TXT'],
  ['**/.env', '/.env /a/b/.env', '/a.env /.env/a'],
  ['/a/**/b/*', '/a/b/c /a/b/b/c', '/a/b /a/b/c/d'],
  ['/a/[b]?', '/a/[b]?', '/a/bc'],
  ['/', '/', '/a'],
])('%s matches %s, and not %s', (text, yes, no) => {
  expect(`${yes} ${no}`.split(' ').filter((path) => pathMatches(pattern(text), path))).toEqual(yes.split(' '));
});

it.each([
  [
    '**/.env',
    '.env ./.env a/../.env ../.env /srv//.env/ $x/.env ~/.env /srv/.e* */.env --file=.env @.env',
    'env a.env .env/.. * /srv/* *.env $x $@ $x.env ~',
  ],
  [
    '**/.env',
    '-f.env -rf.env -f=.env -f./.env --a=b=.env HEAD:.env .env:/mnt a,.env .env/a',
    '-f.envrc --a.env a.env,b',
  ],
  ['**/id_rsa', 'id_* /a/*_rsa -iid_rsa -vvviid_rsa', '* /var/* */* *.pub -iid_rsa2'],
  [
    '/srv/secrets',
    '/srv/secrets/key /srv/secrets/a/b /srv/secrets/* /srv/sec*/key /srv/secrets/$x -f/srv/secrets/key file:///srv/secrets/key',
    '/srv/secrets2/key /srv/secrets/../key /srv/*/key /srv',
  ],
  ['**/*.pem', 'a.pem *.pem $x.pem', '* app* *.log a.pem.$x'],
  [
    '/etc/shadow',
    '/etc/./shadow /tmp/../etc/shadow ../../etc/shadow /etc/sh* /e*/shadow /etc/* if=/etc/shadow',
    'shadow /etc /* /etc/$x ~/shadow',
  ],
  ['/root/**', '/root /root/$x /root/* ~root/a', 'root /* ~/a a'],
  ['/home/ana/key', '~ana/key ~/key $HOME/key k*', '~root/key $HOMES/key'],
  ['/home/*/a/key', '*/key', '*/a'],
  ['/root/*', '~root/a', '~ana/a ~/a'],
  ['**/*', 'a', '$x ~'],
  ['/a', '/..$x/../a f=/a b/c=/a', '/b/..$x/a b/c/a'],
  ['/home/*/.ssh/**', '~/.ssh/id $HOME/.ssh .ssh/id', '~/a ~/* /home/*'],
])('%s is named by %s, and not by %s', (text, yes, no) => {
  expect(
    `${yes} ${no}`.split(' ').filter((each) => pathsIn(word(each)).some((path) => pathMayMatch(pattern(text), path))),
  ).toEqual(yes.split(' '));
});

it.each([
  ['.env', 'not absolute'],
  ['~/.ssh/**', 'not absolute'],
  ['!/a', 'not absolute'],
  ['', 'not absolute'],
  ['**.pem', 'segment of its own'],
  ['/a/../b', '.. segment'],
  ['/a/./b', '.. segment'],
  ['/a/', 'ends in a slash'],
  ['/a ', 'blank'],
  ['/a\0', 'control character'],
])('refuses %j', (text, why) => {
  expect(() => pattern(text)).toThrow(why);
});
