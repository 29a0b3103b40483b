import { openAuditLog } from '../../audit/log.ts';
import type { IncomingRequest } from '../../gate/incoming-request.ts';
import { authorize } from '../../gate/gate.ts';
import { Refusal } from '../../model/reasons.ts';
import { formatRefusal } from '../../model/report.ts';
import type { Policy } from '../../policy/policy.ts';
import { holdsKeys } from '../../run/credentials.ts';
import { execute } from '../../run/execute.ts';
import type { Client } from '../../run/supervise.ts';
import { stdinIsTerminal } from '../../run/terminal.ts';
import { conclude } from './conclude.ts';
import { hasLeft, watchClient, type Departure } from './hangup.ts';
import { authenticatedKeys, clientAddress, clientVariables, requestedAction } from './session.ts';
import { readStdin, writeStderr } from './streams.ts';

/** Serves the one SSH session that this process was started for, and returns its exit status. */
export async function force(policy: Policy, agentName: string | undefined): Promise<number> {
  if (policy.audit === undefined) {
    throw new Refusal('policy-invalid', `${policy.file} has no audit section, and force runs nothing unrecorded`, {
      try: 'audit: { file: /var/log/hopgate/audit.jsonl }',
    });
  }
  const client: Client & Departure = { hasTerminal: stdinIsTerminal(), ...watchClient() };
  const authorization = await authorize(incomingRequestOf(policy, agentName, client), {
    policy,
    log: openAuditLog(policy.audit, 'blocking'),
  });
  if (authorization.kind === 'refused') {
    await writeStderr(formatRefusal(authorization.verdict, authorization.requestId));
    return authorization.exitCode;
  }

  const { permit } = authorization;
  const ending = await execute(permit, client);
  return conclude(ending, permit.request.id, permit.finish(ending));
}

function incomingRequestOf(policy: Policy, name: string | undefined, client: Client & Departure): IncomingRequest {
  const authFile = process.env.SSH_USER_AUTH;
  return {
    door: 'force',
    source: clientAddress(),
    destination: { kind: 'local', holdsKeys: holdsKeys(policy) },
    action: requestedAction(),
    pty: client.hasTerminal,
    env: clientVariables(),
    ownFiles: authFile ? [authFile] : [],
    credentials: () => ({ keys: authFile ? authenticatedKeys(authFile) : [], name }),
    readInput: (limit) => readWholeInput(limit, client),
  };
}

async function readWholeInput(limit: number, client: Departure): Promise<Buffer> {
  const input = await readStdin(limit);
  if (await hasLeft(client))
    throw new Refusal('input-incomplete', 'the client left while its script was arriving, so it may be cut short');
  return input;
}
