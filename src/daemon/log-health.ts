import { accessSync, closeSync, constants, existsSync, openSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { record } from '../gate/context.ts';
import { newRequestId } from '../gate/request-id.ts';
import { messageOf } from '../model/text.ts';
import { roomOn } from '../service/disk.ts';
import type { Service } from '../service/service.ts';

const { O_APPEND, O_NONBLOCK, O_WRONLY, W_OK } = constants;

/** Anybody may ask for the health, so a retry is followed by a rest: this long, and ten times as long as the retry took. */
const REST_MS = 1000;
let restsUntil = 0;

/** Throws if the log could take no record, as far as that shows without writing one. */
function probe({ policy: { audit }, settings }: Service): void {
  const { file, syslog } = audit ?? {};
  if (syslog && !statSync(syslog.socket).isSocket()) throw new Error("syslog's socket is no socket");
  if (file === undefined) return;
  if (existsSync(file)) closeSync(openSync(file, O_WRONLY | O_APPEND | O_NONBLOCK));
  else accessSync(dirname(file), W_OK);
  if (settings.chains.has(file) && roomOn(file).bytes <= 0) throw new Error('the disk is full');
}

/** After a failed write, only another write can show that the log works again. This one marks what was lost. */
function retry({ counters: { failing }, log }: Service): void {
  const startedAt = performance.now();
  if (!failing || startedAt < restsUntil) return;
  const { omitted, since, reason } = failing;
  record(log, { event: 'gap', requestId: newRequestId(new Date()), agent: null, omitted, since, reasons: [reason] });
  restsUntil = performance.now() + REST_MS + 10 * (performance.now() - startedAt);
}

/** Says why the log would not take the next request's record. */
export function logProblem(service: Service): string | undefined {
  try {
    probe(service);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code ?? messageOf(error);
  }
  retry(service);
  return service.counters.failing && 'the last write failed';
}
