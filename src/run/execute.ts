import { closeSync, readFileSync } from 'node:fs';
import type { PermitTerms } from '../gate/permit-terms.ts';
import { remoteLocationOf } from '../judge/plan.ts';
import { EXIT } from '../model/exit.ts';
import { Refusal, type Reason } from '../model/reasons.ts';
import type { RunResult } from '../model/run-result.ts';
import { messageOf } from '../model/text.ts';
import { localLaunch } from './local.ts';
import { openScratchFile } from './scratch.ts';
import type { Client } from './stdio-client.ts';
import { supervise } from './supervise.ts';
import { failureInLog } from './system-ssh-log.ts';
import { systemSshLaunch } from './system-ssh.ts';

/** Carries out a permit on this process's own standard streams. Rejects only if the permit has been used. */
export async function execute(permit: PermitTerms, client: Client): Promise<RunResult> {
  permit.start();
  const { kind, place } = permit.plan;
  try {
    switch (kind) {
      case 'command':
        return await (place.kind === 'local' ? supervise(localLaunch(permit), client) : runSystemSsh(permit, client));
      case 'transfer':
        return await runTransfer(permit, client);
      case 'fetch':
      case 'receive':
      case 'publish':
        throw new Error('only the proxy serves repos');
    }
  } catch (error) {
    const reason: Reason =
      error instanceof Refusal
        ? error.reason
        : { code: 'target-unreachable', message: `cannot start the command: ${messageOf(error)}` };
    return { kind: 'failure', code: EXIT.unreachable, reason, started: false };
  }
}

/** Also waits until a slow client has taken all the output, since the process exits without flushing. */
async function runTransfer(permit: PermitTerms, client: Client): Promise<RunResult> {
  const { transferOnStdio } = await import('./stdio-transfer.ts');
  const result = await transferOnStdio(permit, client);
  if (result.clientGone) return result;
  const flushed = [process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write('', done)));
  await Promise.race([Promise.all(flushed), client.gone, client.stopped ?? client.gone]);
  return result;
}

async function runSystemSsh(permit: PermitTerms, client: Client): Promise<RunResult> {
  const log = openScratchFile();
  try {
    const result = await supervise(systemSshLaunch(permit, log), client);
    if (result.kind !== 'exit' || result.code !== 255 || result.clientGone) return result;
    return failureInLog(readFileSync(log, 'utf8'), remoteLocationOf(permit.plan)) ?? result;
  } finally {
    closeSync(log);
  }
}
