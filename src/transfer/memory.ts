import { MemoryUsage } from '../model/memory-usage.ts';
import { Refusal } from '../model/reasons.ts';

/** The memory that lists of names may take, for one agent and for the whole process. Held uploads get as much again. */
const AGENT_MIB = 256;
const PROCESS_MIB = 512;
const MIB = 1024 * 1024;

/** What an entry takes besides its name, with the record that is made of it. */
const ENTRY_BYTES = 400;

const OF_PROCESS = new MemoryUsage();
/** For uploads and stdin that are held back. Apart from the memory for lists, which they would otherwise use up. */
export const OF_HELD_INPUT = new MemoryUsage();

function exhausted(whose: string, mebibytes: number): Refusal {
  return new Refusal('limit-exceeded', `the file lists of ${whose} would take more than ${mebibytes} MiB`, {
    try: 'do it in parts, or when other transfers have ended',
  });
}

/** One list's part of that memory. Release each reservation in a `finally`. */
export class MemoryReservation {
  readonly #agent: string;
  readonly #usage: MemoryUsage;
  #bytes = 0;

  constructor(agent: string, usage = OF_PROCESS) {
    this.#agent = agent;
    this.#usage = usage;
  }

  hasRoom(bytes: number): boolean {
    return this.#usage.of(this.#agent) + bytes <= AGENT_MIB * MIB && this.#usage.total + bytes <= PROCESS_MIB * MIB;
  }

  add(bytes: number): void {
    if (this.#usage.of(this.#agent) + bytes > AGENT_MIB * MIB) throw exhausted('this agent', AGENT_MIB);
    if (this.#usage.total + bytes > PROCESS_MIB * MIB) throw exhausted('all agents', PROCESS_MIB);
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
