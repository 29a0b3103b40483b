/** A person who has logged in with an approver's key. */
export interface Approver {
  readonly approver: string;
  readonly keyFingerprint: string;
  readonly source?: string;
}

/** The name under which approvers take their turn at judging and masking. An agent's name has no blank. */
export const APPROVERS = 'the approvers';
