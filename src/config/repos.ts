import type { Path, Report } from './errors.ts';
import type { NamedItems } from './labels.ts';
import { readTarget } from './targets.ts';
import { compilePath, type PathPattern } from '../policy/paths.ts';
import type { PushRules, RefList, RefLists, Repo, Target } from '../policy/policy.ts';
import type { PolicyFile, RefListsFile, RuleFile } from './schema.ts';
import { hostMatches } from '../policy/accounts.ts';
import { readAll, type Problem } from './values.ts';

const NAME = /^\w[\w.-]*(?:\/\w[\w.-]*)*$/;
const URL_FORM =
  /^ssh:\/\/(?<user>[^@/:]+)@(?<host>[^@/:[\]]+|\[[\da-f:]+\])(?::(?<port>[1-9]\d{0,4}))?(?<path>\/.+)$/i;
const SCP_FORM = /^(?<user>[^@/:]+)@(?<host>[^@/:[\]]+):(?<path>[^:]+)$/;
const PLAIN_PATH = /^[\w/~][\w./~+@ -]*$/;

function sharesAccount(a: Target, b: Target): boolean {
  return (
    a.port === b.port &&
    a.users.includes(b.users[0]) &&
    [a.host, ...a.aliases].some((host) => hostMatches(host, b.host))
  );
}

export function readRepos(
  data: PolicyFile,
  folder: string,
  targets: NamedItems<Target>,
  report: Report,
): NamedItems<Repo> {
  const byName = new Map<string, Repo>();
  for (const [name, { url, objectFormat = 'sha1', ...keys }] of Object.entries(data.repos ?? {})) {
    const at = (key: string): Path => ['repos', name, key];
    if (!NAME.test(name))
      report(['repos', name], 'this is not a name for a repo; use ASCII letters, digits and _ . - /');
    const { user = '', host = '', port = '22', path = '' } = (URL_FORM.exec(url) ?? SCP_FORM.exec(url))?.groups ?? {};
    if (!PLAIN_PATH.test(path) || Number(port) > 65535 || host.includes('*')) {
      report(at('url'), 'this is not an ssh address with a user and a plain path; write ssh://USER@HOST:PORT/PATH');
      continue;
    }
    const address = { host: host.replace(/^\[|\]$/g, ''), port: Number(port), user };
    const target = readTarget(name, { ...keys, ...address }, folder, (where, message) => {
      const key = String(where[2]);
      report(at(key in address ? 'url' : key), message);
    });
    const duplicate = [...targets.byName.values()].find((other) => sharesAccount(other, target));
    if (duplicate)
      report(
        at('url'),
        `the target ${duplicate.name} is this same account, and a command there would go around the push gate; use another`,
      );
    byName.set(name, { name, url, target, path: path.replace(/^\/~/, '~'), objectFormat });
  }
  return { byName, byLabel: new Map() };
}

/** A ref is matched as a path. A final `**` needs a name beneath it, since git cannot have both `a` and `a/b`. */
function readRefPattern(text: string): { pattern: PathPattern; excepts: boolean } | Problem {
  const ref = text.replace(/^!/, '');
  if (!/^(?:refs\/(?:heads\/|tags\/|\*)|\*\*)/.test(ref)) {
    return { error: `"${text}" names no branch or tag; start it with refs/heads/ or refs/tags/` };
  }
  if (/[\s~^:?[\\]|[,;]refs\//.test(ref))
    return { error: `"${text}" is not the name of one ref; give each its own entry, with * as the only wildcard` };
  const pattern = compilePath(`/${ref.replace(/\*\*$/, '*/**')}`);
  return 'error' in pattern ? pattern : { pattern: { ...pattern, text: ref }, excepts: ref !== text };
}

function readLists(lists: RefListsFile | undefined, path: Path, report: Report): RefLists {
  const list = (key: keyof RefLists): RefList => {
    const all = readAll(lists?.[key], [...path, key], report, readRefPattern);
    const patterns = (excepts: boolean): PathPattern[] =>
      all.filter((each) => each.excepts === excepts).map(({ pattern }) => pattern);
    return { entries: patterns(false), exceptions: patterns(true) };
  };
  return { allow: list('allow'), ask: list('ask'), deny: list('deny') };
}

export function readPush(push: NonNullable<RuleFile['push']>, path: Path, report: Report): PushRules {
  return {
    refs: readLists(push, path, report),
    force: readLists(push.force, [...path, 'force'], report),
    delete: readLists(push.delete, [...path, 'delete'], report),
  };
}
