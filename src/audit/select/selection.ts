import { readFileSync } from 'node:fs';
import { decisionOf } from '../denial.ts';
import { keyedDigest } from '../digest.ts';
import type { Fields } from '../summary.ts';
import { UsageError } from '../../model/arguments.ts';
import { messageOf } from '../../model/text.ts';
import { DECISIONS } from '../../model/verdict.ts';
import type { Target } from '../../policy/policy.ts';
import { periodOf, type Filter, type Test } from './filter.ts';
import { nestedHops, TargetMatch } from './target-match.ts';
import { approvalOf, Trail } from './trail.ts';

interface Log {
  readonly file: string;
}

export interface Selection {
  /** Whether records further on may decide if this one matches. Then `lookAhead` should be given every record first. */
  readonly dependsOnLater: Test;
  lookAhead(record: Fields): void;
  /** It takes every record, in order. */
  readonly matches: Test;
}

function readGuess(path: string): Buffer {
  try {
    return readFileSync(path === '-' ? 0 : path);
  } catch (error) {
    throw new UsageError(`--stdin takes a file, or - for this command's stdin: ${messageOf(error)}`);
  }
}

/** The tests that pick requests, other than by target. Each log has its own key for digests. */
function requestTests({ request, command, stdin }: Filter, logs: readonly Log[]): Test[] {
  const tests: Test[] = [];
  if (request !== undefined) {
    const ids = new Set<unknown>([request, request.toUpperCase()]);
    tests.push((record) => ids.has(record.requestId) || ids.has(approvalOf(record)));
  }
  if (command !== undefined) {
    const digests = new Set<unknown>(logs.flatMap(({ file }) => keyedDigest(file, command) ?? []));
    const has = (text: unknown): boolean => typeof text === 'string' && text.includes(command);
    tests.push(
      (record) => [record.command, record.script, record.ansibleModule].some(has) || digests.has(record.commandHmac),
    );
  }
  if (stdin !== undefined) {
    const guess = readGuess(stdin);
    const digests = new Set<unknown>();
    for (const { file } of logs) {
      const digest = keyedDigest(file, guess);
      if (digest === undefined) throw new UsageError(`--stdin needs the key ${file}.hmac-key, which cannot be read`);
      digests.add(digest);
    }
    tests.push((record) => digests.has(record.stdinSha256));
  }
  return tests;
}

/** Every record of an agent names it, except the revocation of a grant while the database was down. */
function agentTest(agent: string | undefined, warn: (text: string) => void): Test {
  if (agent === undefined) return () => true;
  const isOwn: Test = (record) => record.agent === agent;
  const grants = new Trail(isOwn, warn);
  return (record) => {
    if (record.grantId !== undefined) grants.lookAhead(record);
    return isOwn(record) || (record.agent === null && record.event === 'approval' && grants.follows(record));
  };
}

/** `target`, `request`, `command` and `stdin` pick requests. The other filters then pick among those requests' records. */
export function selectionOf(
  filter: Filter,
  { logs, targets }: { readonly logs: readonly Log[]; readonly targets: readonly Target[] },
  warn: (text: string) => void,
): Selection {
  const { event, decision } = filter;
  if (decision !== undefined && !DECISIONS.some((each) => each === decision))
    throw new UsageError('--decision is allow, ask or deny');
  const [isInPeriod, isOfAgent] = [periodOf(filter), agentTest(filter.agent, warn)];
  const target = filter.target === undefined ? undefined : new TargetMatch(filter.target, targets, warn);
  const tests = requestTests(filter, logs);
  if (target) tests.push((record) => target.matches(record));
  const trail = tests.length > 0 ? new Trail((record) => tests.every((test) => test(record)), warn) : undefined;
  return {
    dependsOnLater: (record) =>
      (trail !== undefined && (approvalOf(record) !== undefined || record.event === 'preview')) ||
      (target !== undefined &&
        record.event === 'decision' &&
        (record.target === undefined || nestedHops(record).some((hop) => hop.target === undefined))),
    lookAhead(record) {
      target?.learn(record);
      trail?.lookAhead(record);
    },
    matches(record) {
      target?.learn(record);
      // These two remember what they see, so neither may be skipped.
      const [isFollowed, isOwn] = [trail?.follows(record) ?? true, isOfAgent(record)];
      return (
        isFollowed &&
        isOwn &&
        (event === undefined || record.event === event) &&
        (decision === undefined || decisionOf(record) === decision) &&
        isInPeriod(record)
      );
    },
  };
}
