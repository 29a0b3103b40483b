/*
 * sshd gives a command to the account's login shell, which may be zsh, fish or tcsh. The envelope is a command that all
 * of them read alike, and that hands the judged text to bash, or to sh where there is no bash.
 */

/** The dot keeps $(...) from dropping final newlines. The login shell has already read the account's start-up files. */
const DECODE = 'set -- "$(printf -- "$1.")"';
const BASH = 'exec bash --norc -c -- "${1%.}"';
const BASH_OR_SH = `command -v bash >/dev/null && ${BASH}; exec sh -c -- "\${1%.}"`;

function opening(needsBash: boolean): string {
  return `exec /bin/sh -c '${DECODE}; ${needsBash ? BASH : BASH_OR_SH}' sh '`;
}

/**
 * The text in an envelope that reads a script from stdin. Only where the login shell is of this family does it read the
 * profile, as that shell would have: Debian's resets the PATH that zsh's start-up files have made.
 */
export const LOGIN_SCRIPT = 'case $SHELL in */sh|*/bash|*/dash|*/ash) exec "$0" -l -s;; esac; exec "$0" -s';

/** The text travels as a format of printf, which spells out whatever one of the shells would not leave alone. */
export function seal(text: string, needsBash: boolean): string {
  const escape = (char: string): string =>
    char === '%' ? '%%' : char === '\n' ? '\\n' : `\\${char.charCodeAt(0).toString(8).padStart(3, '0')}`;
  // eslint-disable-next-line no-control-regex
  return `${opening(needsBash)}${text.replace(/[%'!\\\0-\x1f]/g, escape)}'`;
}

/** The text in an envelope, for a target that is a hopgate itself. Undefined for any other command. */
export function unseal(command: string): string | undefined {
  const needsBash = command.startsWith(opening(true));
  if (!needsBash && !command.startsWith(opening(false))) return undefined;
  const unescape = (escape: string): string =>
    escape === '%%' ? '%' : escape === '\\n' ? '\n' : String.fromCharCode(parseInt(escape.slice(1), 8));
  const text = command.slice(opening(needsBash).length, -1).replace(/%%|\\n|\\[01][0-7]{2}/g, unescape);
  return seal(text, needsBash) === command ? text : undefined;
}
