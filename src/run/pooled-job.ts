import type { FileTerms } from '../gate/file-permit.ts';
import { remoteLocationOf } from '../judge/plan.ts';
import { forcedCommandAt, MARK_MS, OutputCollector, TargetFailure, type JobOutput } from '../model/job-output.ts';
import { seal } from '../shell/envelope.ts';
import { scriptFor } from './file-scripts.ts';
import type { Lease } from './pooled-connection.ts';
import { watchEnd } from './remote-program.ts';
import { restoreScript } from './restore-script.ts';

/** A restore has no timer, which could cut a file. With `cat`, bash does not read its text a byte at a time. */
function textsOf(terms: FileTerms): { command: string; input: Buffer } {
  const { job } = terms;
  if (job.kind !== 'restore') return scriptFor(terms);
  return { command: seal('eval "$(cat)"', false), input: Buffer.from(restoreScript(job.files, job.resumes)) };
}

/** Does a job on a target's files in a session of its own. */
export async function runPooledJob(
  terms: FileTerms,
  leaseSession: () => Promise<Lease>,
  cancelled: AbortSignal,
): Promise<JobOutput> {
  const { target, host } = remoteLocationOf(terms);
  const { command, input } = textsOf(terms);
  const lease = await leaseSession();
  const { channel } = lease;
  const { ended, hasExited } = watchEnd(channel, host);
  let timer: NodeJS.Timeout | undefined;
  try {
    cancelled.throwIfAborted();
    if (lease.hasForcedCommand) throw forcedCommandAt(target.name);
    return await new Promise((resolve, reject) => {
      cancelled.addEventListener('abort', () => {
        reject(new TargetFailure('the job was ended'));
      });
      const output = new OutputCollector(terms.job.outputBytes, reject);
      timer = setTimeout(() => {
        if (terms.job.kind === 'read' && !output.hasMark) resolve(output.ended(undefined));
      }, MARK_MS);
      const streams = [channel.input.on('data', output.stdout), channel.errorInput.on('data', output.stderr)];
      const drained = streams.map((stream) => new Promise((done) => stream.once('end', done)));
      void Promise.all([ended, ...drained]).then(([result]) => {
        if (result.kind === 'failure') reject(new TargetFailure(result.reason.message));
        else resolve(output.ended(result.kind === 'exit' ? result.code : undefined));
      });
      for (const [name, value] of Object.entries(terms.env)) channel.notify('env', name, value);
      void channel.request('exec', command).then((started) => {
        if (started === false) reject(new TargetFailure(`${host} refused to start a command`));
        channel.output.end(input, () => {
          channel.eof();
        });
      });
    });
  } finally {
    clearTimeout(timer);
    if (!hasExited()) channel.notify('signal', 'KILL');
    lease.abandon();
  }
}
