import { openAuditLog } from '../../audit/log.ts';
import { SyslogQueue } from '../../audit/syslog-queue.ts';
import { reasonOf } from '../../gate/context.ts';
import { handleRequest } from '../../gate/gate.ts';
import type { IncomingRequest } from '../../gate/incoming-request.ts';
import { runInThisThread } from '../../judge/time-limit.ts';
import { EXIT } from '../../model/exit.ts';
import { queryAfterOwnName } from '../../model/queries.ts';
import { Refusal } from '../../model/reasons.ts';
import { publicAddressOf } from '../../policy/gateway-address.ts';
import type { Policy } from '../../policy/policy.ts';
import { holdsKeys } from '../../run/credentials.ts';
import { execute } from '../../run/execute.ts';
import type { Client } from '../../run/stdio-client.ts';
import { stdinIsTerminal } from '../../run/terminal.ts';
import { conclude } from './conclude.ts';
import { hasLeft, watchClient, type HangupWatch } from './hangup.ts';
import {
  agentReason,
  authenticatedKeys,
  clientAddress,
  clientVariables,
  reachedAddress,
  requestedAction,
} from './session.ts';
import { readStdin, writeStdout } from './streams.ts';

/** Serves the one SSH session that this process was started for, and returns its exit status. */
export async function force(policy: Policy, agentName: string | undefined): Promise<number> {
  if (policy.audit === undefined) {
    throw new Refusal('policy-invalid', `${policy.file} has no audit section, and force runs nothing unrecorded`, {
      try: 'audit: { file: /var/log/hopgate/audit.jsonl }',
    });
  }
  const client: Client & HangupWatch = { hasTerminal: stdinIsTerminal(), ...watchClient() };
  const syslog = policy.audit.syslog && new SyslogQueue(policy.audit.syslog, policy.limits.backlogBytes);
  const log = openAuditLog({ file: policy.audit.file, syslog }, 'blocking');
  const gate = { policy, log, runTask: runInThisThread };
  const gateway = publicAddressOf(policy, reachedAddress());
  const incoming = { ...incomingRequestOf(policy, agentName, client), gateway };
  const query = incoming.action.kind === 'exec' ? queryAfterOwnName(incoming.action.command.toString()) : undefined;
  const answer =
    query === undefined ? undefined : (await import('./query.ts')).answerPlainQuery(query, incoming, gateway, gate);
  if (answer !== undefined) {
    await Promise.all([writeStdout(answer), log.sync().catch(() => undefined)]);
    return EXIT.ok;
  }
  const outcome = await handleRequest(incoming, gate, (permit) => execute(permit, client));
  // What syslog has not taken when this process ends is lost.
  const unsent = syslog && (await log.sync().then(() => undefined, reasonOf));
  return conclude(outcome.kind === 'ended' ? { ...outcome, unrecorded: outcome.unrecorded ?? unsent } : outcome);
}

function incomingRequestOf(policy: Policy, name: string | undefined, client: Client & HangupWatch): IncomingRequest {
  const authFile = process.env.SSH_USER_AUTH;
  // The gate asks more than once, and sshd removes the file when the client leaves.
  let keys: readonly Buffer[] | undefined;
  return {
    door: 'force',
    source: clientAddress(),
    destination: { kind: 'local', holdsKeys: holdsKeys(policy) },
    action: requestedAction(),
    pty: client.hasTerminal,
    env: clientVariables(),
    agentReason: agentReason(),
    ownFiles: authFile ? [authFile] : [],
    credentials: () => ({ keys: (keys ??= authFile ? authenticatedKeys(authFile) : []), name }),
    readInput: (limit) => readWholeInput(limit, client),
  };
}

async function readWholeInput(limit: number, client: HangupWatch): Promise<Buffer> {
  const input = await readStdin(limit);
  if (await hasLeft(client))
    throw new Refusal('input-incomplete', 'the client left while its script was arriving, so it may be cut short');
  return input;
}
