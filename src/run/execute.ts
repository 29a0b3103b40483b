import { closeSync, readFileSync } from 'node:fs';
import type { RunResult } from '../model/run-result.ts';
import { EXIT } from '../model/exit.ts';
import { Refusal, type Reason } from '../model/reasons.ts';
import { messageOf } from '../model/text.ts';
import { localLaunch } from './local.ts';
import { failureInLog, logArguments } from './system-ssh-log.ts';
import { systemSshLaunch, type RemoteLocation } from './system-ssh.ts';
import type { AnyPermit } from '../gate/permit-copy.ts';
import { openScratchFile } from './scratch.ts';
import { supervise, type Client } from './supervise.ts';

/** Carries out a permit on this process's own standard streams. It never rejects: a failure is one way to end. */
export async function execute(permit: AnyPermit, client: Client): Promise<RunResult> {
  const { place, transfer } = permit.plan;
  try {
    if (transfer) return await runTransfer(permit, client);
    return await (place.kind === 'local'
      ? supervise(localLaunch(permit), client)
      : runSystemSsh(permit, place, client));
  } catch (error) {
    const reason: Reason =
      error instanceof Refusal
        ? error.reason
        : { code: 'target-unreachable', message: `cannot start the command: ${messageOf(error)}` };
    return { kind: 'failure', code: EXIT.unreachable, reason, started: false };
  }
}

/** Returns once Node holds none of the output back for a slow client, since the process exits without waiting for that. */
async function runTransfer(permit: AnyPermit, client: Client): Promise<RunResult> {
  const { transferOnStdio } = await import('./stdio-transfer.ts');
  const ending = await transferOnStdio(permit, client);
  if (ending.clientGone) return ending;
  const flushed = [process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write('', done)));
  await Promise.race([Promise.all(flushed), client.gone, client.stopped ?? client.gone]);
  return ending;
}

async function runSystemSsh(permit: AnyPermit, place: RemoteLocation, client: Client): Promise<RunResult> {
  const log = openScratchFile();
  try {
    const ending = await supervise(systemSshLaunch(permit, place, logArguments(log)), client);
    if (ending.kind !== 'exit' || ending.code !== 255 || ending.clientGone) return ending;
    return failureInLog(readFileSync(log, 'utf8'), place) ?? ending;
  } finally {
    closeSync(log);
  }
}
