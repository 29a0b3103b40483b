import type { Service } from '../service/service.ts';

/** Says why requests would fail now, or returns false. */
type Check = (service: Service) => string | false | undefined;

/** How long a failed record makes the gateway unhealthy. Without traffic, no later record could show its recovery. */
const UNHEALTHY_MS = 30_000;

/**
 * A sink or a shared database that is down is no reason to take this gateway out of service. Nor is one agent's spent
 * budget.
 */
const CHECKS: readonly Check[] = [
  ({ stopping }) => stopping && 'stopping',
  ({ admitsAgents }) => !admitsAgents && 'the database has not yet said who is revoked',

  ({ counters }) => performance.now() - counters.failedAt <= UNHEALTHY_MS && 'the audit log cannot be written',
];

export function healthProblems(service: Service): string[] {
  return CHECKS.flatMap((check) => check(service) || []);
}
