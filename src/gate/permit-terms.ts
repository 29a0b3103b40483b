import type { FileOperation } from '../audit/record.ts';
import type { Plan } from '../judge/plan.ts';
import { freezeDeeply } from '../model/freeze.ts';
import type { Reason } from '../model/reasons.ts';
import type { Request } from '../model/request.ts';
import type { Policy } from '../policy/policy.ts';
import type { Redaction } from './redaction.ts';
import type { ApprovedStdin } from './request-state.ts';

/** All that an executor reads. The private field keeps an object of the same shape from passing for a permit. */
export abstract class PermitTerms {
  abstract readonly request: Pick<Request, 'id' | 'pty' | 'env'> & Partial<Pick<Request, 'caller'>>;
  abstract readonly plan: Plan;
  abstract readonly policy: Pick<Policy, 'local'>;
  /** Present where stdin was bound to an approval: exactly these bytes are delivered. */
  abstract readonly approvedStdin: ApprovedStdin | undefined;
  /** Present where the approval is for no input: the refusal of input that comes while the command runs. */
  abstract readonly lateInput: Reason | undefined;
  /** Present where the output is redacted. */
  abstract readonly redaction: Redaction | undefined;
  /** How long a command waits for its stdin, so that a marker there is found before it starts. */
  abstract readonly inputWaitMs: number;
  /** The command is ansible's, so its stdin is watched for the name of a module. */
  abstract readonly seeksModule: boolean;
  #started = false;

  get started(): boolean {
    return this.#started;
  }

  /** Each executor calls this first. It throws the second time, so a permit runs once. */
  start(): void {
    if (this.#started) throw new Error('this permit has already been used');
    this.#started = true;
  }

  /** The last step of a constructor. From then on no code can change what runs, or replace a method. */
  protected freeze(): void {
    for (const part of [this.request, this.plan, this.approvedStdin, this.redaction]) freezeDeeply(part);
    Object.freeze(this);
  }

  /** Records one operation of a transfer. Returns the reason if it could not, and then the operation must not go on. */
  abstract recordFileOperation(operation: FileOperation): Reason | undefined;
}
