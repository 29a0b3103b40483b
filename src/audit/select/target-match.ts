import { fieldsOf, type Fields } from '../summary.ts';
import { addressOf, hostMatches } from '../../policy/accounts.ts';
import type { Target } from '../../policy/policy.ts';
import { readBareCommand } from '../../shell/bare-command.ts';
import { known } from '../../shell/word.ts';
import { readCall } from '../../ssh/argv/call.ts';
import { RecentSet } from './recent-set.ts';
import { MAX_FOLLOWED } from './trail.ts';

/** The destination of an ssh command is near its start. */
const SSH_COMMAND_READ = 4096;

function textOf(value: unknown): string {
  return typeof value === 'string' ? value : '';
}

/** A grant's terms end with the names of its targets, after all that the agent wrote. */
function grantedTargets({ action, command }: Fields): string[] {
  const terms = action === 'request' ? textOf(command) : '';
  const at = terms.lastIndexOf(', on ');
  return at < 0 ? [] : terms.slice(at + ', on '.length).split(',');
}

function repoName(path: string): string {
  return path.replace(/^\/|\/$/g, '').replace(/\.git$/, '');
}

function sshDestination(command: string): Fields[] {
  if (!/^\s*\S*ssh\s/.test(command)) return [];
  const words =
    readBareCommand(command) ??
    command
      .trim()
      .split(/\s+/)
      .map((word) => known(word));
  const { invocations = [] } = readCall({ words, env: new Map() }, { allow: [], deny: [] }) ?? {};
  return invocations.map(({ host, ports: [port] }) => ({ host, port }));
}

/** Where a request that was refused before it had a target was meant to go. */
function intendedPlaces({ addressed, kind, command }: Fields): Fields[] {
  const { name, port } = fieldsOf(addressed);
  const text = textOf(command).slice(0, SSH_COMMAND_READ);
  const forward = kind === 'forward' ? /^forwarding to (.+) port \d+$/.exec(text) : null;
  return [
    ...(typeof name === 'string' ? [{ host: name, port }] : []),
    // A forward's port is that of any service on the host.
    ...(forward ? [{ host: forward[1] }] : sshDestination(text)),
  ];
}

/** A decision's hops, without the first on a bastion, which is the decision's own target. */
export function nestedHops({ hops, addressed, host, port }: Fields): Fields[] {
  const all = Array.isArray(hops) ? hops.map(fieldsOf) : [];
  const isOwn = fieldsOf(addressed).kind !== 'target' && all[0]?.host === host && all[0]?.port === port;
  return isOwn ? all.slice(1) : all;
}

/** Tells whether a record itself names a target, which is given by its name or its host. */
export class TargetMatch {
  readonly #name: string;
  readonly #folded: string;
  readonly #targets: readonly Target[];
  /** Each host that the log has shown for the name, alone and with its port. */
  readonly #hosts: RecentSet;

  constructor(name: string, targets: readonly Target[], warn: (text: string) => void) {
    this.#name = name;
    this.#folded = addressOf(name).host;
    this.#targets = targets.filter((target) => target.name === name);
    this.#hosts = new RecentSet(MAX_FOLLOWED, () => {
      warn(`${name} has more than ${MAX_FOLLOWED / 2} hosts, so hops to it may be missing; give --config`);
    });
  }

  learn({ target, host, port }: Fields): void {
    if (target !== this.#name || typeof host !== 'string') return;
    this.#hosts.add(host);
    if (typeof port === 'number') this.#hosts.add(`${host} ${port}`);
  }

  matches(record: Fields): boolean {
    const { event, target, host, addressed, command } = record;
    if (target === this.#name || host === this.#name || host === this.#folded) return true;
    if (event === 'approval') return grantedTargets(record).includes(this.#name);
    if (event !== 'decision') return false;
    if (nestedHops(record).some((hop) => this.#isPlace(hop))) return true;
    const { kind, name } = fieldsOf(addressed);
    if (target !== undefined) return typeof name === 'string' && addressOf(name).host === this.#folded;
    if (kind !== 'git') return intendedPlaces(record).some((place) => this.#isPlace(place));
    const [, path] = /^git[- ][a-z-]+ '?([^']+)/.exec(textOf(command)) ?? [];
    return path !== undefined && repoName(path) === repoName(this.#name);
  }

  #isPlace({ target, host: address, port }: Fields): boolean {
    const { host } = addressOf(textOf(address));
    if (target === this.#name || host === this.#folded) return true;
    // Targets may share a host, so the hosts count only where the record names no target.
    if (target !== undefined) return false;
    return (
      this.#hosts.has(typeof port === 'number' ? `${host} ${port}` : host) ||
      this.#targets.some(
        (each) =>
          (port ?? each.port) === each.port &&
          [each.host, ...each.aliases].some((pattern) => hostMatches(pattern, host)),
      )
    );
  }
}
