import type { Request } from '../model/request.ts';
import type { AccountRules } from '../policy/accounts.ts';
import type { Policy } from '../policy/policy.ts';
import type { Budget } from '../shell/budget.ts';
import type { Input } from '../shell/step.ts';
import type { Judgement } from './judgement.ts';
import type { Reader } from './login-shell.ts';
import type { OwnFileCheck } from './own-files.ts';
import type { VerdictBuilder } from './verdict-builder.ts';

/** One request on its way through the judge. */
export interface JudgeContext {
  readonly policy: Policy;
  readonly agent: string;
  readonly isOwn: OwnFileCheck;
  readonly budget: Budget;
  readonly builder: VerdictBuilder;
  /** Judges a request that this one would send to a gateway. */
  readonly atGateway: (sent: Pick<Request, 'destination' | 'action' | 'pty' | 'stdin'>) => Judgement;
  /** Whether the gateway can read the request's stdin before anything runs. */
  readonly canReadStdin: boolean;
  /** What the verdict relies on from the executor. */
  readonly needs: { needsBash?: boolean; guardsGit?: boolean };
  /** The shells that would take their commands from that stdin. */
  readonly scriptShells: { readonly account: AccountRules; readonly text: string }[];
  /** Something besides one shell might take bytes from it. */
  stdinShared: boolean;
}

/** Where a shell runs. Without an account it is on the agent's own machine, where only ssh is judged. */
export interface ShellContext extends Reader {
  readonly account?: AccountRules;
  readonly stdin: Input;
  readonly pty: boolean;
  /** How many ssh invocations lead here. */
  readonly hop: number;
}
