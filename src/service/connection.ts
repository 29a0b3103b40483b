import type { Caller } from '../model/request.ts';
import type { ActiveRequest } from './active-request.ts';

/** One connection to the service, through any door. */
export interface ClientConnection {
  /** Absent for an approver, and until the agent is known. */
  readonly caller: Caller | undefined;
  readonly requests: Iterable<ActiveRequest>;
  /** Closes the connection if the new policy no longer lets it in. The service has rechecked the permits. */
  onReload(): void;
  /** Called every second, for the connection's own time limits. */
  checkTimeouts(now: number): void;
  /** Hangs up, after its requests have told the client why they end. */
  close(why: string): void;
  /** Called again and again while the service stops: hangs up unless something is running. */
  closeIfIdle(now: number): void;
}

/** A port or socket on which a door accepts connections. */
export interface Listener {
  readonly address: string;
  /** Takes no new connection. */
  close(): void;
}
