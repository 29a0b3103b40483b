/* The text that undoes an edit. It is POSIX sh and all ASCII, and the files' names and content enter it only as quoted words. */
import { sha256 } from '../approvals/action.ts';
import type { OldFile } from '../approvals/undo.ts';
import { quoted } from '../model/address.ts';
import { visible } from '../model/text.ts';
import { showPath } from '../policy/file-scope.ts';
import { isSudoOrDoas } from '../shell/sudo.ts';
import { isSystemProgram } from '../shell/word.ts';

export const EXITS = { undone: 0, unchanged: 1, incomplete: 3 };

/** The script's last line of stdout if all went well, and of stderr if it wrote nothing. */
export const UNDONE = 'Undone.';
export const UNCHANGED = 'Nothing was changed.';

const NO_LINK = 'oflag=nofollow,nonblock conv=nocreat status=none';

/**
 * `file_N` describes one file: `left` and `was` are digests or `absent`, `old` prints the old content, and `as` runs a
 * command under the edit's sudo. All the files are checked, and each once more just before it is written. A file is
 * written in place, which keeps its owner and mode. The signals are ignored so that a lost connection cuts no file.
 * tee follows links, so sudo gives it only a path on which root alone can swap anything. Any other file is named from within
 * its folder, which `look` has entered and checked, and dd refuses a link there.
 * With `resume`, a file may also hold its old content, or the start of that.
 */
const STEPS = `
trap '' HUP PIPE
set -f
changed= shown=
sum() { { sha256sum || shasum -a 256 || openssl dgst -sha256 -r; } 2>/dev/null | cut -c1-64; }
stop() {
  printf '%s\\n' "$name $1." >&2
  [ -n "$changed" ] || { echo '${UNCHANGED}' >&2; exit ${EXITS.unchanged}; }
  exit ${EXITS.incomplete}
}
look() {
  folder=\${file%/*}/ here=./\${file##*/}
  cd -P "$folder" 2>/dev/null || stop 'is in a folder that has gone or is closed'
  [ "\${PWD%/}/" = "$folder" ] || stop 'now has a link on its path'
  [ ! -h "$here" ] || stop 'is now a link'
  [ -e "$here" ] || { now=absent; return; }
  [ -f "$here" ] || stop 'is no longer a regular file'
  [ -r "$here" ] || stop 'cannot be read'
  set -- $(ls -ld "$here")
  [ "$2" -le "$links" ] || stop 'now has another hard link'
  now=$(head -c "$most" "$here" | sum)
  [ -n "$now" ] || stop 'cannot be checked without sha256sum, shasum or openssl'
}
is_roots() (
  while :; do
    set -- $(ls -ldn "\${folder:-/}")
    case $1:$3 in d????[!w]??[!w]*:0) ;; *) exit 1;; esac
    [ -n "$folder" ] || exit 0
    folder=\${folder%/*}
  done
)
is_cut() { [ "$now" != absent ] && [ "$was" != absent ] && [ "$now" = "$(old | head -c $(wc -c <"$here") | sum)" ]; }
check() {
  [ "$sudo" != unknown ] || stop "was edited under a sudo that is not the system's, which undo does not run"
  look
  if [ "$now" = "$was" ]; then [ "$resume" = resume ] || stop 'is already as it was before the edit'
  elif [ "$now" = absent ]; then stop 'has been removed since the edit'
  elif [ "$now" != "$left" ] && ! { [ "$resume" = resume ] && is_cut 2>/dev/null; }; then stop 'has changed since the edit'
  elif [ -n "$sudo" ]; then
    if is_roots; then here=$file shown=$name; else shown=./\${name##*/}; fi
  elif [ "$was" = absent ]; then [ -w . ] || stop 'cannot be removed by this account'
  else [ -w "$here" ] || [ -O "$here" ] || stop 'cannot be written by this account'
  fi
}
put() {
  if [ "$was" = absent ]; then as rm "$here"
  elif [ -n "$sudo" ] && [ "$here" != "$file" ]; then old 2>/dev/null | as dd "of=$here" ${NO_LINK}
  elif [ -n "$sudo" ] || [ -w "$here" ]; then old 2>/dev/null | as tee "$here"
  else chmod u+w "$here" && { old 2>/dev/null | tee "$here"; chmod u-w "$here"; }
  fi
}
for n in $files; do file_$n; check; done
for n in $files; do
  file_$n; check
  [ "$now" != "$was" ] || continue
  found=$now earlier=$changed changed=yes
  if [ "$was" = absent ]; then tried="rm $shown"
  elif [ "$here" = "$file" ]; then tried="tee $shown"
  else tried="dd of=$shown ${NO_LINK}"
  fi
  said=$(put 2>&1 >/dev/null | tr -c ' -~' ' '); said=\${said% }
  look
  if [ "$now" = "$found" ]; then
    changed=$earlier
    case $sudo:$said in
      :*|*:tee:*|*:rm:*|*:dd:*|*:BusyBox*) stop "could not be put back: $said";;
      *) stop "was not put back, since \${sudo%% *} refused ($said). It must permit, with no password: $sudo $tried";;
    esac
  fi
  [ "$now" = "$was" ] || stop "IS CUT SHORT, since not all of its old content could be written: $said"
  if [ "$was" = absent ]; then printf 'Removed %s.\\n' "$name"; else printf 'Put back %s.\\n' "$name"; fi
done
echo '${UNDONE}'
exit ${EXITS.undone}
`;

/** Where printf is a program, its argument must fit even if every byte takes four. */
const PRINTF_BYTES = 16 * 1024;

/** How a format of printf, within single quotes, spells each byte. */
const SPELLINGS = Array.from({ length: 256 }, (_, byte) => {
  const character = String.fromCharCode(byte);
  if (character === '%') return '%%';
  return /[^\t\n -~]|['\\]/.test(character) ? `\\${byte.toString(8).padStart(3, '0')}` : character;
});

function printing(bytes: Buffer): string {
  let format = '';
  for (const byte of bytes) format += SPELLINGS[byte] ?? '';
  // A dash at the start would be an option.
  return `printf '${format.replace(/^-/, '\\055')}'`;
}

function word(text: string): string {
  return /^[ -~]*$/.test(text) ? quoted(text) : `"$(${printing(Buffer.from(text))})"`;
}

/**
 * Of the edit's sudo words, only those that say as whom to write: others would change the folder or add a shell.
 * Undefined for a program such as `./sudo`, which may be the agent's own and have changed since.
 */
function sudoOf(elevation: readonly string[]): string[] | undefined {
  const words: string[] = [];
  for (let at = 0; at < elevation.length; at++) {
    const [each = '', value = ''] = elevation.slice(at, at + 2);
    if (/^-[ug]$/.test(each)) words.push(each, value);
    if (/^-[aCDghpRrTtUu]$/.test(each)) at++;
    if (each.startsWith('-')) continue;
    if (!isSudoOrDoas(each) || !isSystemProgram(each)) return undefined;
    words.push(each, '-n');
  }
  return words;
}

function definitionOf({ real, before, leftSha256, leftBytes, hardLinks, elevation }: OldFile, index: number): string {
  const name = visible(showPath(real));
  const sudo = sudoOf(elevation) ?? ['unknown'];
  const prints = [':'];
  for (let at = 0; before && at < before.length; at += PRINTF_BYTES)
    prints.push(printing(before.subarray(at, at + PRINTF_BYTES)));
  // The dot keeps a final newline of the name.
  return `file_${index}() {
name=${word(name)} sudo=${word(visible(sudo.join(' ')))}
file=$(${printing(Buffer.from(`${real}.`, 'latin1'))}); file=\${file%.}
left=${leftSha256} was=${before ? sha256(before) : 'absent'}
links=${hardLinks} most=${Math.max(leftBytes, before?.length ?? 0) + 1}
as() { ${[...sudo.map(word), '"$@"'].join(' ')}; }
old() {
${prints.join('\n')}
}
}
`;
}

/** What sudo is likeliest to refuse comes first, so that a refusal finds nothing changed. */
function rankOf({ elevation, before }: OldFile): number {
  return elevation.length === 0 ? 2 : before ? 1 : 0;
}

/**
 * The braces keep a shell from running any of a text that has not all arrived. Unless `resumes`, the script resumes only
 * if its first argument is `resume`.
 */
export function restoreScript(files: readonly OldFile[], resumes: boolean): string {
  const definitions = files.toSorted((one, other) => rankOf(one) - rankOf(other)).map(definitionOf);
  const settings = `resume=${resumes ? 'resume' : '${1-}'} files='${[...files.keys()].join(' ')}'`;
  return `{\n${definitions.join('')}${settings}${STEPS}} </dev/null\n`;
}
