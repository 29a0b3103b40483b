import { spawn } from 'node:child_process';
import { closeSync, readFileSync } from 'node:fs';
import type { FileJob, FilePermit } from '../gate/file-permit.ts';
import { accountName, type RemoteLocation } from '../judge/plan.ts';
import { forcedCommandAt, MARK_MS, OutputCollector, TargetFailure, type JobOutput } from '../model/job-output.ts';
import type { Action } from '../model/request.ts';
import { scriptFor } from './file-scripts.ts';
import type { Launch } from './launch.ts';
import { localCommand } from './local.ts';
import { signalEach } from './processes.ts';
import { openScratchFile } from './scratch.ts';
import { failureInLog, forcedCommandInLog } from './system-ssh-log.ts';
import { systemSsh } from './system-ssh.ts';

/** sshd refuses a subsystem that it does not know before it looks at a forced command, so asking for this starts nothing. */
const NO_SUBSYSTEM = { kind: 'subsystem', name: 'hopgate-login-check' } as const;

/** The accounts whose key is known to have no forced command. This process serves one request. */
const unforced = new Set<string>();

/** Does a job on files as this process's account: here, or through the system's ssh. It touches none of our own streams. */
export async function runSpawnedJob(permit: FilePermit, cancelled: AbortSignal): Promise<JobOutput> {
  const terms = permit.start();
  const { job, place, env, local } = terms;
  const { command, input } = scriptFor(terms);
  if (place.kind === 'local') return collect(localCommand(local, env, command), input, job, cancelled);

  const viaSsh = async (action: Action, stdin: Buffer): Promise<{ output: JobOutput; log: string }> => {
    const fd = openScratchFile();
    try {
      const output = await collect(systemSsh(place, env, fd, ['-T'], action), stdin, job, cancelled);
      return { output, log: readFileSync(fd, 'utf8') };
    } finally {
      closeSync(fd);
    }
  };
  const account = `${place.target.name} ${accountName(place)}`;
  if (!unforced.has(account)) {
    // ssh sends its command whatever the target says of the key, so that takes a login of its own.
    const { log } = await viaSsh(NO_SUBSYSTEM, Buffer.alloc(0));
    const isForced = forcedCommandInLog(log);
    if (isForced === undefined) throw failureOf(log, place) ?? new TargetFailure('the login did not finish');
    if (isForced) throw forcedCommandAt(place.target.name);
    unforced.add(account);
  }
  const { output, log } = await viaSsh({ kind: 'exec', command }, input);
  // An ssh that was ended before it had a session has started nothing, and its silence is no answer.
  const failure = (output.status === 255 || forcedCommandInLog(log) === undefined) && failureOf(log, place);
  if (failure) throw failure;
  return output;
}

function failureOf(log: string, place: RemoteLocation): TargetFailure | undefined {
  const failure = failureInLog(log, place);
  return failure?.kind === 'failure' ? new TargetFailure(failure.reason.message) : undefined;
}

function collect(
  { program, argv0, args, env }: Omit<Launch, 'stdin'>,
  input: Buffer,
  job: FileJob,
  cancelled: AbortSignal,
): Promise<JobOutput> {
  cancelled.throwIfAborted();
  return new Promise((resolve, reject) => {
    // In a session of its own it has no way to the agent's terminal.
    const child = spawn(program, args, { argv0, env, detached: true });
    const kill = (): void => {
      if (child.pid !== undefined) signalEach([-child.pid], 'SIGKILL');
      for (const stream of child.stdio) stream?.destroy();
    };
    const timer = setTimeout(() => {
      if (job.kind === 'read' && !output.hasMark) kill();
    }, MARK_MS);
    const fail = (failure: Error): void => {
      cancelled.removeEventListener('abort', stop);
      clearTimeout(timer);
      kill();
      reject(failure);
    };
    const stop = (): void => {
      fail(new TargetFailure('the job was ended'));
    };
    cancelled.addEventListener('abort', stop);
    const output = new OutputCollector(job.outputBytes, fail);
    child.once('error', fail).once('close', (status) => {
      cancelled.removeEventListener('abort', stop);
      clearTimeout(timer);
      resolve(output.ended(status ?? undefined));
    });
    child.stdout.on('data', output.stdout);
    child.stderr.on('data', output.stderr);
    child.stdin.on('error', () => undefined).end(input);
  });
}
