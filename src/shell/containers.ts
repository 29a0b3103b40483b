/** Finds the command that docker, kubectl and similar programs run in a container. */
import { hasOption, readOptions, type OptionSpec } from './getopt.ts';
import { known, literalStart, textOf, valueOf, type Word } from './word.ts';

export type Contained =
  | {
      readonly words: readonly Word[];
      /** The command that would run instead, if an ambiguous word were an option or a part of the command. */
      readonly otherwise?: readonly Word[];
      readonly takesStdin: boolean;
      readonly pty: boolean;
    }
  /** The argument that makes it impossible to tell which command starts. */
  | { readonly unclear: string };

const ENGINES = new Set('crictl docker docker-compose nerdctl podman podman-compose podman-remote'.split(' '));

/** These take the command after `--`. */
const CLUSTERS = new Set('incus kubectl lxc oc pct'.split(' '));

/** These have kubectl or crictl as a subcommand. */
const DISTRIBUTIONS = new Set(['k0s', 'k3s', 'microk8s', 'minikube']);

/** Before the subcommand, these options take a value that could be spelled like a subcommand. */
const NAME_OPTIONS =
  /^(?:-[cfnp]|--(?:(?:kube)?config|context|cluster|connection|(?:env-)?file|namespace|profile|project[\w-]*|root|user))$/;

const EXEC: OptionSpec = {
  short: 'dilsTte:u:w:',
  long: `detach:: help interactive:: latest no-TTY:: no-tty:: privileged:: sync tty:: cidfile: detach-keys: env: env-file:
    index: preserve-fd: preserve-fds: timeout: user: workdir:`,
};

/** `run` has about a hundred options. All but these take a value. */
const RUN_FLAGS =
  `build detach disable-content-trust dry-run env-host help http-proxy init interactive no-deps no-healthcheck
  no-hostname no-hosts no-TTY no-tty oom-kill-disable passwd privileged publish-all quiet quiet-build quiet-pull
  read-only read-only-tmpfs remove-orphans replace rm rmi rootfs service-ports sig-proxy tls-verify tty unsetenv-all
  use-aliases use-api-socket`.split(/\s+/);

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

/**
 * Finds the subcommand that starts a command, and the words after it. A word that follows an option not listed above
 * may be that option's value, so the search goes on past it.
 */
function splitAtVerb(args: readonly Word[]): [string, readonly Word[]] {
  let previous = '';
  for (const [at, text] of args.map(textOf).entries()) {
    const isValue = NAME_OPTIONS.test(previous);
    if (!isValue && /^(?:exec|run|debug)$/.test(text) && !(text === 'debug' && /^-\w*l$|level$/.test(previous)))
      return [text, args.slice(at + 1)];
    if (!/^(?:-|\$|compose$|container$)/.test(text) && !/^-[^=]*$/.test(previous)) break;
    previous = isValue ? '' : text;
  }
  return ['', []];
}

/** Reads each unknown word by its literal start, so that the rm in `docker exec "$c" rm -r d` is still found. */
function asWritten(args: readonly Word[]): Word[] {
  return args.map((word) => (word.kind === 'known' ? word : known(`${literalStart(word)}?`)));
}

/** nerdctl and minikube drop a `--` in front of the command. */
function withoutDashes(words: readonly Word[]): readonly Word[] {
  return valueOf(words[0]) === '--' ? words.slice(1) : words;
}

function inEngine(verb: string, args: readonly Word[], isCompose: boolean): Contained | undefined {
  const reading = readOptions(asWritten(args), verb === 'run' ? runSpec(args) : EXEC);
  if (reading.kind === 'failed') return { unclear: reading.text };
  const { options, operands } = reading;
  const start = args.length - operands.length;
  const after = withoutDashes(args.slice(hasOption(options, '-l --latest') && verb === 'exec' ? start : start + 1));
  // Compose splits the entrypoint into words.
  const entrypoint = valueOf(options.findLast(({ name }) => name === '--entrypoint')?.value)?.match(/[^\s'"]+/g) ?? [];
  // Unknown words in the place of the container's name may turn out to be options, as in
  // `docker run $OPTIONS image rm`.
  const named = args.findIndex((word, at) => at >= start && word.kind === 'known' && !word.value.startsWith('-'));
  const shifted = named > start ? args.slice(named + 1) : [];
  const words = [...entrypoint.map(known), ...after];
  const otherwise = /^[^-]/.test(valueOf(shifted[0]) ?? '') ? shifted : undefined;
  // After an image, an unknown word is more often an argument of the image's own program.
  if (verb === 'run' && words[0]?.kind !== 'known' && !otherwise) return undefined;
  const attached = !hasOption(options, '-d --detach');
  return {
    words: verb === 'run' && words[0]?.kind !== 'known' ? [] : words,
    otherwise,
    takesStdin: attached && (isCompose || hasOption(options, '-i --interactive')),
    pty: attached && hasOption(options, '-t --tty'),
  };
}

function inCluster(program: string, args: readonly Word[]): Contained {
  const dashes = args.findIndex((word) => valueOf(word) === '--');
  const own = dashes < 0 ? args : args.slice(0, dashes);
  const pty = own.some((word) => /^(?:-[iq]*t|--tty)/.test(literalStart(word)));
  if (dashes >= 0) {
    const words = args.slice(dashes + 1);
    // Except in kubectl and oc, the command may begin before the `--`.
    const early = /^(?:kubectl|oc)$/.test(program)
      ? []
      : own.filter((word) => !literalStart(word).startsWith('-')).slice(1);
    return { words, otherwise: early[0]?.kind === 'known' ? [...early, ...words] : undefined, takesStdin: true, pty };
  }
  // The older form has no `--`, so the command cannot have options of its own.
  const reading = readOptions(asWritten(args), CLUSTER_EXEC);
  if (reading.kind === 'failed') return { unclear: reading.text };
  return { words: reading.operands.slice(1), takesStdin: true, pty };
}

/** Undefined for a command that runs nothing in a container. */
export function containedBy(program: string, args: readonly Word[]): Contained | undefined {
  if (program === 'microk8s.kubectl') return containedBy('kubectl', args);
  const tool = DISTRIBUTIONS.has(program) ? args.find((word) => /^(?:kube|cri)ctl$/.test(textOf(word))) : undefined;
  if (tool) return containedBy(textOf(tool), withoutDashes(args.slice(args.indexOf(tool) + 1)));
  if (!ENGINES.has(program) && !CLUSTERS.has(program)) return undefined;
  const [verb, rest] = splitAtVerb(args);
  if (CLUSTERS.has(program)) {
    const starts = verb === 'exec' || (/^(?:run|debug)$/.test(verb) && rest.some((word) => valueOf(word) === '--'));
    return starts ? inCluster(program, rest) : undefined;
  }
  const isCompose =
    program.endsWith('compose') || args.slice(0, -rest.length).some((word) => valueOf(word) === 'compose');
  return verb === 'exec' || verb === 'run' ? inEngine(verb, rest, isCompose) : undefined;
}
