import { DOORS } from '../model/doors.ts';
import type { Limits } from '../model/limits.ts';
import type { Reason } from '../model/reasons.ts';
import type { Request } from '../model/request.ts';
import type { Policy } from '../policy/policy.ts';
import { markerIn, markerReason } from '../secrets/marker.ts';
import { budgetFor } from '../shell/budget.ts';
import { judgeAction } from './action.ts';
import type { JudgeContext } from './context.ts';
import { judgeGit } from './git.ts';
import type { Judgement } from './judgement.ts';
import { ownFileCheck } from './own-files.ts';
import type { Plan } from './plan.ts';
import { startOf, type Start } from './start.ts';
import { unwrapped } from './steps.ts';
import { judgeFilteredTransfer, transferRequest } from './transfer.ts';
import { VerdictBuilder } from './verdict-builder.ts';

const KINDS = { exec: 'exec', shell: 'shell', subsystem: 'transfer' } as const;

/** The one decision behind every door. `ownFiles` adds to the files that no command may name. */
export function judge(request: Request, policy: Policy, ownFiles: readonly string[] = []): Judgement {
  if (request.destination.kind === 'git') return judgeGit(request, policy);
  const start = checkSizes(request, policy) ?? startOf(request, policy);
  if ('session' in start) return judgeFrom(start, request, policy, ownFiles);
  return {
    request,
    policy,
    verdict: { decision: 'deny', hops: [], reasons: start },
    steps: [],
    approvalNeeds: [],
    accounts: [],
    kind: KINDS[request.action.kind],
    needsScript: false,
  };
}

/** The rest of `judge`, once it is known where the request starts. */
export function judgeFrom(start: Start, request: Request, policy: Policy, ownFiles: readonly string[]): Judgement {
  const { place, action, session, agentReason, withoutReason } = start;
  const copy = place && transferRequest(action);
  const conclude = ({ builder }: JudgeContext, plan: Plan | undefined, needsScript = false): Judgement => {
    const { verdict, steps, approvalNeeds, interactive, accounts } = builder.result;
    const kind = copy ? 'transfer' : KINDS[action.kind];
    return {
      request,
      policy,
      verdict,
      steps,
      approvalNeeds,
      interactive,
      accounts,
      kind,
      plan,
      needsScript,
      agentReason,
      withoutReason,
    };
  };
  const commandPlan = ({ needs }: JudgeContext, script?: string): Plan | undefined =>
    place && { kind: 'command', place, action, script, ...needs };

  if (copy && session.account) {
    const context = newContext(request, policy, ownFiles, start);
    const plan = judgeFilteredTransfer(context, session.account, { place, action }, copy, ownFiles);
    if (plan) return conclude(context, plan);
  }

  const outer = judgeSteps(request, policy, ownFiles, start);
  if (outer.scriptShells.length === 0 || outer.builder.decision === 'deny') return conclude(outer, commandPlan(outer));
  if (request.stdin.kind !== 'script') {
    outer.builder.deny({ code: 'unreadable', message: 'the script on stdin has not been read' });
    return conclude(outer, commandPlan(outer), true);
  }

  const script = request.stdin.text;
  const whole = judgeSteps(request, policy, ownFiles, start, script);
  if (!outer.stdinShared && outer.scriptShells.length === 1) return conclude(whole, commandPlan(whole, wrap(script)));
  for (const { account, text } of outer.scriptShells) unwrapped(whole, account, text);
  return conclude(whole, commandPlan(whole, script));
}

/** A shell runs a group by recursion, and bash's stack holds some 25,000 commands. `eval` takes them one at a time. */
const MAX_IN_GROUP = 16_384;

/**
 * A shell reads a script from a pipe line by line, so `head -c 1` could turn a following `#cmd` into `cmd`. A group is
 * parsed whole before any of it runs. It opens on the first line, to keep the line numbers in error messages.
 */
function wrap(script: string): string {
  if (script.split(/[\n;&]/, MAX_IN_GROUP + 1).length > MAX_IN_GROUP)
    return `eval ':; ${script.replaceAll("'", "'\\''")}' </dev/null\n`;
  return script === '' ? '' : `{ :; ${script}\n} </dev/null\n`;
}

function textsOf({ action, stdin }: Request): { command: string; script: string } {
  return { command: action.kind === 'exec' ? action.command : '', script: stdin.kind === 'script' ? stdin.text : '' };
}

/** The characters of its command and its script. */
export function sizeOf(request: Request): number {
  const { command, script } = textsOf(request);
  return command.length + script.length;
}

function checkSizes(request: Request, { limits }: Policy): Reason[] | undefined {
  const { command, script } = textsOf(request);
  const tooLong = (what: string, text: string, key: keyof Limits): Reason[] | undefined =>
    Buffer.byteLength(text) > limits[key]
      ? [{ code: 'limit-exceeded', message: `the ${what} is longer than ${limits[key]} bytes (limits.${key})` }]
      : undefined;
  return tooLong('command', command, DOORS[request.door].commandLimit) ?? tooLong('script', script, 'scriptBytes');
}

function newContext(
  request: Request,
  policy: Policy,
  ownFiles: readonly string[],
  start: Start,
  script?: string,
): JudgeContext {
  const context: JudgeContext = {
    policy,
    agent: request.caller.agent,
    isOwn: ownFileCheck(policy, ownFiles),
    budget: budgetFor(textsOf(request).command.length + (script?.length ?? 0)),
    builder: new VerdictBuilder(),
    atGateway: (sent) => judge({ ...request, ...sent }, policy, ownFiles),
    canReadStdin: request.stdin.kind !== 'unavailable',
    needs: {},
    scriptShells: [],
    stdinShared: false,
  };
  context.builder.hops.push(...start.hops);
  return context;
}

function judgeSteps(
  request: Request,
  policy: Policy,
  ownFiles: readonly string[],
  start: Start,
  script?: string,
): JudgeContext {
  const context = newContext(request, policy, ownFiles, start, script);
  const { session, place } = start;
  // On the agent's own machine a marker does no harm, and what is sent to a gateway is judged as that gateway would.
  for (const [what, text] of Object.entries(textsOf(request))) {
    const marker = place && markerIn(text);
    if (marker) context.builder.deny(markerReason(`the ${what}`, marker));
  }
  judgeAction(
    context,
    session.stdin.kind === 'request' ? { ...session, stdin: { kind: 'request', script } } : session,
    start.action,
  );
  return context;
}
