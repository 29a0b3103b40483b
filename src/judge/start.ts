import { quote } from 'shell-quote';
import { sshLine } from '../model/address.ts';
import { reasonInSetEnv, splitReason } from '../model/agent-reason.ts';
import type { Reason } from '../model/reasons.ts';
import type { Action, Request } from '../model/request.ts';
import type { Hop } from '../model/verdict.ts';
import { addressOf, localRules, resolve } from '../policy/accounts.ts';
import type { Policy, Target } from '../policy/policy.ts';
import { readBareCommand } from '../shell/bare-command.ts';
import { withPlaceholders } from '../shell/splice.ts';
import { baseName, hasHole, isSystemProgram, known, showWords, textOf, valueOf, type Word } from '../shell/word.ts';
import { readCall } from '../ssh/argv/call.ts';
import type { Invocation } from '../ssh/argv/invocation.ts';
import type { ShellContext } from './context.ts';
import { readerAt } from './login-shell.ts';
import type { RunLocation } from './plan.ts';

/** Where a request starts to run, and what it asks for there. */
export interface Start {
  readonly session: ShellContext;
  readonly action: Action;
  /** Absent on the agent's own machine. */
  readonly place?: RunLocation;
  readonly hops: readonly Hop[];
  readonly agentReason?: string;
  readonly withoutReason?: string;
}

const NO_ENV = new Map<string, Word>();

/** No shell runs on a bastion, so globs and tildes go on to the target as they were typed. */
function bareSsh(text: string): Word[] | undefined {
  const words = readBareCommand(text)?.map(withPlaceholders);
  const program = valueOf(words?.[0]) ?? '';
  if (!words || baseName(program) !== 'ssh' || !isSystemProgram(program)) return undefined;
  const literal = (word: Word): boolean =>
    !hasHole(word, 'value') && !hasHole(word, 'number') && !(hasHole(word, 'home') && textOf(word).includes('$'));
  return words.every(literal) ? words.map((word) => known(textOf(word))) : undefined;
}

/** `ssh bastion ssh app 'a && b'` arrives as `ssh app a && b`, where b would be the bastion's to run. This is what was meant. */
export function requoted(policy: Policy, text: string): string | undefined {
  for (const { index } of text.slice(0, 512).matchAll(/[ \t]+(?=[^\s-])/g)) {
    const words = bareSsh(text.slice(0, index));
    if (words && readCall({ words, env: NO_ENV }, policy.ssh)?.invocations.length)
      return showWords([...words, known(text.slice(index).trim())]);
  }
  return undefined;
}

function toBastion({ gateway }: Request): string {
  return gateway ? sshLine(gateway) : 'ssh BASTION';
}

function misquoted(request: Request, policy: Policy, text: string): Reason {
  const message =
    'a bastion takes exactly one ssh command, and an operator, redirection or variable here is outside it';
  const inner = requoted(policy, text) ?? "ssh TARGET 'COMMAND'";
  const word = /["$`\\!]/.test(inner) ? quote([inner]) : `"${inner}"`;
  return { code: 'bastion-form', message, at: text, try: `${toBastion(request)} ${word}` };
}

function actionOf({ remotes: [remote, ...more] }: Invocation): Action | undefined {
  if (!remote || remote.kind === 'transfer' || more.length > 0) return undefined;
  if (remote.kind === 'command') return { kind: 'exec', command: remote.words.map(textOf).join(' ') };
  return remote.kind === 'login' ? { kind: 'shell' } : remote;
}

function notDialable({ name }: Target): Reason {
  return { code: 'target-not-dialable', message: `the policy gives the gateway no identityFile for ${name}` };
}

/** The bastion form: exactly one bare ssh invocation, which hopgate makes itself. */
function startAtBastion(request: Request, policy: Policy, words: readonly Word[]): Start | readonly Reason[] {
  const at = `hop 1: ${showWords(words)}`;
  const { invocations: [via] = [], refusals = [] } = readCall({ words, env: NO_ENV }, policy.ssh) ?? {};
  if (refusals.length > 0) return refusals.map((reason) => ({ ...reason, at }));
  const action = via && actionOf(via);
  if (!via || !action) return [{ code: 'bastion-form', message: 'this ssh command opens no session on a target', at }];
  const found = resolve(policy, request.caller.agent, via, 'dialled');
  if ('code' in found) return [{ ...found, at }];
  const { account, target, host, user } = found;
  if (target.identityFile === undefined) return [{ ...notDialable(target), at }];
  const pty = request.pty || via.tty === 'force';
  const session = {
    account,
    ...readerAt(policy, account, true),
    stdin: { kind: via.stdin === 'none' ? 'none' : 'request' },
    pty,
    hop: 1,
  } as const;
  return {
    session,
    action,
    place: { kind: 'remote', target, host, user, via },
    hops: [{ host, user, port: target.port }],
  };
}

/** A reason at the start of the text is taken off, also within the bastion form. What is left is judged, bound and run. */
export function startOf(request: Request, policy: Policy): Start | readonly Reason[] {
  if (request.destination.kind === 'agent-machine') return locate(request, policy);
  const outer = splitReason(request.action);
  const start = locate({ ...request, action: outer.action }, policy);
  if (!('session' in start)) return start;
  const via = start.place?.kind === 'remote' ? start.place.via : undefined;
  if (!via) return { ...start, agentReason: outer.reason, withoutReason: outer.rest };
  const { action, reason, rest } = splitReason(start.action);
  const option = via.options.find(({ name }) => name === 'setenv')?.value;
  const withoutReason = rest === undefined ? outer.rest : withRemoteCommand(outer.action, via, rest);
  return { ...start, action, agentReason: reason ?? reasonInSetEnv(option ?? '') ?? outer.reason, withoutReason };
}

/** The bastion form, with another command for the target. */
function withRemoteCommand(sent: Action, { remotes: [remote] }: Invocation, command: string): string | undefined {
  const words = sent.kind === 'exec' ? bareSsh(sent.command) : undefined;
  return words && remote?.kind === 'command'
    ? showWords([...words.slice(0, -remote.words.length), known(command)])
    : undefined;
}

function locate(request: Request, policy: Policy): Start | readonly Reason[] {
  const { destination, action, pty, caller } = request;
  const common = { stdin: { kind: 'request' }, pty, hop: 0 } as const;
  if (destination.kind === 'agent-machine')
    return { session: { dialect: 'bash', isOurs: false, ...common }, action, hops: [] };
  if (destination.kind === 'target') {
    const found = resolve(policy, caller.agent, addressOf(destination.name, destination.port), 'dialled');
    if ('code' in found) return [found];
    if (request.door !== 'check' && found.target.identityFile === undefined) return [notDialable(found.target)];
    const { account, ...place } = found;
    return {
      session: { ...common, account, ...readerAt(policy, account, true) },
      action,
      place: { kind: 'remote', ...place },
      hops: [],
    };
  }

  const account = destination.kind === 'local' ? localRules(policy, caller.agent) : undefined;
  const holdsKeys = destination.kind !== 'local' || destination.holdsKeys;
  if (account && !holdsKeys) {
    return {
      session: { ...common, account, ...readerAt(policy, account, true) },
      action,
      place: { kind: 'local' },
      hops: [],
    };
  }
  if (action.kind === 'exec' && /^\s*\S*ssh\s/.test(action.command)) {
    const words = bareSsh(action.command);
    if (words) return startAtBastion(request, policy, words);
    if (/^\s*ssh\s/.test(action.command)) return [misquoted(request, policy, action.command)];
  }
  const instead = { try: `${toBastion(request)} ssh TARGET COMMAND` };
  if (account)
    return [
      {
        code: 'local-with-credentials',
        message: 'this account can read a key for a target, so it runs nothing itself',
        ...instead,
      },
    ];
  return [
    {
      code: 'no-rule',
      message: `no rule lets ${caller.agent} run anything on this machine`,
      ...(holdsKeys && instead),
    },
  ];
}
