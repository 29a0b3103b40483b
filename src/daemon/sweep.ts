import { existsSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { UsageError } from '../model/arguments.ts';

/*
 * The unit's ExecStopPost. With KillMode=process, which lets a service drain through a restart, systemd ends only the
 * main process. This does for the unit's other processes what KillMode=mixed would do.
 */

const POLL_MS = 100;
/** Where the hierarchy that systemd uses is mounted, and the start of its line in /proc/self/cgroup. */
const HIERARCHIES = [
  ['/sys/fs/cgroup', '0::'],
  ['/sys/fs/cgroup/unified', '0::'],
  ['/sys/fs/cgroup/systemd', ':name=systemd:'],
] as const;

export interface UnitProcess {
  readonly pid: number;
  readonly parent: number;
  readonly isService: boolean;
}

/** The list of the unit's processes. Throws anywhere but in that unit, where the list would be of other programs. */
function processList(unit: string): string {
  const lines = readFileSync('/proc/self/cgroup', 'utf8').split('\n');
  for (const [mount, mark] of HIERARCHIES) {
    const group = lines.find((line) => line.includes(`${mark}/`))?.split(mark)[1] ?? '';
    const list = `${mount}${group}/cgroup.procs`;
    if (basename(group) === unit && existsSync(list)) return list;
  }
  throw new UsageError(`this process is not in the unit ${unit}`);
}

function readProcess(pid: number): UnitProcess {
  try {
    const parent = Number(/^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]);
    return { pid, parent, isService: readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes('\0serve\0--config') };
  } catch {
    // It has just ended, or ProtectProc hides it, as it does an ssh-agent. Neither is a service.
    return { pid, parent: 0, isService: false };
  }
}

function processesIn(list: string): UnitProcess[] {
  const pids = readFileSync(list, 'utf8').split('\n').map(Number);
  return pids.filter((pid) => pid > 0 && pid !== process.pid).map(readProcess);
}

/** The processes that are neither a service nor started by one that still runs. */
export function orphansOf(processes: readonly UnitProcess[]): UnitProcess[] {
  const kept = new Set(processes.filter(({ isService }) => isService).map(({ pid }) => pid));
  // A set's iterator also visits what is added meanwhile.
  for (const keeper of kept) for (const { pid, parent } of processes) if (parent === keeper) kept.add(pid);
  return processes.filter(({ pid }) => !kept.has(pid));
}

/** Repeats, since a process can start another before it dies. */
async function killAll(find: () => readonly UnitProcess[]): Promise<void> {
  for (let round = 0, found = find(); found.length > 0 && round < 20; round++, found = find()) {
    for (const { pid } of found) {
      try {
        process.kill(pid, 'SIGKILL');
      } catch {
        // It has just ended.
      }
    }
    await sleep(POLL_MS);
  }
}

/** `result` and `status` are systemd's SERVICE_RESULT and EXIT_STATUS. */
export async function sweep(unit: string, result: string, status: string | undefined): Promise<void> {
  const list = processList(unit);
  const all = (): UnitProcess[] => processesIn(list);
  // A restart. The successor must not wait.
  if (status === 'USR2') return;
  if (result === 'timeout') return killAll(all);
  // A crash. A predecessor that still drains ends by itself, and must not delay the new start.
  if (result !== 'success' || status === 'HUP') return killAll(() => orphansOf(all()));
  // A stop. systemd sends SIGTERM when this wait has lasted for TimeoutStopSec.
  const timeout = new AbortController();
  process.on('SIGTERM', () => {
    timeout.abort();
  });
  while (!timeout.signal.aborted && all().some(({ isService }) => isService)) await sleep(POLL_MS);
  return killAll(all);
}
