import type { Vocabulary } from './vocabulary.ts';

/** Whether the line is a link to an agent's session, alone or under a short label. */
export function isSessionLink(line: string, { sessionLinks, flag }: Vocabulary): boolean {
  const start = line.indexOf('https://');
  if (start < 0 || !flag.sessions) return false;
  const address = line.slice(start + 'https://'.length).toLowerCase();
  const link = sessionLinks.find((prefix) => address.startsWith(prefix));
  if (link === undefined || !/^[\w-]/.test(address.slice(link.length))) return false;
  const label = line.slice(0, start);
  if (label === '' || label === '<') return !/\s[a-z]/.test(address);
  return label.length <= 60 && /^\[[^\]]*\]\($|^[\w *]+:[ *]*$|^(?:<\w+>)*<a href="$/.test(label);
}
