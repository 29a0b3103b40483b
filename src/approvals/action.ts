import { createHash } from 'node:crypto';
import { hostname } from 'node:os';
import { accountName, targetName } from '../judge/plan.ts';
import type { Ruling } from '../judge/ruling.ts';
import type { Mark } from '../model/marks.ts';
import type { Reason } from '../model/reasons.ts';
import type { Action, Push } from '../model/request.ts';
import type { Hop } from '../model/verdict.ts';
import type { Target } from '../policy/policy.ts';
import { fingerprintOf } from '../ssh/keys/public-key.ts';
import { requirementsOf, type Requirement } from './quorum.ts';

/** What an approver is shown, of an action or a grant. It is stored as JSON. */
export interface Detail {
  readonly target: string;
  readonly command: string;
  readonly operator?: string;
  readonly source?: string;
  readonly requirements: readonly Requirement[];
  /** Absent where there are none. */
  readonly marks?: readonly Mark[];
}

export interface ActionDetail extends Detail {
  readonly kind: 'action';
  /** The account, as in `deploy@app.example:22`. */
  readonly account: string;
  readonly hostKeys: readonly string[];
  /** Then its commits and diffs take the place of stdin. */
  readonly isPush?: boolean;
  readonly pty: boolean;
  readonly env: Readonly<Record<string, string>>;
  readonly stdinBytes: number;
  /** Absent once the request is final: a guess at the input could be tested against it. */
  readonly stdinSha256?: string;
  readonly hops: readonly Hop[];
  readonly reasons: readonly Reason[];
  /** How many previews were made. Absent for a push, and in a request of an earlier version. */
  readonly files?: number;
  /** Pieces of the command that its edited files show to be secrets. Absent once the request is final. */
  readonly fileSecrets?: readonly string[];
}

/** The host keys that a target is held to, from its policy entry and its known_hosts file. */
export type PinsOf = (target: Target, host: string) => readonly Buffer[];

interface Facts {
  readonly ruling: Ruling;
  readonly stdin: Buffer;
  /** Given where stdin may be too long to hash at once. */
  readonly stdinSha256?: string;
  readonly account?: string;
  readonly pinsOf: PinsOf;
}

export function sha256(data: Buffer | string): string {
  return createHash('sha256').update(data).digest('hex');
}

function textOf(action: Action): string {
  return action.kind === 'exec' ? action.command : '(a shell that runs its stdin)';
}

function pushText({ updates }: Push): string {
  return updates.map(({ ref, old, new: tip, change }) => `push ${ref} (${change}) ${old}..${tip}`).join('\n');
}

/** Two requests have the same digest only if approving one is approving the other. */
export function describeAction({ ruling, stdin, stdinSha256 = sha256(stdin), account, pinsOf }: Facts): {
  digest: string;
  detail: ActionDetail;
} {
  const { request, plan, verdict, asking, rulesText } = ruling;
  if (!plan) throw new Error('a request needs approval, and has no plan');
  const { place, action } = plan;
  const { agent, instance, operator, source } = request.caller;
  const remote = place.kind === 'remote' ? place : undefined;
  const exact = {
    target: targetName(place),
    // Gateways that share a database each have a `local` of their own.
    account: remote ? accountName(remote) : `${account ?? ''} on ${hostname()}`,
    hostKeys: remote ? pinsOf(remote.target, remote.host).map(fingerprintOf).sort() : [],
    command: request.push ? pushText(request.push) : textOf(action),
    isPush: request.push !== undefined,
    pty: request.pty || remote?.via?.tty === 'force',
    env: Object.fromEntries(Object.entries(request.env).sort(([a], [b]) => (a < b ? -1 : 1))),
    stdinBytes: stdin.length,
    stdinSha256,
  };
  const terminal = request.pty ? (remote?.via?.tty ?? 'yes') : undefined;
  const digest = sha256(JSON.stringify(['action', agent, instance, action, terminal, exact, rulesText]));
  const requirements = requirementsOf(asking.rules);
  return {
    digest,
    detail: {
      kind: 'action',
      ...exact,
      operator,
      source,
      hops: verdict.hops,
      reasons: verdict.reasons,
      requirements,
      ...(asking.marks.length > 0 && { marks: asking.marks }),
    },
  };
}
