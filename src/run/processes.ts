import { readdirSync, readFileSync, readlinkSync } from 'node:fs';

/* Linux's /proc. A process can end between any two reads, and one that sudo started cannot be read or signalled. */

function attempt<T>(step: () => T): T | undefined {
  try {
    return step();
  } catch {
    return undefined;
  }
}

interface Standing {
  readonly parent: number;
  readonly group: number;
  readonly session: number;
}

/** The ids of all processes other than this one and its parent. */
function otherProcesses(): number[] {
  const spared = [process.pid, process.ppid];
  return (attempt(() => readdirSync('/proc')) ?? []).map(Number).filter((pid) => pid > 0 && !spared.includes(pid));
}

/** The live processes of a session, other than this one and its parent. `fromPid` saves reading those with lower ids. */
export function sessionMembers(session: number, fromPid = 0): number[] {
  return otherProcesses().filter((pid) => pid >= fromPid && standingOf(pid)?.session === session);
}

/**
 * Returns a function that lists the live ones of `roots`, of their descendants, and of the sessions that any of these
 * lead, parents first. It remembers them from call to call, since a process loses its parent when that one dies.
 */
export function followFamily(): (roots: readonly number[]) => number[] {
  const known = new Set<number>();
  return (roots) => {
    for (const pid of roots) known.add(pid);
    const live = new Set<number>();
    const dependants = new Map<number, number[]>();
    for (const pid of otherProcesses()) {
      const standing = standingOf(pid);
      if (!standing) continue;
      live.add(pid);
      for (const head of [standing.parent, standing.session])
        if (!dependants.get(head)?.push(pid)) dependants.set(head, [pid]);
    }
    // A Set's loop also visits what is added meanwhile.
    for (const pid of known) for (const dependant of dependants.get(pid) ?? []) known.add(dependant);
    return [...known].filter((pid) => live.has(pid));
  };
}

/**
 * The live processes of the session that `leader` led. This runs after every command, so it reads none of the older processes, unless
 * the ids have wrapped around, and does not list them where no process has been started since.
 */
export function laterMembers(leader: number): number[] {
  const newest = Number(attempt(() => readFileSync('/proc/sys/kernel/ns_last_pid', 'latin1')));
  return newest === leader ? [] : sessionMembers(leader, newest < leader ? 0 : leader);
}

/** The session that sshd made for us, led by us or by the login shell. Started by hand, we have none of our own. */
export function ownSession(): number | undefined {
  const { group, session } = standingOf(process.pid) ?? {};
  return group === session && (session === process.pid || session === process.ppid) ? session : undefined;
}

function standingOf(pid: number): Standing | undefined {
  const stat = attempt(() => readFileSync(`/proc/${pid}/stat`, 'latin1')) ?? '';
  // The name, in parentheses, may itself hold blanks and parentheses.
  const [state, parent, group, session] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return state === 'Z' || session === undefined
    ? undefined
    : { parent: Number(parent), group: Number(group), session: Number(session) };
}

/** Names the pipes, terminals or files behind descriptors of this process. */
export function openFiles(fds: readonly number[]): string[] {
  return fds.flatMap((fd) => openFile('self', String(fd)) ?? []).filter((file) => file !== '/dev/null');
}

/** Whether a process still has one of these files open, under any number. */
export function holdsAny(pid: number, files: readonly string[]): boolean {
  return (attempt(() => readdirSync(`/proc/${pid}/fd`)) ?? []).some((fd) => {
    const file = openFile(pid, fd);
    return file !== undefined && files.includes(file);
  });
}

function openFile(pid: number | 'self', fd: string): string | undefined {
  // The name of a terminal gets this ending when the terminal hangs up.
  return attempt(() => readlinkSync(`/proc/${pid}/fd/${fd}`))?.replace(/ \(deleted\)$/, '');
}

export function signalEach(pids: Iterable<number>, signal: NodeJS.Signals): void {
  for (const pid of pids) attempt(() => process.kill(pid, signal));
}
