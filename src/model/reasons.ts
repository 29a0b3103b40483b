/** Every reason that hopgate gives, on stderr, in a verdict and in the audit record. docs/reference/reasons.md explains each. */
export const REASON_CODES = [
  // The request or its surroundings
  'bad-encoding',
  'limit-exceeded',
  'input-incomplete',
  'policy-invalid',
  'audit-failed',
  'internal-error',
  'target-unreachable',
  'session-ended',
  'gateway-crashed',
  'approval-unavailable',
  'database-unavailable',
  'approval-pending',
  'approval-denied',
  'approval-outdated',
  'already-answered',
  'approved',
  'grant-required',
  'not-approver',
  'undo-refused',
  'undo-incomplete',
  'input-late',
  'service-unreachable',
  'local-with-credentials',
  // Who is calling
  'agent-unknown',
  'agent-expired',
  'agent-revoked',
  'agent-source-denied',
  'certificate-invalid',
  // Shell text
  'shell-syntax',
  'unreadable',
  'unproven',
  // ssh and its carriers
  'ssh-syntax',
  'ssh-option-denied',
  'ssh-unknown-word',
  'carrier-denied',
  'subsystem-denied',
  'forwarding-denied',
  'bastion-form',
  // Where it would run
  'host-denied',
  'user-denied',
  'port-denied',
  'target-ambiguous',
  'target-not-dialable',
  'no-rule',
  // What the rules say
  'command-allowed',
  'command-ask',
  'command-denied',
  'command-unlisted',
  'variable-unlisted',
  'script-unwrapped',
  'interactive-shell',
  'file-allowed',
  'file-denied',
  'file-unlisted',
  'file-protected',
  'transfer-unfiltered',
  'transfer-denied',
  // Secrets
  'secret-store',
  'redaction-marker',
  // Git
  'repo-allowed',
  'repo-denied',
  'push-allowed',
  'push-ask',
  'push-denied',
  'push-invalid',
  'attribution',
] as const;

export type ReasonCode = (typeof REASON_CODES)[number];

/** Text in these fields may come from an agent: pass it through `visible` before it reaches a terminal. */
export interface Reason {
  readonly code: ReasonCode;
  /** One sentence: what, and why. */
  readonly message: string;
  /** The id of the deciding rule, where a rule decided. */
  readonly rule?: string;
  /** Where, as in `hop 2: ssh -A db.example`. */
  readonly at?: string;
  /** What to do instead. */
  readonly try?: string;
}

export function shorten(text: string, length: number): string {
  return text.length <= length
    ? text
    : `${text.slice(0, length).replace(/[\ud800-\udbff]$/, '')}[... ${text.length} characters in all]`;
}

/** Shortens each of its texts to this length. */
export function shortenReason(reason: Reason, length: number): Reason {
  const { message, at, try: instead } = reason;
  if (Math.max(message.length, at?.length ?? 0, instead?.length ?? 0) <= length) return reason;
  return {
    ...reason,
    message: shorten(message, length),
    ...(at !== undefined && { at: shorten(at, length) }),
    ...(instead !== undefined && { try: shorten(instead, length) }),
  };
}

/** Thrown where a request cannot go on. The door that took the request reports it. */
export class Refusal extends Error {
  readonly reason: Reason;

  constructor(code: ReasonCode, message: string, detail: Pick<Reason, 'rule' | 'at' | 'try'> = {}) {
    // A refusal is an ordinary answer. Its stack is never shown, and capturing one would be most of its cost.
    const { stackTraceLimit } = Error;
    Error.stackTraceLimit = 0;
    super(message);
    Error.stackTraceLimit = stackTraceLimit;
    this.reason = { code, message, ...detail };
  }
}
