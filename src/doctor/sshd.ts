import { spawnSync } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import { accessSync, constants, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { readConfig, textIfPresent, type Directive } from './config-file.ts';
import {
  allowsLogin,
  withDefaults,
  connectionsFor,
  setting,
  formatConnection,
  type Connection,
  type Settings,
} from './connections.ts';
import { command, failure, unchecked, type Finding, type Fix } from './finding.ts';

export interface SshdFiles {
  readonly program?: string;
  readonly config: string;
  readonly pam: string;
}

/** What sshd does for the account on one kind of connection. */
export interface SshdView {
  readonly settings: Settings;
  /** Names the connection, for the end of a message. Empty if all connections get the same settings. */
  readonly when: string;
  /** The edit that puts a line in force. For a cumulative keyword, `culprit` is the value whose line is replaced. */
  readonly fix: (line: string, culprit?: string) => Fix;
}

export interface SshdAnalysis {
  readonly views: readonly SshdView[];
  readonly directives: readonly Directive[];
  readonly findings: readonly Finding[];
}

const MAX_CONNECTIONS = 512;
/** Keywords that a Match block cannot hold. */
const GLOBAL = new Set(['permituserenvironment']);

export function includedPath(pattern: string): string {
  return resolve('/etc/ssh', pattern);
}

function dumpSettings(program: string | undefined, args: readonly string[]): Settings {
  const env = { ...process.env, PATH: `${process.env.PATH ?? ''}:/usr/sbin:/usr/local/sbin:/sbin` };
  const { status, stdout, stderr, error } = spawnSync(program ?? 'sshd', ['-T', ...args], {
    env,
    encoding: 'utf8',
    timeout: 20_000,
  });
  if (error) throw new Error(`${error.message}; --sshd names the program`);
  if (status !== 0) throw new Error(stderr.trim().replace(/\r?\n/g, '; ') || 'sshd -T failed and did not say why');
  const settings = new Map<string, string[]>();
  for (const [, name = '', value = ''] of stdout.matchAll(/^(\w+) (.*)$/gm)) {
    const keyword = name.toLowerCase();
    settings.set(keyword, [...(settings.get(keyword) ?? []), value]);
  }
  if (!settings.has('forcecommand')) throw new Error('sshd -T printed no settings');
  return settings;
}

/** `applying` are the lines in the Match blocks that apply. sshd takes the first of each keyword, ahead of global ones. */
function fixMakerFor(
  config: string,
  user: string,
  all: readonly Directive[],
  applying: readonly Directive[],
): SshdView['fix'] {
  return (line, culprit) => {
    const keyword = line.split(' ', 1).join().toLowerCase();
    const current = (GLOBAL.has(keyword) ? all : applying).find(
      (directive) => directive.keyword === keyword && (culprit === undefined || directive.values.includes(culprit)),
    );
    if (!current && GLOBAL.has(keyword)) return { kind: 'insert', file: config, line: 0, text: line };
    const own = applying.find(({ block }) => block?.values.join(' ').toLowerCase() === `user ${user.toLowerCase()}`);
    // A block that serves other accounts too is left alone, where an earlier one of the account's own can outrank it.
    if (current && (!current.block || culprit !== undefined || current.block === own?.block))
      return { kind: 'replace', file: current.file, line: current.line, text: line };
    if (own?.block && (!current || all.indexOf(own) < all.indexOf(current)))
      return { kind: 'insert', file: own.block.file, line: own.block.line, text: line };
    const text = `Match User ${user}\n    ${line}`;
    if (current?.block) return { kind: 'insert', file: current.block.file, line: current.block.line - 1, text };
    return { kind: 'insert', file: config, line: textIfPresent(config).trimEnd().split('\n').length, text };
  };
}

/** sshd prints these paths on one line without their quotes. The line that they came from shows where each ends. */
function withKeyFiles(settings: Settings, directives: readonly Directive[]): Settings {
  const name = 'authorizedkeysfile';
  const printed = setting(settings, name);
  const source = directives.find(({ keyword, values }) => keyword === name && values.join(' ') === printed);
  return new Map([...settings, [name, source?.values ?? printed.split(' ')]]);
}

function analyzeIn(folder: string, { program, config }: SshdFiles, user: string): SshdAnalysis {
  accessSync(config, constants.R_OK);
  const directives = readConfig(config, includedPath);
  // sshd -T wants a host key that it can read, and only root can read the real ones.
  const hostKey = join(folder, 'key');
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  writeFileSync(hostKey, privateKey.export({ type: 'sec1', format: 'pem' }), { mode: 0o600 });
  const ask = (file: string, connection: Connection): Settings =>
    dumpSettings(program, ['-f', file, '-h', hostKey, '-C', formatConnection({ user, ...withDefaults(connection) })]);

  // AcceptEnv accumulates over Match blocks. With a unique name in each block, sshd's output shows which blocks apply.
  const blocks = directives.filter(({ keyword }) => keyword === 'match');
  const marked = join(folder, 'blocks');
  writeFileSync(marked, blocks.map(({ text }, at) => `${text}\nAcceptEnv B${at}\n`).join(''));

  const connections = connectionsFor(directives, ask(config, {}));
  const kinds = new Map<string, { settings: Settings; connection: Connection }>();
  for (const connection of connections.slice(0, MAX_CONNECTIONS)) {
    const settings = ask(config, connection);
    const key = JSON.stringify([...settings]);
    if (allowsLogin(settings, user, connection) && !kinds.has(key)) kinds.set(key, { settings, connection });
  }
  const views = [...kinds.values()].map(({ settings, connection }): SshdView => {
    const marks = ask(marked, connection).get('acceptenv') ?? [];
    const applies = (block: Directive): boolean => marks.includes(`B${blocks.indexOf(block)}`);
    const applying = directives.filter(({ keyword, block }) => keyword !== 'match' && block && applies(block));
    const when = kinds.size > 1 ? `, on a connection with ${formatConnection(connection)}` : '';
    return { settings: withKeyFiles(settings, directives), when, fix: fixMakerFor(config, user, directives, applying) };
  });

  const findings: Finding[] = [];
  if (connections.length > MAX_CONNECTIONS) {
    const message = `the Match lines tell ${connections.length} kinds of connection apart, and ${MAX_CONNECTIONS} were tried`;
    findings.push(unchecked('sshd-unchecked', message, { kind: 'manual', text: 'try the rest with sshd -T -C' }));
  } else if (views.length === 0) {
    const text = `let ${user} in with AllowUsers, DenyUsers or RefuseConnection`;
    findings.push(unchecked('sshd-unchecked', `sshd lets ${user} in from nowhere`, { kind: 'manual', text }));
  }
  return { views, directives, findings };
}

/** Asks the real sshd what it would do for the account, on every kind of connection that its Match lines tell apart. */
export function analyzeSshd(files: SshdFiles, user: string): SshdAnalysis {
  const folder = mkdtempSync(join(tmpdir(), 'hopgate-doctor-'));
  try {
    return analyzeIn(folder, files, user);
  } catch (error) {
    const finding = failure('sshd-unchecked', `sshd's settings, or anything that depends on them`, error);
    // Under socket activation, this folder is there only while sshd runs.
    const missing = /Missing privilege separation directory: (\S+)/.exec(finding.message)?.[1];
    const fix = missing === undefined ? finding.fix : command('mkdir', '-m', '755', missing);
    return { views: [], directives: [], findings: [{ ...finding, fix }] };
  } finally {
    rmSync(folder, { recursive: true });
  }
}
