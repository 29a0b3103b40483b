// Formats findings for output. A GitHub runner executes `::command` at the start of a line, and the older `##[command]`
// anywhere in a line. So in every output format, untrusted text never starts a line, never ends one, and never contains
// `##[`.
import { visible } from '../model/text.ts';
import type { Credit } from './credits.ts';

export interface Shown extends Credit {
  /** Null for a pull request's text, and for a commit not yet made. */
  readonly commit: string | null;
}

export function inert(text: string): string {
  return visible(text).replaceAll('##[', '##\\x5b');
}

export function findingAsText({ commit, surface, match }: Shown): string {
  return `${commit === null ? '' : `${commit.slice(0, 12)} `}${surface}: ${inert(match)}`;
}

/** A JSON string in printable ASCII, which parses to the same text. */
export function jsonText(text: string): string {
  const escape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(text).replace(/[^ -~]|(?<=##)\[|(?<=:):/g, escape);
}

export function findingAsJson({ commit, surface, match }: Shown): string {
  return `{"commit":${JSON.stringify(commit)},"surface":"${surface}","match":${jsonText(match)}}`;
}

/** `%` is escaped first, or the runner would read a hostile `%0A` as a line break. */
export function annotation(text: string): string {
  const data = text.replaceAll('%', '%25').replaceAll('\r', '%0D').replaceAll('\n', '%0A');
  return `::error title=AI attribution::${data}\n`;
}
