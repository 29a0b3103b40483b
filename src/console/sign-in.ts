import { createHash, randomBytes } from 'node:crypto';
import type { Policy } from '../policy/policy.ts';
import type { Approver } from '../service/approver.ts';
import type { Answer } from '../service/commands/command.ts';

const LINK_SECONDS = 60;
export const SESSION_SECONDS = 12 * 3600;

/** The most links, and the most sessions, that one approver may have. A new one ends the oldest. */
const MAX_PER_APPROVER = 16;

export interface Session {
  readonly who: Approver;
  /**
   * The prefix of the session's paths, and the path of its cookie. It is secret because a browser sends a host's
   * cookies to every port, and an agent may serve something on another port of localhost.
   */
  readonly base: string;
  /** The token that each of the session's forms must send back. */
  readonly csrf: string;
  /** The outcome of the session's last action, kept until a page has shown it. */
  notice?: Answer;
}

function secret(bytes = 32): string {
  return randomBytes(bytes).toString('base64url');
}

export function digestOf(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}

/**
 * Stores values under secret tokens that expire. The map's key is the token's digest, so timing reveals nothing about a
 * token.
 */
class TokenStore<Value extends { readonly who: Approver }> {
  readonly #held = new Map<string, { readonly value: Value; readonly ends: number; readonly issuedAt: number }>();
  readonly #seconds: number;

  constructor(seconds: number) {
    this.#seconds = seconds;
  }

  issue(value: Value): string {
    const own = [...this.#held].filter(([, each]) => each.value.who.approver === value.who.approver);
    for (const [key] of own.slice(0, 1 - MAX_PER_APPROVER)) this.#held.delete(key);
    const token = secret();
    this.#held.set(digestOf(token), { value, ends: Date.now() + this.#seconds * 1000, issuedAt: performance.now() });
    return token;
  }

  find(token: string): Value | undefined {
    const held = this.#held.get(digestOf(token));
    // By both clocks: the date can step back, and the other stands still while the machine sleeps.
    const isFresh = held && Date.now() < held.ends && performance.now() - held.issuedAt < this.#seconds * 1000;
    return isFresh ? held.value : undefined;
  }

  drop(unwanted: (value: Value) => boolean): void {
    for (const [key, { value }] of this.#held) if (unwanted(value)) this.#held.delete(key);
  }
}

/** One-time links and the sessions that they open. A restart ends them all. */
export class SignIns {
  readonly #links = new TokenStore<{ readonly who: Approver }>(LINK_SECONDS);
  readonly #sessions = new TokenStore<Session>(SESSION_SECONDS);

  invite(who: Approver): string {
    return this.#links.issue({ who });
  }

  /** Spends a link. */
  redeem(token: string): Approver | undefined {
    const link = this.#links.find(token);
    this.#links.drop((each) => each === link);
    return link?.who;
  }

  open(who: Approver): { readonly session: Session; readonly cookie: string } {
    const session = { who, base: `/s/${secret(16)}`, csrf: secret() };
    return { session, cookie: this.#sessions.issue(session) };
  }

  find(cookie: string): Session | undefined {
    return this.#sessions.find(cookie);
  }

  end(session: Session): void {
    this.#sessions.drop((each) => each === session);
  }

  /** Ends every link and session that was obtained with a key that is no longer that approver's. */
  review({ approvers }: Pick<Policy, 'approvers'>): void {
    const isGone = ({ who }: { who: Approver }): boolean =>
      !approvers.get(who.approver)?.some(({ fingerprint }) => fingerprint === who.keyFingerprint);
    this.#links.drop(isGone);
    this.#sessions.drop(isGone);
  }
}
