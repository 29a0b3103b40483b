import { accessSync, closeSync, constants, existsSync, openSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { messageOf } from '../model/text.ts';
import { roomOn } from '../service/disk.ts';
import type { Service } from '../service/service.ts';

const { O_APPEND, O_NONBLOCK, O_WRONLY, W_OK } = constants;

/** Throws if the log could take no record, as far as that shows without writing one. */
function probe({ policy: { audit }, settings }: Service): void {
  const { file, syslog } = audit ?? {};
  if (syslog && !statSync(syslog.socket).isSocket()) throw new Error("syslog's socket is no socket");
  if (file === undefined) return;
  if (existsSync(file)) closeSync(openSync(file, O_WRONLY | O_APPEND | O_NONBLOCK));
  else accessSync(dirname(file), W_OK);
  if (settings.chains.has(file) && roomOn(file).bytes <= 0) throw new Error('the disk is full');
}

/** Says why the log would not take the next request's record. */
export function logProblem(service: Service): string | undefined {
  try {
    probe(service);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code ?? messageOf(error);
  }
  const syslog = service.settings.syslog?.problem;
  return service.backlog.failure ? 'the last write failed' : syslog && `syslog: ${syslog}`;
}
