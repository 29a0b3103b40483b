import type { Asked, Store } from '../store.ts';
import type { Driver, Query } from './driver.ts';
import * as inputs from './inputs.ts';
import * as kept from './kept.ts';
import { create, insteadOf } from './queries.ts';
import { storedLength } from './text.ts';

interface Database extends Pick<Driver, 'room'> {
  readonly write: <T>(work: (query: Query) => Promise<T>) => Promise<T>;
  /** Deletes what is left of dropped inputs. */
  readonly sweep: () => Promise<void>;
}

/** Stores all but the first piece, each in a transaction of its own. */
async function addPieces(write: Database['write'], id: string, bytes: Buffer): Promise<void> {
  for (let start = inputs.FIRST_BYTES; start < bytes.length; start += inputs.PIECE_BYTES)
    await write((query) => inputs.addPiece(query, id, bytes, start));
}

/** `Store.ask`, which takes several transactions if the input is long. The request appears with the last. */
export function asking({ write, room, sweep }: Database): Store['ask'] {
  /** If this fails too, `tidy` takes the input for abandoned in time. A commit that seemed to fail may have counted. */
  async function giveUp(id: string): Promise<void> {
    await write(async (query) => {
      await query('DELETE FROM hopgate_inputs WHERE id = $1 AND begun_at IS NOT NULL', [id]);
      await kept.abandonPreview(query, id);
    })
      .then(sweep)
      .catch(() => undefined);
  }

  return async (draft, stdin, maxOpen, masked, maxBytes = Infinity) => {
    const cost = stdin.length + storedLength(draft.detail) + storedLength(masked ?? '');
    const isLong = stdin.length > inputs.FIRST_BYTES;
    // What is left of closed requests would count as taken.
    if (isLong) await sweep();
    const early = await write(async (query): Promise<Asked | undefined> => {
      const instead =
        (await insteadOf(query, draft, maxOpen)) ?? (await inputs.lackOfRoom(query, draft, { cost, maxBytes, room }));
      if (instead) return kept.abandonPreview(query, draft.id).then(() => instead);
      await inputs.begin(query, draft, stdin, cost);
      return isLong ? undefined : create(query, draft, masked);
    });
    if (early) return early;

    let asked: Asked | undefined;
    try {
      await addPieces(write, draft.id, stdin);
      asked = await write(async (query) => (await insteadOf(query, draft, maxOpen)) ?? create(query, draft, masked));
      return asked;
    } finally {
      if (typeof asked !== 'object' || !asked.created) await giveUp(draft.id);
    }
  };
}

/** `Store.keep`, in as many transactions. `tidy` removes what a failure leaves. */
export function keeping({ write, room, sweep }: Database, onDrop: () => void): Store['keep'] {
  return async (content, maxBytes, now) => {
    const { bytes } = content;
    const isLong = bytes.length > inputs.FIRST_BYTES;
    if (isLong) await sweep();
    const { pieces, dropped } = await write((query) => kept.begin(query, content, maxBytes, now, room));
    if (dropped > 0) onDrop();
    if (pieces === undefined || !isLong) return pieces !== undefined;
    await addPieces(write, pieces, bytes);
    const isKept = await write((query) => kept.finish(query, content));
    if (!isKept) onDrop();
    return isKept;
  };
}
