/* Reads what the `read` text of src/run/file-scripts.ts has printed. The target, or the wrapper, may have printed anything. */
import { posix } from 'node:path';
import type { FileState } from '../model/file-state.ts';
import { TargetFailure } from '../model/job-output.ts';
import type { FileJob } from './file-permit.ts';

const FIELDS = 6;
const MAX_PATH_BYTES = 16 * 1024;
/** The size, the number of hard links, the inode, and the times. */
const STATUS = /^(\d{1,19}) (\d{1,10}) \d{1,20} [\d :.+-]{1,100}$/;

const SPECIAL = new Map([
  ['folder', 'a folder'],
  ['pipe', 'a pipe'],
  ['socket', 'a socket'],
  ['device', 'a device'],
  ['kernel', 'a path under /proc, /sys or /dev'],
]);

const UNKNOWN = new Map([
  ['closed', 'the account cannot search a folder on the way to it'],
  ['no-folder', 'the folder that the command changes to does not exist yet, or the account cannot enter it'],
  ['not-folder', 'a part of its path is not a folder'],
  ['loop', 'its path leads through a loop of links, or more than 40'],
  ['no-readlink', "its path leads through a link that the target's readlink could not read"],
]);

export function notOurOutput(): TargetFailure {
  return new TargetFailure(
    "the target's answer is not that of hopgate's text: the account may have a forced command or a restricted shell, or be very slow",
  );
}

function stateOf(fields: readonly string[], encoding: 'base64' | 'hex', room: number): FileState {
  const [found = '', link, path = '', before = '', content = '', after] = fields;
  const why = UNKNOWN.get(found);
  if (why !== undefined) return { kind: 'unknown', why };
  if (!path.startsWith('/') || path.length > MAX_PATH_BYTES) throw notOurOutput();
  // The walk stopped early, and the rest of the path climbs back out.
  if ((found === 'missing' || found === 'kernel') && `${path}/`.includes('/../'))
    return { kind: 'unknown', why: 'its path has .. after a folder that is missing, or under /proc, /sys or /dev' };

  const place = { real: posix.resolve(path), isLink: link === '1' };
  const what = SPECIAL.get(found);
  if (what !== undefined) return { kind: 'special', ...place, what };
  if (found === 'missing') return { kind: 'missing', ...place };
  if (!['file', 'large', 'unreadable'].includes(found)) throw notOurOutput();

  const [stamp, size, hardLinks] = STATUS.exec(before) ?? [];
  if (stamp === undefined) return { kind: 'unknown', why: "the target's stat could not describe it" };
  const present = { ...place, stamp, size: Number(size), hardLinks: Number(hardLinks) };
  if (found === 'large' || present.size > room) return { kind: 'too-large', ...present };
  const bytes = Buffer.from(content, encoding);
  if (found === 'unreadable' || (after === before && bytes.length === 0 && present.size > 0))
    return { kind: 'unreadable', ...present };
  if (after !== before || bytes.length !== present.size) return { kind: 'changing', ...present };
  return { kind: 'read', ...present, bytes };
}

/** Throws a TargetFailure unless there is one state for each of the job's paths. */
export function fileStatesOf(
  output: Buffer,
  { paths, fileBytes, totalBytes }: FileJob & { kind: 'read' },
): FileState[] {
  // The last piece is whatever follows the last field.
  const count = 1 + paths.length * FIELDS + 1;
  const [encoding, ...fields] = output.toString('latin1').split('\0', count);
  if ((encoding !== 'base64' && encoding !== 'hex') || 1 + fields.length !== count) throw notOurOutput();
  let left = totalBytes;
  return paths.map((_, at) => {
    const state = stateOf(fields.slice(at * FIELDS, (at + 1) * FIELDS), encoding, Math.min(fileBytes, left));
    if (state.kind === 'read') left -= state.size;
    return state;
  });
}
