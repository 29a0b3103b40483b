import { closeSync, constants, mkdirSync, openSync, readFileSync, writeSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Policy } from '../policy/policy.ts';

/**
 * With each time that the clock shows, this long before it has passed for good. What is earlier has passed only as long
 * as the clock says so. That is how a clock that was far ahead can be corrected.
 */
const BEHIND_MS = 12 * 60 * 60 * 1000;

const MAX_SPANS = 12;

/** One sector, written in place: a crash cannot tear it, and a full disk does not stop it. */
const FILE_BYTES = 512;

type Span = readonly [from: number, to: number];

function isSpan(value: unknown): value is Span {
  return Array.isArray(value) && value.length === 2 && value.every(Number.isFinite);
}

/** Without a file that can be read, the clock alone decides, as it does at the first start. */
function readSpans(file: string | undefined): Span[] {
  try {
    const spans: unknown = file === undefined ? [] : JSON.parse(readFileSync(file, 'utf8'));
    return Array.isArray(spans) ? spans.filter(isSpan) : [];
  } catch {
    return [];
  }
}

/** The times that this gateway has seen pass. An agent or a certificate that expired at one of them stays expired. */
export class Past {
  readonly #file: string | undefined;
  readonly #clock: () => number;
  /** The one that was extended last is at the end. */
  #spans: Span[];
  #saved: readonly Span[];

  constructor(file: string | undefined, clock: () => number) {
    this.#file = file;
    this.#clock = clock;
    this.#saved = this.#spans = readSpans(file);
  }

  /** Reads the clock. The result is for `identifyByKey`. */
  present(): { readonly now: Date; readonly hasPassed: (time: number) => boolean } {
    const now = this.#clock();
    const joins = ([from, to]: Span): boolean => from <= now && to >= now - BEHIND_MS;
    const ends = [now - BEHIND_MS, now, ...this.#spans.filter(joins).flat()];
    const others = this.#spans.filter((span) => !joins(span)).slice(1 - MAX_SPANS);
    this.#spans = [...others, [Math.min(...ends), Math.max(...ends)]];
    return { now: new Date(now), hasPassed: (time) => this.#hasPassed(time, now) };
  }

  /** Called every second. Under a policy by which nobody can expire, it writes nothing. */
  tick({ agents, trustedUserCAs }: Pick<Policy, 'agents' | 'trustedUserCAs'>): void {
    this.present();
    if (trustedUserCAs.length > 0 || [...agents.values()].some(({ expires }) => expires)) this.#save();
  }

  #save(): void {
    if (this.#file === undefined) return;
    try {
      mkdirSync(dirname(this.#file), { recursive: true, mode: 0o700 });
      const fd = openSync(this.#file, constants.O_WRONLY | constants.O_CREAT, 0o600);
      try {
        writeSync(fd, JSON.stringify(this.#spans).padEnd(FILE_BYTES), 0);
        this.#saved = this.#spans;
      } finally {
        closeSync(fd);
      }
    } catch {
      // The times are still remembered while this process lasts, and the next tick tries again.
    }
  }

  #hasPassed(time: number, now: number): boolean {
    const covers = ([from, to]: Span): boolean => from <= time && time <= to;
    if (!this.#spans.some(covers)) return time <= now;
    // Somebody is about to be refused for it.
    if (!this.#saved.some(covers)) this.#save();
    return true;
  }
}
