import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  chmodSync,
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { DEFAULT_LIMITS } from '../../../src/model/limits.ts';
import { Refusal } from '../../../src/model/reasons.ts';
import { loadPolicy, parsePolicy } from '../../../src/config/load.ts';
import { jsonSchema } from '../../../src/config/schema.ts';
import { wireString } from '../../../src/ssh/keys/wire.ts';
import { ROOT, tempFolder } from '../../support/paths.ts';

const KEY = `ssh-ed25519 ${Buffer.concat([wireString('ssh-ed25519'), wireString('k'.repeat(32))]).toString('base64')}`;

const BASE = `version: 1
agents:
  bot: { groups: ci, keys: "${KEY}" }
  other: {}
targets:
  app: { host: App.Example, user: [deploy, readonly], tags: prod }
  db: { host: db.example, user: pg }
rules:
  - id: r
    agents: bot
    targets: app
`;

const parse = (text: string) => parsePolicy(text, '/p/policy.yaml');

function errors(load: () => unknown): string {
  try {
    load();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    expect(error.reason.code).toBe('policy-invalid');
    return error.message;
  }
  throw new Error('it loaded');
}

describe('a sound policy', () => {
  it('gets its defaults', () => {
    const policy = parse(BASE);
    expect(policy).toMatchObject({
      limits: DEFAULT_LIMITS,
      local: { shell: '/bin/bash' },
      audit: undefined,
      warnings: [],
    });
    expect(policy.targets.get('app')).toMatchObject({ host: 'app.example', port: 22, users: ['deploy', 'readonly'] });
    expect(policy.rules[0]).toMatchObject({ otherwise: undefined, users: undefined, files: undefined });
    expect(policy.version).toBe(createHash('sha256').update(BASE).digest('hex'));
  });

  it('keeps what it states', () => {
    const policy = parse(`${BASE}    users: readonly
    otherwise: ask
    unreadable: allow
    shell: deny
    files: { write: /a/** }
audit: { file: ../log, syslog: true }
limits: { hops: 2 }
local: { shell: /bin/dash }
ssh: { allowOptions: -i, denyOptions: [-t] }`);
    const files = { read: undefined, write: [{ text: '/a/**' }], delete: [], deny: [] };
    expect(policy.rules[0]).toMatchObject({
      users: ['readonly'],
      otherwise: 'ask',
      unreadable: 'allow',
      shell: 'deny',
      files,
    });
    expect(policy.audit).toEqual({ file: '/log', syslog: { socket: '/dev/log', facility: 'authpriv' } });
    expect(policy.limits).toEqual({ ...DEFAULT_LIMITS, hops: 2 });
    expect(policy.local.shell).toBe('/bin/dash');
    expect(policy.ssh).toEqual({ allow: [{ name: '-i' }], deny: [{ name: '-t' }] });
  });

  it('expands groups, tags and *, which leaves local out', () => {
    const rules = `  - { id: a, agents: "group:ci", targets: ["tag:prod", local] }\n  - { id: b, agents: "*", targets: "*" }`;
    const names = parse(BASE + rules).rules.map(({ agents, targets }) => [...agents, ...targets].join(' '));
    expect(names).toEqual(['bot app', 'bot app local', 'bot other app db']);
  });

  it('reads names, dates and merges as they are written', () => {
    const { agents } = parse(`version: 1
agents:
  007: &shared { expires: 2030-01-31, from: 192.0.2.0/24 }
  constructor: { <<: *shared, expires: "2030-01-31T18:00:00+01:00" }`);
    expect(agents.get('007')?.expires).toEqual(new Date('2030-01-31T00:00:00Z'));
    expect(agents.get('constructor')).toMatchObject({
      from: ['192.0.2.0/24'],
      expires: new Date('2030-01-31T17:00:00Z'),
    });
  });

  it.each([
    ['a BOM', `\ufeff${BASE}`],
    ['CRLF', BASE.replaceAll('\n', '\r\n')],
    ['CR', BASE.replaceAll('\n', '\r')],
    ['a comment after a key', BASE.replace(KEY, `${KEY} bot@laptop\\n`)],
    ['a key folded over two lines', BASE.replace(`"${KEY}"`, KEY.replace(' ', '\n      '))],
    ['document markers', `---\n${BASE}...\n`],
  ])('loads the same with %s', (_, text) => {
    expect({ ...parse(text), version: '' }).toEqual({ ...parse(BASE), version: '' });
  });
});

describe('a list of patterns', () => {
  it.each([
    ['[id,df -h, w]', ['id', 'df -h', 'w']],
    ['["ps -o pid,comm",id]', ['ps -o pid,comm', 'id']],
    ['[df -h,"id"]', ['df -h', 'id']],
    ['\n      - ps -o pid,comm\n      - id', ['ps -o pid,comm', 'id']],
    ['tail -n 5\n      /a', ['tail -n 5 /a']],
    ['\n      df -h', ['df -h']],
    ['\n      "df\n      -h"', ['df -h']],
  ])('may be written %j', (text, entries) => {
    expect(parse(`${BASE}    allow: ${text}`).rules[0]?.allow.entries.map((entry) => entry.text)).toEqual(entries);
  });
});

describe('an error', () => {
  const added = (text: string): string => `${BASE}${text}\n`;
  const agent = (text: string): string => BASE.replace('other: {}', `other: { ${text} }`);
  const target = (text: string): string => BASE.replace('db: { host: db.example, user: pg }', text);
  const db = (text: string): string => target(`db: { host: db.example, user: pg, ${text} }`);
  const bomb = Array.from({ length: 9 }, (_, at) => `a${at + 1}: &a${at + 1} [${`*a${at},`.repeat(9)}]`).join('\n');

  it.each<[line: number, message: string, text: string]>([
    [1, 'the policy is empty', '# nothing\n'],
    [1, 'the policy must be a mapping', '- a'],
    [1, 'write "version: 1"', BASE.replace('version: 1', 'version: 2')],
    [1, 'aliases or nesting cannot be expanded', `a0: &a0 [x]\n${bomb}`],
    [12, 'a second YAML document', added('---\nversion: 1')],
    [1, 'Markdown fence', `\`\`\`yaml\n${BASE}\`\`\``],
    [1, 'no-break space', BASE.replace(' ', '\u00a0')],
    [13, 'line up the dashes', added('    deny:\n      - rm **\n        - dd **')],
    [12, 'indented with a tab', added('\tallow: ls')],
    [13, 'the key "deny" appears twice', added('    deny: a\n    deny: b')],
    [4, '"__proto__" cannot be a key', BASE.replace('other', '__proto__')],
    [13, 'reads a leading ! as a tag', added('    deny:\n      - !systemctl restart app')],
    [13, 'reads a leading ! as a tag', added('    deny:\n      - ! systemctl restart app')],
    [12, 'in quotes', added('    deny: [*]')],
    [12, 'reads ** as an alias', added('    deny: [**]')],
    [13, 'in quotes', added('    deny:\n      - ** --force')],
    [12, 'in quotes', added('    deny: [@destructive]')],
    [13, 'in quotes', added('    deny:\n      - echo a: b')],
    [12, 'reads it as true; put the whole value in quotes', added('    allow: [true]')],
    [12, 'at the comma after "ps -o pid"', added('    allow: [id, ps -o pid,reboot]')],
    [12, 'at the comma after "chmod u+s"', added('    deny: [chmod u+s,g+s **]')],
    [13, 'joins these lines into one entry', added('    ask:\n      rm **\n      dd **')],
    [12, 'starts with a dash', added('    deny:\n      -rm **')],
    [12, 'looks like several paths', added('    files: { deny: "/a, /b" }')],
    [12, 'looks like several paths', added('    files: { deny: "/a;**/b" }')],
    [1, 'not a comment in YAML or JSON', '// ours\n{\n  "version": 1\n}'],
    [12, 'write true or false, without quotes', added('    record: yes')],
    [12, 'write it in digits', added('limits: { scriptBytes: 1MiB }')],
    [4, 'this value is empty', agent('operator: ""')],
    [4, 'without the blanks around it', agent('operator: " a"')],
    [4, 'without line breaks, tabs and control', agent('operator: "a\\tb"')],
    [12, 'rules[0].deny has no value', added('    deny:')],
    [14, 'each command of a pipeline or list is judged alone', added('    allow:\n      - ls\n      - ls | wc')],
    [12, 'unknown key "dney" in rules[0]; did you mean "deny"?', added('    dney: [rm]')],
    [12, 'unknown key "hop" in limits; did you mean "hops"?', added('limits: { hop: 1 }')],
    [12, 'did you mean "facility"?', added('audit: { syslog: { facilty: auth } }')],
    [12, 'did you mean "deny"?', added('    otherwise: Deny')],
    [7, 'for any other shell, remove it', BASE.replace('user: pg', 'user: pg, loginShell: zsh')],
    [12, 'is not absolute', added('    files: { deny: .env }')],
    [12, 'limits.hops is too small', added('limits: { hops: 0 }')],
    [12, 'audit names nowhere to write', added('audit: { syslog: false }')],
    [12, 'give the log its own file', added('audit: { file: policy.yaml }')],
    [12, 'bash, dash or sh', added('local: { shell: /bin/zsh }')],
    [12, 'relative or empty part', added('local: { path: "/bin:" }')],
    [12, 'cannot be allowed', added('ssh: { allowOptions: ProxyCommand }')],
    [12, 'another rule has the id "r"', added('  - { id: r, agents: bot, targets: db }')],
    [12, 'neither targets nor repos', added('  - { id: s, agents: bot }')],
    [12, '"agents" is an empty list', added('  - { id: s, agents: [], targets: db }')],
    [12, 'no target of this rule has the user "pg"', added('    users: pg')],
    [12, 'cannot narrow the target local', added('  - { id: s, agents: bot, targets: [db, local], users: pg }')],
    [10, 'there is no agent "bto"; did you mean "bot"?', BASE.replace('agents: bot', 'agents: bto')],
    [10, 'write "group:ci"', BASE.replace('agents: bot', 'agents: ci')],
    [11, 'there is no target "toString"', BASE.replace('targets: app', 'targets: toString')],
    [11, 'no target has the tag "prd"; did you mean "prod"?', BASE.replace('targets: app', 'targets: tag:prd')],
    [4, 'not a name for an agent', BASE.replace('other', '"group:ci"')],
    [4, 'belongs to bot too', agent(`keys: ["${KEY} again"]`)],
    [4, 'truncated', agent('keys: ssh-ed25519')],
    [4, 'add its authority under trustedUserCAs', agent('principals: a')],
    [
      5,
      'the principal "p" belongs to a too',
      `version: 1\ntrustedUserCAs: ${KEY}\nagents:\n  a: { principals: p }\n  b: { principals: p }`,
    ],
    [4, 'not an address or CIDR', agent('from: 192.0.2.0/33')],
    [4, '"from" is an empty list', agent('from: []')],
    [4, 'not a date', agent('expires: 2030-02-30')],
    [4, 'not a date', agent('expires: 01/02/2030')],
    [4, 'not a date', agent('expires: 2030-01-31T18:00:00')],
    [7, 'is reserved', target('Local: { host: a, user: a }')],
    [7, 'differ only in case', target('APP: { host: a, user: a }')],
    [7, 'not a host', target('db: { host: -oProxyCommand, user: a }')],
    [7, 'not a host', db('aliases: "%h.example"')],
    [7, 'not a host', db('aliases: "db.example:22"')],
    [7, 'not a user name', target('db: { host: a, user: -l }')],
    [7, 'not a user name', target('db: { host: a, user: "a%u" }')],
    [7, 'port is too large', db('port: 65536')],
    [7, 'without quotes', db('port: "22"')],
    [7, 'add hostKeys or knownHostsFile', db('identityFile: k, hostKeys: []')],
    [7, '~ is not expanded', db('knownHostsFile: ~/hosts')],
  ])('on line %i: %s', (line, message, text) => {
    const found = errors(() => parse(text));
    expect(found).toMatch(new RegExp(`^/p/policy.yaml:${line}: [^\n]*$`));
    expect(found).toContain(message);
  });

  it('does not hide the next, or reach the terminal raw', () => {
    const found = errors(() => parse(`"\\e[2J": 1\n${added('    alow: ls')}`));
    expect(found).toMatch(/^\S+:1: unknown key "\\x1b\[2J".*\n\S+:13: unknown key "alow".*$/);
  });
});

describe('the file', () => {
  function saved(content: string | Buffer = BASE): { top: string; folder: string; file: string } {
    const top = tempFolder();
    const folder = join(top, 'etc');
    mkdirSync(folder, { mode: 0o755 });
    writeFileSync(join(folder, 'policy.yaml'), content, { mode: 0o644 });
    return { top, folder, file: join(folder, 'policy.yaml') };
  }

  it.each([
    ['file', 0o664],
    ['file', 0o1646],
    ['folder', 0o775],
    ['top', 0o757],
  ] as const)('is refused when the %s is writable (case %#)', (which, mode) => {
    const paths = saved();
    chmodSync(paths[which], mode);
    expect(errors(() => loadPolicy(paths.file)).split('run: ')[1]).toBe(`chmod go-w ${paths[which]}`);
  });

  it('may be in a sticky folder', () => {
    const { folder, file } = saved();
    chmodSync(folder, 0o1777);
    expect(loadPolicy(file).file).toBe(file);
  });

  it.each([0, 1, 2])('is refused when folder %i in a chain of links is writable', (at) => {
    const { folder, file } = saved();
    const folders = [tempFolder(), tempFolder(), folder] as const;
    symlinkSync(file, join(folders[1], 'link'));
    symlinkSync(join(folders[1], 'link'), join(folders[0], 'link'));
    expect(loadPolicy(join(folders[0], 'link')).ownFiles).toEqual([join(folders[0], 'link'), file]);
    chmodSync(folders[at] ?? '', 0o777);
    expect(errors(() => loadPolicy(join(folders[0], 'link'))).split('run: ')[1]).toBe(
      `chmod go-w ${folders[at] ?? ''}`,
    );
  });

  it('lists its own files by both paths, though they do not exist', () => {
    const { top, folder, file } = saved(
      'version: 1\ntargets: { a: { host: a, user: a, identityFile: link/k, knownHostsFile: h } }\naudit: { file: log }',
    );
    symlinkSync(top, join(folder, 'link'));
    expect(loadPolicy(file).ownFiles).toEqual([
      file,
      `${folder}/link/k`,
      `${top}/k`,
      `${folder}/h`,
      `${folder}/log`,
      `${folder}/log.hmac-key`,
    ]);
  });

  it('is followed through a relative link, and each writable place gets a line', () => {
    const { top, folder, file } = saved();
    symlinkSync('etc/policy.yaml', join(top, 'link'));
    expect(loadPolicy(join(top, 'link')).ownFiles).toContain(file);
    for (const path of [folder, file]) chmodSync(path, 0o777);
    expect(errors(() => loadPolicy(join(top, 'link'))).split('\n')).toEqual(
      [folder, file].map(
        (path) =>
          `${top}/link: ${path} is writable by group or others, who could change the policy; run: chmod go-w ${path}`,
      ),
    );
  });

  it('is at most 16 MiB', () => {
    const { file } = saved();
    truncateSync(file, 16 * 1024 * 1024 + 1);
    expect(errors(() => loadPolicy(file))).toContain('larger than 16777216 bytes');
    truncateSync(file, 16 * 1024 * 1024);
    expect(errors(() => loadPolicy(file))).toContain('this line is not UTF-8');
  });

  // The link in /proc opens the removed file but reads as another name, as if a swap came between open and check.
  it.each([
    [
      'another file',
      (name: string) => {
        writeFileSync(name, BASE);
      },
      'it was replaced while being read',
    ],
    [
      'a loop of links',
      (name: string) => {
        symlinkSync(name, name);
      },
      'too many symbolic links',
    ],
  ])('is refused if its name leads to %s once it is open', (_, replace, message) => {
    const { file } = saved();
    const descriptor = openSync(file, 'r');
    rmSync(file);
    replace(`${file} (deleted)`);
    const found = errors(() => loadPolicy(`/proc/self/fd/${descriptor}`));
    closeSync(descriptor);
    expect(found).toContain(message);
  });

  it.each([0o644, 0o666])('is closed again, with mode %i', (mode) => {
    const { file } = saved();
    chmodSync(file, mode);
    if (mode === 0o644) loadPolicy(file);
    else errors(() => loadPolicy(file));
    const links = readdirSync('/proc/self/fd').map((name) => `/proc/self/fd/${name}`);
    expect(links.filter((link) => existsSync(link)).map((link) => readlinkSync(link))).not.toContain(file);
  });

  it('must exist, be a file and be UTF-8', () => {
    const { folder } = saved();
    execFileSync('mkfifo', [join(folder, 'pipe')]);
    expect(errors(() => loadPolicy(join(folder, 'none')))).toContain(
      'none: the policy cannot be read: there is no such file',
    );
    for (const path of [folder, join(folder, 'pipe')])
      expect(errors(() => loadPolicy(path))).toContain('not a regular file');
    expect(errors(() => loadPolicy(saved(Buffer.from(`${BASE}# é`, 'latin1')).file))).toContain(
      ':12: this line is not UTF-8',
    );
    expect(errors(() => loadPolicy(saved(Buffer.from(BASE, 'utf16le')).file))).toContain(':1: this line is not UTF-8');
  });
});

describe('what ships', () => {
  it.each(['guarded-host.yaml', 'bastion.yaml'])('config/%s loads without warnings', (name) => {
    const policy = parse(readFileSync(join(ROOT, 'config', name), 'utf8'));
    expect(policy.warnings).toEqual([]);
    expect(policy.rules.map(({ id }) => id)).toEqual(['look-around', 'restart-app']);
  });

  it('the example in docs/reference/policy.md loads without warnings', () => {
    const example = /```yaml\n([^]*?)```/.exec(readFileSync(join(ROOT, 'docs/reference/policy.md'), 'utf8'))?.[1] ?? '';
    expect(parse(example.replaceAll('ssh-ed25519 AAAA...', KEY)).warnings).toEqual([]);
  });

  it('config/policy.schema.json is current', () => {
    const file = join(ROOT, 'config', 'policy.schema.json');
    if (process.env.UPDATE_SCHEMA) writeFileSync(file, JSON.stringify(jsonSchema(), null, 2));
    const fix = 'regenerate it: UPDATE_SCHEMA=1 npx vitest run test/unit/config/load.test.ts && npm run format';
    expect(JSON.parse(readFileSync(file, 'utf8')), fix).toEqual(jsonSchema());
  });
});
