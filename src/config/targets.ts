import { parsePublicKey } from '../ssh/keys/public-key.ts';
import type { Path, Report } from './errors.ts';
import { LOCAL, type Target } from '../policy/policy.ts';
import { addLabels, type NamedItems } from './labels.ts';
import type { PolicyFile, TargetFile } from './schema.ts';
import {
  fileIn,
  listOf,
  readAll,
  readHost,
  readLabel,
  readOne,
  readTargetName,
  readUser,
  refuseEmpty,
} from './values.ts';

/** `hopgate` and `git` are login names with a meaning of their own at a gateway. */
const RESERVED = [LOCAL, 'hopgate', 'git'];

export function readTarget(name: string, target: TargetFile, folder: string, report: Report): Target {
  const at = (key: string): Path => ['targets', name, key];
  refuseEmpty(target.user, at('user'), report);
  const pinned = listOf(target.hostKeys).length > 0 || target.knownHostsFile !== undefined;
  if (target.identityFile !== undefined && !pinned) {
    report(at('identityFile'), `hopgate could not tell ${name} from an impostor; add hostKeys or knownHostsFile`);
  }
  // An invalid value is left empty. It has been reported, so the policy is never used.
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

export function readTargets(data: PolicyFile, folder: string, report: Report): NamedItems<Target> {
  const byName = new Map<string, Target>();
  const byLabel = new Map<string, string[]>();
  // A name is typed where a host goes, and ssh folds the case of hosts.
  const folded = new Map<string, string>();
  for (const [name, target] of Object.entries(data.targets ?? {})) {
    const path = ['targets', name];
    const duplicate = folded.get(name.toLowerCase());
    folded.set(name.toLowerCase(), name);
    readOne(name, path, report, readTargetName);
    if (RESERVED.includes(name.toLowerCase())) report(path, `the name "${name}" is reserved; rename the target`);
    if (duplicate !== undefined) report(path, `"${name}" and "${duplicate}" differ only in case; rename one`);
    addLabels(byLabel, readAll(target.tags, [...path, 'tags'], report, readLabel), name);
    byName.set(name, readTarget(name, target, folder, report));
  }
  return { byName, byLabel };
}
