import { FilePermit, type FileTerms } from '../../gate/file-permit.ts';
import { fromText } from '../../gate/permit-copy.ts';
import { messageOf } from '../../model/text.ts';
import { runSpawnedJob } from '../../run/spawned-job.ts';
import { MAX_PROBLEM_LENGTH, type FromService, type JobReport } from './messages.ts';

const CHUNK_BYTES = 64 * 1024;

/** In the wrapper: does a job of the service's, whose word is the policy, and reports it. */
export async function doJob(
  { id, text }: FromService & { type: 'job' },
  send: (report: JobReport) => void,
  cancelled: AbortSignal,
): Promise<void> {
  try {
    const output = await runSpawnedJob(new FilePermit(fromText(text) as FileTerms), cancelled);
    for (const stream of ['stdout', 'stderr'] as const)
      for (let at = 0; at < output[stream].length; at += CHUNK_BYTES)
        send({ type: 'job-output', id, stream, bytes: output[stream].toString('base64', at, at + CHUNK_BYTES) });
    send({ type: 'job-end', id, status: output.status });
  } catch (error) {
    send({ type: 'job-end', id, problem: messageOf(error).slice(0, MAX_PROBLEM_LENGTH) });
  }
}
