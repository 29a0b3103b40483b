/* Which shell reads a text on a target, and what hopgate sends so that this is true. */
import { Refusal } from '../model/reasons.ts';
import type { Action } from '../model/request.ts';
import type { AccountRules } from '../policy/accounts.ts';
import { LOCAL, type Policy } from '../policy/policy.ts';
import { whyNotPortable } from '../shell/portable.ts';
import { LOGIN_SCRIPT, seal } from '../shell/envelope.ts';
import { GIT_GUARD } from '../shell/environment.ts';
import type { Dialect } from '../shell/step.ts';
import { baseName } from '../shell/word.ts';
import type { CommandPlan, Plan } from './plan.ts';

/** The shell that reads a command, and whether hopgate starts that shell and so can set its environment. */
export interface Reader {
  readonly dialect: Dialect;
  readonly isOurs: boolean;
}

/** `dialled` says that hopgate makes the connection to the account. */
export function readerAt(policy: Policy, account: AccountRules, dialled: boolean): Reader {
  if (account.targets[0] === LOCAL)
    return { dialect: baseName(policy.local.shell) === 'bash' ? 'bash' : 'sh', isOurs: true };
  const targets = account.targets.map((name) => policy.targets.get(name));
  if (dialled && !targets.some((target) => target?.forceCommand)) return { dialect: 'chosen', isOurs: true };
  const stated = targets.map((target) => target?.loginShell);
  return { dialect: stated.includes(undefined) ? 'unknown' : stated.includes('sh') ? 'sh' : 'bash', isOurs: false };
}

/** Linux starts no program with a longer argument, and the login shell gets the whole command as one. */
export const MAX_ARGUMENT_BYTES = 131_071;

/**
 * What to ask the target's sshd for, so that `action` is read as it was judged. Text that every shell reads alike goes
 * as it is, since git-shell, rrsync and forced commands take nothing else. Throws a Refusal if it is too long.
 */
export function actionToSend(plan: Plan, action: Action): Action {
  const { place } = plan;
  if (action.kind === 'subsystem' || place.kind !== 'remote' || place.target.forceCommand || 'repo' in plan)
    return action;
  const { script, needsBash = false, guardsGit }: Partial<CommandPlan> = plan.kind === 'command' ? plan : {};
  if (action.kind === 'shell' ? !script : !guardsGit && whyNotPortable(action.command) === undefined) return action;
  const guard = guardsGit ? `export ${GIT_GUARD.name}="${GIT_GUARD.value}"; ` : '';
  const command = seal(guard + (action.kind === 'exec' ? action.command : LOGIN_SCRIPT), needsBash);
  if (Buffer.byteLength(command) <= MAX_ARGUMENT_BYTES) return { kind: 'exec', command };
  const message = `quoted for the target's login shell, the command is longer than ${MAX_ARGUMENT_BYTES} bytes`;
  throw new Refusal('limit-exceeded', message, { try: 'give it to bash -s on its stdin' });
}
