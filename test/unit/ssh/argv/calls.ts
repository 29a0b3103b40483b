import { readFileSync } from 'node:fs';
import { readBareCommand } from '../../../../src/shell/bare-command.ts';
import { known, textOf, type Word } from '../../../../src/shell/word.ts';
import { readCall } from '../../../../src/ssh/argv/call.ts';
import type { CallReading, OptionPolicy, Remote, SshOption } from '../../../../src/ssh/argv/invocation.ts';
import { parseOptionEntry } from '../../../../src/ssh/argv/options.ts';

export const NO_POLICY: OptionPolicy = { allow: [], deny: [] };

export function caseLines(name: string): string[] {
  return readFileSync(new URL(`../../../cases/${name}`, import.meta.url), 'utf8')
    .split('\n')
    .filter(Boolean);
}

export function policyOf(allow: readonly string[], deny: readonly string[] = []): OptionPolicy {
  const entry = (text: string, list: 'allow' | 'deny'): SshOption => {
    const parsed = parseOptionEntry(text, list);
    if ('error' in parsed) throw new Error(parsed.error);
    return parsed;
  };
  return { allow: allow.map((text) => entry(text, 'allow')), deny: deny.map((text) => entry(text, 'deny')) };
}

function readWords(words: readonly Word[], env: ReadonlyMap<string, Word>, options: OptionPolicy): CallReading {
  const reading = readCall({ words, env }, options);
  if (!reading) throw new Error('not ssh or a carrier');
  return reading;
}

export function readArgv(argv: readonly string[], policy = NO_POLICY): CallReading {
  return readWords(argv.map(known), new Map(), policy);
}

/** Reads one shell command, which may start with assignments. */
export function read(text: string, policy = NO_POLICY): CallReading {
  const words = readBareCommand(`env ${text}`)?.slice(1);
  if (!words) throw new Error(`not one command: ${text}`);
  const start = words.findIndex((word) => !/^\w+=/.test(textOf(word)));
  const env = words.slice(0, start).map((word): [string, Word] => {
    const [name = ''] = textOf(word).split('=');
    return [name, word.kind === 'known' ? known(word.value.slice(name.length + 1)) : word];
  });
  return readWords(words.slice(start), new Map(env), policy);
}

export function codes(reading: CallReading): string[] {
  return reading.refusals.map(({ code }) => code);
}

function showRemote(remote: Remote): string {
  if (remote.kind === 'command') return `$ ${remote.words.map(textOf).join(' ')}`;
  if (remote.kind === 'subsystem') return `subsystem ${remote.name}`;
  if (remote.kind === 'login' || !remote.paths) return remote.kind;
  return remote.paths
    .map(({ access, path, recursive }) => `${access}${recursive ? ' -r' : ''} ${textOf(path)}`)
    .join(', ');
}

/** A reading on one line: the refusals' codes, or else each connection as `users@host:ports remotes`. */
export function summary(text: string, policy = NO_POLICY): string {
  const reading = read(text, policy);
  if (reading.refusals.length > 0) return [...new Set(codes(reading))].join(' ');
  const lines = reading.invocations.map(({ users, host, ports, remotes }) => {
    const where = `${users.length > 0 ? `${users.join()}@` : ''}${host}${ports.length > 0 ? `:${ports.join()}` : ''}`;
    return `${where} ${remotes.map(showRemote).join(' + ')}`.trim();
  });
  return lines.join(' | ') || 'nothing';
}

/** Rows of `command => summary`. */
export function rows(table: TemplateStringsArray): [string, string][] {
  return table.raw
    .join('')
    .split('\n')
    .filter((line) => line.trim() !== '')
    .map((line) => {
      const [command = '', expected = ''] = line.split(' => ');
      return [command.trim(), expected.trim()];
    });
}
