import { Refusal } from '../../model/reasons.ts';
import { readBareCommand } from '../../shell/bare-command.ts';
import type { Option } from '../../shell/getopt.ts';
import { isSingle, known, valueOf, type Word } from '../../shell/word.ts';
import { readArguments, requireKnown, valuesOf } from './arguments.ts';
import { carriedInvocations, type InvocationTarget } from './build-invocation.ts';
import { isSet } from './environment.ts';
import { readGitAddress } from './git-address.ts';
import { givenSettings, roleOf, storedSettings, type GitSetting } from './git-config.ts';
import { asQuoted, NO_REQUEST, readSubcommand, unquotedValue, type GitRequest } from './git-subcommand.ts';
import { GLOBAL_SPEC, REFUSED_SUBCOMMANDS, SUBCOMMANDS, REFUSED_VARIABLES } from './git-table.ts';
import type { Call, CallReading, OptionPolicy } from './invocation.ts';
import { readSshCommand, type SshCommand } from './ssh-command.ts';

const ANY_PROGRAM = 'any program in place of ssh';

/**
 * git runs this text in a shell with ` "$@"` appended. A comment, an operator or a final backslash would change what
 * that does.
 */
function readGitSshCommand(source: string, value: Word, policy: OptionPolicy): SshCommand {
  const text = requireKnown(value, ANY_PROGRAM);
  const words = /[\n#;]|\\$/.test(text) ? undefined : readBareCommand(text);
  if (!words) throw new Refusal('carrier-denied', `${source} is shell text that is more than one plain ssh command`);
  return readSshCommand(source, words, policy);
}

/** Returns every ssh command that git is configured with. Any subcommand may fetch, so they are always checked. */
function transportsOf(env: Call['env'], settings: readonly GitSetting[], policy: OptionPolicy): SshCommand[] {
  const variable = (name: string): Word[] => (isSet(env, name) ? [env.get(name) ?? known('')] : []);
  const configured = settings.filter((setting) => roleOf(setting) === 'ssh-command');
  return [
    ...variable('GIT_SSH_COMMAND').map((value) => readGitSshCommand('GIT_SSH_COMMAND', value, policy)),
    ...configured.map(({ key, value }) => readGitSshCommand(key, value, policy)),
    ...variable('GIT_SSH').map((value) => readSshCommand('GIT_SSH', [known(requireKnown(value, ANY_PROGRAM))], policy)),
  ];
}

function refuseVariables(env: Call['env'], names: readonly string[]): void {
  const name = names.find((candidate) => isSet(env, candidate) && valueOf(env.get(candidate)) !== '/dev/null');
  if (name)
    throw new Refusal('carrier-denied', `${name} makes git load settings or run a program that cannot be checked`);
}

/** Checks the global options and variables of a subcommand that can connect, even if its arguments name no host. */
function checkGlobals(options: readonly Option[], env: Call['env']): void {
  refuseVariables(env, REFUSED_VARIABLES);
  if (valuesOf(options, '--exec-path').length > 0) {
    throw new Refusal('carrier-denied', "git --exec-path runs programs of the caller's choosing");
  }
  const variant = env.get('GIT_SSH_VARIANT');
  if (variant) roleOf({ key: 'ssh.variant', value: variant });
  const protocols = env.get('GIT_ALLOW_PROTOCOL');
  if (protocols && requireKnown(protocols, 'the ext transport').split(':').includes('ext')) {
    throw new Refusal('carrier-denied', 'GIT_ALLOW_PROTOCOL with ext lets an address run a program');
  }
}

function targetsAt(word: Word, programs: readonly string[]): InvocationTarget[] {
  const address = readGitAddress(word);
  if (!address) return [];
  const remotes = programs.map((program) => ({
    kind: 'command' as const,
    words: [known(`${program} ${address.path}`)],
  }));
  return [{ destination: address.destination, remotes }];
}

function requestedTargets({ addresses, service, programs }: GitRequest): InvocationTarget[] {
  if (programs.length === 0) return addresses.flatMap((word) => targetsAt(word, [service]));
  const [program = '', ...others] = programs.map((word) => requireKnown(word, 'any command'));
  const [address, ...more] = addresses;
  const targets = address && others.length + more.length === 0 ? targetsAt(address, [program]) : [];
  // If the address is a path, the program runs locally. If it is the name of a remote, the program runs on an unknown
  // host.
  if (targets.length === 0) {
    throw new Refusal(
      'carrier-denied',
      `git would run "${program}", which needs to be given once, with one ssh address`,
    );
  }
  // git puts no `--` after the host.
  if (program.startsWith('-')) throw new Refusal('carrier-denied', `ssh would read ${program} as its own option`);
  return targets;
}

function configuredTargets(settings: readonly GitSetting[], service: string): InvocationTarget[] {
  return settings.flatMap((setting) => {
    const role = roleOf(setting);
    if (role === 'push-address') return targetsAt(setting.value, ['git-receive-pack']);
    return role === 'address' ? targetsAt(setting.value, [service || 'git-upload-pack']) : [];
  });
}

/**
 * Finds an unquoted folder, as in `git -C $dir pull`. It is read as one word, since such a command names a host no more
 * than `git push origin` does.
 */
function unquotedFolder([flag, folder, name]: readonly Word[]): Word | undefined {
  return valueOf(flag) === '-C' && folder && !isSingle(folder) && /^[a-z]/.test(valueOf(name) ?? '')
    ? folder
    : undefined;
}

export function readGit(args: readonly Word[], env: Call['env'], policy: OptionPolicy): CallReading {
  const folder = unquotedFolder(args);
  const { options, operands } = readArguments('git', folder ? args.with(1, asQuoted(folder)) : args, GLOBAL_SPEC);
  const name = operands[0] ? requireKnown(operands[0], 'any command of git') : '';
  if (REFUSED_SUBCOMMANDS.includes(name)) {
    throw new Refusal('carrier-denied', `git ${name} can connect or run commands in ways that cannot be checked`);
  }
  const rest = operands.slice(1);
  const subcommand = SUBCOMMANDS.get(name);
  if (subcommand) checkGlobals(options, env);
  else refuseVariables(env, ['GIT_CONFIG_PARAMETERS']);
  const request = subcommand ? readSubcommand(name, rest, subcommand) : NO_REQUEST;
  const settings = givenSettings(options, env).concat(request.settings, name === 'config' ? storedSettings(rest) : []);
  const transports = transportsOf(env, settings, policy);
  const refusals = transports.flatMap((transport) => transport.refusals);
  const placed = { before: transports[0]?.options ?? [], after: [] };
  const targets = requestedTargets(request).concat(configuredTargets(settings, request.service));
  if (targets.length > 0) {
    if (new Set(transports.map((transport) => JSON.stringify(transport.options))).size > 1) {
      throw new Refusal('carrier-denied', 'git is given ssh commands that differ, and uses only one of them');
    }
    refuseVariables(env, ['HOME', 'XDG_CONFIG_HOME']);
    if (folder) throw unquotedValue(folder, 'git');
    if (request.doubt) throw request.doubt;
  }
  return { invocations: carriedInvocations(placed, targets), refusals };
}
