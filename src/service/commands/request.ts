import { detailOf } from '../../approvals/approvals.ts';
import { describeGrant, FUTILE, type Terms } from '../../approvals/grants.ts';
import { maskedGrant } from '../../approvals/masked-detail.ts';
import { isApproved } from '../../approvals/quorum.ts';
import { FILES_CHANGED, type ApprovalRequest } from '../../approvals/store.ts';
import { record } from '../../gate/context.ts';
import { newRequestId } from '../../gate/request-id.ts';
import { REQUEST_FLAGS } from '../../judge/grant-terms.ts';
import { queryLine } from '../../model/address.ts';
import { EXIT } from '../../model/exit.ts';
import { Refusal } from '../../model/reasons.ts';
import type { Caller } from '../../model/request.ts';
import { errorInGrantedPath } from '../../policy/granted-paths.ts';
import { compilePatterns } from '../../policy/patterns.ts';
import { approvalsOf, idIn, QueryUsageError, secondsIn, type Answer, type Command, type Query } from './command.ts';

/** Each file of a transfer is tried against every path. */
const MAX_PATHS = 32;

/**
 * ssh joins its arguments and drops their quotes, so `--allow 'a b'` may arrive as `--allow a b`. A value therefore runs
 * to the next flag, and quotes around the whole of it are optional.
 */
function flagsIn(text: string): (readonly [string, string])[] {
  const found: [string, string[]][] = [];
  for (const [word] of text.matchAll(/(?:'[^']*'|"[^"]*"|\S)+/g)) {
    const [, name = word, attached] = /^(--\w+)=(.*)$/s.exec(word) ?? [];
    if (REQUEST_FLAGS.test(name)) found.push([name, attached === undefined ? [] : [attached]]);
    else if (!found.at(-1)?.[1].push(word)) throw new QueryUsageError(`${word} is not one of its options`);
  }
  return found.map(([name, words]) => [name, words.join(' ').replace(/^'([^']*)'$|^"([^"]*)"$/, '$1$2')]);
}

/** The values of the options. A secret in one is easier to find once its quotes are gone. */
export function valuesIn(text: string): string[] {
  try {
    return flagsIn(text).map(([, value]) => value);
  } catch {
    return [];
  }
}

function termsIn(text: string): Terms {
  const flags = flagsIn(text);
  const all = (name: string): string[] => flags.filter(([flag]) => flag === name).map(([, value]) => value);
  const paths = [...new Set(all('--path'))];
  const terms = {
    targets: all('--targets')
      .flatMap((value) => value.split(/[\s,]+/))
      .filter(Boolean),
    allow: all('--allow'),
    shell: all('--shell').length > 0,
    transfers: all('--transfers').length > 0,
    paths: paths.length > 0 ? paths : undefined,
    reason: all('--reason').join(' ') || undefined,
  };
  const [error] = compilePatterns(terms.allow).errors;
  if (error) throw new QueryUsageError(error.message);
  if (terms.paths && !terms.transfers)
    throw new QueryUsageError('--path goes with --transfers; within an --allow pattern, write it as "\'--path\'"');
  const pathError = paths.map(errorInGrantedPath).find((each) => each !== undefined);
  if (pathError !== undefined) throw new QueryUsageError(pathError);
  if (paths.length > MAX_PATHS) throw new QueryUsageError(`a grant takes ${MAX_PATHS} paths at most`);
  if ([...all('--shell'), ...all('--transfers')].join('') !== '')
    throw new QueryUsageError('--shell and --transfers take no value');
  if (terms.targets.length === 0) throw new QueryUsageError('--targets is required');
  const seconds = secondsIn(all('--for').join());
  if (terms.allow.length === 0 && !terms.shell && !terms.transfers)
    throw new QueryUsageError('give --allow, --shell or --transfers');
  return { ...terms, seconds };
}

/** Undefined while nobody has answered. */
function outcomeOf(stored: ApprovalRequest, now: number, { service }: Query<Caller>): Answer | undefined {
  const { id, kind, state, closedBy = 'an approver', reason, expiresAt } = stored;
  if (state === 'denied')
    throw new Refusal('approval-denied', `${closedBy} denied request ${id}${reason ? `: ${reason}` : ''}`);
  if (state === 'spent') return { stdout: `request ${id} was approved, and has been used\n` };
  if (state === 'void' || state === 'expired' || expiresAt <= now)
    throw new Refusal('approval-denied', `request ${id} has lapsed${reason === FILES_CHANGED ? `: ${reason}` : ''}`, {
      try: 'ask anew',
    });
  if (state === 'granted') return { stdout: `grant ${id} holds until ${new Date(expiresAt).toISOString()}\n` };
  const approved = kind === 'action' && isApproved(stored, detailOf(stored).requirements, service.policy);
  return approved ? { stdout: `request ${id} is approved; run the same command again\n` } : undefined;
}

function awaitAnswer(query: Query<Caller>, id: string, seconds: number): Promise<Answer> {
  const { who, cancelled } = query;
  const approvals = approvalsOf(query.service);
  const deadline = performance.now() + seconds * 1000;
  return approvals.watch.following(id, async (alarm) => {
    while (!cancelled.aborted) {
      const now = await approvals.now();
      const stored = await approvalsOf(query.service).inTurn(who.agent, () => approvals.store.get(id));
      if (stored?.agent !== who.agent || stored.instance !== who.instance)
        return { status: 1, stderr: `hopgate: you have no request ${id}\n${queryLine(query.gateway, ['why'])}\n` };
      const outcome = outcomeOf(stored, now, query);
      if (outcome) return outcome;
      const left = deadline - performance.now();
      if (left <= 0) break;
      await alarm.sleep(Math.min(left, stored.expiresAt - now), cancelled);
    }
    const next = queryLine(query.gateway, ['wait', id]);
    return {
      status: EXIT.waiting,
      stderr: `  try:      ${next}\nhopgate: waiting for approval (request ${id})\n${next}\n`,
    };
  });
}

export const wait: Command<Caller> = {
  usage: 'REQUEST',
  summary: 'Wait until a request of yours is answered',
  maxArgs: 1,
  answer: (query) => awaitAnswer(query, idIn(query.args), Infinity),
};

export const request: Command<Caller> = {
  usage:
    '--targets NAME,tag:NAME [--allow PATTERN]... [--shell] [--transfers [--path PATTERN]...] --for 30m [--reason TEXT]',
  summary: "Ask for a timed grant; --allow '**' is for all that would need approval",
  maxArgs: Infinity,
  async answer(query) {
    const { who: caller, service } = query;
    const { policy, log } = service;
    const id = newRequestId(new Date());
    const terms = termsIn(query.text);
    const { digest, detail } = describeGrant(caller, terms, policy, query.gateway);
    const approvals = approvalsOf(service);
    const futile = await service.runTask(FUTILE, { agent: caller.agent, terms }, { name: caller.agent, policy });
    if (futile)
      throw new Refusal(futile.code, futile.message, { rule: futile.rule, try: queryLine(query.gateway, ['targets']) });
    const stored = await approvals.ask({ id, digest, caller, detail }, policy);
    const { agent, instance, keyFingerprint, source } = caller;
    const masked = maskedGrant(detail);
    const command = `${masked.command}, on ${detail.target}`;
    const entry = {
      event: 'approval',
      action: 'request',
      requestId: id,
      agent,
      instance,
      grantId: stored.id,
      keyFingerprint,
      source,
      command,
      reason: masked.reason,
    } as const;
    // A repeat finds the first request, which has its record.
    const isNew = stored.id === id;
    const unrecorded = isNew ? record(log, entry) : undefined;
    if (unrecorded) {
      await approvals.store.change(id, { from: 'open', to: 'void', reason: unrecorded.message }, await approvals.now());
      throw new Refusal(unrecorded.code, unrecorded.message, { try: unrecorded.try });
    }
    if (stored.state === 'open')
      query.say(`hopgate: ${isNew ? '' : 'already '}asked for a grant (request ${stored.id})\n`);
    return awaitAnswer(query, stored.id, policy.approvals.waitSeconds);
  },
};
