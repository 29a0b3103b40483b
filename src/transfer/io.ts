import { Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import type { ClientStreams, Program } from '../model/program.ts';
import type { RunResult } from '../model/run-result.ts';
import { ByteReader, send } from './bytes.ts';
import type { ProgramChoice, StartProgram } from './programs.ts';

/** The client's streams and the programs of one transfer. */
export class TransferIo {
  readonly input: ByteReader;
  readonly output: Writable;
  /** The transfer's own program has been started, so files may have changed. */
  started = false;
  readonly #client: ClientStreams;
  readonly #start: StartProgram;
  readonly #programs: { readonly program: Program; readonly errors: Promise<void> }[] = [];
  readonly #errorReaders = new Map<Program, ByteReader>();
  #stdoutBytes = 0;
  #stderrBytes = 0;

  constructor(client: ClientStreams, start: StartProgram) {
    this.#client = client;
    this.#start = start;
    this.input = new ByteReader(client.stdin);
    this.output = new Writable({
      write: (chunk: Buffer, _, done) => {
        this.#stdoutBytes += chunk.length;
        void send(client.stdout, chunk).then(() => {
          done();
        });
      },
    });
  }

  /** Starts the transfer's own program, whose stderr goes to the client, and to `watcher`. */
  async start(choice: ProgramChoice, watcher?: ByteReader['watcher']): Promise<Program> {
    const program = await this.#start(choice);
    const errors = new ByteReader(program.stderr);
    errors.watcher = watcher;
    this.#errorReaders.set(program, errors);
    this.started = true;
    const passed = errors.passRest(this.#client.stderr).then(() => void (this.#stderrBytes += errors.count));
    this.#programs.push({ program, errors: passed });
    return program;
  }

  /** Throws away whatever the program says from now on. */
  silence(program: Program): void {
    this.#errorReaders.get(program)?.close();
    program.stderr.resume();
    program.stdout.resume();
  }

  /** An SFTP server for look-ups, of which the client sees nothing. */
  async startHelper(): Promise<Program> {
    const program = await this.#start({ kind: 'sftp' });
    program.stderr.resume();
    this.#programs.push({ program, errors: Promise.resolve() });
    return program;
  }

  /** Stops what is still running, and returns when the client has been handed all its output. */
  async close(): Promise<RunResult['bytes']> {
    this.input.close();
    for (const { program } of this.#programs) {
      program.stop();
      program.stdout.removeAllListeners('data').resume();
    }
    await Promise.all(this.#programs.map(({ errors }) => errors));
    await finished(this.output.end());
    return { stdinBytes: this.input.count, stdoutBytes: this.#stdoutBytes, stderrBytes: this.#stderrBytes };
  }
}
