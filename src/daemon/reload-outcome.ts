import { readdirSync, readFileSync, readlinkSync, writeSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Refusal } from '../model/reasons.ts';
import { messageOf, visible } from '../model/text.ts';
import { openScratchFile } from '../run/scratch.ts';

/*
 * The service writes the outcome of each reload into a file that has no name, and `hopgate reload` reads it through
 * /proc. A socket would need a path, which a policy that does not load cannot give. The kernel lets only root and the
 * service's own account read the file, as it lets only them send the signal.
 */

const NAME = 'hopgate-reload';
const LINK = new RegExp(`/${NAME}-[\\da-f-]{36} \\(deleted\\)$`);
/** The file is the time, and then the rest as JSON. Its space is taken at the start, since the disk may fill. */
const TIME_BYTES = 24;
const FILE_BYTES = 64 * 1024;
/** Short enough to fit however it is escaped. */
const MAX_TEXT = 10_000;
const START_MS = 10_000;
const ANSWER_MS = 60_000;
const POLL_MS = 20;

export interface ReloadOutcome {
  /** When the service began to read the policy, by the machine's monotonic clock. */
  readonly began: bigint;
  readonly reloaded: boolean;
  /** What the service wrote to its stderr. The end of it, if it is long. */
  readonly text: string;
}

/** The service runs without the file, and SIGHUP still works. */
export function openOutcomeFile(): number | undefined {
  try {
    return openScratchFile(Buffer.alloc(FILE_BYTES, ' '), NAME);
  } catch (error) {
    process.stderr.write(`hopgate: warning: hopgate reload will not work: ${visible(messageOf(error))}\n`);
    return undefined;
  }
}

export function publishOutcome(fd: number, { began, reloaded, text }: ReloadOutcome): void {
  const body = Buffer.alloc(FILE_BYTES - TIME_BYTES, ' ');
  body.write(JSON.stringify({ reloaded, text: text.slice(-MAX_TEXT) }));
  try {
    // The time comes last, so a reader that sees it sees the rest.
    writeSync(fd, body, 0, body.length, TIME_BYTES);
    writeSync(fd, String(began).padEnd(TIME_BYTES), 0);
  } catch {
    // `hopgate reload` says that it got no answer.
  }
}

function unreachable(message: string): Refusal {
  return new Refusal('service-unreachable', message);
}

function isOutcomeFile(path: string): boolean {
  try {
    return LINK.test(readlinkSync(path));
  } catch (error) {
    // A descriptor that was closed meanwhile.
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return false;
    throw error;
  }
}

/** The file also shows that the process is a hopgate that handles SIGHUP, which would kill most others. */
async function findOutcomeFile(pid: number): Promise<string> {
  for (const deadline = performance.now() + START_MS; performance.now() < deadline;) {
    const paths = readdirSync(`/proc/${pid}/fd`).map((fd) => `/proc/${pid}/fd/${fd}`);
    const found = paths.find(isOutcomeFile);
    if (found !== undefined) return found;
    // The command line is empty during an exec.
    const words = readFileSync(`/proc/${pid}/cmdline`, 'utf8');
    if (words !== '' && !words.includes('serve')) throw unreachable(`process ${pid} is not hopgate serve`);
    await sleep(POLL_MS);
  }
  throw unreachable(`process ${pid} cannot answer; if it is a hopgate of an earlier version, restart it`);
}

function readOutcome(file: string): ReloadOutcome | undefined {
  const text = readFileSync(file, 'utf8');
  try {
    return { ...(JSON.parse(text.slice(TIME_BYTES)) as ReloadOutcome), began: BigInt(text.slice(0, TIME_BYTES)) };
  } catch {
    // There has been no reload yet, or its outcome is being written.
    return undefined;
  }
}

/** Has the service reload, and returns the outcome. Rejects with `service-unreachable` if there is none. */
export async function requestReload(pid: number): Promise<ReloadOutcome> {
  try {
    const file = await findOutcomeFile(pid);
    const asked = process.hrtime.bigint();
    process.kill(pid, 'SIGHUP');
    for (const deadline = performance.now() + ANSWER_MS; performance.now() < deadline;) {
      const outcome = readOutcome(file);
      // A reload that began earlier may have read an older file.
      if (outcome && outcome.began > asked) return outcome;
      await sleep(POLL_MS);
    }
    throw unreachable(`process ${pid} has not answered in ${ANSWER_MS / 1000} seconds, and may still reload`);
  } catch (error) {
    if (error instanceof Refusal) throw error;
    const gone = ['ENOENT', 'ESRCH'].includes((error as NodeJS.ErrnoException).code ?? '');
    throw unreachable(gone ? `process ${pid} is not running` : `cannot ask process ${pid}: ${messageOf(error)}`);
  }
}
