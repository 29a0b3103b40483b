/* The only texts that hopgate itself runs for an agent's request. They are POSIX sh, and a job's data enters them only as quoted words. */
import type { FileJob, FileTerms } from '../gate/file-permit.ts';
import { quoted } from '../model/address.ts';
import type { FilePath } from '../model/file-use.ts';
import { JOB_MARK, TargetFailure } from '../model/job-output.ts';
import { MAX_ARGUMENT_BYTES } from '../judge/login-shell.ts';
import { seal } from '../shell/envelope.ts';

/**
 * The job ends its own process group when its time is up, since the system's ssh passes no signal, and some sshds refuse
 * one. The group is named by its leader, so nothing else is hit where a server makes no new group for a session.
 */
const OPENING = `
(trap 'kill -9 $!; exit' TERM; sleep "$seconds" & wait $! && kill -9 -$$) >/dev/null 2>&1 &
trap "kill $! 2>/dev/null" EXIT
printf "$mark"; printf "$mark" >&2
`;

/**
 * Prints the name of an encoding, and then six fields for each file, each ended by NUL: what was found, whether the name
 * is a link, the real path, and the file's status, encoded content, and status again. src/gate/file-states.ts reads them.
 *
 * `walk` follows a path one part at a time, so it knows why a file is absent, and stops before the kernel's folders.
 * An empty file is not opened, which also spares /proc where that is mounted elsewhere.
 */
const READ = `
exec 2>/dev/null
export LC_ALL=C TZ=UTC0
say() { printf '%s\\000' "$@"; }
status() { stat -c '%s %h %i %y %z' "$file" || stat -f '%z %l %i %Fm %Fc' "$file"; }
if command -v base64 >/dev/null
then say base64; encode() { base64; }
else say hex; encode() { od -An -v -tx1 | tr -d ' \\n'; }
fi
flags=iflag=nofollow,nonblock
dd $flags </dev/null || flags=
walk() {
  found=closed link=0 links=0 real= name=$2
  case $name in
    /*) cd /;;
    *) cd "$start" && { [ -z "$1" ] || cd -- "$1" >/dev/null || { found=no-folder; return; }; } && cd -P .;;
  esac || return
  while :; do
    real=\${PWD%/}/$name part=\${name%%/*}
    rest=\${name#"$part"} file=./$part
    case $real/ in /proc/*|/sys/*|/dev/*) found=kernel; return;; esac
    if [ -h "$file" ]; then
      [ -n "$rest" ] || link=1
      [ $((links += 1)) -le 40 ] || { found=loop; return; }
      name=$(readlink -n "$file" && echo .) || { found=no-readlink; return; }
      name=\${name%.}$rest
      case $name in /*) cd /;; esac
    elif [ ! -e "$file" ]; then found=missing; return
    elif [ -z "$rest" ]; then break
    elif [ ! -d "$file" ]; then found=not-folder; return
    else cd -P "$file" || return; name=\${rest#/}
    fi
  done
  if [ -f "$file" ]; then found=file
  elif [ -d "$file" ]; then found=folder
  elif [ -p "$file" ]; then found=pipe
  elif [ -S "$file" ]; then found=socket
  else found=device
  fi
}
look() {
  walk "$@"
  [ $found = file ] || { say $found $link "$real" '' '' ''; return; }
  before=$(status)
  size=\${before%% *}
  if ! [ "$size" -le "$each" ] || [ "$size" -gt "$left" ]; then found=large
  elif [ "$size" = 0 ] && [ ! -r "$file" ]; then found=unreadable
  else left=$((left - size))
  fi
  say $found $link "$real" "$before"
  [ $found != file ] || [ "$size" = 0 ] || dd if="$file" $flags bs="$size" count=1 | encode
  say '' "$(status)"
}
start=$PWD
while [ $# -gt 0 ]; do look "$1" "$2"; shift 2; done
`;

/**
 * The arguments are proven to write no file and run no program. `--sandbox` and `-f 0` stand behind that proof. Memory is
 * limited with `-d`, because `-v` would also count the locale archive, and macOS refuses either.
 */
const SED = `
sed --sandbox -n p </dev/null >/dev/null 2>&1 && set -- --sandbox "$@"
(ulimit -d "$kilobytes" 2>/dev/null; ulimit -c 0 && ulimit -f 0 && ulimit -t "$seconds" && exec sed "$@")
`;

/** sed gets this much memory, and room for several copies of its input. */
const SED_BYTES = 64 * 1024 * 1024;

function pathWord(path: string): string {
  return /^~(?:\/|$)/.test(path) ? `~/${quoted(path.slice(2))}` : quoted(path);
}

/** To `cd`, a lone dash is the previous folder. */
function pathWords({ folder = '', name }: FilePath): string[] {
  return [folder === '-' ? './-' : pathWord(folder), pathWord(name)];
}

function partsOf(job: Exclude<FileJob, { kind: 'restore' }>): {
  numbers: Record<string, number>;
  words: string[];
  script: string;
} {
  switch (job.kind) {
    case 'read':
      return {
        numbers: { each: job.fileBytes, left: job.totalBytes },
        words: job.paths.flatMap(pathWords),
        script: READ,
      };
    case 'sed':
      return {
        numbers: { kilobytes: (SED_BYTES + 16 * job.input.length) / 1024 },
        words: job.args.map(quoted),
        script: SED,
      };
  }
}

/** The command and the stdin for a job. Throws a TargetFailure if it cannot be sent. */
export function scriptFor({ job, place }: FileTerms): { command: string; input: Buffer } {
  if (job.kind === 'restore') throw new Error('only the pool restores files');
  const { numbers, words, script } = partsOf(job);
  const settings = Object.entries({ seconds: job.seconds, ...numbers }).map(([name, n]) => `${name}=${Math.ceil(n)}`);
  const mark = quoted(JOB_MARK.replaceAll('\0', '\\000'));
  const text = `${settings.join(' ')} mark=${mark}\nset -- ${words.join(' ')}${OPENING}${script}`;
  if (text.includes('\0')) throw new TargetFailure('a name or an argument has a NUL byte');
  const command = place.kind === 'local' ? text : seal(text, false);
  if (Buffer.byteLength(command) > MAX_ARGUMENT_BYTES)
    throw new TargetFailure(`the names or arguments do not fit in a command of ${MAX_ARGUMENT_BYTES} bytes`);
  return { command, input: 'input' in job ? job.input : Buffer.alloc(0) };
}
