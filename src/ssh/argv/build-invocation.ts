import { Refusal } from '../../model/reasons.ts';
import { readPort, readUser, type Destination } from './destination.ts';
import type { Invocation, Remote, SshOption } from './invocation.ts';
import { settingOf } from './options.ts';

/** The options before and after the destination. They are kept apart because the first user and the first port win. */
export interface OptionsAroundHost {
  readonly before: readonly SshOption[];
  readonly after: readonly SshOption[];
}

export interface InvocationTarget {
  readonly destination: Destination;
  readonly remotes: readonly Remote[];
}

/** Every connection repeats the options, so an unbounded number of connections would take quadratic time. */
const MAX_CONNECTIONS = 64;

/** Every value that the options give a key, by flag or by name, in order. */
function stated(options: readonly SshOption[], key: string): string[] {
  const values: string[] = [];
  for (const option of options) {
    const setting = settingOf(option);
    if (setting.key === key && setting.values?.[0] !== undefined) values.push(setting.values[0]);
  }
  return values;
}

function oneOf<T extends string>(spelling: string, value: string | undefined, values: readonly T[]): T {
  const found = values.find((candidate) => candidate === value);
  if (found === undefined) throw new Refusal('ssh-syntax', `${spelling} must be one of ${values.join(', ')}`);
  return found;
}

/** In ssh, -t, -T and -N override earlier settings, while RequestTTY counts only if no setting came before it. */
function ttyOf(options: readonly SshOption[]): Invocation['tty'] {
  let tty: Invocation['tty'] | undefined;
  for (const option of options) {
    if (option.name === '-t') tty = tty === 'yes' ? 'force' : 'yes';
    else if (option.name === '-T' || option.name === '-N') tty = 'no';
    else if (option.name === 'requesttty') {
      tty ??= oneOf('RequestTTY', settingOf(option).values?.[0], ['auto', 'no', 'yes', 'force'] as const);
    }
  }
  return tty ?? 'auto';
}

function stdinOf(options: readonly SshOption[]): Invocation['stdin'] {
  // ForkAfterAuthentication is not here: unlike -f, it leaves stdin attached.
  if (options.some(({ name }) => name === '-n' || name === '-f')) return 'none';
  return oneOf('StdinNull', stated(options, 'stdinnull')[0] ?? 'no', ['yes', 'no']) === 'yes' ? 'none' : 'inherited';
}

/** OpenSSH versions differ on which of two session types wins, so a command with two is refused. */
export function sessionOf(options: readonly SshOption[]): 'default' | 'none' | 'subsystem' {
  const types = new Set(stated(options, 'sessiontype'));
  if (types.size > 1) throw new Refusal('ssh-syntax', '-N, -s and SessionType contradict each other');
  const [type = 'default'] = types;
  return oneOf('SessionType', type, ['default', 'none', 'subsystem']);
}

export function invocationOf(
  { before, after }: OptionsAroundHost,
  { destination, remotes }: InvocationTarget,
): Invocation {
  const options = before.concat(after);
  const all = <T>(key: string, read: (text: string) => T, own: T | undefined): T[] => [
    ...new Set(
      stated(before, key)
        .map(read)
        .concat(own ?? [], stated(after, key).map(read)),
    ),
  ];
  return {
    host: destination.host,
    users: all('user', readUser, destination.user),
    ports: all('port', readPort, destination.port),
    options,
    tty: ttyOf(options),
    stdin: stdinOf(options),
    remotes,
  };
}

/** Returns the connections that a carrier makes, one for each destination. */
export function carriedInvocations(placed: OptionsAroundHost, targets: readonly InvocationTarget[]): Invocation[] {
  if (sessionOf(placed.before) === 'subsystem') {
    throw new Refusal('carrier-denied', "-s and SessionType would turn the carrier's command into a subsystem name");
  }
  const merged = new Map<string, { destination: Destination; remotes: Remote[] }>();
  for (const { destination, remotes } of targets) {
    const key = JSON.stringify([destination.host, destination.user, destination.port]);
    const target = merged.get(key) ?? { destination, remotes: [] };
    for (const remote of remotes) target.remotes.push(remote);
    merged.set(key, target);
  }
  if (merged.size > MAX_CONNECTIONS) {
    throw new Refusal('limit-exceeded', `one command may name ${MAX_CONNECTIONS} destinations at most`);
  }
  return [...merged.values()].map((target) => ({ ...invocationOf(placed, target), stdin: 'carrier' }));
}
