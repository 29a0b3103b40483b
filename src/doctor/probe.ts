/* Runs the text of probe-script.ts, and reads what it prints. A target may print anything, without end. */
import { spawn } from 'node:child_process';
import type { Readable } from 'node:stream';
import { seal } from '../shell/envelope.ts';
import type { Connection } from '../transport/connection.ts';
import { inTime } from '../transport/dial.ts';
import { nameFrom } from './finding.ts';
import { PROBE } from './probe-script.ts';

const TIMEOUT_MS = 20_000;
const MAX_OUTPUT_BYTES = 1024 * 1024;

/** Whatever comes before this is from the account's start-up files. */
const START = '\0hopgate-probe\0';

export const NOT_RUN = 'the probe did not run, as under git-shell or a forced command';
export const FORCED = "the gateway's key has a forced command there";

/** As long as Linux allows. */
const PATH = /^\/[^]{0,4095}$/;
const ID = /^\d{1,10}$/;

/** A record is its kind and then these fields, each ended by a NUL. */
const RECORDS = {
  /** The uid, the gid and the home folder. */
  account: [ID, ID, PATH],
  /** A start-up file that exists. */
  present: [PATH],
  /** A start-up file, and a file or folder through which the account can change it. `creator` is for a name in a sticky folder. */
  route: [PATH, PATH, /^(?:owner|writer|creator)$/],
  /** A file that may be a store, its real path, and how the account can read it. */
  store: [PATH, PATH, /^(?:owner|group|other|none)$/],
  /** The start and the end of the search of one folder. */
  search: [PATH],
  searched: [PATH],
  /** A searched folder that goes deeper than the search. */
  deep: [PATH],
  /** A folder that cannot be entered. */
  closed: [PATH],
  /** A folder that can be entered, but not listed. */
  unlisted: [PATH],
  end: [],
} as const;

type Kind = keyof typeof RECORDS;
type Texts<Fields> = { readonly [At in keyof Fields]: string };
export type Records = { readonly [Each in Kind]: Texts<(typeof RECORDS)[Each]>[] };

export interface ProbeResult {
  readonly records: Records;
  /** Why the records are not complete. */
  readonly problem?: string;
}

/** `cut` says why the output ended early, if doctor ended it. */
function parse(output: Buffer, cut?: string): ProbeResult {
  const lists = new Map(Object.keys(RECORDS).map((kind): [string, string[][]] => [kind, []]));
  const records = Object.fromEntries(lists) as unknown as Records;
  const start = output.indexOf(START);
  if (start < 0) return { records, problem: cut ?? NOT_RUN };
  const texts = output.toString('latin1', start + START.length).split('\0');
  const fields = texts.slice(0, -1).map((text) => nameFrom(Buffer.from(text, 'latin1')));
  for (let at = 0; at < fields.length && records.end.length === 0;) {
    const kind = fields[at++] ?? '';
    const forms: readonly RegExp[] = lists.has(kind) ? RECORDS[kind as Kind] : [];
    const values = fields.slice(at, (at += forms.length));
    if (values.length < forms.length) break;
    if (!lists.has(kind) || !forms.every((form, index) => form.test(values[index] ?? '')))
      return { records, problem: "other output was mixed into the probe's" };
    lists.get(kind)?.push(values);
  }
  const searched = new Set(records.searched.flat());
  const failed = records.search.flat().find((root) => !searched.has(root));
  if (records.end.length === 0 || records.account.length !== 1)
    return { records, problem: `${cut ?? 'the probe ended early'}${failed === undefined ? '' : `, in ${failed}`}` };
  return { records, problem: failed === undefined ? undefined : `find failed in ${failed}` };
}

/** Reads until the output ends or passes a limit. */
export function readProbe(stdout: Readable): Promise<ProbeResult> {
  return new Promise((resolve) => {
    const output = Buffer.alloc(MAX_OUTPUT_BYTES);
    let length = 0;
    const finish = (cut?: string): void => {
      clearTimeout(timer);
      stdout.off('data', take).off('end', finish).pause();
      resolve(parse(output.subarray(0, length), cut));
    };
    const take = (chunk: Buffer): void => {
      length += chunk.copy(output, length);
      if (length === MAX_OUTPUT_BYTES) finish(`the probe was stopped after ${MAX_OUTPUT_BYTES} bytes of output`);
    };
    const timer = setTimeout(finish, TIMEOUT_MS, `the probe was stopped after ${TIMEOUT_MS / 1000} seconds`);
    stdout.on('data', take).on('end', finish);
  });
}

/** The probe's stdin stays open, and the probe stops when the caller closes the connection. */
export async function probeTarget(connection: Connection): Promise<ProbeResult> {
  const channel = await inTime(connection.transport, connection.openSession());
  if (typeof channel === 'string') return parse(Buffer.alloc(0), `no session was opened: ${channel}`);
  if (connection.transport.hasForcedCommand) return parse(Buffer.alloc(0), FORCED);
  channel.errorInput.resume();
  void channel.request('exec', seal(PROBE, false)).then((granted) => {
    if (granted === false) channel.input.finish();
  });
  return readProbe(channel.input);
}

/** Runs the probe on this machine as doctor's own user, with another account's home folder. */
export async function probeHere(home: string): Promise<ProbeResult> {
  const env = { PATH: process.env.PATH, HOME: home };
  const child = spawn('/bin/sh', ['-c', PROBE], { env, cwd: '/', stdio: ['pipe', 'pipe', 'ignore'] });
  // A shell that did not start prints nothing, which `parse` reports.
  child.on('error', () => undefined).unref();
  const result = await readProbe(child.stdout);
  child.stdin.destroy();
  child.stdout.destroy();
  return result;
}
