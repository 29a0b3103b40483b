import type { PermitTerms } from '../gate/permit-terms.ts';

/* What a permitted command gets as its stdin, and whether it gets a terminal. Every executor follows these two. */

export type Stdin =
  /** The client's stdin, as it comes. */
  | { readonly kind: 'stream' }
  /** The caller said `ssh -n`. */
  | { readonly kind: 'none' }
  /** The script that was judged. */
  | { readonly kind: 'script'; readonly text: string }
  /** The bytes that were approved. */
  | { readonly kind: 'approved'; readonly bytes: Buffer }
  /** Approved as having no input. It ends when the client's stdin does, and a byte from the client fails the request. */
  | { readonly kind: 'silent' };

export function stdinOf({ plan, approvedStdin }: PermitTerms): Stdin {
  if (plan.kind === 'transfer') return { kind: 'stream' };
  if (plan.kind === 'command' && plan.script !== undefined) return { kind: 'script', text: plan.script };
  if (plan.place.kind === 'remote' && plan.place.via?.stdin === 'none') return { kind: 'none' };
  if (!approvedStdin) return { kind: 'stream' };
  return approvedStdin.open ? { kind: 'silent' } : { kind: 'approved', bytes: approvedStdin.bytes };
}

/** As ssh would decide, except that a judged script or approved input gets no terminal, which would edit it. */
export function needsTerminal(permit: PermitTerms): boolean {
  const { plan, request } = permit;
  const stdin = stdinOf(permit);
  const hasFixedInput = stdin.kind === 'script' || (stdin.kind === 'approved' && stdin.bytes.length > 0);
  if (plan.kind !== 'command' || hasFixedInput) return false;
  const hasTerminal = request.pty && stdin.kind !== 'none';
  switch ((plan.place.kind === 'remote' ? plan.place.via?.tty : undefined) ?? 'yes') {
    case 'force':
      return true;
    case 'yes':
      return hasTerminal;
    case 'auto':
      return hasTerminal && plan.action.kind === 'shell';
    case 'no':
      return false;
  }
}
