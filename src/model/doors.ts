import type { Limits } from './limits.ts';

interface DoorTraits {
  /** The limit on the length of a command. */
  readonly commandLimit: keyof Limits;
  /** Whether a session's output passes through hopgate, and so can be recorded. */
  readonly seesOutput: boolean;
  /** What an agent types before one of the gateway's own commands, such as `wait`. */
  readonly queryPrefix: string;
}

/** How the doors differ. `force` stands for both its forms, and `check` for all that only judges. */
export const DOORS = {
  proxy: { commandLimit: 'proxyCommandBytes', seesOutput: true, queryPrefix: 'ssh hopgate@GATEWAY' },
  force: { commandLimit: 'commandBytes', seesOutput: false, queryPrefix: 'ssh HOST hopgate' },
  check: { commandLimit: 'commandBytes', seesOutput: false, queryPrefix: 'ssh hopgate@GATEWAY' },
} as const satisfies Record<string, DoorTraits>;

export type Door = keyof typeof DOORS;
