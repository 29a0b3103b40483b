import { createHash } from 'node:crypto';

/*
 * Revocations and lifts are facts that are only ever added. A lift names the revocation that it ends. So any two
 * collections of them merge into one, in any order and by no clock, and one that lacks a fact takes nothing away.
 */

export interface Revocation {
  readonly agent: string;
  readonly instance?: string;
  /** Absent in those of earlier versions. Use `idOf`. */
  readonly id?: string;
  /** Present where one grant or request is revoked. `agent` is then empty, since only the database may know it. */
  readonly request?: string;
  readonly by: string;
  readonly at: number;
}

export interface Lift {
  readonly by: string;
  readonly at: number;
}

/** The revocation of a grant is never lifted, so it is dropped after this long. The grant itself stays void. */
export const GRANT_REVOCATION_KEPT_MS = 90 * 24 * 60 * 60 * 1000;

/** Every gateway derives the same id for a revocation that has none. */
export function idOf({ id, agent, instance, by, at }: Revocation): string {
  if (id !== undefined) return id;
  const facts = JSON.stringify([agent, instance, by, at]);
  return createHash('sha256').update(facts).digest('hex').slice(0, 32);
}

export function nameOfScope({ agent, instance, request }: Pick<Revocation, 'agent' | 'instance' | 'request'>): string {
  return request ?? (instance === undefined ? agent : `${agent}/${instance}`);
}

/** The database's part. `added` says that the database lacked the fact, and `known` that it had it. */
export interface RevocationStore {
  /** Those that no lift has ended, oldest first. */
  revocations(): Promise<Revocation[]>;
  /**
   * Also makes the scope's open requests and grants void. Without an instance it covers every instance. If a lift has
   * ended this revocation, it changes nothing and returns the lift.
   */
  revoke(revocation: Revocation): Promise<'added' | 'known' | Lift>;
  /** Stores a lift that does not count yet, so that no lift is recorded that the database cannot take. */
  prepareLift(revocations: readonly Revocation[], lift: Lift): Promise<void>;
  /** Ends the revocation. Only for a lift that has been recorded. */
  lift(revocation: Revocation, lift: Lift): Promise<'added' | 'known'>;
}
