/**
 * sshd gives a command to the account's login shell, which may be zsh, fish or tcsh. The envelope is a wrapper command
 * that all those shells read alike. It hands the judged text to bash, or to sh where there is no bash.
 */

/** The dot keeps $(...) from dropping final newlines. The login shell has already read the account's start-up files. */
const DECODE = 'set -- "$(printf -- "$1.")"';
const BASH = 'exec bash --norc -c -- "${1%.}"';
const BASH_OR_SH = `command -v bash >/dev/null && ${BASH}; exec sh -c -- "\${1%.}"`;

function opening(needsBash: boolean): string {
  return `exec /bin/sh -c '${DECODE}; ${needsBash ? BASH : BASH_OR_SH}' sh '`;
}

/**
 * The text that an envelope carries in order to run a script from stdin. The shell reads the profile only if the
 * account's login shell is sh, bash, dash or ash, which would have read it too. Under zsh, Debian's profile would reset
 * the PATH that zsh's start-up files have made.
 */
export const LOGIN_SCRIPT = 'case $SHELL in */sh|*/bash|*/dash|*/ash) exec "$0" -l -s;; esac; exec "$0" -s';

/**
 * Wraps the text in an envelope. The text travels as a printf format, with an escape for each character that some login
 * shell would interpret.
 */
export function seal(text: string, needsBash: boolean): string {
  const escape = (char: string): string =>
    char === '%' ? '%%' : char === '\n' ? '\\n' : `\\${char.charCodeAt(0).toString(8).padStart(3, '0')}`;
  // eslint-disable-next-line no-control-regex
  return `${opening(needsBash)}${text.replace(/[%'!\\\0-\x1f]/g, escape)}'`;
}

/**
 * Extracts the text from an envelope, which a hopgate receives when it is another hopgate's target. Returns undefined
 * for any other command.
 */
export function unseal(command: string): string | undefined {
  const needsBash = command.startsWith(opening(true));
  if (!needsBash && !command.startsWith(opening(false))) return undefined;
  const unescape = (escape: string): string =>
    escape === '%%' ? '%' : escape === '\\n' ? '\n' : String.fromCharCode(parseInt(escape.slice(1), 8));
  const text = command.slice(opening(needsBash).length, -1).replace(/%%|\\n|\\[01][0-7]{2}/g, unescape);
  return seal(text, needsBash) === command ? text : undefined;
}
