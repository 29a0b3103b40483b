import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, readFileSync } from 'node:fs';
import type { PermitTerms } from '../gate/permit-terms.ts';
import type { Program } from '../model/program.ts';
import { Refusal } from '../model/reasons.ts';
import type { RunResult } from '../model/run-result.ts';
import { messageOf } from '../model/text.ts';
import type { ProgramChoice } from '../transfer/programs.ts';
import { runTransfer } from '../transfer/transfer.ts';
import type { Launch } from './launch.ts';
import { localLaunch } from './local.ts';
import { openScratchFile } from './scratch.ts';
import type { Client } from './stdio-client.ts';
import { stopLocal, STOPPED } from './stop-local.ts';
import { failureInLog } from './system-ssh-log.ts';
import { systemSshLaunch } from './system-ssh.ts';

/** Between SIGTERM and SIGKILL. */
const GRACE_MS = 2000;

const ignore = (): void => undefined;

interface LocalProgram extends Program {
  /** The id of the process, and of the session that it leads, until its streams have closed. */
  pid(): number | undefined;
}

async function startProcess({ program, argv0, args, env }: Launch): Promise<LocalProgram> {
  // A process group of its own, since a shell may stand between us and the program, and rsync forks.
  const child = spawn(program, args, { argv0, env, detached: true });
  await once(child, 'spawn').catch((error: unknown) => {
    throw new Refusal('target-unreachable', `cannot start ${program}: ${messageOf(error)}`);
  });
  const { stdin, stdout, stderr, pid } = child;
  for (const stream of [stdin, stdout, stderr]) stream.on('error', ignore);
  let open = true;
  child.once('close', () => (open = false));
  const signal = (name: NodeJS.Signals): void => {
    try {
      if (open && pid !== undefined) process.kill(-pid, name);
    } catch {
      // It has just ended.
    }
  };
  const ended = new Promise<RunResult>((resolve) => {
    child.once('exit', (code, name) => {
      resolve(name ? { kind: 'signal', signal: name } : { kind: 'exit', code: code ?? 0 });
    });
  });
  const stop = (): void => {
    signal('SIGTERM');
    setTimeout(signal, GRACE_MS, 'SIGKILL').unref();
  };
  return { stdin, stdout, stderr, ended, stop, pid: () => (open ? pid : undefined) };
}

async function startProgram(permit: PermitTerms, choice: ProgramChoice): Promise<LocalProgram> {
  const { place } = permit.plan;
  if (place.kind === 'local') return startProcess(localLaunch(permit, choice));
  const log = openScratchFile();
  const program = await startProcess(systemSshLaunch(permit, log, choice));
  const ended = program.ended.then((result) => {
    const failed = result.kind === 'exit' && result.code === 255 && failureInLog(readFileSync(log, 'utf8'), place);
    closeSync(log);
    return failed || result;
  });
  return { ...program, ended };
}

/** Carries out a transfer on this process's own standard streams. */
export async function transferOnStdio(permit: PermitTerms, client: Client): Promise<RunResult> {
  const { stdin, stdout, stderr } = process;
  for (const stream of [stdin, stdout, stderr]) stream.on('error', ignore);
  const programs: LocalProgram[] = [];
  const state = { clientGone: false };
  const hangUp = (): void => {
    state.clientGone = true;
    stdin.destroy();
    for (const program of programs) program.stop();
  };
  void client.gone.then(hangUp);
  let stopping: Promise<RunResult> | undefined;
  const stopped = client.stopped?.then(() => {
    stopping = stopLocal(() => programs.flatMap((program) => program.pid() ?? [])).then((stop) => ({
      ...STOPPED,
      stop,
    }));
    hangUp();
    return stopping;
  });
  // Listening for SIGUSR1 also keeps Node from opening its debugger.
  for (const signal of ['SIGHUP', 'SIGINT', 'SIGTERM', 'SIGUSR1']) process.on(signal, hangUp);

  const transfer = runTransfer(permit, { stdin, stdout, stderr }, async (choice) => {
    const program = await startProgram(permit, choice);
    programs.push(program);
    if (state.clientGone) program.stop();
    return program;
  });
  const result = await Promise.race([transfer, stopped ?? transfer]);
  stdin.destroy();
  return { ...(await (stopping ?? result)), ...state };
}
