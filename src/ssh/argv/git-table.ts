import type { OptionSpec } from '../../shell/getopt.ts';

/** The options of git's commands that take an address. Abbreviations, which git accepts, are refused. */

export const GLOBAL_SPEC: OptionSpec = {
  short: 'hpPvC:c:',
  long: `attr-source: bare config-env: exec-path:: git-dir: glob-pathspecs help html-path icase-pathspecs info-path
    list-cmds:: literal-pathspecs man-path namespace: no-advice no-lazy-fetch no-optional-locks no-pager
    no-replace-objects noglob-pathspecs paginate super-prefix: version work-tree:`,
};

/**
 * These options may not be negated: after `--no-exec`, hopgate would judge one remote command and git would run
 * another.
 */
const NOT_NEGATED = ['exec', 'receive-pack', 'upload-pack'];

/** git lets long options be negated, and lets options follow operands. */
function spec(short: string, long: string): OptionSpec {
  const negated = (long.match(/[^\s:]+/g) ?? [])
    .filter((name) => !NOT_NEGATED.includes(name))
    .map((name) => `no-${name}`);
  return { short: `h${short}`, long: `help ${long} ${negated.join(' ')}`, permute: true };
}

const FETCHING = `all append deepen: depth: dry-run force ipv4 ipv6 keep negotiation-tip: progress prune quiet
  recurse-submodules:: refmap: server-option: set-upstream shallow-exclude: shallow-since: show-forced-updates tags
  unshallow update-shallow upload-pack: verbose`;

const PUSHING = `all atomic dry-run exec: force force-if-includes force-with-lease:: mirror progress push-option: quiet
  receive-pack: signed:: thin verbose`;

export interface Subcommand {
  readonly spec: OptionSpec;
  /** The program that git starts on the far host. */
  readonly service: 'git-upload-pack' | 'git-receive-pack' | 'git-upload-archive';
  /** Options whose value the far shell runs in place of the service. */
  readonly programs?: readonly string[];
  /** Options whose value is an address. */
  readonly addressOptions?: readonly string[];
  /** Which operand is the address. */
  readonly operand?: number;
  /** The first operand is a verb. For each verb that takes an address, which operand that is. */
  readonly verbs?: ReadonlyMap<string, number>;
}

const fetching = { service: 'git-upload-pack', programs: ['--upload-pack', '--exec'], operand: 0 } as const;
const pushing = { service: 'git-receive-pack', programs: ['--receive-pack', '--exec'], operand: 0 } as const;

export const SUBCOMMANDS = new Map<string, Subcommand>(
  Object.entries<Subcommand>({
    clone: {
      ...fetching,
      programs: ['--upload-pack', '-u'],
      spec: spec(
        '46lnqsvb:c:j:o:u:',
        `also-filter-submodules bare branch: bundle-uri: checkout config: depth: dissociate filter: hardlinks ipv4 ipv6
       jobs: local mirror origin: progress quiet recurse-submodules:: recursive:: ref-format: reference:
       reference-if-able: reject-shallow remote-submodules revision: separate-git-dir: server-option: shallow-exclude:
       shallow-since: shallow-submodules shared single-branch sparse tags template: upload-pack: verbose`,
      ),
    },
    fetch: {
      ...fetching,
      spec: spec(
        '46afkmnpPqtuvj:o:',
        `${FETCHING} atomic auto-gc auto-maintenance filter: jobs: multiple negotiate-only porcelain prefetch prune-tags
       recurse-submodules-default: refetch stdin submodule-prefix: update-head-ok write-commit-graph write-fetch-head`,
      ),
    },
    pull: {
      ...fetching,
      spec: spec(
        '46afknpqtvj::r::S::o:s:X:',
        `${FETCHING} allow-unrelated-histories autostash cleanup: commit compact-summary edit ff ff-only gpg-sign:: jobs::
       log:: rebase:: signoff:: squash stat strategy: strategy-option: summary verify verify-signatures`,
      ),
    },
    'ls-remote': {
      ...fetching,
      spec: spec(
        'bqto:',
        'branches exec: exit-code get-url heads quiet refs server-option: sort: symref tags upload-pack:',
      ),
    },
    'fetch-pack': {
      ...fetching,
      spec: spec('kqv', 'all depth:: exec:: include-tag keep progress quiet stdin thin upload-pack::'),
    },
    'request-pull': { service: 'git-upload-pack', operand: 1, spec: spec('p', '') },
    push: {
      ...pushing,
      addressOptions: ['--repo'],
      spec: spec(
        '46dfnquvo:',
        `${PUSHING} branches delete follow-tags ipv4 ipv6 porcelain prune recurse-submodules: repo: set-upstream tags verify`,
      ),
    },
    'send-pack': { ...pushing, spec: spec('fnqv', `${PUSHING} stdin`) },
    archive: {
      service: 'git-upload-archive',
      programs: ['--exec'],
      addressOptions: ['--remote'],
      // git extracts --remote, --exec and --output first, even where they stand in the place of another option's value.
      spec: spec(
        '0123456789lvo:',
        'add-file:: add-virtual-file:: exec: format:: list mtime:: output: prefix:: remote: verbose worktree-attributes',
      ),
    },
    remote: {
      service: 'git-upload-pack',
      verbs: new Map([
        ['add', 2],
        ['set-url', 2],
        ['set-head', 1],
        ['show', 1],
        ['prune', 1],
        ['update', 1],
      ]),
      spec: spec(
        'adfnpvm:t:',
        'add all auto delete dry-run fetch master: mirror:: progress prune push tags track: verbose',
      ),
    },
    submodule: {
      service: 'git-upload-pack',
      verbs: new Map([
        ['add', 1],
        ['set-url', 2],
      ]),
      spec: spec('fqb:', 'branch: cached depth: dissociate force name: progress quiet ref-format: reference:'),
    },
    subtree: {
      service: 'git-upload-pack',
      verbs: new Map([
        ['add', 1],
        ['pull', 1],
        ['push', 1],
      ]),
      spec: spec(
        'dqb:m:P:S::',
        'annotate: branch: debug gpg-sign:: ignore-joins message: onto: prefix: quiet rejoin squash',
      ),
    },
  }),
);

/** Verbs that take any number of addresses. */
export const LISTING_VERBS = ['show', 'prune', 'update'];

/** Plumbing that runs a command of the caller's choosing, or takes addresses in forms that are not read here. */
export const REFUSED_SUBCOMMANDS = ['remote-ext', 'submodule--helper', 'for-each-repo'];

/** Options end at the key: in `git config KEY VALUE --get`, the last word is a pattern. */
export const CONFIG_SPEC: OptionSpec = {
  ...spec(
    'elzf:t:',
    `add all append blob: bool bool-or-int bool-or-str comment: default: edit expiry-date file: fixed-value get get-all
     get-color get-colorbool get-regexp get-urlmatch global includes int list local name-only null path regexp
     remove-section rename-section replace-all show-names show-origin show-scope system type: unset unset-all url:
     value: worktree`,
  ),
  permute: false,
};

export const CONFIG_READS = [
  '--get',
  '--get-all',
  '--get-color',
  '--get-colorbool',
  '--get-regexp',
  '--get-urlmatch',
  '--unset',
  '--unset-all',
];

export type KeyRole =
  'ssh-command' | 'address' | 'push-address' | 'rewrite' | 'alias' | 'variant' | 'protocol' | 'refused';

/** Config keys that affect where git connects and how, as `section.name` without the subsection. */
export const KEY_ROLES = new Map<string, KeyRole>(
  Object.entries<KeyRole>({
    'core.sshcommand': 'ssh-command',
    'remote.url': 'address',
    'submodule.url': 'address',
    'branch.remote': 'address',
    'lfs.url': 'address',
    'remote.lfsurl': 'address',
    'remote.pushurl': 'push-address',
    'remote.pushdefault': 'push-address',
    'branch.pushremote': 'push-address',
    'lfs.pushurl': 'push-address',
    'remote.lfspushurl': 'push-address',
    'url.insteadof': 'rewrite',
    'url.pushinsteadof': 'rewrite',
    'ssh.variant': 'variant',
    'protocol.allow': 'protocol',
    'core.gitproxy': 'refused',
    'include.path': 'refused',
    'includeif.path': 'refused',
    'init.templatedir': 'refused',
    'remote.receivepack': 'refused',
    'remote.uploadpack': 'refused',
    'remote.vcs': 'refused',
  }),
);

/** Variables that make git load config or run programs that cannot be seen. */
export const REFUSED_VARIABLES = [
  'GIT_CONFIG_GLOBAL',
  'GIT_CONFIG_SYSTEM',
  'GIT_CONFIG_PARAMETERS',
  'GIT_EXEC_PATH',
  'GIT_PROXY_COMMAND',
  'GIT_TEMPLATE_DIR',
];
