/* What the gate keeps of a judgement. A judgement holds the whole parse, which can be a hundred times the text. */
import type { FileUse } from '../model/file-use.ts';
import type { Guidance } from '../model/guidance.ts';
import { marksWhere, type Mark } from '../model/marks.ts';
import type { Request } from '../model/request.ts';
import { stricter, type Decision } from '../model/verdict.ts';
import { mayBeDestructive } from '../policy/patterns.ts';
import type { Policy, Rule } from '../policy/policy.ts';
import { known } from '../shell/word.ts';
import { conversationOf, type Conversation } from './conversation.ts';
import { fileUsesOf } from './file-uses/uses.ts';
import { narrowestTerms, type NarrowestTerms } from './grant-terms.ts';
import { guidanceOf } from './guidance.ts';
import { inputWaitMsOf } from './input-wait.ts';
import { judge, sizeOf } from './judge.ts';
import { rulesText, type Judgement } from './judgement.ts';
import { onlyReads } from './only-reads.ts';
import type { Plan } from './plan.ts';
import { redactionOf, type RedactionCause } from './redaction.ts';
import { judgeVariable, REDACTION_OFF } from './rules.ts';
import type { Task } from './task.ts';

/** What a request with a verdict of ask needs. */
export interface Asking {
  /** The targets on which the steps that ask might run. */
  readonly targets: readonly string[];
  /** The narrowest grant that would cover the request. */
  readonly terms?: NarrowestTerms;
  /** Who must approve, by each rule that asks. */
  readonly rules: readonly Pick<Rule, 'approvers' | 'quorum'>[];
  /** One of the steps that ask is an interactive shell. */
  readonly interactive: boolean;
  readonly marks: readonly Mark[];
  readonly conversation?: Conversation;
  /** The files that a command edits and the scripts that it runs, whichever of its steps ask. */
  readonly files: readonly FileUse[];
}

/** How a request would run. */
export interface Running {
  /** Present where its output is redacted. */
  readonly redaction?: RedactionCause;
  /** The answer that the request would get for turning redaction off. */
  readonly redactionOff: Decision;
  readonly inputWaitMs: number;
  /** A rule wants its output recorded, or it is an interactive shell. */
  readonly wantsRecording: boolean;
}

/** Plain data, of about the size of the text. */
export interface Findings extends Pick<
  Judgement,
  'verdict' | 'kind' | 'plan' | 'needsScript' | 'agentReason' | 'withoutReason'
> {
  /** The content of every rule that was consulted. An approval is bound to it. */
  readonly rulesText: string;
  readonly asking: Asking;
  readonly guidance: Guidance;
  /** It is proven to change nothing. */
  readonly readOnly: boolean;
  /** Absent if the request is denied. */
  readonly running?: Running;
}

export type Ruling = Findings & Pick<Judgement, 'request' | 'policy'>;

/** The arguments of `judge`, but for the policy. */
export interface Question {
  readonly request: Request;
  readonly ownFiles: readonly string[];
}

function runningOf(judgement: Judgement): Running {
  const ruleSets = judgement.accounts.flatMap((account) => account.ruleSets);
  const redaction = redactionOf(judgement);
  const { name, value } = REDACTION_OFF;
  return {
    redaction,
    redactionOff: (redaction ? ruleSets : [])
      .map((rules) => judgeVariable(rules, name, known(value), '').decision)
      .reduce(stricter, 'allow'),
    inputWaitMs: inputWaitMsOf(judgement),
    wantsRecording: judgement.interactive === true || ruleSets.some((rules) => rules.some(({ record }) => record)),
  };
}

/** Every step counts, whichever list matched it, and however many reasons the verdict has room for. */
function marksOf({ steps }: Judgement): Mark[] {
  return marksWhere({
    destructive: steps.some(({ subject }) => subject && mayBeDestructive(subject)),
    unreadable: steps.some(({ reason }) => reason.code === 'unreadable'),
  });
}

export function findingsOf(judgement: Judgement): Findings {
  const { verdict, kind, plan, needsScript, approvalNeeds } = judgement;
  const asks = verdict.decision === 'ask';
  const asking = {
    targets: [...new Set(approvalNeeds.flatMap(({ targets }) => targets))],
    terms: asks ? narrowestTerms(judgement) : undefined,
    rules: [...new Set(approvalNeeds.flatMap(({ rules }) => rules))].map(({ approvers, quorum }) => ({
      approvers,
      quorum,
    })),
    interactive: approvalNeeds.some(({ code }) => code === 'interactive-shell'),
    marks: asks ? marksOf(judgement) : [],
    conversation: asks ? conversationOf(judgement) : undefined,
    files: asks ? fileUsesOf(judgement) : [],
  };
  const running = verdict.decision === 'deny' ? undefined : runningOf(judgement);
  return {
    verdict,
    kind,
    plan,
    needsScript,
    agentReason: judgement.agentReason,
    withoutReason: judgement.withoutReason,
    rulesText: rulesText(judgement),
    asking,
    running,
    guidance: guidanceOf(judgement),
    readOnly: onlyReads(judgement),
  };
}

export const JUDGE: Task<Question, Findings> = {
  name: 'judge',
  sizeOf: ({ request }) => sizeOf(request),
  run: ({ request, ownFiles }, policy) => findingsOf(judge(request, policy, ownFiles)),
};

/** Findings from another thread, or from an earlier policy, have a copy of the target. A plan gets the policy's own. */
function withOwnTarget(plan: Plan, policy: Policy): Plan {
  const { place } = plan;
  if (place.kind === 'local') return plan;
  const target = 'repo' in plan ? policy.repos.get(plan.repo)?.target : policy.targets.get(place.target.name);
  if (!target) throw new Error(`the policy lacks ${place.target.name}, the target of a plan`);
  return { ...plan, place: { ...place, target } };
}

export function rulingOf(findings: Findings, request: Request, policy: Policy): Ruling {
  return { ...findings, plan: findings.plan && withOwnTarget(findings.plan, policy), request, policy };
}
