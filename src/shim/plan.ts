import { Refusal, type Reason } from '../model/reasons.ts';
import type { Option } from '../shell/getopt.ts';
import { known, showWords, textOf, valueOf, type Word } from '../shell/word.ts';
import { endsWithDashes, hasOption, readArguments } from '../ssh/argv/arguments.ts';
import { readSsh, SSH_SPEC } from '../ssh/argv/ssh.ts';
import type { Invocation, Remote } from '../ssh/argv/invocation.ts';
import { findOption, settingOf } from '../ssh/argv/options.ts';
import { wordsOfOptions } from '../ssh/argv/refuse-options.ts';

/** The host keeps its case, since it may be an alias in ssh_config, where case matters. */
export interface Bastion {
  readonly host: string;
  readonly user?: string;
  readonly port?: number;
}

/** What becomes of the arguments that a client meant for ssh. */
export type ShimPlan =
  /** With these ssh connects to nothing, so it gets them unchanged. git and ansible probe their ssh this way. */
  | { readonly kind: 'local' }
  | { readonly kind: 'refused'; readonly reasons: readonly Reason[] }
  /** `command` is for the bastion. There is none where the caller only opens or controls a shared connection. */
  | { readonly kind: 'relayed'; readonly options: readonly string[]; readonly command?: string };

/** Settings that describe the session on the target, and would be wrong for the login to the bastion. */
const TARGET_SETTINGS = ['user', 'port', 'requesttty', 'sessiontype'];

/** Settings that both hops need. */
const SHARED_SETTINGS = ['stdinnull', 'forkafterauthentication'];

/** Settings that redirect or forward, although the option table lists them under another risk. */
const ALSO_UNSUPPORTED = ['proxycommand', 'forwardagent', 'gssapidelegatecredentials', '-K'];

/** Settings that the table lists as redirecting or forwarding, but that affect only the caller's machine. */
const LOCAL_SETTINGS = ['bindaddress', 'bindinterface', 'escapechar'];

const ADVICE = "leave it out; what the login to the bastion needs goes in the bastion's Host block in ssh_config";

/** `[USER@]HOST[:PORT]`, with an IPv6 address in brackets. */
export function readBastion(text: string): Bastion | undefined {
  const match = /^(?:(\w[\w.+@-]*)@)?(?:\[([\da-fA-F:.]+)\]|(\w[\w.+-]*))(?::(\d{1,5}))?$/.exec(text);
  if (!match) return undefined;
  const [, user, address, name = '', digits] = match;
  const port = digits === undefined ? undefined : Number(digits);
  return port === 0 || (port ?? 0) > 65535 ? undefined : { host: address ?? name, user, port };
}

/** The hop that an option belongs to. An unknown option, or one whose key cannot be read, is unsupported. */
function hopOf({ name, value }: Option): 'target' | 'both' | 'bastion' | 'unsupported' {
  const spelling = name === '-o' ? /^[ \t]*([A-Za-z0-9]+)(?:[ \t=]|$)/.exec(valueOf(value) ?? '')?.[1] : name;
  const row = findOption(spelling ?? '');
  if (!row) return 'unsupported';
  const { key } = settingOf({ name: row.name });
  if (TARGET_SETTINGS.includes(key)) return 'target';
  if (SHARED_SETTINGS.includes(key)) return 'both';
  if (LOCAL_SETTINGS.includes(key)) return 'bastion';
  return row.risk === 'redirects' || row.risk === 'forwards' || ALSO_UNSUPPORTED.includes(key)
    ? 'unsupported'
    : 'bastion';
}

/** Reads the arguments of ssh, and divides them between the login to the bastion and the command that it is sent. */
export function planShim(args: readonly string[]): ShimPlan {
  try {
    return plan(args.map(known));
  } catch (error) {
    if (error instanceof Refusal) return { kind: 'refused', reasons: [error.reason] };
    throw error;
  }
}

function plan(args: readonly Word[]): ShimPlan {
  const first = readArguments('ssh', args, SSH_SPEC);
  const [destination, ...rest] = first.operands;
  const second = endsWithDashes(args, first) ? { options: [], operands: rest } : readArguments('ssh', rest, SSH_SPEC);
  const options = first.options.concat(second.options);
  // Either would let the real ssh see a host, or miss a -G, where we do not, and so dial the target itself.
  if (hasOption(options, '-P') || options.some(({ value }) => valueOf(value) === '--')) {
    throw new Refusal('ssh-syntax', 'with -P, or -- as a value, it is not certain which word is the host');
  }
  if (!destination || hasOption(options, '-G', '-Q', '-V')) return { kind: 'local' };

  // The guard refuses the unsupported options, except with a value that turns them off, as scp gives them.
  const forTarget = (some: readonly Option[]): Word[] =>
    wordsOfOptions(some.filter((each) => hopOf(each) !== 'bastion'));
  const words = [
    ...forTarget(first.options),
    destination,
    ...forTarget(second.options),
    known('--'),
    ...second.operands,
  ];
  const { invocations, refusals } = readSsh(words, { allow: [], deny: [] });
  const [invocation] = invocations;
  if (!invocation || refusals.length > 0) return { kind: 'refused', reasons: refusals.map(withAdvice) };

  const kept = wordsOfOptions(options.filter((each) => hopOf(each) !== 'target')).map(textOf);
  const [remote] = invocation.remotes;
  if (!remote || hasOption(options, '-O')) return { kind: 'relayed', options: [...kept, '-N'] };
  const tty = ttyFlag(invocation, remote);
  return { kind: 'relayed', options: [...kept, tty], command: commandOf(invocation, remote, tty) };
}

function withAdvice({ code, message }: Reason): Reason {
  return { code, message: `not possible through a bastion: ${message}`, try: ADVICE };
}

/** The flag is always given, since the first hop has a command even when the second has none. */
function ttyFlag({ tty }: Invocation, remote: Remote): string {
  if (tty === 'force') return '-tt';
  return tty === 'yes' || (tty === 'auto' && remote.kind === 'login') ? '-t' : '-T';
}

/** The remote words are joined as ssh joins them and quoted once, so the target gets what a direct ssh would send. */
function commandOf({ host, users: [user], ports: [port], stdin }: Invocation, remote: Remote, tty: string): string {
  const words = [
    'ssh',
    ...(tty === '-T' ? [] : [tty]),
    ...(stdin === 'none' ? ['-n'] : []),
    ...(remote.kind === 'subsystem' ? ['-s'] : []),
    ...loginOf({ host, user, port }),
    ...(remote.kind === 'subsystem' ? [remote.name] : []),
    ...(remote.kind === 'command' ? [remote.words.map(textOf).join(' ')] : []),
  ];
  return showWords(words.map(known));
}

function loginOf({ host, user, port }: Bastion): string[] {
  return [...(user === undefined ? [] : ['-l', user]), ...(port === undefined ? [] : ['-p', `${port}`]), '--', host];
}

/** The arguments for the real ssh. */
export function firstHop({ options, command }: Extract<ShimPlan, { kind: 'relayed' }>, bastion: Bastion): string[] {
  return [...options, ...loginOf(bastion), ...(command === undefined ? [] : [command])];
}
