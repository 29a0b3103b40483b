/** A use of a program that destroys data or takes the host down. An empty object matches every use. */
export interface DestructiveUse {
  /** The subcommands that select this use, each with its other names after a `|`. `*` is any text. */
  readonly verbs?: string;
  /** The use needs one of these option letters, in any bundle, or a match of `long`, `words` or `written`. */
  readonly short?: string;
  /** Long options. Any abbreviation counts. */
  readonly long?: string;
  /** Whole words in lower case, where `*` is any text. */
  readonly words?: readonly string[];
  /**
   * Matches the source text of a word, in lower case. The values that an unknown word might have are not considered.
   */
  readonly written?: RegExp;
  /** A second condition that must also match. */
  readonly and?: DestructiveUse;
}

export interface DestructiveUses {
  readonly uses: readonly DestructiveUse[];
  /** Options that take the next word as their value, so that the word is neither a subcommand nor an option. */
  readonly valued?: string;
}

const ALWAYS: DestructiveUses = { uses: [{}] };

const COMPOSE = [{ verbs: 'down', short: 'v', long: 'volumes rmi' }, { verbs: 'rm' }] as const;
const COMPOSE_VALUED = '-p --file --project-name --project-directory --profile --env-file';
const OBJECTS =
  'artifact|builder|buildx|checkpoint|config|container|context|image|machine|manifest|namespace|network|node|' +
  'plugin|pod|secret|service|stack|system|volume';

const KUBECTL = [
  { verbs: 'delete|drain' },
  { verbs: 'apply|replace', written: /^--(?:force|prune)(?:=true)?$/ },
] as const;
const KUBECTL_VALUED = '-n --namespace --context --kubeconfig';

const FORCE: DestructiveUse = { short: 'f', long: 'force' };

/** A pathspec for a whole folder or tree: `.`, `./`, `..`, `*`, `a/..`, `:/`, `:(top)`, or all but something. */
const EVERYTHING: DestructiveUse = {
  words: ['.', './'],
  written: /^(?=.)(?::\/?|:\([\w,]*\))?[.*/]*$|\/\.\.\/?$|^:\/?[!^]|^:\([\w,]*exclude/,
};

/** The targets and services that stop the host, or nearly all that runs on it. */
const STOPPING_UNIT = new RegExp(
  String.raw`^(?:systemd-)?(?:ctrl-alt-del|emergency|exit|factory-reset|final|halt|hibernate|hybrid-sleep|kexec|` +
    String.raw`poweroff|reboot|rescue|runlevel[016]|shutdown|soft-reboot|suspend|suspend-then-hibernate|umount)` +
    String.raw`(?:\.target|\.service)?$`,
);
const STOPPING_VERBS =
  'halt|hibernate|hybrid-sleep|kexec|poweroff|reboot|sleep|soft-reboot|suspend|suspend-then-hibernate';

/** A keyword ends at a blank, a comment or a quoted name, and may follow an option's letter, as in `-cDROP`. */
const SQL = /^(?:-[a-z]+|.*(?<![a-z_%]))(?:drop(?! not null| default\b)|truncate)(?:[ "`[#]|--|\/\*|\*\/)/;
const SQL_DELETE = /^(?=.*from)(?:-[a-z]+|.*(?<![a-z_]))delete(?![\w'])/;

/** In a program's name, `*` is any text. */
export const DESTRUCTIVE: Readonly<Record<string, DestructiveUses>> = {
  'blkdiscard shred truncate wipefs': ALWAYS,
  'mkdosfs mke2fs mkexfatfs mkfs mkfs.* mkntfs mkswap newfs newfs_*': ALWAYS,
  'cfdisk cgdisk fdisk gdisk parted sfdisk sgdisk lvreduce lvremove pvremove vgremove': ALWAYS,
  'halt kexec killall5 openrc-shutdown poweroff reboot shutdown': ALWAYS,
  'delgroup deluser groupdel lgroupdel luserdel rmuser userdel': ALWAYS,
  'dropdb dropuser pg_dropcluster pg_resetwal pg_resetxlog': ALWAYS,
  lvm: { uses: [{ verbs: 'lvreduce|lvremove|pvremove|vgremove' }] },
  lvresize: { uses: [{ written: /^(?:-[a-z]*l|--size=|--extents=)?-[\d.]/ }] },
  rm: { uses: [{ short: 'rR', long: 'recursive no-preserve-root' }] },
  'chgrp chmod chown': { uses: [{ short: 'R', long: 'recursive' }] },
  dd: { uses: [{ words: ['of=*'] }] },
  find: { uses: [{ words: ['-delete'] }], valued: '-name -iname -path -mtime -mmin -newer -size -type -user' },
  rsync: {
    uses: [
      {
        words: ['--del', '--delete*', '--remove-s*'],
        written: /^(?:-[a-z]*m|--remote-option=)--(?:del$|delete|remove-s)/,
      },
    ],
  },
  // -d is BusyBox's name for -r.
  crontab: { uses: [{ short: 'dr' }], valued: '-u' },
  journalctl: { uses: [{ long: 'vacuum-size vacuum-time vacuum-files' }], valued: '-u --unit --since --until -n' },
  'init telinit': { uses: [{ verbs: '0|1|6|s|S' }] },
  systemctl: {
    uses: [
      { verbs: `${STOPPING_VERBS}|clean|default|emergency|exit|isolate|mask|rescue|switch-root` },
      { verbs: 'start|restart|reload-or-restart', written: STOPPING_UNIT },
      { long: 'now', and: { verbs: 'enable|reenable', written: STOPPING_UNIT } },
    ],
    valued: '-H -M -p -t',
  },
  cryptsetup: { uses: [{ verbs: 'erase|luksErase|luksFormat|luksKillSlot|luksRemoveKey' }] },
  mdadm: { uses: [{ short: 'C', long: 'create kill-subarray zero-superblock' }] },
  'zfs zpool': { uses: [{ verbs: 'destroy|labelclear|rollback' }, { verbs: 'receive|recv', short: 'F' }] },
  ['arptables arptables-legacy arptables-nft ebtables ebtables-legacy ebtables-nft ip6tables ip6tables-legacy ' +
  'ip6tables-nft iptables iptables-legacy iptables-nft xtables-legacy-multi xtables-multi xtables-nft-multi']: {
    uses: [{ short: 'FX', long: 'flush delete-chain' }],
    valued: '-t -s -d -p -j --dport',
  },
  nft: {
    uses: [
      { words: ['*flush*'], written: /\b(?:delete|destroy) +(?:chain|table)\b/ },
      { verbs: 'delete|destroy chain*|table*' },
    ],
  },
  ufw: { uses: [{ verbs: 'disable|reset' }] },
  'apt apt-get aptitude': {
    uses: [
      { verbs: 'auto-remove|autopurge|autoremove|purge|remove' },
      // `install name-` removes the package, and so does aptitude's `name_`.
      { verbs: '*install|*upgrade', written: /^\w\S*[-_]$/ },
      { written: /^--auto-?remove$/ },
    ],
    valued: '-o',
  },
  'dnf dnf-3 dnf4 dnf5 microdnf tdnf yum': {
    uses: [
      { verbs: 'autoremove*|erase*|grouperase|groupremove|remove*|rm|swap' },
      { verbs: 'group|groups|grp|module erase|remove' },
      { verbs: 'hist|history rollback|undo' },
      { verbs: 'repo-pkgs|repo-packages|repository-pkgs|repository-packages * remove*' },
    ],
  },
  zypper: { uses: [{ verbs: 'purge-kernels|remove|removeptf|rm|rmptf' }] },
  apk: { uses: [{ verbs: 'del' }] },
  dpkg: { uses: [{ short: 'rP', long: 'remove purge' }] },
  rpm: { uses: [{ short: 'e', long: 'erase' }] },
  git: {
    valued: '-C -c -e -o --git-dir --work-tree --exclude --push-option',
    uses: [
      { verbs: 'reset', long: 'hard' },
      { verbs: 'read-tree', long: 'reset', and: { short: 'u' } },
      { verbs: 'checkout-index|clean', ...FORCE },
      { verbs: 'push|send-pack', short: 'fd', long: 'force force-with-lease delete mirror prune', words: ['+*', ':*'] },
      { verbs: 'branch', short: 'D' },
      { verbs: 'branch', short: 'd', long: 'delete', and: FORCE },
      { verbs: 'update-ref', short: 'd' },
      { verbs: 'checkout|switch', short: 'f', long: 'force discard-changes' },
      { verbs: 'checkout|restore', ...EVERYTHING },
      { verbs: 'stash clear|drop' },
      { verbs: 'reflog delete|drop|expire' },
      { verbs: 'filter-branch|filter-repo' },
    ],
  },
  'docker nerdctl podman podman-remote': {
    valued: `-H -c --context --host ${COMPOSE_VALUED}`,
    uses: [
      { verbs: 'rm|rmi' },
      { verbs: `${OBJECTS} prune|remove|reset|rm|rmi` },
      { verbs: 'kube|stack down' },
      { verbs: 'kube|play kube|play', written: /^--down(?:=true)?$/ },
      ...COMPOSE.map((use) => ({ ...use, verbs: `compose ${use.verbs}` })),
    ],
  },
  'docker-compose podman-compose': { uses: COMPOSE, valued: COMPOSE_VALUED },
  crictl: { uses: [{ verbs: 'rm|rmi|rmp' }] },
  'kubectl microk8s.kubectl oc': { uses: KUBECTL, valued: KUBECTL_VALUED },
  'k0s k3s microk8s minikube': {
    uses: KUBECTL.map((use) => ({ ...use, verbs: `kubectl ${use.verbs}` })),
    valued: KUBECTL_VALUED,
  },
  helm: { uses: [{ verbs: 'del|delete|un|uninstall' }], valued: '-n --namespace --kube-context' },
  'terraform terragrunt tofu': { uses: [{ verbs: 'destroy' }, { verbs: 'apply', words: ['-destroy*', '--destroy*'] }] },
  'keydb-cli redis-cli valkey-cli': {
    uses: [{ words: ['flushall', 'flushdb', 'shutdown'], written: /call *\( *['"]flush(?:all|db)['"]/ }],
    valued: '-a -h -n -p',
  },
  // mysqladmin accepts any prefix of a command.
  'mariadb-admin mysqladmin': {
    uses: [{ words: ['dr', 'dro', 'drop', 'sh', 'shu', 'shut', 'shutd*'] }],
    valued: '-h -P -S -u',
  },
  // The wildcard is for an unknown word, which may hold one more statement.
  'clickhouse-client duckdb mariadb mycli mysql mysqlsh pgcli psql sqlite3': {
    uses: [{ words: ['*; drop *'], written: SQL }, { written: SQL_DELETE }],
    valued: '-d -h -U -u',
  },
};
