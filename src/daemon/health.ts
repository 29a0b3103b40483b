import type { Policy } from '../policy/policy.ts';
import { folderProblem } from '../service/disk.ts';
import type { Service } from '../service/service.ts';
import { logProblem } from './log-health.ts';

/** Says why requests would fail now, or returns false. */
type Check = (service: Service) => string | false | undefined;

function because(problem: string, cause: string | undefined): string | undefined {
  return cause && `${problem}: ${cause}`;
}

function mayRecord({ listen, rules }: Policy): boolean {
  return listen !== undefined && rules.some(({ record, shell = 'deny' }) => record || shell !== 'deny');
}

/**
 * A sink or a shared database that is down is no reason to take this gateway out of service. Nor is one agent's spent
 * budget.
 */
const CHECKS: readonly Check[] = [
  ({ stopping }) => stopping && 'stopping',
  ({ admitsAgents }) => !admitsAgents && 'the database has not yet said who is revoked',

  (service) => because('the audit log cannot be written', logProblem(service)),
  ({ policy, recordingBudget }) =>
    mayRecord(policy) && because('recordings cannot be stored', recordingBudget.problem()),
  ({ policy: { state } }) => state && because('the state cannot be stored', folderProblem(state.folder)),
  ({ policy: { state }, databaseUp }) =>
    state?.database === undefined && !databaseUp && 'the state file cannot be read',
];

export function healthProblems(service: Service): string[] {
  return CHECKS.flatMap((check) => check(service) || []);
}
