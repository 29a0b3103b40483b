import { isUtf8 } from 'node:buffer';
import { messageOf, visible } from '../model/text.ts';

/** docs/guide/doctor.md explains each. */
export const CODES = [
  'force-command-missing',
  'force-command-other',
  'force-command-broken',
  'force-command-no-exec',
  'tcp-forwarding',
  'socket-forwarding',
  'agent-forwarding',
  'x11-forwarding',
  'tunnel',
  'user-rc',
  'user-environment',
  'pam-environment',
  'accept-env',
  'auth-info-off',
  'keyless-login',
  'no-keepalive',
  'account-root',
  'shell-reads-rc',
  'shell-refuses',
  'home-writable',
  'startup-file-writable',
  'authorized-keys-writable',
  'key-command-overridden',
  'sshd-config-writable',
  'install-writable',
  'path-writable',
  'policy-writable',
  'policy-unreadable',
  'known-hosts-writable',
  'state-writable',
  'log-writable',
  'log-unwritable',
  'audit-missing',
  'logrotate-copytruncate',
  'logrotate-hides-files',
  'logrotate-twice',
  'logrotate-mode',
  'socket-writable',
  'socket-unusable',
  'shared-account',
  'upstream-key-readable',
  'upstream-key-unreadable',
  'secret-readable',
  'secret-writable',
  'secret-store-readable',
  'search-incomplete',
  'key-unusable',
  'key-reused',
  'interpreter-allowed',
  'agent-expired',
  'policy-warning',
  'target-unreachable',
  'target-key-changed',
  'target-key-missing',
  'target-login-refused',
  'target-unchecked',
  'approver-key-in-reach',
  'upstream-key-in-reach',
  'control-socket',
  'sshd-unchecked',
  'account-unchecked',
  'file-unchecked',
  'key-unchecked',
] as const;

export type Code = (typeof CODES)[number];

export type Fix =
  | { readonly kind: 'run'; readonly command: string }
  /** `insert` puts the text after that line, and at the top for line 0. */
  | { readonly kind: 'replace' | 'insert'; readonly file: string; readonly line: number; readonly text: string }
  /** In the policy. A rule is named by its id. `remove` takes an entry out of a list. */
  | { readonly kind: 'set' | 'remove'; readonly path: readonly string[]; readonly value: string }
  /** A fix that needs a person's decision, or access to another machine. */
  | { readonly kind: 'manual'; readonly text: string };

export interface Finding {
  /** A hole also stands for a fault that stops the set-up from working. A note never changes the exit status. */
  readonly level: 'hole' | 'unchecked' | 'note';
  readonly code: Code;
  readonly message: string;
  readonly fix?: Fix;
}

export function hole(code: Code, message: string, fix: Fix): Finding {
  return { level: 'hole', code, message, fix };
}

export function unchecked(code: Code, message: string, fix: Fix): Finding {
  return { level: 'unchecked', code, message, fix };
}

export function note(code: Code, message: string, fix?: Fix): Finding {
  return { level: 'note', code, message, fix };
}

export function quote(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** A name that is not UTF-8 keeps each high byte as a lone surrogate, U+DC80 and up, so that a fix can spell the name. */
export function nameFrom(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  return bytes.toString('latin1').replace(/[\x80-\xff]/g, (byte) => String.fromCharCode(0xdc00 + byte.charCodeAt(0)));
}

function octal(character: string): string {
  const bytes = /\p{Cs}/u.test(character) ? [character.charCodeAt(0) & 0xff] : [...Buffer.from(character)];
  return bytes.map((byte) => `\\${byte.toString(8).padStart(3, '0')}`).join('');
}

function shellWord(word: string): string {
  if (/^[\w@%+=:,./-]+$/.test(word)) return word;
  if (visible(word) === word) return quote(word);
  // $(...) drops final newlines, and the third character of IFS is one.
  let end = word.length;
  while (word[end - 1] === '\n') end--;
  return `"$(printf '${word.slice(0, end).replace(/[^\w./]/gu, octal)}')${'${IFS#??}'.repeat(word.length - end)}"`;
}

/** Quoted only where a shell needs it, since a person reads the result. printf spells what a terminal cannot show. */
export function shellLine(...words: readonly string[]): string {
  return words.map(shellWord).join(' ');
}

export function command(...words: readonly string[]): Fix {
  return { kind: 'run', command: shellLine(...words) };
}

export function errorCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException).code;
}

export function failure(code: Code, what: string, error: unknown): Finding {
  const text = errorCode(error) === 'EACCES' ? 'run doctor as root' : 'remove that cause, and run doctor again';
  return unchecked(code, `could not check ${what}: ${messageOf(error)}`, { kind: 'manual', text });
}

/** Turns an error in `check` into an "unchecked" finding, so that the other checks still run. */
export function tryCheck(what: string, check: () => readonly Finding[]): readonly Finding[] {
  try {
    return check();
  } catch (error) {
    return [failure('file-unchecked', what, error)];
  }
}
