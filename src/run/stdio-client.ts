/** The client at the far end of this process's standard streams. */
export interface Client {
  readonly hasTerminal: boolean;
  /** Resolves when the client has gone. */
  readonly gone: Promise<void>;
  /** Resolves when the permit is revoked. */
  readonly stopped?: Promise<unknown>;
  /** For a `silent` stdin: resolves when the client has ended its own without a byte. */
  readonly inputEnded?: Promise<void>;
}
