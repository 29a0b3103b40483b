/** Queries are the commands that a gateway answers itself. A test holds these lists to the service's own tables. */
export const AGENT_QUERIES: readonly string[] = ['help', 'targets', 'whoami', 'why', 'wait', 'request', 'reason'];

export const APPROVER_QUERIES: readonly string[] = [
  'approvals',
  'show',
  'approve',
  'deny',
  'withdraw',
  'undo',
  'grants',
  'changes',
  'revoke',
  'lift',
  'revocations',
  'console',
];

/** The login name under which the proxy answers for itself. */
export const OWN_NAME = 'hopgate';

/** The name of a query, and the text after it. No text at all asks for help. */
export function splitQuery(command: string): { name: string; text: string } {
  const [word = ''] = command.trim().split(/\s/, 1);
  return { name: word === '' || word === '--help' ? 'help' : word, text: command.trim().slice(word.length).trim() };
}

export function isQuery(command: string): boolean {
  const { name } = splitQuery(command);
  return AGENT_QUERIES.includes(name) || APPROVER_QUERIES.includes(name);
}

/** Behind sshd, a query follows the word `hopgate`. Returns that query, or undefined for any other command. */
export function queryAfterOwnName(command: string): string | undefined {
  const { name, text } = splitQuery(command);
  return name === OWN_NAME && isQuery(text) ? text : undefined;
}
