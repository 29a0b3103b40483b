import type { Readable } from 'node:stream';
import type { Redaction } from '../gate/redaction.ts';
import { markerFor } from '../secrets/marker.ts';
import { Redactor } from '../secrets/redactor.ts';
import { paced } from './paced.ts';

/** How long an unfinished line, such as a prompt, waits for its end. */
const IDLE_MS = 100;

export function markerOf(secret: Buffer, key: Buffer): string {
  // Loaded only here, since most commands print no secret and an import would slow every start.
  return markerFor(process.getBuiltinModule('node:crypto').createHmac('sha256', key).update(secret).digest('hex'));
}

/** Gives `emit` what a redactor releases, also when the output pauses in the middle of a line. */
export class LiveRedactor {
  readonly #redactor: Redactor;
  readonly #emit: (bytes: Buffer) => void;
  #timer: NodeJS.Timeout | undefined;

  constructor(redactor: Redactor, emit: (bytes: Buffer) => void) {
    this.#redactor = redactor;
    this.#emit = emit;
  }

  write(chunk: Buffer): void {
    this.#release(this.#redactor.write(chunk));
    if (!this.#redactor.holding) return;
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.#release(this.#redactor.idle());
    }, IDLE_MS).unref();
  }

  end(): void {
    this.#stopTimer();
    this.#release(this.#redactor.end());
  }

  #release(bytes: Buffer): void {
    if (bytes.length === 0) return;
    this.#stopTimer();
    this.#emit(bytes);
  }

  #stopTimer(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }
}

/** Redacts the outputs of one command, and counts the markers. */
export class RedactedOutput {
  count = 0;
  readonly #redaction: Redaction;
  readonly #say: (text: string) => void;

  /** `say` writes to the client's stderr. */
  constructor(redaction: Redaction, say: (text: string) => void) {
    this.#redaction = redaction;
    this.#say = say;
  }

  /** `agent` is needed where one process serves several. */
  of(output: Readable, agent = ''): Readable {
    const live = new LiveRedactor(new Redactor(this.#replace), (bytes) => redacted.push(bytes));
    const redacted = paced(agent, output, live.write.bind(live), live.end.bind(live));
    return redacted;
  }

  readonly #replace = (secret: Buffer): string => {
    // The notice comes with the first marker, since `tail -f` has no end at which to give it.
    if (this.count++ === 0) this.#say(this.#redaction.notice);
    return markerOf(secret, this.#redaction.key);
  };
}
