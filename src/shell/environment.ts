/** What the names of variables mean to the shell and to the programs that it starts. */
import { REASON_VARIABLE } from '../model/agent-reason.ts';

/** Tests for one of the names in the list, in which `*` stands for any text. */
export function names(list: string): (name: string) => boolean {
  const pattern = new RegExp(`^(?:${list.trim().split(/\s+/).join('|').replaceAll('*', '.*')})$`, 's');
  return (name) => pattern.test(name);
}

/** In GBK, Big5 and Shift JIS a backslash can be the second byte of a character, and bash would split the text elsewhere. */
const LOCALE = /^(?:|C|POSIX|(?:C|[a-z]{2,3}_[A-Z]{2})\.(?:UTF|utf)-?8|(?!zh|ja|ko)[a-z]{2,3}(?:_[A-Z]{2})?|UTF-8)$/;
const TOKEN = /^[\w.+-]{0,64}$/;

/**
 * Stops git from using the config of a folder that looks like a bare repository. Before 2.38, git knows only the second
 * setting.
 */
export const GIT_GUARD = { name: 'GIT_CONFIG_PARAMETERS', value: "'safe.bareRepository=explicit' 'core.fsmonitor='" };

const HARMLESS = new Map([
  ['LANG', LOCALE],
  ['LANGUAGE', /^[\w:]{0,64}$/],
  ['TZ', /^(?:[\w+-][\w+,:/-]{0,63})?$/],
  ['TERM', TOKEN],
  ['COLORTERM', TOKEN],
  ['COLUMNS', /^\d{1,5}$/],
  ['LINES', /^\d{1,5}$/],
  ['NO_COLOR', TOKEN],
  ['SYSTEMD_COLORS', TOKEN],
  ['DEBIAN_FRONTEND', /^noninteractive$/],
  ['ETCDCTL_API', /^3$/],
  ['GIT_PROTOCOL', /^version=\d$/],
  ['GIT_TERMINAL_PROMPT', /^0$/],
  [REASON_VARIABLE, /^/],
]);

function harmlessValues(name: string): RegExp | undefined {
  return /^LC_[A-Z_]+$/.test(name) ? LOCALE : HARMLESS.get(name);
}

/** Whether this setting changes only how programs present things, or makes them more careful. */
export function isHarmlessVariable(name: string, value: string): boolean {
  return name === GIT_GUARD.name ? value === GIT_GUARD.value : (harmlessValues(name)?.test(value) ?? false);
}

const isInherited = names(`
  PATH HOME USER LOGNAME SHELL MAIL* PWD OLDPWD CDPATH TMP TEMP TMPDIR ENV BASH* SHELLOPTS POSIXLY_CORRECT
  PS[0-4] PROMPT_COMMAND GLOBIGNORE GLOBSORT EXECIGNORE HIST* FCEDIT TEXTDOMAIN* INPUTRC HOSTFILE FPATH ZDOTDIR
  LD_* DYLD_* GCONV_PATH GLIBC_TUNABLES LOCPATH NLSPATH MALLOC_* HOSTALIASES LOCALDOMAIN RES_OPTIONS TERMINFO* TERMCAP
  *PAGER EDITOR VISUAL BROWSER LESS* MAN[A-Z]*PATH MANPATH MANOPT DISPLAY XDG_* DBUS_* SYSTEMD_* SUDO_*
  HOPGATE_* SSH_* GIT_* RSYNC_* AUTOSSH_* MOSH_* KRB5* OPENSSL_* SSL_CERT_* *_PROXY *_proxy CURL_* WGETRC
  PYTHON* PERL* RUBY* NODE_OPTIONS NODE_PATH JAVA_* _JAVA_OPTIONS CLASSPATH GOFLAGS AWK*PATH TAR_OPTIONS
  DOCKER_* KUBECONFIG AWS_* PG[A-Z]* MYSQL_*
`);

/**
 * Whether a plain assignment can affect programs, because the shell uses the variable or a login environment may
 * already export it. Any other variable is local to the script until the script exports it.
 */
export function affectsPrograms(name: string): boolean {
  return isInherited(name) || harmlessValues(name) !== undefined;
}

/**
 * The shell writes these variables itself or ignores assignments to them, so an assignment does not make the value
 * known.
 */
export const isShellManaged = names(`
  _ REPLY MAPFILE OPTARG OPTIND PWD OLDPWD DIRSTACK FUNCNAME PIPESTATUS GROUPS COPROC* COMP_* COMPREPLY READLINE_*
  BASH* SHELLOPTS RANDOM SRANDOM SECONDS EPOCH* LINENO HISTCMD UID EUID PPID COLUMNS LINES
`);

/** These hold an integer, and bash evaluates what is assigned to them as arithmetic. */
export const isShellInteger = names(`
  RANDOM SRANDOM SECONDS EPOCHSECONDS LINENO HISTCMD OPTIND UID EUID PPID BASHPID BASH_SUBSHELL MAILCHECK PIPESTATUS
`);

/** The shell expands these again, so a substitution in the value runs. */
export const isExpandedAgain = names('ENV BASH_ENV PS[0-4] MAILPATH');

/** The value is code, or changes how the shell reads code. */
export const holdsCode = names('PROMPT_COMMAND BASH_FUNC_* BASH_ALIASES BASH_CMDS SHELLOPTS BASHOPTS');

/** Whether a door may pass the variable on: it must be one that clients send in ordinary use, with a harmless value. */
export function isClientVariable(name: string, value: string): boolean {
  return /^(?:LANG|LC_[A-Z]{1,20}|TERM|GIT_PROTOCOL)$/.test(name) && isHarmlessVariable(name, value);
}
