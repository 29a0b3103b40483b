import { describe, expect, it } from 'vitest';
import { messageOf } from '../../../src/model/text.ts';
import { chainFiles } from '../../../src/policy/chain-files.ts';
import { isLoopback } from '../../../src/policy/networks.ts';
import { parsePolicy } from '../../../src/config/load.ts';
import { recordingsFolder, type Policy } from '../../../src/policy/policy.ts';
import { wireString } from '../../../src/ssh/keys/wire.ts';

const keyOf = (letter: string): string =>
  `ssh-ed25519 ${Buffer.concat([wireString('ssh-ed25519'), wireString(letter.repeat(32))]).toString('base64')}`;
const [A, B] = [keyOf('a'), keyOf('b')];

const parse = (text: string): Policy => parsePolicy(`version: 1\n${text}`, '/p/policy.yaml');

const sink = (text: string): string =>
  `audit:\n  file: log\n  sinks:\n    s:\n      ${text.replaceAll(', ', '\n      ')}`;
const repo = (url: string, more = 'knownHostsFile: h'): string =>
  `repos:\n  r:\n    identityFile: k\n    ${more}\n    url: "${url}"`;
const rule = (text: string): string =>
  `agents: { bot: {} }\napprovers: { ana: { keys: [] }, ben: { keys: [] } }\n${repo('git@forge:r')}\nrules:\n  - id: a\n    agents: bot\n    ${text.replaceAll('; ', '\n    ')}`;

describe('a setting', () => {
  it.each<[string, object]>([
    ['', { sockets: [], sinks: [], gateways: [], state: undefined, listen: undefined, console: undefined }],
    ['', { approvals: { waitSeconds: 20, expireSeconds: 900, webhook: undefined }, metrics: undefined }],
    ['listen: { hostKey: k }', { listen: { host: '127.0.0.1', port: 2222, hostKey: '/p/k' } }],
    ['listen: { host: "fe80::1%eth0", port: 0, hostKey: k }', { listen: { host: 'fe80::1%eth0', port: 0 } }],
    ['metrics: { port: 9 }', { metrics: { host: '127.0.0.1', port: 9 } }],
    ['local: { shell: /usr/bin/sh, path: "/a:/b" }', { local: { shell: '/usr/bin/sh', path: '/a:/b' } }],
    ['audit: { file: l, signingKey: k }', { audit: { file: '/p/l', signingKey: '/p/k', syslog: undefined } }],
    ['audit: { syslog: { socket: s, facility: auth } }', { audit: { syslog: { socket: '/p/s', facility: 'auth' } } }],
    ['stateDir: s', { state: { folder: '/p/s', database: undefined } }],
    ['approvers: {}', { state: { folder: '/p/state' } }],
    ['repos: {}', { state: { folder: '/p/state' } }],
    ['database: postgres://h/d', { state: { folder: '/p/state', database: 'postgres://h/d' } }],
    ['database: postgresql://u@/d?host=/run', { state: { database: 'postgresql://u@/d?host=/run' } }],
    ['approvals: { waitSeconds: 0, expireSeconds: 5 }', { approvals: { waitSeconds: 0, expireSeconds: 5 } }],
    ...['http', 'https'].map((scheme): [string, object] => [
      `approvals: { webhook: { url: "${scheme}://localhost/a", secretFile: s } }`,
      { approvals: { webhook: { url: `${scheme}://localhost/a`, secretFile: '/p/s' } } },
    ]),
    [
      `agents: { a: { groups: g }, b: {} }\nsockets: [{ path: /${'s'.repeat(106)}, agents: b }, { path: t, agents: "group:g" }]`,
      { sockets: [{ agents: new Set('b') }, { path: '/p/t', agents: new Set('a') }] },
    ],
    ['console: {}', { console: { host: '127.0.0.1', port: 8022, origin: undefined, tls: undefined } }],
    ['console: { url: "http://localhost:1" }', { console: { origin: 'http://localhost:1' } }],
    ['console: { host: "::", url: "https://G.example:443/" }', { console: { origin: 'https://g.example' } }],
    [
      'console: { host: 10.0.0.0, tls: { certFile: c, keyFile: k } }',
      { console: { tls: { certFile: '/p/c', keyFile: '/p/k' } } },
    ],
    ['gateways: [{ host: G }]', { gateways: [{ host: 'g', port: 22, aliases: ['hopgate'] }] }],
    ['gateways: [{ host: g, kind: host, user: u }]', { gateways: [{ aliases: [], user: 'u', kind: 'host' }] }],
    [
      sink('type: file, path: out'),
      { sinks: [{ name: 's', type: 'file', format: 'json', destination: '/p/out', maxBytes: undefined }] },
    ],
    [sink('type: stdout, format: cef'), { sinks: [{ format: 'cef', destination: '', maxBytes: 48_000 }] }],
    [
      sink('type: syslog, url: tls://h:1, caFile: ca'),
      { sinks: [{ destination: 'tls://h:1', caFile: '/p/ca', facility: 'authpriv', maxBytes: 8000 }] },
    ],
    [sink('type: syslog, url: udp://h:1, maxBytes: 65000'), { sinks: [{ maxBytes: 65_000 }] }],
    [sink('type: syslog, url: tcp://h:1, maxBytes: 65001, facility: user'), { sinks: [{ facility: 'user' }] }],
    [
      sink('type: splunk, url: https://h, tokenFile: t, caFile: ca'),
      { sinks: [{ destination: 'https://h/services/collector/event', tokenFile: '/p/t' }] },
    ],
    [sink('type: splunk, url: https://h/a, tokenFile: t'), { sinks: [{ destination: 'https://h/a' }] }],
    [sink('type: stdout').replace(' s:', ' my-siem.1:'), { sinks: [{ name: 'my-siem.1' }] }],
    [sink('type: http, url: http://h'), { sinks: [{ destination: 'http://h/' }] }],
    [sink('type: elasticsearch, url: http://h/logs/_bulk'), { sinks: [{ format: 'ecs' }] }],
    [rule('repos: r'), { rules: [{ attribution: false, record: false, observe: false, quorum: 1 }] }],
    [rule('repos: r; approvers: [ana, ana]; quorum: 1'), { rules: [{ approvers: ['ana'] }] }],
    [rule('targets: local; quorum: 2; record: true'), { rules: [{ approvers: undefined, quorum: 2, record: true }] }],
  ])('is read from %j', (text, expected) => {
    expect(parse(text)).toMatchObject(expected);
  });

  it.each([
    ['ssh://git@Forge.example:2200/team/a.git', 'git forge.example 2200 /team/a.git'],
    ['SSH://git@[2001:db8::1]/~ana/a', 'git 2001:db8::1 22 ~ana/a'],
    ['ssh://git@forge:65535/a/~b', 'git forge 65535 /a/~b'],
    ['git@forge:team/a b.git', 'git forge 22 team/a b.git'],
  ])('the repo %s is %s', (url, expected) => {
    const { target, path, objectFormat } = parse(repo(url)).repos.get('r') ?? {};
    expect([target?.users.join(), target?.host, target?.port, path].join(' ')).toBe(expected);
    expect(objectFormat).toBe('sha1');
  });

  it.each(['host: other, user: git', 'host: forge, user: me', 'host: forge, user: git, port: 23'])(
    'a repo may stand beside the target { %s }',
    (target) => {
      expect(parse(`${repo('git@forge:r')}\ntargets: { t: { ${target} } }`).repos.size).toBe(1);
    },
  );

  it('an approver, like an agent, may list a key twice', () => {
    const { approvers } = parse(`approvers: { ana: { keys: [${A}, ${A} again] }, ben: { keys: ${B} } }`);
    expect([...approvers].map(([name, keys]) => `${name} ${keys.length}`)).toEqual(['ana 2', 'ben 1']);
  });

  it.each([
    ['127.0.0.1 127.10.200.30 ::1 [::1] localhost LocalHost 0:0:0:0:0:0:0:1 [::ffff:7f00:1]', true],
    ['127.0.0.1.example a127.0.0.1 127.0.1 128.0.0.1 ::10 localhost.example', false],
    ['127.0.0.256 [127.0.0.1] 0.0.0.0 :: ::127.0.0.1 1::ffff:7f00:1 localhost. a.localhost', false],
  ])('%s are loopback: %s', (hosts, expected) => {
    for (const host of hosts.split(' ')) expect(isLoopback(host), host).toBe(expected);
  });
});

describe('a wrong setting', () => {
  const NO_URL = 'not an ssh address with a user and a plain path';

  it.each<[line: number, message: string, text: string]>([
    [4, 'not an address', 'listen:\n  hostKey: k\n  host: a b'],
    [4, '~ is not expanded', 'listen:\n  port: 1\n  hostKey: ~/k'],
    [4, 'not an address', 'metrics:\n  port: 1\n  host: a/b'],
    [3, 'bash, dash or sh', 'local:\n  shell: bin/sh'],
    [3, 'bash, dash or sh', 'local:\n  shell: /bin/sh/x'],
    [3, 'bash, dash or sh', 'local:\n  shell: "/\\t/sh"'],
    [3, 'relative or empty part', 'local:\n  path: /a:b/'],
    [3, 'relative or empty part', 'local:\n  path: "/a\\n"'],
    [3, 'this is a private key', 'audit:\n  file: BEGIN PRIVATE KEY'],
    [4, 'this value is empty', 'audit:\n  file: l\n  signingKey: ""'],
    [4, 'this value is empty', 'audit:\n  syslog:\n    socket: ""'],
    [4, 'give the log its own file', 'listen: { hostKey: k }\naudit:\n  file: k'],
    [4, 'give the log its own file', 'listen: { hostKey: k }\naudit:\n  file: l\n  signingKey: l'],
    [4, 'cannot be allowed', 'ssh:\n  denyOptions: -t\n  allowOptions: -F'],
    [2, 'truncated', 'trustedUserCAs: ssh-ed25519'],
    [2, 'starts with postgres:// or postgresql://', 'database: mysql://h/d'],
    [2, 'starts with postgres://', 'database: "postgres://h:x/d"'],
    [2, 'this value is empty', 'stateDir: ""'],
    [5, 'starts with https:// or http://', 'approvals:\n  webhook:\n    secretFile: s\n    url: ftp://h'],
    [5, 'this value is empty', 'approvals:\n  webhook:\n    url: https://h\n    secretFile: ""'],
    [
      5,
      'beyond loopback, use https://',
      'approvals:\n  webhook:\n    secretFile: s\n    url: http://localhost.example/a',
    ],
    [3, 'not a name for an agent', 'approvers:\n  a b: { keys: [] }'],
    [4, 'truncated', 'approvers:\n  a:\n    keys: ssh-ed25519'],
    [4, 'belongs to the approver a already', `approvers:\n  a: { keys: ${A} }\n  b: { keys: ${A} }`],
    [3, 'belongs to the agent a already', `agents: { a: { keys: ${A} } }\napprovers: { a: { keys: ${A} } }`],
    [4, 'at most 107 bytes', `sockets:\n  - agents: "*"\n    path: /${'é'.repeat(53)}s`],
    [4, 'another socket has this path', 'sockets:\n  - { path: s, agents: "*" }\n  - { path: ./s, agents: "*" }'],
    [4, '"agents" is an empty list', 'sockets:\n  - path: s\n    agents: []'],
    [4, 'there is no agent "a"; define it first', 'sockets:\n  - path: s\n    agents: a'],
    [3, 'not an address', 'console:\n  host: a b\n  url: https://h'],
    [3, 'needs TLS', 'console:\n  host: 10.0.0.1'],
    [3, 'needs TLS', 'console:\n  host: 10.0.0.1\n  url: http://localhost'],
    [3, 'add "url"', 'console:\n  host: 0.0.0.0\n  tls: { certFile: c, keyFile: k }'],
    [3, 'add "url"', 'console:\n  host: "::"\n  tls: { certFile: c, keyFile: k }'],
    [3, 'in the clear', 'console:\n  url: http://h'],
    [3, 'not a URL without a path', 'console:\n  url: https://h/a'],
    [3, 'not a URL without a path', 'console:\n  url: ftp://h'],
    [3, 'not a URL without a path', 'console:\n  url: h'],
    [4, 'this value is empty', 'sockets:\n  - agents: "*"\n    path: ""'],
    [5, 'this value is empty', 'console:\n  tls:\n    certFile: c\n    keyFile: ""'],
    [4, 'one machine', 'gateways:\n  - port: 1\n    host: g*'],
    [4, 'not a host', 'gateways:\n  - host: g\n    aliases: a b'],
    [4, 'not a user name', 'gateways:\n  - host: g\n    user: -u'],
    [4, 'add audit.file', 'audit:\n  syslog: true\n  sinks: { s: { type: stdout } }'],
    ...['-s', 's/t', 's'.repeat(65)].map((name): [number, string, string] => [
      5,
      'not a name for a sink',
      sink('type: stdout').replace(' s:', ` ${name}:`),
    ]),
    [7, 'a stdout sink takes no url', sink('type: stdout, url: x')],
    [5, 'a file sink needs path', sink('type: file')],
    [5, 'a splunk sink needs tokenFile', sink('type: splunk, url: https://h')],
    [7, 'starts with tls:// or tcp:// or udp://', sink('type: syslog, url: https://h')],
    [7, 'starts with tls://', sink('type: syslog, url: "tls:h"')],
    [7, 'starts with https://', sink('type: http, url: h, caFile: ca')],
    [7, 'holds a credential', sink('type: http, url: https://u@h')],
    [7, 'holds a credential', sink('type: http, url: https://:p@h')],
    [7, 'names no index', sink('type: elasticsearch, url: https://h/_bulk')],
    [7, 'names no index', sink('type: elasticsearch, url: https://h/a/_bulk/b')],
    [8, 'does not use TLS', sink('type: http, url: http://tls:1, caFile: ca')],
    [8, 'use 65000 or less', sink('type: syslog, url: udp://h:1, maxBytes: 65001')],
    ...['log', 'policy.yaml', '.log.sinks/s.json'].map((path): [number, string, string] => [
      7,
      'give the sink its own',
      sink(`type: file, path: ${path}`),
    ]),
    [8, 'give the sink its own', `${sink('type: file, path: a')}\n    t: { type: file, path: a }`],
    ...['-r', 'r/', 'r/.a', 'a b'].map((name): [number, string, string] => [
      3,
      'not a name for a repo',
      repo('git@forge:r').replace(' r:', ` ${name}:`),
    ]),
    ...`https://git@forge/r ssh://forge/r ssh://git@forge ssh://git@forge:65536/r ssh://git@forge:0/r git@f*:r git@forge:-r
      git@forge:a'b git@forge:a:b xssh://git@forge/r a/git@forge:r`
      .split(/\s+/)
      .map((url): [number, string, string] => [6, NO_URL, repo(url)]),
    [6, 'not a user name', repo('-u@forge:r')],
    [6, 'not a host', repo('git@-h:r')],
    [5, 'truncated', repo('git@forge:r', 'hostKeys: ssh-ed25519')],
    [4, 'could not tell r from an impostor', repo('git@forge:r', 'hostKeys: []')],
    ...['host: forge, user: [me, git]', 'host: a, aliases: [b, "f*"], user: git'].map(
      (target): [number, string, string] => [
        6,
        'the target t is this same account',
        `${repo('git@forge:r')}\ntargets: { t: { ${target} } }`,
      ],
    ),
    [12, 'there is no repo "s"', rule('repos: s')],
    [12, '"repos" is an empty list', rule('repos: []')],
    [12, '"targets" is an empty list', rule('targets: []')],
    [13, '"users" is an empty list', rule('targets: local; users: []')],
    [13, '"approvers" is an empty list', rule('repos: r; approvers: []')],
    [13, 'there is no approver "anna"; did you mean "ana"?', rule('repos: r; approvers: anna')],
    [13, 'there are not 3 approvers', rule('repos: r; quorum: 3')],
    [14, 'there are not 2 approvers', rule('repos: r; approvers: [ana, ana]; quorum: 2')],
    [13, '"deny" has no effect without targets', rule('repos: r; deny: rm')],
    [13, '"push" has no effect without repos', rule('targets: local; push: {}')],
    [10, 'neither targets nor repos', rule('deny: rm')],
    [13, 'names no branch or tag', rule('repos: r; push: { deny: main }')],
    [13, 'names no branch or tag', rule('repos: r; push: { deny: a/refs/heads/main }')],
    [15, 'names no branch or tag', rule('repos: r; push:;   force:;     ask: refs/notes/a')],
    [15, 'ends in a slash', rule('repos: r; push:;   delete:;     allow: refs/heads/')],
    [13, 'not the name of one ref', rule('repos: r; push: { deny: "refs/heads/a, refs/heads/b" }')],
    [13, 'not the name of one ref', rule('repos: r; push: { deny: "refs/heads/a,refs/heads/b" }')],
    [13, 'not the name of one ref', rule('repos: r; push: { deny: "refs/tags/v[0-9]*" }')],
  ])('on line %i: %s (case %#)', (line, message, text) => {
    let found = 'it loaded';
    try {
      parse(text);
    } catch (error) {
      found = messageOf(error);
    }
    expect(found).toMatch(new RegExp(`^/p/policy.yaml:${line}: [^\n]*$`));
    expect(found).toContain(message);
  });
});

describe("the gateway's own files", () => {
  const CHAIN =
    '.l.head .l.head.open .l.head.open.new .l.head.turn audit-signing-key audit-signing-key.pub l l.hmac-key';
  const STATE =
    'state/clock.json state/revocations.json state/revocations.json.spare state/state.db state/state.db-shm state/state.db-wal';

  it.each([
    ['', ''],
    ['audit: { file: l }', 'l l.hmac-key'],
    ['audit: { file: l }\nlisten: { hostKey: z }', `${CHAIN} z`],
    ['audit: { file: l }\nsockets: [{ path: s, agents: "*" }]', CHAIN],
    [
      'audit: { file: l, signingKey: k }\nlisten: { hostKey: z }',
      '.l.head .l.head.open .l.head.open.new .l.head.turn k k.pub l l.hmac-key z',
    ],
    ['audit: { syslog: true }\nlisten: { hostKey: z }', 'z'],
    ['approvals: { webhook: { url: "http://[::1]", secretFile: s } }', 's'],
    ['console: { tls: { certFile: c, keyFile: k } }', 'k'],
    [repo('git@forge:r'), `h k ${STATE}`],
    [sink('type: file, path: out'), '.log.sinks/s.json log log.hmac-key out'],
    [
      `stateDir: state\n${sink('type: http, url: https://h, tokenFile: t, caFile: c')}`,
      `c log log.hmac-key t state/sinks/s.json ${STATE}`,
    ],
  ])('with %j are the policy and: %s', (text, names) => {
    const expected = `policy.yaml ${names}`.trim().split(' ');
    expect(parse(text).ownFiles.toSorted()).toEqual(expected.map((name) => `/p/${name}`).sort());
  });

  it('keep apart the heads of logs that share a name and a stateDir, and find a key from before it', () => {
    const [a, b] = ['a', 'b'].map((folder) => chainFiles(parse(`stateDir: /s\naudit: { file: /${folder}/l }`)));
    expect(a?.headFile).toMatch(/^\/s\/\.l\.[\da-f]{8}\.head$/);
    expect(a?.headFile).not.toBe(b?.headFile);
    expect(a?.keys).toEqual(['/s/audit-signing-key', '/a/audit-signing-key']);
  });

  it.each([
    ['stateDir: /s\naudit: { file: /a/l }', '/s/recordings'],
    ['audit: { file: /a/b/log }', '/a/b/recordings'],
    ['', '/p/recordings'],
  ])('with %j, recordings go to %s', (text, folder) => {
    expect(recordingsFolder(parse(text))).toBe(folder);
  });
});
