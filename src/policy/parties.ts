import { parsePublicKey } from '../ssh/keys.ts';
import type { Path, Report } from './mistakes.ts';
import { LOCAL, type Agent, type Target } from './policy.ts';
import type { PolicyFile, TargetFile } from './schema.ts';
import {
  fileIn,
  listOf,
  readAgentName,
  readAll,
  readDate,
  readHost,
  readLabel,
  readLine,
  readNetwork,
  readOne,
  readTargetName,
  readUser,
  refuseEmpty,
} from './values.ts';

/** Agents or targets, and for each group or tag, the names of its members. */
export interface Parties<Party> {
  readonly byName: ReadonlyMap<string, Party>;
  readonly byLabel: ReadonlyMap<string, readonly string[]>;
}

/** The last two are login names with a meaning of their own at a gateway. */
const RESERVED = [LOCAL, 'hopgate', 'git'];

function enrol(byLabel: Map<string, string[]>, labels: readonly string[], name: string): void {
  for (const label of labels) if (!byLabel.get(label)?.push(name)) byLabel.set(label, [name]);
}

export function readAgents(data: PolicyFile, report: Report): Parties<Agent> {
  const byName = new Map<string, Agent>();
  const byLabel = new Map<string, string[]>();
  const owners = new Map<string, string>();
  for (const [name, agent] of Object.entries(data.agents ?? {})) {
    const at = (key: string): Path => ['agents', name, key];
    const claim = <Value>(what: string, value: Value): Value | { error: string } => {
      const owner = owners.get(what) ?? name;
      owners.set(what, owner);
      return owner === name ? value : { error: `the ${what} belongs to ${owner} too; give each agent its own` };
    };
    readOne(name, ['agents', name], report, readAgentName);
    enrol(byLabel, readAll(agent.groups, at('groups'), report, readLabel), name);
    refuseEmpty(agent.from, at('from'), report);
    if (listOf(agent.principals).length > 0 && listOf(data.trustedUserCAs).length === 0) {
      report(at('principals'), 'no certificate can prove a principal; add its authority under trustedUserCAs');
    }
    byName.set(name, {
      name,
      keys: readAll(agent.keys, at('keys'), report, (text) => {
        const key = parsePublicKey(text);
        return 'error' in key ? key : claim(`key ${key.fingerprint}`, key);
      }),
      principals: readAll(agent.principals, at('principals'), report, (text) => {
        const line = readLine(text);
        return typeof line === 'string' ? claim(`principal "${line}"`, line) : line;
      }),
      operator: readOne(agent.operator, at('operator'), report, readLine),
      from: agent.from === undefined ? undefined : readAll(agent.from, at('from'), report, readNetwork),
      expires: readOne(agent.expires, at('expires'), report, readDate),
    });
  }
  return { byName, byLabel };
}

export function readTarget(name: string, target: TargetFile, folder: string, report: Report): Target {
  const at = (key: string): Path => ['targets', name, key];
  refuseEmpty(target.user, at('user'), report);
  const pinned = listOf(target.hostKeys).length > 0 || target.knownHostsFile !== undefined;
  if (target.identityFile !== undefined && !pinned) {
    report(at('identityFile'), `hopgate could not tell ${name} from an impostor; add hostKeys or knownHostsFile`);
  }
  // A value that was reported is left empty; the policy is then never used.
  const [user = '', ...others] = readAll(target.user, at('user'), report, readUser);
  return {
    name,
    host: readOne(target.host, at('host'), report, readHost) ?? '',
    aliases: readAll(target.aliases, at('aliases'), report, readHost),
    port: target.port ?? 22,
    users: [user, ...others],
    identityFile: readOne(target.identityFile, at('identityFile'), report, fileIn(folder)),
    hostKeys: readAll(target.hostKeys, at('hostKeys'), report, parsePublicKey),
    knownHostsFile: readOne(target.knownHostsFile, at('knownHostsFile'), report, fileIn(folder)),
    loginShell: target.loginShell,
    forceCommand: target.forceCommand,
  };
}

export function readTargets(data: PolicyFile, folder: string, report: Report): Parties<Target> {
  const byName = new Map<string, Target>();
  const byLabel = new Map<string, string[]>();
  // A name is typed where a host goes, and ssh folds the case of hosts.
  const folded = new Map<string, string>();
  for (const [name, target] of Object.entries(data.targets ?? {})) {
    const path = ['targets', name];
    const twin = folded.get(name.toLowerCase());
    folded.set(name.toLowerCase(), name);
    readOne(name, path, report, readTargetName);
    if (RESERVED.includes(name.toLowerCase())) report(path, `the name "${name}" is reserved; rename the target`);
    if (twin !== undefined) report(path, `"${name}" and "${twin}" differ only in case; rename one`);
    enrol(byLabel, readAll(target.tags, [...path, 'tags'], report, readLabel), name);
    byName.set(name, readTarget(name, target, folder, report));
  }
  return { byName, byLabel };
}
