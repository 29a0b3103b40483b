import { Cast } from '../../audit/asciicast.ts';
import { exitFor, reasonOf } from '../../gate/context.ts';
import type { Permit } from '../../gate/gate.ts';
import { markerKeyOf } from '../../gate/redaction.ts';
import { LiveRedactor, markerOf } from '../../run/redacted-output.ts';
import { Redactor } from '../../secrets/redactor.ts';
import type { ActiveRequest } from '../../service/active-request.ts';
import type { RecordingBudget } from '../../service/recording-budget.ts';
import type { SessionChannel } from './session-channel.ts';

export type Recording = Pick<Cast, 'close'>;

/**
 * Starts the recording that a permit calls for. It is redacted even where the client's output is exact. A session that
 * cannot be recorded, now or later, is stopped.
 */
export function startRecording(
  { recording, policy, request: { caller } }: Permit,
  channel: SessionChannel,
  request: ActiveRequest,
  budget: RecordingBudget,
): Recording | undefined {
  const attempt = <Result>(step: () => Result): Result | undefined => {
    try {
      return step();
    } catch (error) {
      request.stop(reasonOf(error), exitFor(reasonOf(error)));
      return undefined;
    }
  };
  if (recording === undefined) return undefined;
  const { terminal } = channel;
  const screen = { cols: terminal?.size[0] || 80, rows: terminal?.size[1] || 24, type: terminal?.name };
  const cast = attempt(() => new Cast(recording, caller.agent, screen, budget.open(recording, caller.agent)));
  const key = markerKeyOf(policy);
  const recorder = (stream: 'stdout' | 'stderr'): LiveRedactor =>
    new LiveRedactor(new Redactor((secret) => markerOf(secret, key), { textOnly: true }), (bytes) => {
      attempt(() => cast?.output(stream, bytes, terminal !== undefined));
    });
  const recorders = { stdout: recorder('stdout'), stderr: recorder('stderr') };
  channel.onOutput = (stream, chunk) => {
    recorders[stream].write(chunk);
  };
  channel.onResize = (cols, rows) => attempt(() => cast?.resize(cols, rows));
  return {
    close(status) {
      for (const each of Object.values(recorders)) each.end();
      cast?.close(status);
    },
  };
}
