/** A person who has logged in with an approver's key. */
export interface Approver {
  readonly approver: string;
  readonly keyFingerprint: string;
  readonly source?: string;
}
