import type { FileOperation } from '../audit/record.ts';
import type { CommandPlan, Plan, TransferPlan } from '../judge/plan.ts';
import type { Guidance } from '../model/guidance.ts';
import type { Reason } from '../model/reasons.ts';
import { PermitTerms } from './permit-terms.ts';
import type { Permit } from './permit.ts';

/* `force --socket` runs a copy of the permit that the service holds. Lint lets only the socket's two ends use this file. */

/** A permit as the socket carries it. A wrapper may be newer than the running service, so these keys are fixed. */
interface PermitMessage extends Pick<PermitTerms, 'request' | 'policy' | 'redaction'> {
  readonly plan: Omit<CommandPlan, 'kind' | 'script'> & {
    readonly input?: string;
    readonly transfer?: Pick<TransferPlan, 'call' | 'scope'>;
  };
  readonly input: PermitTerms['approvedStdin'];
  readonly lateInput?: Reason;
  readonly inputWaitMs?: number;
  readonly guidance: Guidance;
  readonly seeksModule?: boolean;
}

function planMessage(plan: Plan): PermitMessage['plan'] {
  const { place, action } = plan;
  switch (plan.kind) {
    case 'command':
      return { place, action, input: plan.script, needsBash: plan.needsBash, guardsGit: plan.guardsGit };
    case 'transfer':
      return { place, action, transfer: { call: plan.call, scope: plan.scope } };
    case 'fetch':
    case 'receive':
    case 'publish':
      throw new Error('only the proxy serves repos');
  }
}

/** Uses the permit up, and returns the text from which the wrapper makes its copy. */
export function handOver(permit: Permit): string {
  permit.start();
  const { id, pty, env } = permit.request;
  const message: PermitMessage = {
    request: { id, pty, env },
    plan: planMessage(permit.plan),
    policy: { local: permit.policy.local },
    input: permit.approvedStdin,
    lateInput: permit.lateInput,
    inputWaitMs: permit.inputWaitMs,
    seeksModule: permit.seeksModule || undefined,
    redaction: permit.redaction,
    guidance: permit.guidance,
  };
  return toText(message);
}

/** JSON, with bytes in base64. */
export function toText(terms: object): string {
  return JSON.stringify(terms, (_, value: unknown) => {
    if (typeof value !== 'object' || value === null) return value;
    // Buffers are replaced in the object that holds them, before Buffer's own toJSON makes a number of every byte.
    const bytes = Object.entries(value).filter((entry): entry is [string, Buffer] => Buffer.isBuffer(entry[1]));
    if (bytes.length === 0) return value;
    return { ...value, ...Object.fromEntries(bytes.map(([key, each]) => [key, { base64: each.toString('base64') }])) };
  });
}

export function fromText(text: string): unknown {
  return JSON.parse(text, (_, value: unknown) => {
    const isBytes = typeof value === 'object' && value !== null && 'base64' in value;
    return isBytes ? Buffer.from(value.base64 as string, 'base64') : value;
  });
}

/** The permit itself stays in the service, which rechecks it and writes its records. */
export class PermitCopy extends PermitTerms {
  readonly request: PermitTerms['request'];
  readonly plan: Plan;
  readonly policy: PermitTerms['policy'];
  readonly approvedStdin: PermitTerms['approvedStdin'];
  readonly lateInput: Reason | undefined;
  readonly redaction: PermitTerms['redaction'];
  readonly inputWaitMs: number;
  readonly guidance: Guidance;
  readonly seeksModule: boolean;
  #refusedFile: Reason | undefined;
  readonly #record: PermitTerms['recordFileOperation'];

  /** `text` must come from the service, whose word is the policy. `record` has the service record a file operation. */
  constructor(text: string, record: PermitTerms['recordFileOperation']) {
    super();
    const {
      request,
      plan,
      policy,
      input,
      lateInput,
      inputWaitMs = 0,
      seeksModule = false,
      redaction,
      guidance,
    } = fromText(text) as PermitMessage;
    const { place, action, transfer, input: script, needsBash, guardsGit } = plan;
    this.request = request;
    this.plan = transfer
      ? { kind: 'transfer', place, action, ...transfer }
      : { kind: 'command', place, action, script, needsBash, guardsGit };
    this.policy = policy;
    this.approvedStdin = input;
    this.lateInput = lateInput;
    this.redaction = redaction;
    this.inputWaitMs = inputWaitMs;
    this.guidance = guidance;
    this.seeksModule = seeksModule;
    this.#record = record;
    this.freeze();
  }

  /** The first file that a transfer was refused. */
  get refusedFile(): Reason | undefined {
    return this.#refusedFile;
  }

  recordFileOperation(operation: FileOperation): Reason | undefined {
    if (operation.decision === 'deny') this.#refusedFile ??= operation.reasons?.[0];
    return this.#record(operation);
  }
}
