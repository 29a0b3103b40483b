import { nameOfScope } from '../../approvals/revocation.ts';
import type { ApprovalRequest, Scope } from '../../approvals/store.ts';
import { inertJson } from '../../audit/escape.ts';
import { visible } from '../../model/text.ts';
import { approve, deny, withdrawAnswer, type Vote } from '../answering.ts';
import { failure, waitingRequests } from '../approver-actions.ts';
import type { Approver } from '../approver.ts';
import { lift, revoke } from '../revoking.ts';
import { undo, undoScript } from '../undo.ts';
import { CHANGES } from './changes.ts';
import {
  approvalsOf,
  idIn,
  QueryUsageError,
  reasonIn,
  secondsIn,
  type Answer,
  type Command,
  type Query,
} from './command.ts';
import { asJson, showRequest, summarise } from './show.ts';

type ApproverQuery = Query<Approver>;

function listing({ args: [flag], service }: ApproverQuery, requests: readonly ApprovalRequest[], none: string): Answer {
  if (flag === undefined) return { stdout: requests.map(summarise).join('') || `${none}\n` };
  if (flag !== '--json') throw new QueryUsageError(`${flag} is not one of its options`);
  return { stdout: `${inertJson(JSON.stringify(requests.map((request) => asJson(request, service.policy))))}\n` };
}

async function approvals(query: ApproverQuery): Promise<Answer> {
  return listing(query, await waitingRequests(query.service), 'Nothing is waiting.');
}

async function grants(query: ApproverQuery): Promise<Answer> {
  const kept = approvalsOf(query.service);
  return listing(query, await kept.store.list('granted', await kept.now()), 'No grant is in force.');
}

async function show({ args, service }: ApproverQuery): Promise<Answer> {
  const { store, watch } = approvalsOf(service);
  const stored = await store.get(idIn(args));
  return stored
    ? { pieces: await showRequest(store, stored, service.policy, watch.now()) }
    : failure(`there is no request ${idIn(args)}`);
}

function voteIn(text: string): Vote {
  const id = idIn(text.split(/\s/, 1));
  const reason = reasonIn(text.slice(id.length));
  if (/^[\dA-Z]{17}\b/.test(reason)) throw new QueryUsageError('answer one request at a time');
  return { id, reason: reason || undefined };
}

/** `--for` stands before or after the reason. Within it, it may be part of a sentence, which must not make a grant. */
function yesIn(text: string): Vote {
  const [match, before = '', time = ''] =
    /^(\w+\s+)?--for(?:=|\s+)(\S+)\s*/.exec(text) ?? /(\s)--for(?:=|\s+)([^\s'"]+)$/.exec(text) ?? [];
  const rest = match === undefined ? text : text.replace(match, before).trim();
  if (/(?:^|\s)--for\b/.test(rest.replace(/'[^']*'|"[^"]*"/g, '')))
    throw new QueryUsageError('give --for once, with its time, before or after the reason');
  return { ...voteIn(rest), seconds: match === undefined ? undefined : secondsIn(time) };
}

/** An agent's name has no slash, and an instance may have anything. */
function scopeIn({ text }: ApproverQuery): Scope {
  const [, agent, instance] = /^([^\s/]+)(?:(?:\/|\s+--instance[=\s]\s*)(.+))?$/s.exec(text) ?? [];
  if (agent === undefined) throw new QueryUsageError('give an agent, or AGENT/INSTANCE');
  return { agent, instance };
}

function undoEdit(query: ApproverQuery): Promise<Answer> {
  const words = query.args.filter((word) => word !== '--script');
  if (words.length > 1) throw new QueryUsageError('give one id, and no option but --script');
  return (query.args.includes('--script') ? undoScript : undo)(query, idIn(words));
}

function consoleLink({ who, service }: ApproverQuery): Answer {
  if (!service.console) return failure('the console is off; add "console: {}" to the policy, and restart');
  return { stdout: `${service.console.linkFor(who)}\n`, stderr: 'hopgate: this link works once, within a minute\n' };
}

function revocations({ service }: ApproverQuery): Answer {
  const known = approvalsOf(service).revocations;
  const rows = known.all.map((each) => {
    const { stored } = known.progressOf(each);
    return visible(
      `${nameOfScope(each)}  by ${each.by}  ${new Date(each.at).toISOString()}${stored ? '' : '  not yet stored'}`,
    );
  });
  if (!known.admitsAgents) rows.push('The database has not yet said who is revoked, so no agent is admitted.');
  return { stdout: `${rows.join('\n') || 'Nobody is revoked.'}\n` };
}

export const APPROVER_COMMANDS: ReadonlyMap<string, Command<Approver>> = new Map<string, Command<Approver>>([
  ['approvals', { usage: '[--json]', summary: 'The requests that wait for an answer', maxArgs: 1, answer: approvals }],
  ['show', { usage: 'ID', summary: 'The whole of one request', maxArgs: 1, answer: show }],
  [
    'approve',
    {
      usage: 'ID [--for 10m] [REASON]',
      summary: 'Let it run, once, also after a denial; or put a grant in force. --for also grants its exact repeats',
      maxArgs: Infinity,
      answer: (query) => approve(query, yesIn(query.text)),
    },
  ],
  [
    'deny',
    {
      usage: 'ID [REASON]',
      summary: 'Refuse it; the agent is told the reason',
      maxArgs: Infinity,
      answer: (query) => deny(query, voteIn(query.text)),
    },
  ],
  [
    'withdraw',
    {
      usage: 'ID [REASON]',
      summary: 'Take back your unused yes, or your denial, so that the request waits again',
      maxArgs: Infinity,
      answer: (query) => withdrawAnswer(query, voteIn(query.text)),
    },
  ],
  ['undo', { usage: 'ID [--script]', summary: 'Put back what an edit replaced', maxArgs: 2, answer: undoEdit }],
  ['grants', { usage: '[--json]', summary: 'The grants in force', maxArgs: 1, answer: grants }],
  ['changes', CHANGES],
  [
    'revoke',
    {
      usage: 'AGENT[/INSTANCE] | GRANT',
      summary: 'Shut an agent out until it is lifted, or end a grant',
      maxArgs: Infinity,
      answer: (query) => revoke(query, scopeIn(query)),
    },
  ],
  [
    'lift',
    {
      usage: 'AGENT[/INSTANCE]',
      summary: 'Let a revoked agent in again',
      maxArgs: Infinity,
      answer: (query) => lift(query, scopeIn(query)),
    },
  ],
  ['revocations', { usage: '', summary: 'Who is revoked', maxArgs: 0, answer: revocations }],
  ['console', { usage: '', summary: 'A link that signs you in to the web console', maxArgs: 0, answer: consoleLink }],
  [
    'whoami',
    {
      usage: '',
      summary: 'The approver that your key stands for',
      maxArgs: 0,
      answer: ({ who }) => ({ stdout: `approver: ${who.approver}\n` }),
    },
  ],
]);
