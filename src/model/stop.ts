/* How the gateway stops a command, behind every door, and what it then knows. */

/** Between SIGHUP and SIGKILL. */
export const KILL_GRACE_MS = 300;
/** From SIGHUP until the gateway gives up waiting for the command's end. */
export const STOP_WAIT_MS = 900;

export type StopResult =
  /** Nothing had started, or the gateway saw the command end. */
  | { readonly kind: 'confirmed' }
  /** The command, or something that it started, may still be running. */
  | { readonly kind: 'unconfirmed'; readonly why: string };

export const CONFIRMED: StopResult = { kind: 'confirmed' };

export function unconfirmed(why: string): StopResult {
  return { kind: 'unconfirmed', why };
}

/** The result of a stop that has several parts. */
export function worstOf(results: readonly StopResult[]): StopResult {
  return results.find(({ kind }) => kind === 'unconfirmed') ?? CONFIRMED;
}
