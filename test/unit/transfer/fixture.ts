import { PassThrough } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import type { FileOperation } from '../../../src/audit/record.ts';
import type { RunResult } from '../../../src/model/run-result.ts';
import type { Reason } from '../../../src/model/reasons.ts';
import type { FileScope } from '../../../src/policy/file-scope.ts';
import { transferRequest } from '../../../src/judge/transfer.ts';
import { PermitCopy } from '../../../src/gate/permit-copy.ts';
import type { Program } from '../../../src/model/program.ts';
import { actionFor, type ProgramChoice } from '../../../src/transfer/programs.ts';
import { runTransfer } from '../../../src/transfer/transfer.ts';
import type { ServerCall } from '../../../src/ssh/argv/server-call.ts';
import { HOME, TableServer, type Files, type Quirk } from './table-server.ts';

/*
 * A transfer in this process. No program runs and no disk is reached, so even a broken filter can do no harm. What scp
 * and rsync say is scripted, as strings of one byte to a character.
 */

/** The areas are named for what may be done in them. */
export function scopeAt(home: string): FileScope {
  const areas = (...names: string[]): string[] => names.map((name) => `${home}/${name}`);
  const read = areas('all/**', 'keep/**', 'ro/**', 'logs/*.log');
  return {
    within: [{ read, write: areas('all/**', 'keep/**', 'drop/**'), delete: areas('all/**', 'drop/**') }],
    deny: ['**/.env', ...areas('all/app/secret/**')].map((text) => ({ text, rule: 'files' })),
    own: areas('all/own/policy'),
  };
}

/** No rule states `files`. */
export const FREE: FileScope = { within: [], deny: [], own: [`${HOME}/all/own/policy`] };
export const EVERYWHERE: FileScope = { ...FREE, within: [{ read: ['/**'], write: ['/**'], delete: ['/**'] }] };

export const BASE_FILES: Files = {
  ...{ 'all/a': 'a', 'keep/a': 'kept', 'ro/a': 'readable', 'drop/a': 'dropped', 'out/secret': 'secret' },
  'all/exit': '-> /h/out',
};

/* Reasons, as `told` puts them. */
export const outside = (access: string, path: string): string =>
  `no files.${access} entry covers ${path} (file-denied)`;
export const dotEnv = (path: string): string => `${path} matches the files.deny entry "**/.env" (file-denied)`;
export const denied = (message: string): string => `${message} (transfer-denied)`;
export const noWay = (path: string): string => denied(`the way to ${path} cannot be followed`);
export const OWN = "/h/all/own/policy is one of the gateway's own files (file-protected)";
export const PINNED = "/h/all/own holds one of the gateway's own files (file-protected)";

/** Without the advice that only lists the policy's entries. */
export function told({ message, code, try: instead = 'a path within' }: Reason): string {
  return `${message} (${code})${instead.startsWith('a path within') ? '' : ` try: ${instead}`}`;
}

/** `operation path other size`, and `: reason` for a refusal or ` failed: error`. */
function line({ operation, path, otherPath, size, decision, error, reasons = [] }: FileOperation): string {
  const what = [operation, path, otherPath, size].filter((part) => part !== undefined).join(' ');
  return {
    allow: error === undefined ? what : `${what} failed: ${error}`,
    deny: `${what}: ${reasons.map(told).join()}`,
  }[decision];
}

export function outcomeOf(ending: RunResult): string {
  if (ending.kind !== 'failure') return ending.kind === 'exit' ? `exit ${ending.code}` : ending.signal;
  return `${ending.code}${ending.started ? ' after starting' : ''}: ${told(ending.reason)}`;
}

/** Nothing here waits for a clock or a process, so what has not happened after many turns never will. */
export async function soon<T>(work: Promise<T>): Promise<T> {
  const state = { settled: false };
  const settle = (): void => void (state.settled = true);
  work.then(settle, settle);
  for (let turns = 0; !state.settled; turns++) {
    if (turns > 100) throw new Error('It is stuck');
    await setImmediate();
  }
  return work;
}

function callOf(command: string): ServerCall {
  const { call = 'not a transfer' } = transferRequest({ kind: 'exec', command }) ?? {};
  if (typeof call === 'string') throw new Error(call);
  return call;
}

function permitFor(command: string, { scope = scopeAt(HOME), room = Infinity, agent }: Setting) {
  const records: string[] = [];
  const request = { id: '1', pty: false, env: {}, caller: agent === undefined ? undefined : { agent } };
  const plan = { action: { kind: 'exec', command }, transfer: { call: callOf(command), scope } };
  const permit = new PermitCopy(JSON.stringify({ request, policy: {}, plan }), (operation) => {
    if (records.length >= room) return { code: 'audit-failed', message: 'the log is full' };
    records.push(line(operation));
    return undefined;
  });
  return { permit, records };
}

export function collector(): { stream: PassThrough; text: () => string } {
  const chunks: Buffer[] = [];
  const stream = new PassThrough().on('data', (chunk: Buffer) => chunks.push(chunk));
  return { stream, text: () => Buffer.concat(chunks).toString('latin1') };
}

/** What a program on the target says. It exits when its input ends, unless a signal has ended it already. */
export interface Script {
  readonly says: string;
  readonly stderr?: string;
  readonly ending?: RunResult;
}

function scripted({ says, stderr = '', ending = { kind: 'exit', code: 0 } }: Script) {
  const input = collector();
  const program: Program = {
    stdin: input.stream,
    stdout: new PassThrough().end(says, 'latin1'),
    stderr: new PassThrough().end(stderr),
    ended: new Promise((resolve) => {
      if (ending.kind !== 'exit') resolve(ending);
      input.stream.once('finish', () => {
        resolve(ending);
      });
    }),
    stop: () => void input.stream.end(),
  };
  return { program, heard: input.text };
}

export interface Setting {
  /** Besides BASE_FILES. */
  readonly files?: Files;
  readonly scope?: FileScope;
  /** How many records the log can still take. */
  readonly room?: number;
  readonly agent?: string;
  /** The transfer inflates data, which takes another thread and so any number of turns. */
  readonly inflates?: boolean;
  readonly quirk?: Quirk;
  /** In place of the table's server. */
  readonly sftp?: () => Program;
}

/** Starts a transfer. Each program that it starts, besides SFTP, follows the next script. */
export function begin(command: string, setting: Setting = {}, scripts: readonly Script[] = []) {
  const { permit, records } = permitFor(command, setting);
  const server = new TableServer({ ...BASE_FILES, ...setting.files }, setting.quirk);
  const runs: { command: string; heard: () => string }[] = [];
  const [stdin, stdout, stderr] = [new PassThrough(), new PassThrough(), collector()];
  const start = (choice: ProgramChoice): Program => {
    const action = actionFor(permit.plan, choice);
    if (action.kind === 'subsystem' && action.name === 'sftp') return setting.sftp?.() ?? server;
    const script = scripts[runs.length];
    if (action.kind !== 'exec' || !script) throw new Error(`nothing is scripted for ${JSON.stringify(action)}`);
    const { program, heard } = scripted(script);
    runs.push({ command: action.command, heard });
    return program;
  };
  const ending = runTransfer(permit, { stdin, stdout, stderr: stderr.stream }, (choice) =>
    Promise.resolve(choice).then(start),
  );
  return { stdin, stdout, stderr: stderr.text, ending, records, runs, server };
}

/** A whole transfer, in which the client says `client` and then leaves. */
export async function play(command: string, client: string, target: string | readonly Script[], setting?: Setting) {
  const transfer = begin(command, setting, typeof target === 'string' ? [{ says: target }] : target);
  const output = collector();
  transfer.stdout.pipe(output.stream);
  transfer.stdin.end(client, 'latin1');
  const ending = await (setting?.inflates ? transfer.ending : soon(transfer.ending));
  return {
    outcome: outcomeOf(ending),
    records: transfer.records,
    commands: transfer.runs.map((run) => run.command),
    toTarget: transfer.runs.map(({ heard }) => heard()).join('|'),
    toClient: output.text(),
    stderr: transfer.stderr(),
    bytes: ending.bytes,
  };
}
