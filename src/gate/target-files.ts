/* How the gate looks at files on a target. What it finds, and why it fails, is for approvers only. */
import type { PreviewRecord } from '../audit/record.ts';
import { targetName } from '../judge/plan.ts';
import type { Ruling } from '../judge/ruling.ts';
import type { FileState } from '../model/file-state.ts';
import { showFilePath, type FilePath } from '../model/file-use.ts';
import { JOB_MARK, TargetFailure, tooMuchOutput, type JobOutput } from '../model/job-output.ts';
import { shorten } from '../model/reasons.ts';
import { messageOf } from '../model/text.ts';
import { afterSeconds } from '../model/timer.ts';
import type { GateContext } from './context.ts';
import { FilePermit, refuseForcedCommand, type FileJob } from './file-permit.ts';
import { fileStatesOf, notOurOutput } from './file-states.ts';
import { noteAnswer, refuseAfterForeignAnswer } from './foreign-answers.ts';
import { callerLeft } from './incoming-request.ts';
import { maskedTexts } from './records.ts';
import type { RequestState } from './request-state.ts';

export { TargetFailure };

/** How long a read may take, with the login. */
export const READ_SECONDS = 10;
/** Room in a job's output for what start-up files print, and for the paths. */
const SPARE_BYTES = 512 * 1024;
/** Of a path in the record, and of a line of the target's in a message. */
const QUOTED_LENGTH = 1024;

/**
 * Each call is recorded first. It rejects with a Refusal if that fails, or if the caller has gone (but for a `result`),
 * and with a TargetFailure for all else.
 */
export interface TargetFiles {
  /** One session for all the paths; one FileState for each, in order. */
  read(paths: readonly FilePath[], purpose: 'read' | 'result'): Promise<FileState[]>;
  /** What the target's sed prints for these (already proven) args with `input` on stdin. `path` is for the record. */
  sed(path: FilePath, args: readonly string[], input: Buffer, timeUp: AbortSignal): Promise<Buffer>;
}

interface Asker {
  readonly state: RequestState;
  readonly gate: GateContext;
  readonly ruling: Ruling;
}

export function targetFiles(state: RequestState, gate: GateContext, ruling: Ruling): TargetFiles {
  const asker = { state, gate, ruling };
  const { previewBytes, previewSeconds } = ruling.policy.limits;
  const totalBytes = 2 * previewBytes;
  return {
    async read(paths, purpose) {
      if (paths.length === 0) return [];
      // Content travels in base64, or in hex.
      const bounds = { seconds: READ_SECONDS, outputBytes: 2 * totalBytes + SPARE_BYTES };
      const job = { kind: 'read', paths, fileBytes: previewBytes, totalBytes, ...bounds } as const;
      return fileStatesOf((await run(asker, job, purpose, paths)).stdout, job);
    },

    async sed(path, args, input, timeUp) {
      const job = { kind: 'sed', args, input, seconds: previewSeconds, outputBytes: totalBytes + SPARE_BYTES } as const;
      const { status, stdout, stderr } = await run(asker, job, 'sed', [path], timeUp);
      // The shell reports a signal as 128 and its number, and ssh as 255.
      if (status === undefined || status > 128)
        throw new TargetFailure('sed was ended: it took too much memory or time (limits.previewSeconds)');
      if (status !== 0) throw new TargetFailure(`sed exited with status ${status}${firstLine(stderr)}`);
      if (stdout.length > totalBytes) throw tooMuchOutput();
      return stdout;
    },
  };
}

function firstLine(stderr: Buffer): string {
  const [line = ''] = stderr.toString().split('\n', 1);
  return line && `: ${shorten(line, QUOTED_LENGTH)}`;
}

async function recordPreview(
  { state, gate, ruling }: Asker,
  about: Pick<PreviewRecord, 'target' | 'purpose'>,
  paths: readonly FilePath[],
): Promise<void> {
  const masked = await maskedTexts(paths.map(showFilePath), state, gate);
  const { agent, instance } = ruling.request.caller;
  const { log } = gate;
  const shown = masked.map((path) => shorten(path, QUOTED_LENGTH));
  log.write({ event: 'preview', requestId: state.requestId, agent, instance, ...about, paths: shown });
  await log.sync();
}

/** Records the job, and has the door do it. Returns only what the job itself printed. */
async function run(
  asker: Asker,
  job: FileJob,
  purpose: PreviewRecord['purpose'],
  paths: readonly FilePath[],
  timeUp?: AbortSignal,
): Promise<JobOutput> {
  const { plan, request, policy } = asker.ruling;
  const { runFileJob, waiting } = asker.state.incoming;
  if (!plan || !runFileJob) throw new TargetFailure('hopgate reads no files behind this door');
  const { place } = plan;
  const { agent } = request.caller;
  refuseForcedCommand(place);
  if (place.kind === 'remote') refuseAfterForeignAnswer(agent, place);
  const left = purpose === 'result' ? undefined : waiting?.cancelled;
  await recordPreview(asker, { target: targetName(place), purpose }, paths);

  const permit = new FilePermit({ job, place, agent, env: request.env, local: policy.local });
  const seconds = READ_SECONDS + (job.kind === 'sed' ? job.seconds : 0);
  const ending = new AbortController();
  const end = (): void => {
    ending.abort();
  };
  const timer = afterSeconds(seconds, end);
  for (const signal of [left, timeUp]) signal?.addEventListener('abort', end);
  try {
    for (const signal of [left, timeUp]) signal?.throwIfAborted();
    const output = await runFileJob(permit, ending.signal);
    if (place.kind === 'remote' && job.kind === 'read') noteAnswer(agent, place, output.stdout.includes(JOB_MARK));
    return ownPart(output);
  } catch (error) {
    if (left?.aborted) throw callerLeft();
    if (timeUp?.aborted) throw new TargetFailure('sed took too long (limits.previewSeconds)');
    throw new TargetFailure(
      ending.signal.aborted ? `the target did not answer in ${seconds} seconds` : messageOf(error),
    );
  } finally {
    clearTimeout(timer);
    for (const signal of [left, timeUp]) signal?.removeEventListener('abort', end);
  }
}

function afterMark(output: Buffer): Buffer | undefined {
  const at = output.indexOf(JOB_MARK);
  return at < 0 ? undefined : output.subarray(at + JOB_MARK.length);
}

function ownPart({ status, stdout, stderr }: JobOutput): JobOutput {
  const own = afterMark(stdout);
  if (!own) throw notOurOutput();
  return { status, stdout: own, stderr: afterMark(stderr) ?? Buffer.alloc(0) };
}
