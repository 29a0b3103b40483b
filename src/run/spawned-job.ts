import { spawn } from 'node:child_process';
import { closeSync, readFileSync } from 'node:fs';
import type { FilePermit } from '../gate/file-permit.ts';
import { OutputCollector, TargetFailure, type JobOutput } from '../model/job-output.ts';
import { scriptFor } from './file-scripts.ts';
import type { Launch } from './launch.ts';
import { localCommand } from './local.ts';
import { signalEach } from './processes.ts';
import { openScratchFile } from './scratch.ts';
import { failureInLog } from './system-ssh-log.ts';
import { systemSsh } from './system-ssh.ts';

/** Does a job on files as this process's account: here, or through the system's ssh. It touches none of our own streams. */
export async function runSpawnedJob(permit: FilePermit, cancelled: AbortSignal): Promise<JobOutput> {
  const terms = permit.start();
  const { job, place, env, local } = terms;
  const { command, input } = scriptFor(terms);
  if (place.kind === 'local') return collect(localCommand(local, env, command), input, job.outputBytes, cancelled);
  const log = openScratchFile();
  try {
    const ssh = systemSsh(place, env, log, ['-T'], { kind: 'exec', command });
    const output = await collect(ssh, input, job.outputBytes, cancelled);
    const failure = output.status === 255 ? failureInLog(readFileSync(log, 'utf8'), place) : undefined;
    if (failure?.kind === 'failure') throw new TargetFailure(failure.reason.message);
    return output;
  } finally {
    closeSync(log);
  }
}

function collect(
  { program, argv0, args, env }: Omit<Launch, 'stdin'>,
  input: Buffer,
  limit: number,
  cancelled: AbortSignal,
): Promise<JobOutput> {
  cancelled.throwIfAborted();
  return new Promise((resolve, reject) => {
    // In a session of its own it has no way to the agent's terminal.
    const child = spawn(program, args, { argv0, env, detached: true });
    const fail = (failure: Error): void => {
      cancelled.removeEventListener('abort', stop);
      if (child.pid !== undefined) signalEach([-child.pid], 'SIGKILL');
      for (const stream of child.stdio) stream?.destroy();
      reject(failure);
    };
    const stop = (): void => {
      fail(new TargetFailure('the job was ended'));
    };
    cancelled.addEventListener('abort', stop);
    const output = new OutputCollector(limit, fail);
    child.once('error', fail).once('close', (status) => {
      cancelled.removeEventListener('abort', stop);
      resolve(output.ended(status ?? undefined));
    });
    child.stdout.on('data', output.stdout);
    child.stderr.on('data', output.stderr);
    child.stdin.on('error', () => undefined).end(input);
  });
}
