import type { Action, RefUpdate } from '../model/request.ts';
import type { FileScope } from '../policy/file-scope.ts';
import { LOCAL, type Target } from '../policy/policy.ts';
import type { Invocation } from '../ssh/argv/invocation.ts';
import type { ServerCall } from '../ssh/argv/server-call.ts';

export interface RemoteLocation {
  readonly kind: 'remote';
  readonly target: Target;
  /** The host to dial: the target's own, or one member of a fleet. */
  readonly host: string;
  readonly user: string;
  /** In the bastion form, the caller's ssh invocation. */
  readonly via?: Invocation;
}

/** The machine and account on which a request starts to run. */
export type RunLocation = { readonly kind: 'local' } | RemoteLocation;

interface BasePlan {
  readonly place: RunLocation;
  /** In the bastion form, the action on the target, not the ssh command that named the target. */
  readonly action: Action;
}

/** A command or a shell. */
export interface CommandPlan extends BasePlan {
  readonly kind: 'command';
  /** Where stdin was judged as a script: the text to deliver in its place. */
  readonly script?: string;
  /** The text was judged as bash reads it, and sh would read it otherwise. */
  readonly needsBash?: boolean;
  /** A preset allowed git only on condition that GIT_GUARD is set. */
  readonly guardsGit?: boolean;
}

/** An SFTP, scp or rsync transfer, which a filter judges file by file. */
export interface TransferPlan extends BasePlan {
  readonly kind: 'transfer';
  readonly call: ServerCall;
  readonly scope: FileScope;
}

/** A fetch passes through. A push takes two plans: to receive it into a scratch repository, and then to publish it. */
export type GitPlan = BasePlan & { readonly place: RemoteLocation; readonly repo: string } & (
    | { readonly kind: 'fetch' }
    | { readonly kind: 'receive' }
    | { readonly kind: 'publish'; readonly updates: readonly RefUpdate[] }
  );

/** Exactly what was judged, and so exactly what may run. It is plain data, which can be compared as JSON. */
export type Plan = CommandPlan | TransferPlan | GitPlan;

export function targetName(place: RunLocation): string {
  return place.kind === 'local' ? LOCAL : place.target.name;
}

/** As in `deploy@app.example:22`. Stored approvals have this text in their digests. */
export function accountName({ user, host, target }: RemoteLocation): string {
  return `${user}@${host}:${target.port}`;
}

/** Throws for a plan that runs on the gateway's own machine. */
export function remoteLocationOf({ place }: Pick<Plan, 'place'>): RemoteLocation {
  if (place.kind === 'local') throw new Error('the plan is not for a target');
  return place;
}

/** The text that would run on the target. Empty for a shell or a subsystem. */
export function commandOf(plan: Plan | undefined): string {
  return plan?.action.kind === 'exec' ? plan.action.command : '';
}
