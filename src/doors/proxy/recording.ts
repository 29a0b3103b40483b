import { Cast } from '../../audit/asciicast.ts';
import { exitFor, reasonOf } from '../../gate/context.ts';
import type { Permit } from '../../gate/gate.ts';
import type { ActiveRequest } from '../../service/active-request.ts';
import type { SessionChannel } from './session-channel.ts';

/** Starts the recording that a permit calls for. A session that cannot be recorded, now or later, is stopped. */
export function startRecording(
  { recording, policy }: Permit,
  channel: SessionChannel,
  request: ActiveRequest,
): Cast | undefined {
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
  const cast = attempt(() => new Cast(recording, screen, policy.limits.recordingBytes));
  channel.onOutput = (stream, chunk) => attempt(() => cast?.output(stream, chunk, terminal !== undefined));
  channel.onResize = (cols, rows) => attempt(() => cast?.resize(cols, rows));
  return cast;
}
