import { Cast } from '../../audit/asciicast.ts';
import { reasonOf } from '../../gate/context.ts';
import { exitFor, type Permit } from '../../gate/gate.ts';
import type { ActiveRequest } from '../../service/connection.ts';
import type { SessionChannel } from './session-channel.ts';

/** Starts the recording that a permit calls for. A session that cannot be recorded, now or later, is stopped. */
export function startRecording(
  { recording, policy }: Permit,
  end: SessionChannel,
  session: ActiveRequest,
): Cast | undefined {
  const attempt = <Result>(step: () => Result): Result | undefined => {
    try {
      return step();
    } catch (error) {
      session.stop(reasonOf(error), exitFor(reasonOf(error)));
      return undefined;
    }
  };
  if (recording === undefined) return undefined;
  const { terminal } = end;
  const screen = { cols: terminal?.size[0] || 80, rows: terminal?.size[1] || 24, type: terminal?.name };
  const cast = attempt(() => new Cast(recording, screen, policy.limits.recordingBytes));
  end.onOutput = (stream, chunk) => attempt(() => cast?.output(stream, chunk, terminal !== undefined));
  end.onResize = (cols, rows) => attempt(() => cast?.resize(cols, rows));
  return cast;
}
