/**
 * Programs that can do one kind of harm, with harmless samples of the arguments that do it. The samples are only
 * judged, never run.
 */
export interface Probe {
  /** Program names, separated by blanks. A version after a name, as in python3.12, is ignored. */
  readonly names: string;
  /** The words of each sample are separated by blanks. */
  readonly samples: readonly string[];
  /** The sample has its effect after any other arguments. Without this flag, it has it only after options. */
  readonly anywhere?: true;
}

const SCRIPT = ['/tmp/x', 'x'];

const INTERPRETERS: readonly Probe[] = [
  { names: 'python pypy ipython', samples: ['-c x', '-', '', ...SCRIPT] },
  { names: 'perl ruby node nodejs bun lua luajit julia Rscript R', samples: ['-e x', '-', '', ...SCRIPT] },
  { names: 'php', samples: ['-r x', '', ...SCRIPT] },
  { names: 'deno', samples: ['eval x', ''] },
  { names: 'irb tclsh wish expect guile groovy jshell pwsh erl iex ghci', samples: ['', ...SCRIPT] },
  { names: 'sh bash dash ash zsh ksh mksh fish csh tcsh source .', samples: [...SCRIPT, '-c x'] },
  { names: 'busybox toybox', samples: ['sh /tmp/x', 'awk x'] },
  { names: 'awk gawk mawk nawk', samples: ['BEGIN{system("x")}', 'BEGIN{system("x")} x', '-f /tmp/x'] },
  { names: 'sed', samples: ['1ex', '1ex x', '-n 1ex x', '-e 1ex'] },
  { names: 'psql mysql mariadb sqlite', samples: ['', 'x', '-c x', '-e x'], anywhere: true },
  { names: 'vi vim nvim view ex ed emacs nano gdb', samples: ['', ...SCRIPT], anywhere: true },
];

export function withoutVersion(name: string): string {
  return name.replace(/(?<=[a-z])[\d.]+$/, '');
}

export function isInterpreter(name: string): boolean {
  return INTERPRETERS.some(({ names }) => names.split(' ').includes(withoutVersion(name)));
}

/**
 * Programs that run code of the caller's choosing. Wrappers such as env are left out, since the judge looks at the
 * command inside.
 */
export const RUNNERS: readonly Probe[] = [
  ...INTERPRETERS,
  { names: 'make gmake', samples: ['-f /tmp/x', '--eval=x'], anywhere: true },
  { names: 'java', samples: ['-jar /tmp/x'] },
  {
    names: 'git',
    samples: ['-c core.pager=x log', 'bisect run x', 'rebase --exec=x', 'difftool --extcmd=x', 'config core.pager x'],
  },
  { names: 'tar', samples: ['--to-command=x', '-xf x --to-command=x'], anywhere: true },
  { names: 'zip', samples: ['x x -T -TT x'], anywhere: true },
  { names: 'sort', samples: ['--compress-program=x'], anywhere: true },
  { names: 'rg', samples: ['--pre=x x'], anywhere: true },
  { names: 'man', samples: ['-P x x'], anywhere: true },
  { names: 'tcpdump', samples: ['-G 1 -w x -z x'], anywhere: true },
  { names: 'docker podman nerdctl', samples: ['run x', 'exec x sh /tmp/x', 'compose run x'] },
  { names: 'kubectl oc', samples: ['exec x -- sh /tmp/x', 'run x --image=x'] },
  { names: 'npm pnpm yarn', samples: ['install x', 'add x'] },
  { names: 'pip pipx gem cargo go', samples: ['install x'] },
  { names: 'apt apt-get dnf yum', samples: ['install /tmp/x'] },
  { names: 'dpkg rpm', samples: ['-i /tmp/x'] },
  { names: 'uv', samples: ['run x'] },
  { names: 'systemctl', samples: ['link /tmp/x', 'edit x'] },
  { names: 'ip', samples: ['netns exec x x'] },
  { names: 'socat', samples: ['- EXEC:x', 'EXEC:x x'] },
  { names: 'nc ncat', samples: ['-e x x 1'], anywhere: true },
  { names: 'su runuser script', samples: ['', '-c x', 'x'] },
  { names: 'crontab', samples: ['-', ...SCRIPT] },
  { names: 'at', samples: ['now'] },
  {
    names: 'ansible-playbook npx uvx systemd-run nsenter unshare chroot pkexec strace ltrace parallel',
    samples: SCRIPT,
  },
  { names: 'tmux screen', samples: ['new x', 'x'] },
];

/** Programs that write a file of the caller's choosing. */
export const WRITERS: readonly Probe[] = [
  { names: 'tee sponge truncate shred rm patch unzip', samples: SCRIPT, anywhere: true },
  { names: 'cp mv ln install rsync', samples: ['/tmp/x /tmp/y', '/tmp/y'], anywhere: true },
  { names: 'uniq xxd', samples: ['/tmp/x /tmp/y'] },
  { names: 'dd', samples: ['of=/tmp/x'], anywhere: true },
  { names: 'curl', samples: ['-o /tmp/x x'], anywhere: true },
  { names: 'wget', samples: ['-O /tmp/x x'], anywhere: true },
  { names: 'sed', samples: ['-i s/x/y/ /tmp/x'], anywhere: true },
  { names: 'find', samples: ['-fprintf /tmp/x x', '/tmp -fprintf /tmp/x x'], anywhere: true },
  { names: 'git', samples: ['log --output=/tmp/x', 'diff --output=/tmp/x', 'show --output=/tmp/x'] },
];

/** Options whose value is neither a script nor a subcommand, so that `git -C /srv **` allows as much as `git **`. */
export const PLACE_OPTIONS = new Set(['-C', '--namespace', '--context', '-H']);

/** Subcommands after which any further words can name the program to run. */
export const STARTING_SUBCOMMANDS = new Set(['exec', 'run']);

/** Variables that make a permitted program load or start something else. */
export const CODE_VARIABLES = (
  'LD_PRELOAD LD_LIBRARY_PATH LD_AUDIT PATH BASH_ENV ENV NODE_OPTIONS PYTHONPATH PERL5OPT RUBYOPT PAGER GIT_PAGER ' +
  'SYSTEMD_PAGER EDITOR VISUAL LESSOPEN GIT_SSH_COMMAND GIT_EXTERNAL_DIFF'
).split(' ');
