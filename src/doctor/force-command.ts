import { existsSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { messageOf } from '../model/text.ts';
import type { Policy } from '../policy/policy.ts';
import { readBareCommand } from '../shell/bare-command.ts';
import { textOf } from '../shell/word.ts';
import { readArguments } from '../model/arguments.ts';
import { checkWritable, firstBlockedPath, READ, SEARCH } from './access.ts';
import type { Account } from './account.ts';
import { namesIn } from './config-file.ts';
import { setting } from './connections.ts';
import { tryCheck, hole, note, shellLine, unchecked, type Finding } from './finding.ts';
import type { SshdView } from './sshd.ts';

/** A ForceCommand line that starts hopgate. */
export interface ForceCommand {
  /** The words before `force`: the launcher, perhaps after node and its options. */
  readonly program: readonly string[];
  readonly config?: string;
  readonly socket?: string;
  readonly agent?: string;
}

/** The PATH that distributions give to logins. The real one is compiled into sshd, and PAM may replace it. */
const USUAL_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';

export function forceLine({ program, config, socket, agent }: ForceCommand): string {
  const source = socket === undefined ? ['--config', config ?? ''] : ['--socket', socket];
  return `ForceCommand ${shellLine('exec', ...program, 'force', ...source, ...(agent ? ['--agent', agent] : []))}`;
}

function suggested(policy: Policy, user: string): ForceCommand {
  const { sockets } = policy;
  const socket = sockets.find(({ path }) => path.split('/').includes(user)) ?? sockets[0];
  return { program: [resolve(process.argv[1] ?? '/usr/local/bin/hopgate')], config: policy.file, socket: socket?.path };
}

function startsHopgate(program: readonly string[]): boolean {
  const [first = '', ...rest] = program.map((word) => basename(word));
  if (rest.length === 0) return first === 'hopgate';
  return /^node(?:js)?$/.test(first) && rest.at(-1) === 'hopgate';
}

function errorIn({ config, socket, agent }: ForceCommand, policy: Policy): string | undefined {
  if ((config === undefined) === (socket === undefined)) return 'it needs one of --config and --socket';
  if (agent !== undefined && !policy.agents.has(agent)) return `the policy has no agent named ${agent}`;
  if (socket !== undefined && !policy.sockets.some(({ path }) => path === resolve(socket)))
    return `the policy does not list the socket ${socket}`;
  return config === undefined || existsSync(config) ? undefined : `there is no ${config}`;
}

export function readForceCommand(
  policy: Policy,
  user: string,
  view: SshdView,
): { forceCommand?: ForceCommand; findings: Finding[] } {
  const text = setting(view.settings, 'ForceCommand');
  const fixWith = (forceCommand: ForceCommand): ReturnType<SshdView['fix']> => view.fix(forceLine(forceCommand));
  const fallback = suggested(policy, user);
  if (text === 'none') {
    const message = `sshd has no ForceCommand for ${user}${view.when}, so nothing is judged`;
    return { findings: [hole('force-command-missing', message, fixWith(fallback))] };
  }
  const bare = readBareCommand(text) ?? [];
  const words = bare.every(({ kind }) => kind === 'known') ? bare.map(textOf) : [];
  const program = words.slice(words[0] === 'exec' ? 1 : 0, Math.max(words.indexOf('force'), 0));
  if (!startsHopgate(program)) {
    const message = `the ForceCommand${view.when} is not a plain call of hopgate force: ${text}`;
    return { findings: [hole('force-command-other', message, fixWith(fallback))] };
  }

  const broken = (why: string): { findings: Finding[] } => ({
    findings: [hole('force-command-broken', `the ForceCommand cannot work: ${why}`, fixWith({ ...fallback, program }))],
  });
  let forceCommand: ForceCommand;
  try {
    const kinds = { config: 'string', socket: 'string', agent: 'string' } as const;
    forceCommand = { program, ...readArguments(words.slice(words.indexOf('force') + 1), kinds).options };
  } catch (error) {
    return broken(messageOf(error));
  }
  const { config } = forceCommand;
  if (config?.startsWith('/') === false) return broken(`${config} would be looked for in the account's home`);
  const problem = errorIn(forceCommand, policy);
  if (problem !== undefined) return broken(problem);
  if (config !== undefined && realpathSync(config) !== realpathSync(policy.file)) {
    const message = `the ForceCommand${view.when} uses another policy, ${config}`;
    const fix = { kind: 'manual', text: `run doctor with ${shellLine('--config', config)}` } as const;
    return { findings: [unchecked('account-unchecked', message, fix)] };
  }
  const message = 'without exec, the login shell may stay in between and take the signals';
  return {
    forceCommand,
    findings: words[0] === 'exec' ? [] : [note('force-command-no-exec', message, fixWith(forceCommand))],
  };
}

/** The folders from which the launcher loads code, and the files in them. */
function installedFilesOf(launcher: string): string[] {
  const root = dirname(dirname(realpathSync(launcher)));
  const folders = ['bin', 'dist', 'node_modules'].map((name) => join(root, name)).filter((path) => existsSync(path));
  return folders.flatMap((folder) => [folder, ...namesIn(folder).map((name) => join(folder, name))]);
}

export function checkInstall(account: Account, forceCommand: ForceCommand, view: SshdView): readonly Finding[] {
  const { settings } = view;
  const path = settings.get('setenv')?.find((pair) => pair.startsWith('PATH='));
  const folders = (path?.slice('PATH='.length) ?? USUAL_PATH).split(':').map((folder) => resolve(account.home, folder));
  const launcher = forceCommand.program.at(-1) ?? '';
  const node = forceCommand.program.length > 1 ? (forceCommand.program[0] ?? '') : 'node';

  const checkProgram = (name: string): Finding[] => {
    const places = name.includes('/') ? [resolve(account.home, name)] : folders.map((folder) => join(folder, name));
    const at = places.findIndex((place) => statSync(place, { throwIfNoEntry: false })?.isFile());
    const file = places[at];
    if (file === undefined) {
      const message = `${name} was not found${name.includes('/') ? '' : ` in ${folders.join(':')}`}`;
      const own = [process.execPath, resolve(process.argv[1] ?? '')];
      const fix = view.fix(forceLine({ ...forceCommand, program: own }));
      return [
        name.includes('/') || path
          ? hole('force-command-broken', message, fix)
          : unchecked('file-unchecked', message, fix),
      ];
    }
    const files = places.slice(0, at + 1).concat(name === launcher ? installedFilesOf(file) : []);
    const findings = files.flatMap((each) => checkWritable(account, each, 'install-writable', 'replace hopgate'));
    const blocked = firstBlockedPath(
      account,
      file,
      name === launcher && forceCommand.program.length > 1 ? READ : SEARCH,
    );
    if (!blocked) return findings;
    const text = `install it for the whole system, or run\n${shellLine('chmod', 'go+rx', blocked.path)}`;
    return [...findings, hole('force-command-broken', `${account.name} cannot run ${file}`, { kind: 'manual', text })];
  };
  return [launcher, node].flatMap((name) => tryCheck(`the program ${name}`, () => checkProgram(name)));
}
