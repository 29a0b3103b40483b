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
