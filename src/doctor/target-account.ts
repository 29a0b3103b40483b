/* What an account on a target can read and write, by the probe's word. */
import { visible } from '../model/text.ts';
import type { Policy, Target } from '../policy/policy.ts';
import type { Connection } from '../transport/connection.ts';
import type { Account } from '../transport/dial.ts';
import { removeAccess, type Access } from './access.ts';
import { hole, note, unchecked, type Finding, type Fix } from './finding.ts';
import { FORCED, NOT_RUN, probeTarget, type Records } from './probe.ts';
import { wayToWriteOn } from './rules.ts';
import { listOf, MAX_FILES, reportLimits, reportStores, storeOf, type Readable } from './stores.ts';

interface Probed {
  /** The account's name in messages. */
  readonly who: string;
  readonly records: Records;
  /** The fix that consists of these lines, for root on the target. */
  readonly fixFor: (lines: readonly string[]) => Fix;
}

function checkStores({ who, records, fixFor }: Probed): Finding[] {
  const readable = records.store.flatMap(([found, path, as]): Readable[] => {
    const store = as === 'none' ? undefined : storeOf(found, path);
    return store ? [{ store, path, as: as as Access['as'] }] : [];
  });
  const findings = reportStores(who, readable, (files) => fixFor([removeAccess(files, 'rwx')]));
  if (records.unlisted.length === 0) return findings;
  const message = `${who} can enter but not list ${listOf(records.unlisted.flat(), 5)}, where only the usual names were tried`;
  return [...findings, note('search-incomplete', message)];
}

/**
 * Nearly every account can write the files in its own home, so those are a hole only where the policy lets an agent
 * write them unasked. A system-wide file runs in other accounts too, and is always one.
 */
function checkStartupFiles(probed: Probed, wayToWrite: (files: string[]) => string | undefined): Finding[] {
  const { who, records, fixFor } = probed;
  const [uid, gid, home = '/'] = records.account[0] ?? [];
  const prefix = home.replace(/\/?$/, '/');
  const present = new Set(records.present.flat());
  const report = (isOwn: boolean): Finding[] => {
    const routes = records.route.filter(([file]) => file.startsWith(prefix) === isOwn);
    const files = [...new Set(routes.map(([file]) => file))];
    if (files.length === 0) return [];
    const clause = (verb: string, paths: string[], most: number): string[] => {
      const names = paths.map((path) => (isOwn ? path.slice(prefix.length) : path));
      return names.length > 0 ? [`${verb} ${listOf(names, most)}`] : [];
    };
    const [existing, missing] = [files.filter((file) => present.has(file)), files.filter((file) => !present.has(file))];
    const clauses = [...clause('change', existing, MAX_FILES), ...clause('create', missing, MAX_FILES)];
    const whose = isOwn
      ? `${uid === '0' ? 'every system-wide start-up file, and ' : ''}its start-up files in ${home}`
      : 'system-wide start-up files';
    const message = `${who} can write ${whose}: it can ${clauses.join('; and ')}`;
    // The probe does not say whether a group or an access control list lets the account write, so both lose the right.
    const places = routes.flatMap(([, path, as]): Access[] =>
      as === 'creator' ? [] : [{ path, as: as === 'owner' ? as : 'group' }],
    );
    // A chmod of a shared folder, such as /tmp, would break the machine.
    const shared = routes.filter(([, , as]) => as === 'creator').map(([, path]) => path);
    const fix = fixFor([
      ...(shared.length > 0 ? [`# first put files of root's at ${visible(listOf(shared, MAX_FILES))}`] : []),
      ...(places.length > 0 ? [removeAccess(places, 'w', Number(gid))] : []),
    ]);
    if (!isOwn) return [hole('startup-file-writable', message, fix)];
    const way = wayToWrite(files);
    if (way === undefined) return [note('startup-file-writable', message, fix)];
    return [hole('startup-file-writable', `${message}; an agent needs no approval for that, since ${way}`, fix)];
  };
  return [...report(false), ...report(true)];
}

export async function checkTargetAccount(
  policy: Policy,
  target: Target,
  { host, user }: Account,
  connection: Connection,
): Promise<Finding[]> {
  const who = `${user} on ${target.name}${host === target.host ? '' : ` (${host})`}`;
  const skipped = `the secret stores and start-up files of ${who} were not checked`;
  if (policy.targets.get(target.name) !== target)
    return [note('search-incomplete', `${skipped}: a repo's account is sent nothing but git`)];
  if (target.forceCommand) {
    const text = `look at that account by hand or, if the forced command is hopgate, run doctor --user on ${host}`;
    return [unchecked('search-incomplete', `${skipped}: it has a forced command`, { kind: 'manual', text })];
  }

  const result = await probeTarget(connection);
  const { records, problem } = result;
  if (problem === FORCED || problem === NOT_RUN) {
    const text = `${problem === FORCED ? '' : 'if it has a forced command or a restricted shell, '}set this for ${target.name} in the policy, so that no preview is tried there\nforceCommand: true`;
    return [unchecked('search-incomplete', `${skipped}: ${problem}`, { kind: 'manual', text })];
  }
  // `manual`, so that a program which applies the `run` fixes does not run these on the gateway.
  const fixFor: Probed['fixFor'] = (lines) => ({
    kind: 'manual',
    text:
      records.account[0]?.[0] === '0'
        ? `no mode keeps uid 0 out: make an ordinary account on ${host}, and make that the user of ${target.name}`
        : `give the agents an account of their own or, if ${user} can do without that access, run as root on ${host}\n${lines.join('\n')}`,
  });
  const probed = { who, records, fixFor };
  return [
    ...checkStores(probed),
    ...checkStartupFiles(probed, (files) => wayToWriteOn(policy, target.name, user, files)),
    ...reportLimits(who, result),
  ];
}
