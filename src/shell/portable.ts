/**
 * Recognises the portable subset of shell text, which bash, dash, zsh, fish and tcsh all read alike: programs with
 * literal words, joined by `;`, a newline, `&&`, `||` and `|`. The subset has no variables, globs, comments or numbered
 * descriptors. To tcsh, `2>&1` writes the file 1.
 */

/** A tilde stays as it is inside a word, except that bash expands one after `=` or `:`. */
const BARE = String.raw`[\w@%+=:,./^\p{L}\p{N}\p{M}-]|(?<![=:])~`;
const ESCAPED = String.raw`\\[ -/:-@[-\x60{-~]`;
/** Even between quotes, tcsh takes `!` for its history and refuses a newline, and fish reads some backslashes. */
const TEXT = String.raw`[^\p{Cc}'"$\x60!\\]|\t|!(?=[ =])|\\(?=[^\p{Cc}'"$\x60!\\])`;
const QUOTED = String.raw`'(?:${TEXT}|["$\x60]|\\(?=["$\x60]))*'|"(?:${TEXT}|')*"`;
/**
 * At the start of a word, zsh expands `=name`, fish `%self` and `^`, and only `~` and `~/` mean the same to all. Empty
 * quotes in front stop only some of the shells.
 */
const START = String.raw`(?![=^]|%self|~(?![/ \t]|$)|(?:''|"")+[~=^%])`;
/** rrsync expands these wildcards itself, so they must reach it unchanged. No shell can run code through them. */
const WILDCARD = String.raw`[*?[\]]`;

function tokenPattern(more: string): RegExp {
  const word = String.raw`\{\}(?=[ \t]|$)|${START}(?:${BARE}|${ESCAPED}|${QUOTED}${more})+`;
  return new RegExp(String.raw`[ \t]*(?:(&&|\|\||[|;\n]|(?<=[ \t])(?:>>?|<))|(${word})|$)`, 'uy');
}

/**
 * Builtins, keywords and functions of these shells that can run their words, evaluate them, write a file, or change
 * the shell. Those that only print, such as fish's `status`, are left out: a ForceCommand may have a verb of that name.
 */
const SPECIAL = new Set(
  `abbr alias and argparse autoload begin bg bind bindkey block break breakpoint breaksw builtin bye caller case cdh
  chdir command commandline compgen complete compopt continue coproc declare default dirh dirs disable disown do done
  echotc echoti edit_command_buffer elif else emit emulate enable end endif endsw esac eval exec export fc fg fi
  filetest float for foreach funced funcsave function functions getln getopts glob goto hash history hup if in integer
  isatty jobs kill let limit local login logout mapfile newgrp nextd nice nocorrect noglob nohup not onintr open or popd
  prevd print printf private psub pushd pushln r read readarray readonly rehash repeat return run-help sched select set
  setenv setopt settc setty shift shopt source suspend switch then time times trap ttyctl type typeset ulimit umask
  unalias uncomplete unfunction unhash unlimit unset unsetenv unsetopt until vared wait whence where which-command while
  zcompile zformat zle zmodload zparseopts zregexparse zstyle`.split(/\s+/),
);
const SPECIAL_PREFIX = /^(?:_|fish_|comp(?:add|arguments|call|ctl|describe|files|groups|quote|set|tags|try|values)$)/;

/** Builtins that behave the same in all these shells, each with a pattern for the arguments for which that is true. */
const SAME = new Map([
  ['cd', /^(?:[^-+ ](?:\\ |\S)*|'[^-+'][^']*'|"[^-+"][^"]*")?$/],
  ['echo', /^(?!['"]*-)[^\\]*$/],
  ['exit', /^\d{0,3}$/],
  ['false', /^$/],
  ['printenv', /^\w*$/],
  ['pwd', /^$/],
  ['test', /^-[defLrswx] (?:\S+|'[^']*'|"[^"]*")$/],
  ['true', /^$/],
  ['which', /^\w[\w. ]*$/],
]);

function isPlainCommand([name = '', ...args]: readonly string[]): boolean {
  if (!/^(?:\w|~?\/|\.[\w./])[\w./+-]*$/.test(name) || SPECIAL.has(name) || SPECIAL_PREFIX.test(name)) return false;
  return SAME.get(name)?.test(args.join(' ')) ?? true;
}

/**
 * In these patterns `w` stands for a word, `&` for `&&` and `o` for `||`. They are strict because zsh copies a stream
 * that is redirected twice, and tcsh reads `a || b && c` as `a || (b && c)`.
 */
const PIPELINE = String.raw`w+(?:<w)?(?:\|w+)*(?:>w)?`;
const LIST = new RegExp(String.raw`^(?:${PIPELINE}(?:&${PIPELINE})*(?:o${PIPELINE})*)?$`);
const SHAPES = new Map(Object.entries({ '&&': '&', '||': 'o', '>>': '>' }));

const TOKEN = tokenPattern('');
const TRANSFER_TOKEN = tokenPattern(`|${WILDCARD}`);

/** Returns the blank-delimited word at which reading stopped, for the message. */
function wordAt(text: string, at: number): string {
  const before = /^\s/.test(text.charAt(at)) ? '' : /\S*$/.exec(text.slice(Math.max(0, at - 20), at))?.[0];
  return `${before ?? ''}${/\S+/.exec(text.slice(at, at + 40))?.[0] ?? ''}`;
}

/** The first construct that those shells may read differently. Undefined if there is none. */
export function whyNotPortable(text: string): string | undefined {
  const pattern = /^(?:[\w./-]*\/)?(?:rsync --server|scp(?: -[dpqrv])* -[dpqrv]*[ft]) [^;&|\n]*$/.test(text)
    ? TRANSFER_TOKEN
    : TOKEN;
  let [shape, command] = ['', [] as string[]];
  for (let at = 0; ; at = pattern.lastIndex) {
    pattern.lastIndex = at;
    const [token, operator, word] = pattern.exec(text) ?? [];
    const isJoined = word !== undefined && token === word && shape.endsWith('w');
    if (token === undefined || isJoined) return `the word ${wordAt(text, at)}`;
    if (word !== undefined) {
      if (!/[<>]/.test(shape.slice(-1))) command.push(word);
      shape += 'w';
      continue;
    }
    if (!/^[<>]/.test(operator ?? '')) {
      if (command.length > 0 && !isPlainCommand(command)) return `the command ${command[0] ?? ''}`;
      command = [];
    }
    if (operator !== undefined && operator !== ';' && operator !== '\n') shape += SHAPES.get(operator) ?? operator;
    else if (!LIST.test(shape)) return 'this order of operators';
    else if (operator === undefined) return undefined;
    else shape = '';
  }
}

/** Advice for a text that is not portable: how to send it through `bash -c`. */
export function withKnownShell(text: string): string {
  if (text.includes('\n')) return "join its lines with ; and send bash -c '...' as the command";
  return `send this as the command: bash -c '${text.replace(/['!\\]/g, "'\\$&'")}'`;
}
