import { userInfo } from 'node:os';
import { LATE_INPUT } from '../../gate/incoming-request.ts';
import { EXIT } from '../../model/exit.ts';
import type { Reason } from '../../model/reasons.ts';
import { formatAnswer, formatFailure } from '../../model/report.ts';
import type { RunResult } from '../../model/run-result.ts';
import { messageOf } from '../../model/text.ts';
import { canReadAny } from '../../run/credentials.ts';
import { stdinOf } from '../../run/streams.ts';
import { stdinIsTerminal } from '../../run/terminal.ts';
import { conclude } from '../force/conclude.ts';
import { watchClient } from '../force/hangup.ts';
import {
  agentReason,
  authenticatedKeys,
  clientAddress,
  clientVariables,
  serverAddress,
  reachedAddress,
  requestedAction,
} from '../force/session.ts';
import { writeStderr, writeStdout } from '../force/streams.ts';
import { LocalStdin } from './local-stdin.ts';
import { PROTOCOL, type Arrive, type Exit, type FromService } from './messages.ts';
import { ServiceClient, type ServiceEvents } from './service-client.ts';

type Permit = Parameters<ServiceEvents['permit']>[0];

/** Serves the one SSH session that this process was started for, through the service. */
export function wrap(socket: string, agent: string | undefined): Promise<number> {
  return new Wrapper(socket, agent).serve();
}

function executor(): Promise<typeof import('../../run/execute.ts')> {
  return import('../../run/execute.ts');
}

/** For work that may last. Without a listener, SIGUSR1 would open Node's debugger. */
function keepDebuggerShut(): void {
  if (process.listenerCount('SIGUSR1') === 0) process.on('SIGUSR1', () => undefined);
}

const NOT_STARTED: RunResult = {
  kind: 'failure',
  code: EXIT.denied,
  reason: { code: 'session-ended', message: 'the session was over before the command could start' },
  started: false,
};

class Wrapper {
  readonly #serviceClient: ServiceClient;
  readonly #agent: string | undefined;
  readonly #client = { hasTerminal: stdinIsTerminal(), ...watchClient() };
  /** By id. */
  readonly #jobs = new Map<number, AbortController>();
  #input: LocalStdin | undefined;
  #permit: Permit | undefined;
  /** How the session ends, where that is not up to the command. */
  #exit: Exit | undefined;
  #loss: Reason | undefined;
  #isStopped = false;
  #inputCameLate = false;
  /** Called when there is a permit, and when there is cause to stop. */
  #wake: () => void = () => undefined;

  constructor(socket: string, agent: string | undefined) {
    this.#agent = agent;
    this.#serviceClient = new ServiceClient(socket, {
      message: (message) => {
        this.#receive(message);
      },
      permit: (permit) => {
        this.#permit = permit;
        this.#wake();
      },
      lost: (reason) => {
        this.#lose(reason);
      },
    });
    // Before anything has been written, this means that the client has gone, and nothing should be spent on it.
    void this.#client.unread.then(() => {
      if (!this.#permit) this.#end({ type: 'exit', status: EXIT.unreachable });
    });
  }

  async serve(): Promise<number> {
    await new Promise<void>((resolve) => (this.#wake = resolve));
    const permit = this.#permit;
    const result = permit && !this.#exit ? await this.#run(permit) : undefined;
    const wasCutOff = this.#exit !== undefined;
    const unrecorded = result && !wasCutOff ? await this.#serviceClient.finish(result) : undefined;
    const loss = this.#loss;
    // A service that is lost after the command's own end changes nothing of that end.
    if (permit && result && !wasCutOff && (loss ? !this.#isStopped : !this.#exit))
      return conclude({
        kind: 'ended',
        requestId: permit.request.id,
        result,
        unrecorded,
        guidance: permit.guidance,
        refusedFile: permit.refusedFile,
      });
    const exit = loss ? this.#exitAfterLoss(loss, result) : this.#exit;
    await writeStdout(exit?.stdout ?? '');
    await writeStderr(exit?.stderr ?? '');
    return exit?.status ?? EXIT.unreachable;
  }

  async #run(permit: Permit): Promise<RunResult> {
    if (this.#isStopped) return NOT_STARTED;
    const late = { kind: 'failure', code: EXIT.denied, reason: LATE_INPUT } as const;
    const silent = stdinOf(permit).kind === 'silent' ? this.#input : undefined;
    if (silent?.hasBegun) return { ...late, started: false };
    const stopped = new Promise<void>((resolve) => (this.#wake = resolve));
    void silent?.begun.then(() => {
      this.#inputCameLate = true;
      this.#wake();
    });
    const { execute } = await executor();
    const ending = await execute(permit, { ...this.#client, stopped, inputEnded: silent?.ended });
    return this.#inputCameLate
      ? { ...late, reason: permit.lateInput ?? LATE_INPUT, started: true, stop: ending.stop }
      : ending;
  }

  #receive(message: Parameters<ServiceEvents['message']>[0]): void {
    const serviceClient = this.#serviceClient;
    switch (message.type) {
      case 'hello':
        if (message.protocol === PROTOCOL) serviceClient.send(this.#incoming(message.keyFiles));
        else serviceClient.fail('it is of another version, and needs a restart');
        // Loaded while the service judges and waits for its disk.
        void executor();
        return;
      case 'say':
        void writeStderr(message.text);
        return;
      case 'watch':
        this.#watch();
        return;
      case 'read':
        this.#watch().send(message.limit);
        return;
      case 'listen':
        void this.#listen();
        return;
      case 'job':
        void this.#doJob(message);
        return;
      case 'job-stop':
        this.#jobs.get(message.id)?.abort();
        return;
      case 'stop':
        this.#isStopped = true;
        this.#wake();
        return;
      case 'exit':
        this.#end(message);
        return;
      default:
        serviceClient.fail('something else answers there');
    }
  }

  async #listen(): Promise<void> {
    const { firstSftpPaths } = await import('../../transfer/sftp-intent.ts');
    for (const stream of [process.stdin, process.stdout]) stream.on('error', () => undefined);
    this.#serviceClient.send({ type: 'input-paths', paths: await firstSftpPaths(process.stdin, process.stdout) });
  }

  async #doJob(message: FromService & { type: 'job' }): Promise<void> {
    const ending = new AbortController();
    this.#jobs.set(message.id, ending);
    keepDebuggerShut();
    const { doJob } = await import('./local-job.ts');
    await doJob(message, this.#serviceClient.send.bind(this.#serviceClient), ending.signal);
    this.#jobs.delete(message.id);
  }

  #watch(): LocalStdin {
    keepDebuggerShut();
    return (this.#input ??= new LocalStdin(this.#serviceClient, this.#client));
  }

  /** Without the service nothing could revoke a command or record its end, so the command ends too. */
  #lose(reason: Reason): void {
    this.#loss = reason;
    this.#end({ type: 'exit', status: EXIT.unreachable });
  }

  #exitAfterLoss(reason: Reason, result: RunResult | undefined): Exit {
    const stderr = this.#permit
      ? formatFailure({ reason, started: true, stop: result?.stop }, this.#permit.request.id, this.#permit.guidance)
      : formatAnswer([reason], { gateway: reachedAddress() }, 'failed, nothing ran');
    return { type: 'exit', status: EXIT.unreachable, stderr };
  }

  #end(exit: Exit): void {
    this.#exit ??= exit;
    for (const job of this.#jobs.values()) job.abort();
    this.#serviceClient.close();
    this.#wake();
  }

  #incoming(keyFiles: readonly string[]): Arrive {
    const action = requestedAction();
    const authFile = process.env.SSH_USER_AUTH || undefined;
    return {
      type: 'arrive',
      action: action.kind === 'exec' ? { kind: 'exec', command: action.command.toString('base64') } : action,
      account: userInfo().username,
      holdsKeys: canReadAny(keyFiles),
      pty: this.#client.hasTerminal,
      env: clientVariables(),
      agentReason: agentReason(),
      source: clientAddress(),
      reached: serverAddress(),
      authFile,
      ...keysIn(authFile),
      agent: this.#agent,
    };
  }
}

function keysIn(authFile: string | undefined): Pick<Arrive, 'keys' | 'keysProblem'> {
  try {
    return { keys: authFile ? authenticatedKeys(authFile).map((key) => key.toString('base64')) : [] };
  } catch (error) {
    return { keys: [], keysProblem: messageOf(error) };
  }
}
