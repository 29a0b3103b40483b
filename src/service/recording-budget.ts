import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { CastBudget } from '../audit/asciicast.ts';
import { sweepRecordings, type StoredRecording } from '../audit/recording-files.ts';
import { Refusal, type Reason } from '../model/reasons.ts';
import { recordingsFolder, type Policy } from '../policy/policy.ts';
import { folderProblem, isWithinShare, roomOn } from './disk.ts';

/** A file counts in whole blocks, as it does on a disk. */
const BLOCK = 4096;
/** The first count may hold up the start for so long. After that, counting takes short turns. */
const FIRST_TURN_MS = 200;
const TURN_MS = 1;
const RECOUNT_MS = 3_600_000;
/** After a count there is a rest of this many times its length. */
const REST_FACTOR = 20;

function inBlocks(bytes: number): number {
  return Math.ceil(bytes / BLOCK) * BLOCK;
}

class Usage {
  total = 0;
  readonly #byAgent = new Map<string, { readonly bytes: number; readonly files: number }>();

  of(agent: string): { readonly bytes: number; readonly files: number } {
    return this.#byAgent.get(agent) ?? { bytes: 0, files: 0 };
  }

  add(agent: string, bytes: number, files: number): void {
    const before = this.of(agent);
    this.#byAgent.set(agent, { bytes: before.bytes + bytes, files: before.files + files });
    this.total += bytes;
  }
}

/** Holds each agent to its budget of stored recordings, and removes those that are older than the retention. */
export class RecordingBudget {
  readonly #context: { readonly policy: Policy };
  #usage = new Usage();
  /** By file, the recordings that were open at some time since the last count began. The count leaves these alone. */
  readonly #recent = new Map<string, StoredRecording & { open: boolean }>();
  /** The size of each agent's last refused write. Its next session needs that much room, or it would only be cut off. */
  readonly #lacking = new Map<string, number>();
  #counted: { readonly policy: Policy; readonly at: number; readonly restsUntil: number } | undefined;
  #counting = false;
  /** Whether room was lacking since the last count. The operator may be removing files. */
  #wantsRoom = false;

  constructor(context: { readonly policy: Policy }) {
    this.#context = context;
  }

  get totalBytes(): number {
    return this.#usage.total;
  }

  /** Says why no agent could have a session recorded. */
  problem(): string | undefined {
    const { policy } = this.#context;
    if (isWithinShare(0, BLOCK, policy.limits.recordingTotalBytes - this.#usage.total))
      return folderProblem(recordingsFolder(policy));
    this.#wantsRoom = true;
    return 'they have reached limits.recordingTotalBytes';
  }

  /** The budget of one new recording. Throws a Refusal if there is no room for it. */
  open(path: string, agent: string): CastBudget {
    this.#check(agent, this.#lacking.get(agent) ?? BLOCK, 1);
    this.#lacking.delete(agent);
    const file = join(path);
    const recording = { agent, bytes: 0, open: true };
    this.#recent.set(file, recording);
    this.#usage.add(agent, 0, 1);
    return {
      spend: (bytes) => {
        const { recordingBytes } = this.#context.policy.limits;
        if (recording.bytes + bytes > recordingBytes) {
          const message = `the recording of this session has reached ${recordingBytes} bytes (limits.recordingBytes)`;
          throw new Refusal('limit-exceeded', message, { try: 'a command with less output, or scp for a large file' });
        }
        const more = inBlocks(recording.bytes + bytes) - inBlocks(recording.bytes);
        if (more > 0) this.#check(agent, more, 0);
        recording.bytes += bytes;
        this.#usage.add(agent, more, 0);
      },
      close: () => {
        recording.open = false;
        if (!this.#counting) this.#recent.delete(file);
      },
    };
  }

  /** Called at the start, and then every second. Counts the stored recordings if that is due. */
  review(): void {
    const { policy } = this.#context;
    const [last, now] = [this.#counted, performance.now()];
    if (this.#counting || now < (last?.restsUntil ?? 0)) return;
    const retentionMs = (policy.recordingRetentionSeconds ?? Infinity) * 1000;
    if (last?.policy === policy && !this.#wantsRoom && now - last.at < Math.min(RECOUNT_MS, retentionMs / 10)) return;
    void this.#count(policy, Date.now() - retentionMs);
  }

  async #count(policy: Policy, keepFrom: number): Promise<void> {
    [this.#counting, this.#wantsRoom] = [true, false];
    const [usage, at] = [new Usage(), performance.now()];
    let turnEnds = at + (this.#counted ? TURN_MS : FIRST_TURN_MS);
    let whole = true;
    try {
      for (const found of sweepRecordings(recordingsFolder(policy), keepFrom, (file) => this.#recent.has(file))) {
        if (found) usage.add(found.agent, inBlocks(found.bytes), 1);
        if (performance.now() < turnEnds) continue;
        await nextTurn();
        turnEnds = performance.now() + TURN_MS;
      }
    } catch (error) {
      whole = (error as NodeJS.ErrnoException).code === 'ENOENT';
    }
    for (const [file, { agent, bytes, open }] of this.#recent) {
      usage.add(agent, inBlocks(bytes), 1);
      if (!open) this.#recent.delete(file);
    }
    if (whole) this.#usage = usage;
    else this.#wantsRoom = true;
    this.#counted = { policy, at, restsUntil: performance.now() + (performance.now() - at) * REST_FACTOR };
    this.#counting = false;
  }

  #check(agent: string, bytes: number, files: number): void {
    const reason = this.#refusal(agent, bytes, files);
    if (!reason) return;
    this.#lacking.set(agent, bytes);
    this.#wantsRoom = true;
    throw new Refusal(reason.code, reason.message, { try: "ask this gateway's operator to remove old recordings" });
  }

  #refusal(agent: string, bytes: number, files: number): Reason | undefined {
    const { policy } = this.#context;
    const { recordingBytesPerAgent, recordingTotalBytes } = policy.limits;
    const own = this.#usage.of(agent);
    const over = (what: string): Reason => ({ code: 'limit-exceeded', message: `the recordings of ${agent} ${what}` });
    if (own.bytes + bytes > recordingBytesPerAgent)
      return over(`have reached ${recordingBytesPerAgent} bytes (limits.recordingBytesPerAgent)`);
    if (!isWithinShare(own.bytes, bytes, recordingTotalBytes - this.#usage.total))
      return over(`would take more than their share of ${recordingTotalBytes} bytes (limits.recordingTotalBytes)`);
    const folder = recordingsFolder(policy);
    const room = roomOn(folder);
    if (room.bytes <= 0 || room.files <= 0)
      return { code: 'audit-failed', message: `cannot record this session in ${folder}: the disk is full` };
    if (isWithinShare(own.bytes, bytes, room.bytes) && isWithinShare(own.files, files, room.files)) return undefined;
    return over('would take more than their share of the disk (limits.recordingBytesPerAgent)');
  }
}
