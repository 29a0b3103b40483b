/** How much of some memory is taken, by each agent and by all. */
export class MemoryUsage {
  readonly byAgent = new Map<string, number>();
  total = 0;

  of(agent: string): number {
    return this.byAgent.get(agent) ?? 0;
  }

  /** A negative number gives memory back. */
  add(agent: string, bytes: number): void {
    const share = this.of(agent) + bytes;
    if (share > 0) this.byAgent.set(agent, share);
    else this.byAgent.delete(agent);
    this.total += bytes;
  }
}
