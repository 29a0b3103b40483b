import type { FileOperation } from '../audit/record.ts';
import type { Permit } from './gate.ts';
import type { Reason } from '../model/reasons.ts';
import type { Request } from '../model/request.ts';
import type { Plan } from '../judge/judgement.ts';
import type { Policy } from '../policy/policy.ts';

/** The parts of a permit that an executor reads. */
interface Terms {
  readonly request: Pick<Request, 'id' | 'pty' | 'env'>;
  readonly plan: Plan;
  readonly policy: Pick<Policy, 'local'>;
  readonly input: Permit['input'];
}

/** What an executor takes: the gate's permit, or the copy of it that the service has sent to `force --socket`. */
export type AnyPermit = Permit | PermitCopy;

/** For sending. Only a real permit can be turned into the text that a copy is made from. */
export function permitText({ request: { id, pty, env }, plan, policy: { local }, input }: Permit): string {
  const terms: Terms = { request: { id, pty, env }, plan, policy: { local }, input };
  return JSON.stringify(terms, (_, value: unknown) => {
    if (typeof value !== 'object' || value === null) return value;
    // From the holder, or Buffer's own toJSON would first make a number of every byte.
    const bytes = Object.entries(value).filter((entry): entry is [string, Buffer] => Buffer.isBuffer(entry[1]));
    if (bytes.length === 0) return value;
    return { ...value, ...Object.fromEntries(bytes.map(([key, each]) => [key, { base64: each.toString('base64') }])) };
  });
}

function withBuffers(_: string, value: unknown): unknown {
  const isBytes = typeof value === 'object' && value !== null && 'base64' in value;
  return isBytes ? Buffer.from(value.base64 as string, 'base64') : value;
}

/** The permit itself stays in the service, which reviews it and writes its records. */
export class PermitCopy implements Terms {
  readonly request: Terms['request'];
  readonly plan: Plan;
  readonly policy: Terms['policy'];
  readonly input: Terms['input'];
  readonly #note: Permit['note'];

  /** `note` returns once the service has recorded the operation, or with the reason why it has not. */
  constructor(text: string, note: Permit['note']) {
    const terms = JSON.parse(text, withBuffers) as Terms;
    this.request = terms.request;
    this.plan = terms.plan;
    this.policy = terms.policy;
    this.input = terms.input;
    this.#note = note;
  }

  note(operation: FileOperation): Reason | undefined {
    return this.#note(operation);
  }
}
