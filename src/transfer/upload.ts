/** What the uploads of SFTP, scp and rsync share, so that a marker costs no file its old content. */
import type { Reason } from '../model/reasons.ts';
import { showPath } from '../policy/file-scope.ts';
import { markerReason } from '../secrets/marker.ts';
import { heldInputMemory, OF_HELD_INPUT, type MemoryReservation } from './memory.ts';

/** The most that is held back of one file. */
export const MAX_HELD_BYTES = 16 * 1024 * 1024;

/** A buffer costs memory however little it holds. Hence the room for pieces beside the room for their bytes. */
const MAX_PIECES = 65_536;
const PIECE_BYTES = 256;

/** `isPartial` says that the start of the file has been written, and stays. */
export function markerInUpload(path: string, marker: string, isPartial = false): Reason {
  const reason = markerReason(`the upload to ${showPath(path)}`, marker);
  return isPartial ? { ...reason, message: `${reason.message}. The part before it had been sent on` } : reason;
}

/** The start of one file, kept from the target until the file has ended. Always end with `clear`, which frees its memory. */
export class HeldUpload<Piece> {
  readonly #memory: MemoryReservation;
  #pieces: Piece[] = [];
  #bytes = 0;

  constructor(agent: string, usage = OF_HELD_INPUT) {
    this.#memory = heldInputMemory(agent, usage);
  }

  get pieces(): readonly Piece[] {
    return this.#pieces;
  }

  get isEmpty(): boolean {
    return this.#pieces.length === 0;
  }

  /** Keeps the piece if there is room for it. */
  keeps(piece: Piece, bytes: number): boolean {
    const cost = bytes + PIECE_BYTES;
    if (this.#bytes + bytes > MAX_HELD_BYTES || this.#pieces.length >= MAX_PIECES || !this.#memory.hasRoom(cost))
      return false;
    this.#memory.add(cost);
    this.#bytes += bytes;
    this.#pieces.push(piece);
    return true;
  }

  clear(): void {
    [this.#pieces, this.#bytes] = [[], 0];
    this.#memory.release();
  }
}
