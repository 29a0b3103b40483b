/* Programs that run a command in a container. */
import { hasOption, readOptions, type OptionSpec } from './getopt.ts';
import { known, literalStart, textOf, valueOf, type Word } from './word.ts';

export type Contained =
  | { readonly words: readonly Word[]; readonly takesStdin: boolean; readonly pty: boolean }
  /** The word that hides which command starts. */
  | { readonly unclear: string };

const ENGINES = new Set('crictl docker docker-compose nerdctl podman podman-compose'.split(' '));

/** These take the command after `--`. */
const CLUSTERS = new Set('incus kubectl lxc oc pct'.split(' '));

/** Any other option before the subcommand takes a value. */
const FLAGS = new Set(
  `-D -r --debug --tls --tlsverify --remote --compatibility --dry-run --all-resources --no-ansi --verbose --syslog
  --insecure-skip-tls-verify --match-server-version --disable-compression --warnings-as-errors`.split(/\s+/),
);

const EXEC: OptionSpec = {
  short: 'dilsTte:u:w:',
  long: `detach:: help interactive:: latest no-TTY:: no-tty:: privileged:: sync tty:: cidfile: detach-keys: env: env-file:
    index: preserve-fd: preserve-fds: timeout: user: workdir:`,
};

/** `run` has about a hundred options. All but these take a value. */
const RUN_FLAGS = `build detach disable-content-trust env-host help http-proxy init interactive no-deps no-healthcheck
  no-hosts no-TTY no-tty oom-kill-disable privileged publish-all quiet quiet-build quiet-pull read-only read-only-tmpfs
  remove-orphans replace rm rmi rootfs service-ports sig-proxy tls-verify tty use-aliases use-api-socket`.split(/\s+/);

function runSpec(args: readonly Word[]): OptionSpec {
  const named = args.flatMap((word) => /^--([\w-]+)/.exec(literalStart(word))?.[1] ?? []);
  const long = named.map((name) => (RUN_FLAGS.includes(name) ? `${name}::` : `${name}:`)).join(' ');
  return { short: 'diPqTta:c:e:h:l:m:p:u:v:w:', long };
}

const CLUSTER_EXEC: OptionSpec = {
  short: 'iqtc:f:n:',
  long: 'help quiet stdin tty container: context: namespace:',
  permute: true,
};

/** The subcommand, and the words after it. */
function splitAtVerb(args: readonly Word[]): [string, readonly Word[]] {
  for (let at = 0; at < args.length; at++) {
    const text = textOf(args[at] ?? known(''));
    if (/^(?:-\w|--[\w-]+)$/.test(text) && !FLAGS.has(text)) at++;
    else if (!text.startsWith('-') && text !== 'compose' && text !== 'container') return [text, args.slice(at + 1)];
  }
  return ['', []];
}

/** An unknown word is taken for what it looks like, so that `docker exec "$c" rm -r d` still shows its rm. */
function asWritten(args: readonly Word[]): Word[] {
  return args.map((word) => (word.kind === 'known' ? word : known(`${literalStart(word)}?`)));
}

function inEngine(verb: string, args: readonly Word[], isCompose: boolean): Contained | undefined {
  const reading = readOptions(asWritten(args), verb === 'run' ? runSpec(args) : EXEC);
  if (reading.kind === 'failed') return { unclear: reading.text };
  const { options, operands } = reading;
  const entrypoint = options.findLast(({ name }) => name === '--entrypoint')?.value;
  const after = args.slice(
    args.length - operands.length + (hasOption(options, '-l --latest') && verb === 'exec' ? 0 : 1),
  );
  const words = entrypoint && valueOf(entrypoint) !== '' ? [entrypoint, ...after] : after;
  // After an image, an unknown word is more often an argument of the image's own program.
  if (verb === 'run' && words[0]?.kind !== 'known') return undefined;
  const attached = !hasOption(options, '-d --detach');
  return {
    words,
    takesStdin: attached && (isCompose || hasOption(options, '-i --interactive')),
    pty: attached && hasOption(options, '-t --tty'),
  };
}

function inCluster(args: readonly Word[]): Contained {
  const dashes = args.findIndex((word) => valueOf(word) === '--');
  const own = dashes < 0 ? args : args.slice(0, dashes);
  const pty = own.some((word) => /^(?:-[iq]*t|--tty)/.test(literalStart(word)));
  if (dashes >= 0) return { words: args.slice(dashes + 1), takesStdin: true, pty };
  // The older form has no `--`, and so no option for the command.
  const reading = readOptions(asWritten(args), CLUSTER_EXEC);
  if (reading.kind === 'failed') return { unclear: reading.text };
  return { words: reading.operands.slice(1), takesStdin: true, pty };
}

/** Undefined for a command that runs nothing in a container. */
export function containedBy(program: string, args: readonly Word[]): Contained | undefined {
  if (!ENGINES.has(program) && !CLUSTERS.has(program)) return undefined;
  const [verb, rest] = splitAtVerb(args);
  if (CLUSTERS.has(program)) {
    const starts = verb === 'exec' || (/^(?:run|debug)$/.test(verb) && rest.some((word) => valueOf(word) === '--'));
    return starts ? inCluster(rest) : undefined;
  }
  const isCompose =
    program.endsWith('compose') || args.slice(0, -rest.length).some((word) => valueOf(word) === 'compose');
  return verb === 'exec' || verb === 'run' ? inEngine(verb, rest, isCompose) : undefined;
}
