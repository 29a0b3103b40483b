import type { Permit } from '../gate/gate.ts';
import type { Reason } from '../model/reasons.ts';
import type { Caller } from '../model/request.ts';
import type { Settings } from './settings.ts';

/** One request that a door is holding or running. */
export interface ActiveRequest {
  /** Present while it runs. */
  readonly permit: Permit | undefined;
  /** Ends it now, whatever it is doing, and tells its client why. */
  stop(reason: Reason, exitCode: number): void;
}

/** One connection to the service, through any door. */
export interface ClientConnection {
  /** Absent for an approver, and until the agent is known. */
  readonly caller: Caller | undefined;
  readonly work: Iterable<ActiveRequest>;
  /** After a reload, drops what the door itself no longer permits. Permits are reviewed by the service. */
  review(before: Settings): void;
  /** Called every second, for the limits on time. */
  checkTimeouts(now: number): void;
  /** Hangs up, once its work has said why it ends. */
  close(why: string): void;
  /** Called again and again while the service stops: hangs up unless something is running. */
  closeIfIdle(now: number): void;
}

/** Where connections come in. */
export interface Listener {
  readonly address: string;
  /** Takes no new connection. */
  close(): void;
}
