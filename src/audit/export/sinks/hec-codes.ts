// The `code` in a reply of Splunk's HTTP Event Collector, from its page "Troubleshoot HTTP Event Collector".

/** With 24 and 25, the events were taken and a queue is nearly full. 17 only answers a health check. */
export const HEC_ACCEPTED: ReadonlySet<unknown> = new Set([0, 24, 25]);

/** These blame an event. Every other code blames the token, the index or the server, also with the status 400. */
export const HEC_EVENT_FAULTS: ReadonlySet<number> = new Set([6, 12, 13, 15]);

const HINTS: readonly (readonly [codes: readonly number[], hint: string])[] = [
  [[1, 22], 'the token is disabled'],
  [[2, 3, 4, 21], 'the token is not accepted'],
  [[7], "the token's index is not usable"],
  [[10, 11], 'turn off indexer acknowledgement for this token'],
  [[16], 'remove the token from the url'],
  [[9, 18, 19, 20, 23, 26, 27], 'Splunk is busy'],
];

export const HEC_HINTS = new Map(HINTS.flatMap(([codes, hint]) => codes.map((code) => [code, hint] as const)));
