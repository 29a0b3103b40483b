import { ANYTHING, DIGITS, NO_ARGUMENTS, NO_OPTIONS, type Table, type Usage } from '../usage.ts';

const PAGED: Usage = { pager: '--no-pager' };

/** The usage of systemd's small tools. `-H` is left out: each tool would reach that host by ssh. */
function systemdTool(verbs: string, own: Usage = {}): Usage {
  return {
    long: 'no-pager no-legend',
    ...own,
    ...PAGED,
    shared: true,
    subcommandOptional: true,
    commands: { [verbs]: PAGED },
  };
}

const PROPERTIES: Usage = { short: 'ap:', long: 'no-pager no-legend all value property:' };

/** -s is left out: it loads a library. */
const GETENT: Usage = { short: 'Ai', long: 'no-addrconfig no-idn' };

const LAST = {
  short: `aFjRSTwxyn:p:s:t:${DIGITS}`,
  long: 'fullnames fulltimes hostlast json limit: nohostname present: service since: system time-format: until:',
  dashes: true,
} as const;

/**
 * -D is left out: it writes a cache on some systems. An option has `::` if lsof may or may not take the next word as
 * its value.
 */
const LSOF = 'abEHlnNOPQRtUvVwXc:d:p:u:f::F::g::i::K::L::o::r::s::S::T::x::';
/** lsof reads the rest of such a value as more options. */
const LSOF_NUMBERS = { '-g -L -o -r -S': /^[\d,^]+$/ };
/** A word that starts with `+` is an option of lsof's, which may take the word after it. */
const NO_PLUS = /^[^+-]/;

export const SYSTEM: Table = {
  'atq cal free getenforce groups id iostat locale logname lsblk lscpu lsipc lslocks lsmem lsns lsusb': ANYTHING,
  'findmnt ipcs modinfo mountpoint mpstat nproc pgrep pidof printenv ps pstree pwdx sestatus': ANYTHING,
  'systemd-detect-virt uname uptime users vmstat w whoami': ANYTHING,
  'aa-status': { long: 'enabled json', maxOperands: 0 },
  // On macOS, arch runs its operands.
  arch: NO_ARGUMENTS,
  blkid: { short: 'o:s:' },
  chage: { short: 'l', long: 'list', needs: '-l --list' },
  chronyc: { short: 'n', commands: { 'activity sources sourcestats tracking': { short: 'v', maxOperands: 0 } } },
  crontab: { short: 'lu:', needs: '-l', maxOperands: 0 },
  // Any other operand sets the clock.
  date: {
    short: 'uRd:r:I::',
    long: 'utc universal rfc-email date: reference: iso-8601:: rfc-3339:',
    operands: /^\+/,
  },
  dmesg: [
    {
      short: 'dekrtTuwWxL::f:l:',
      long: 'ctime decode follow follow-new kernel notime reltime color:: facility: level: since: until: time-format:',
      maxOperands: 0,
    },
    { short: 'HPTkwxl:', long: 'human nopager ctime level:', maxOperands: 0, pager: '-P --nopager' },
  ],
  dmidecode: { short: 'qs:t:', maxOperands: 0 },
  fdisk: { short: 'l', long: 'list', needs: '-l --list', ordered: true },
  // fuser looks up the host in `80,host/tcp`.
  fuser: { words: '-v -m -u -vm -mv -n:', operands: 'path' },
  // -v is left out: it starts another getconf.
  getconf: { short: 'a', dashes: true },
  getent: {
    ...GETENT,
    commands: {
      'ahosts ahostsv4 ahostsv6 hosts networks': { ...GETENT, sends: true },
      'aliases ethers group gshadow initgroups netgroup passwd protocols rpc services shadow shells': { dashes: true },
    },
  },
  hostname: { short: 'AdfiIs', long: 'all-fqdns all-ip-addresses domain fqdn ip-address long short', maxOperands: 0 },
  // -d and -i look up the hosts in the records, so with them the records may not come from a file of the agent's
  // choosing.
  'last lastb': [
    { ...LAST, short: `${LAST.short}f:`, long: `${LAST.long} file:` },
    { ...LAST, short: `${LAST.short}di`, long: `${LAST.long} dns ip` },
  ],
  lastlog: { short: 'b:t:u:', long: 'before: time: user:', maxOperands: 0 },
  lsb_release: { short: 'acdirsv', long: 'all codename description id release short', maxOperands: 0 },
  // lsof looks up the host in `-i @host` and `-i TCP@host`. So only -c, -p and -u take unknown values.
  lsof: [
    { short: LSOF, values: { ...LSOF_NUMBERS, '-d -f -F -i -K -s -T -x': NO_PLUS }, operands: NO_PLUS },
    { short: LSOF, values: { ...LSOF_NUMBERS, '-c -d -f -F -i -K -p -s -T -u -x': NO_PLUS }, operands: 'path' },
  ],
  // lsmod -s writes to the system log.
  lsmod: NO_ARGUMENTS,
  lspci: { short: 'Dkmntvd:s:', maxOperands: 0 },
  'lvs pvs vgs': { short: 'ao:', long: 'all noheadings units:' },
  mdadm: { short: 'D', long: 'detail scan', needs: '-D --detail' },
  mount: { short: 'lt:', maxOperands: 0 },
  'nvidia-smi': { words: '-L -q -d: -i:', long: 'list-gpus query-gpu: query-compute-apps: format:', maxOperands: 0 },
  pmap: { short: 'dqxX' },
  pidstat: { short: 'dhlrtuw', words: '-C: -p:', operands: /^\d+$/ },
  sar: {
    short: 'AbBdpqrSuwW',
    words: '-e: -f: -n: -P: -s:',
    values: { '-e -f -n -P -s': /^[\w/]/ },
    operands: /^\d+$/,
  },
  sensors: { short: 'Afju' },
  // -l is left out: some of its values change a setting.
  smartctl: { short: 'aAHix', long: 'all attributes health info scan xall', maxOperands: 1 },
  swapon: { short: 's', long: 'show:: summary bytes noheadings', needs: '-s --show --summary', maxOperands: 0 },
  sysctl: { short: 'aenN', long: 'all ignore values names', operands: /^[^=]*$/ },
  // Outside batch mode top takes keys, and one of them kills a process. On FreeBSD -i ends batch mode, and -n, -u and
  // -w are flags, so their values are read as options.
  top: {
    short: '1bcHSd:e:E:n:o:p:U:w::',
    words: '-u:',
    needs: '-b',
    values: { '-n -w': /^\d+$/, '-u': /^!?\w[\w.-]*$/ },
    operands: /^\d+$/,
  },
  // --lookup is left out: it looks up the hosts in any file.
  who: {
    short: 'abdHlmpqrstTuw',
    long: 'all boot count dead heading login mesg message process runlevel short time users writable',
    dashes: true,
  },
  zfs: { commands: { 'get list': { short: 'Hprd:o:s:S:t:' } } },
  // -c is left out: it runs scripts.
  zpool: { commands: { 'iostat status': { short: 'Pv' }, list: { short: 'Hpvo:' } } },
};

/** supervisorctl joins its operands into a line, which version 3 splits at `;`. */
const PROCESS = /^[\w:.*@-]+$/;

/** `service NAME status` is left out, since an init script may ignore its argument. */
export const SERVICES: Table = {
  'apache2ctl apachectl': [
    { words: '-M -S -t -v -V', needs: '-M -S -t -v -V', maxOperands: 0 },
    { commands: { configtest: NO_ARGUMENTS } },
  ],
  certbot: { commands: { certificates: NO_ARGUMENTS } },
  coredumpctl: systemdTool('info list', { short: '1rn:', long: 'no-pager no-legend reverse since: until:' }),
  'fail2ban-client': { commands: { 'ping status': NO_OPTIONS } },
  hostnamectl: { long: 'static', subcommandOptional: true, commands: { 'status hostname': NO_ARGUMENTS } },
  journalctl: {
    short: `aefklmqrxNb::n::c:D:F:g:o:p:S:t:u:U:${DIGITS}`,
    long: `after-cursor: all boot:: case-sensitive:: catalog cursor: directory: disk-usage dmesg facility: field: fields
      file: follow full grep: header identifier: lines:: list-boots merge namespace: no-full no-hostname no-pager no-tail
      output: output-fields: pager-end priority: quiet reverse show-cursor since: system unit: until: user user-unit: utc
      verify`,
    ...PAGED,
  },
  localectl: systemdTool('list-locales status'),
  loginctl: systemdTool('list-sessions list-users session-status show-session show-user user-status', PROPERTIES),
  mailq: NO_ARGUMENTS,
  networkctl: systemdTool('list status'),
  // Without one of these options, nginx starts the server.
  nginx: { short: 'qtTvV', needs: '-t -T -v -V', maxOperands: 0 },
  // An operand with `=` is a setting to write.
  postconf: { short: 'dhnx', operands: /^\w+$/ },
  postqueue: { short: 'jp', needs: '-j -p', maxOperands: 0 },
  rabbitmqctl: {
    loadsFromCwd: true,
    short: 'q',
    commands: {
      'cluster_status list_channels list_connections list_consumers list_exchanges list_queues list_users list_vhosts status':
        { short: 'qp:' },
    },
  },
  resolvectl: { ...systemdTool(''), commands: { 'statistics status': PAGED, query: { ...PAGED, sends: true } } },
  sshd: { short: 'tTC:', needs: '-t -T', maxOperands: 0 },
  supervisorctl: {
    loadsFromCwd: true,
    commands: { 'avail pid status version': { operands: PROCESS }, tail: { short: `f${DIGITS}`, operands: PROCESS } },
  },
  systemctl: {
    short: 'alqrn:o:p:P:t:',
    long: `after all before failed full legend: lines: no-ask-password no-legend no-pager output: plain property: quiet
      recursive reverse state: system timestamp: type: user value`,
    shared: true,
    commands: {
      'get-default is-active is-enabled is-failed is-system-running': NO_OPTIONS,
      'cat list-dependencies list-jobs list-sockets list-timers list-unit-files list-units': PAGED,
      'show show-environment status': PAGED,
    },
    subcommandOptional: true,
    ...PAGED,
  },
  'systemd-analyze': systemdTool('blame calendar cat-config critical-chain security time'),
  'systemd-cgls': { short: 'al', long: 'all full no-pager', ...PAGED },
  timedatectl: systemdTool('list-timezones show show-timesync status timesync-status', PROPERTIES),
};

/** `-f` is a flag only to `show`. In the other subcommands it takes the next word. */
const PIP: Table = { 'check freeze list': { long: 'all format:' }, show: { short: 'f', long: 'files' } };

export const PACKAGES: Table = {
  apk: { commands: { info: { short: 'eLv' }, list: { short: 'I', long: 'installed' } } },
  apt: {
    commands: { 'list policy search show': { short: 'a', long: 'installed upgradable all-versions', pager: '' } },
  },
  'apt-cache': { commands: { 'depends madison policy rdepends search show showpkg': { long: 'installed' } } },
  'apt-mark': { commands: { 'showauto showhold showmanual': NO_OPTIONS } },
  // The other queries of dnf and yum download metadata.
  'dnf yum': { commands: { list: { commands: { installed: NO_OPTIONS } } } },
  dpkg: [
    {
      short: 'LsSV',
      long: 'audit get-selections listfiles print-architecture search status verify',
      needs: '-L -s -S -V --audit --get-selections --listfiles --print-architecture --search --status --verify',
      ordered: true,
    },
    { short: 'l', long: 'list no-pager', needs: '-l --list', ordered: true, ...PAGED },
  ],
  'dpkg-query': { short: 'lLsSWf:', long: 'list listfiles no-pager search show status showformat:', ...PAGED },
  npm: [
    { commands: { 'list ls': { short: 'g', long: 'all depth:: global json omit::' } } },
    { words: '-v', maxOperands: 0 },
  ],
  'pip pip3': [{ commands: PIP }, { words: '-V', maxOperands: 0 }],
  // rpm expands macros in the name of a package file, and a macro can run a command.
  rpm: {
    words: '-q -qa -qc -qf -qi -ql',
    long: 'last changelog',
    needs: '-q -qa -qc -qf -qi -ql',
    operands: /^(?!.*\.rpm$)[\w./*+-]+$/,
  },
  snap: { commands: { 'list services version': NO_OPTIONS } },
};

function version(option: string): Usage {
  return { words: option, needs: option, maxOperands: 0 };
}

/**
 * Every program of the preset may have `--version` or `--help` as its only argument. Left out are yarn, pnpm, mvn and
 * the like, which run code of the project to answer, and pm2, which starts its daemon.
 */
export const VERSIONS: Table = {
  'bash cmake containerd g++ gcc make mongod mysqld postgres pg_dump uv wget': version('--version'),
  'haproxy node perl redis-server ruby': version('-v'),
  'python python2 python3 ssh tmux': version('-V'),
  'java javac': version('-version'),
  caddy: { commands: { version: NO_ARGUMENTS } },
  // In a module, go fetches and runs the toolchain that go.mod names, even for --help.
  go: {
    needsOperand: true,
    commands: {
      version: { words: '-C:', needs: '-C', values: { '-C': /^\/$/ }, maxOperands: 0, hint: 'go version -C /' },
    },
  },
  php: { words: '-i -m -v', long: 'ini', needs: '-i -m -v --ini', maxOperands: 0 },
};
