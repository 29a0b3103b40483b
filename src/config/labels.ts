/** Agents, targets or repos, and for each group or tag, the names of its members. */
export interface NamedItems<Item> {
  readonly byName: ReadonlyMap<string, Item>;
  readonly byLabel: ReadonlyMap<string, readonly string[]>;
}

export function addLabels(byLabel: Map<string, string[]>, labels: readonly string[], name: string): void {
  for (const label of labels) if (!byLabel.get(label)?.push(name)) byLabel.set(label, [name]);
}
