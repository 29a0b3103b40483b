import { MemoryUsage } from '../model/memory-usage.ts';
import { Refusal } from '../model/reasons.ts';

/** The memory that may be taken for one agent, and in the whole process. */
interface Share {
  readonly agentMib: number;
  readonly processMib: number;
}

const FOR_LISTS: Share = { agentMib: 256, processMib: 512 };
/** For uploads and stdin that are held back. What finds no room is passed on as it comes, so nothing is refused. */
const FOR_HELD_INPUT: Share = { agentMib: 64, processMib: 192 };
const MIB = 1024 * 1024;

/** What an entry takes besides its name, with the record that is made of it. */
const ENTRY_BYTES = 400;

const OF_PROCESS = new MemoryUsage();
/** Apart from the memory for lists, which held input would otherwise use up. */
export const OF_HELD_INPUT = new MemoryUsage();

function exhausted(whose: string, mebibytes: number): Refusal {
  return new Refusal('limit-exceeded', `the file lists of ${whose} would take more than ${mebibytes} MiB`, {
    try: 'do it in parts, or when other transfers have ended',
  });
}

/** One list's or one input's part of that memory. Release each reservation in a `finally`. */
export class MemoryReservation {
  readonly #agent: string;
  readonly #usage: MemoryUsage;
  readonly #share: Share;
  #bytes = 0;

  constructor(agent: string, usage = OF_PROCESS, share = FOR_LISTS) {
    this.#agent = agent;
    this.#usage = usage;
    this.#share = share;
  }

  hasRoom(bytes: number): boolean {
    const { agentMib, processMib } = this.#share;
    return this.#usage.of(this.#agent) + bytes <= agentMib * MIB && this.#usage.total + bytes <= processMib * MIB;
  }

  add(bytes: number): void {
    const { agentMib, processMib } = this.#share;
    if (this.#usage.of(this.#agent) + bytes > agentMib * MIB) throw exhausted('this agent', agentMib);
    if (this.#usage.total + bytes > processMib * MIB) throw exhausted('all agents', processMib);
    this.#usage.add(this.#agent, bytes);
    this.#bytes += bytes;
  }

  addEntry(textBytes: number): void {
    this.add(ENTRY_BYTES + textBytes);
  }

  release(): void {
    this.#usage.add(this.#agent, -this.#bytes);
    this.#bytes = 0;
  }
}

export function heldInputMemory(agent: string, usage = OF_HELD_INPUT): MemoryReservation {
  return new MemoryReservation(agent, usage, FOR_HELD_INPUT);
}
