/* What the listing of edits and scripts knows of programs. */
import type { OptionSpec } from '../../shell/getopt.ts';

function setOf(names: string): ReadonlySet<string> {
  return new Set(names.trim().split(/\s+/));
}

/** Besides the wrappers, these start their command once, in their own folder, with their own stdin and stdout. */
export const IN_SAME_FOLDER = setOf('sudo doas chrt eatmydata flock gtimeout prlimit setpriv taskset');

/** These do the same, but may start in the other user's home. */
export const AS_OTHER_USER = setOf('pkexec runuser su');

/** Under these, a path may name another file than it does for the account. */
export const IN_OTHER_ROOT = setOf('chroot nsenter systemd-run unshare');

/** These change no file's content, and do not read stdin. */
export const HARMLESS = setOf(`
  : [ cd chgrp chmod chown echo exit export false local mkdir popd printf pushd pwd readonly set shift sleep test touch
  trap true ulimit umask unset wait
`);

/** These read stdin only to ask a question, or if an operand names it. */
export const LEAVE_STDIN = setOf('cp df du id install ln ls mv rm stat systemctl uname uptime whoami');

/** With these variables, a name may start another program. */
export const CHOOSES_PROGRAM = /^(?:PATH|ENV|BASH_ENV|LD_\w+|POSIXLY_CORRECT)$/;

/** With these, a new shell has other options, or runs a file first. */
export const SETS_UP_SHELL = /^(?:BASHOPTS|SHELLOPTS|BASH_ENV|BASH_FUNC_.*)$/s;

export const SETS_LOCALE = /^(?:LANG|LC_\w+)$/;

export const TEE: OptionSpec = { short: 'aip', long: 'append ignore-interrupts output-error::', permute: true };

export const SED: OptionSpec = {
  short: 'bnrsuzEe:f:i::l:',
  long: `binary debug follow-symlinks null-data posix quiet regexp-extended sandbox separate silent unbuffered
    expression: file: in-place:: line-length:`,
  permute: true,
};

/** The options that a preview hands to sed as they are. */
export const SED_PASSED = setOf('-n -r -z -E --null-data --quiet --regexp-extended --silent');

/** The options that do not change what sed prints for one file. */
export const SED_DROPPED = setOf('-i -s -u --follow-symlinks --in-place --sandbox --separate --unbuffered');

export interface Interpreter {
  readonly options: OptionSpec;
  /** Options with which the first operand is no script. Without this field, no operand is one. */
  readonly inline?: string;
  /** Options whose value is a script. */
  readonly file?: string;
  /** The option with which the program edits its operands. */
  readonly inPlace?: string;
  /** The program takes its stdin for data, and never for a script. */
  readonly readsData?: true;
}

const AWK: Interpreter = { options: { short: 'F:f:v:', long: 'file:' }, file: '-f --file', readsData: true };
const NODE: Interpreter = {
  options: { short: 'ce:p:r:', long: 'check env-file: eval: import: print: require:' },
  inline: '-e -p --eval --print',
};
const MYSQL: Interpreter = { options: { short: 'BNfstvD:P:S:e:h:p::u:', permute: true } };

/** By name, without a version. */
export const INTERPRETERS: ReadonlyMap<string, Interpreter> = new Map(
  Object.entries({
    awk: AWK,
    gawk: AWK,
    mawk: AWK,
    node: NODE,
    nodejs: NODE,
    mariadb: MYSQL,
    mysql: MYSQL,
    perl: { options: { short: '0123456789aclnpstTwWe:E:I:i::F::m::M::' }, inline: '-e -E', inPlace: '-i' },
    php: { options: { short: 'nqc:d:f:r:' }, inline: '-f -r', file: '-f' },
    psql: { options: { short: '1AXabeqtwc:d:f:h:p:U:v:', long: 'file:', permute: true }, file: '-f --file' },
    python: { options: { short: 'bBdEiIOPqsSuvc:m:W:X:' }, inline: '-c -m' },
    ruby: { options: { short: 'aclnpwe:I:r:i::' }, inline: '-e', inPlace: '-i' },
  } satisfies Record<string, Interpreter>),
);

/** Where an interpreter has an option that is not listed, a word with such an ending is taken for its script. */
export const SCRIPT_NAME = /^[^-].*\.(?:awk|[cm]?[jt]s|php|pl|py|rb|sql)$/;
