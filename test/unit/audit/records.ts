import type { DecisionRecord } from '../../../src/audit/record.ts';

export function decision(requestId: string, command: string): DecisionRecord {
  return {
    event: 'decision',
    requestId,
    agent: 'bot',
    door: 'force',
    kind: 'exec',
    command,
    pty: false,
    hops: [],
    decision: 'allow',
    reasons: [],
    policyVersion: '0',
  };
}

/** A denial with `text` wherever an agent has a say, and with its short fields last. */
export function padded(text: string): DecisionRecord {
  const reason = { message: text, at: text, try: text };
  return {
    instance: text,
    addressed: { kind: 'target', name: text },
    host: text,
    user: text,
    command: text,
    script: text,
    subsystem: text,
    updates: [{ ref: text, old: '0', new: '1', change: 'create' }],
    hops: [],
    reasons: [
      { code: 'no-rule', ...reason },
      { code: 'limit-exceeded', ...reason },
    ],
    event: 'decision',
    requestId: 'R1',
    agent: 'bot',
    door: 'proxy',
    kind: 'exec',
    pty: false,
    target: 'app',
    decision: 'deny',
    policyVersion: '0',
  };
}
