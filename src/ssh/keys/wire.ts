/** Thrown for bytes that are not the SSH structure they claim to be. The message completes "the key ...". */
export class WireError extends Error {}

// A byte order mark is kept: dropping it would make two different names equal.
const UTF8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

/** A cursor over the data types of RFC 4251, section 5. */
export class WireReader {
  readonly #bytes: Buffer;
  #offset = 0;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
  }

  get offset(): number {
    return this.#offset;
  }

  get done(): boolean {
    return this.#offset === this.#bytes.length;
  }

  take(length: number): Buffer {
    if (length > this.#bytes.length - this.#offset) throw new WireError('is truncated');
    this.#offset += length;
    return this.#bytes.subarray(this.#offset - length, this.#offset);
  }

  uint32(): number {
    return this.take(4).readUInt32BE();
  }

  uint64(): bigint {
    return this.take(8).readBigUInt64BE();
  }

  string(): Buffer {
    return this.take(this.uint32());
  }

  text(): string {
    const bytes = this.string();
    if (bytes.includes(0)) throw new WireError('has a NUL byte in a name');
    try {
      return UTF8.decode(bytes);
    } catch {
      throw new WireError('has a name that is not UTF-8');
    }
  }

  /** A positive mpint, without its sign byte. Only the shortest spelling is taken, so that equal keys have equal bytes. */
  magnitude(): Buffer {
    const bytes = this.string();
    const padded = bytes[0] === 0;
    const digits = padded ? bytes.subarray(1) : bytes;
    const first = digits[0];
    if (first === undefined || first >= 0x80 !== padded) throw new WireError('has a malformed number');
    return digits;
  }

  end(): void {
    if (!this.done) throw new WireError('has extra bytes at its end');
  }
}

export function wireString(value: Buffer | string): Buffer {
  const bytes = Buffer.from(value);
  const length = Buffer.alloc(4);
  length.writeUInt32BE(bytes.length);
  return Buffer.concat([length, bytes]);
}
