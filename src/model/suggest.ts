/** Edits between two words, where swapping two neighbours counts as one. */
function distance(a: string, b: string): number {
  let before: number[] = [];
  let above = Array.from({ length: b.length + 1 }, (_, at) => at);
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const swapped = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      const replaced = (above[j - 1] ?? 0) + (a[i - 1] === b[j - 1] ? 0 : 1);
      row.push(
        Math.min((above[j] ?? 0) + 1, (row[j - 1] ?? 0) + 1, replaced, swapped ? (before[j - 2] ?? 0) + 1 : i + j),
      );
    }
    [before, above] = [above, row];
  }
  return above[b.length] ?? 0;
}

const MAX_LISTED = 16;
const MAX_COMPARED = 64;

/** The fix for a name that is not among the known ones. */
export function suggest(name: string, known: Iterable<string>): string {
  const all = [...known];
  let best: string | undefined;
  let least = Math.min(3, Math.ceil(name.length / 3)) + 1;
  for (const other of name.length > MAX_COMPARED ? [] : all) {
    if (Math.abs(other.length - name.length) >= least) continue;
    const edits = distance(name.toLowerCase(), other.toLowerCase());
    if (edits < least) [best, least] = [other, edits];
  }
  if (best !== undefined) return `did you mean "${best}"?`;
  if (all.length === 0) return 'define it first';
  return `use one of ${all.slice(0, MAX_LISTED).join(', ')}${all.length > MAX_LISTED ? ', ...' : ''}`;
}
