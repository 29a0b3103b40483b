/** Masks the secrets in a command or a script, and never hides code. */
import type { Reason } from '../model/reasons.ts';
import { budgetFor } from '../shell/budget.ts';
import type { OptionPolicy } from '../ssh/argv/invocation.ts';
import { traceOf } from '../ssh/argv/trace.ts';
import { comparerFor, standIn, standInPrefix, usesIn } from './compare.ts';
import type { Span } from './detect.ts';
import { hideInReasons, hiding, replaceSpans } from './hide.ts';
import { placesOfKnown } from './in-sed.ts';
import { findShellSecrets, merged } from './in-shell.ts';
import { isTokenLike, plainStart } from './maskable.ts';

export interface Texts {
  readonly command?: string;
  readonly script?: string;
  /** The request was denied, so none of the texts runs. */
  readonly denied?: boolean;
  /** Pieces of the texts that are secrets, though nothing in the texts says so. */
  readonly known?: readonly string[];
}

export interface Masked extends Pick<Texts, 'command' | 'script'> {
  reasons(reasons: readonly Reason[]): Reason[];
}

/** The most times that the texts are read with some of their secrets replaced. */
const MAX_READINGS = 64;
/** What it costs to decide one place at which a secret turns up, in the budget's characters. */
const WORK_PER_USE = 200;

/** The command and the script are searched as one text, since a variable may be set in one and used in the other. */
function joined({ command = '', script = '' }: Texts): string {
  return `${command}\n${script}`;
}

function secretsOf(texts: Texts): Span[] {
  const [whole, border] = [joined(texts), texts.command?.length ?? 0];
  return merged(findShellSecrets(whole).concat(placesOfKnown(whole, texts.known)))
    .flatMap(({ start, end }) => [
      { start, end: Math.min(end, border) },
      { start: Math.max(start, border + 1), end },
    ])
    .filter(({ start, end }) => start < end);
}

function replaced({ command, script }: Texts, spans: readonly Span[], by?: (index: number) => string): Texts {
  const offset = (command?.length ?? 0) + 1;
  const inCommand = spans.filter(({ start }) => start < offset);
  const inScript = spans
    .slice(inCommand.length)
    .map(({ start, end }) => ({ start: start - offset, end: end - offset }));
  return {
    command: command && replaceSpans(command, inCommand, by),
    script: script && replaceSpans(script, inScript, by && ((index) => by(index + inCommand.length))),
  };
}

function inOrder(spans: readonly Span[]): Span[] {
  return spans.toSorted((a, b) => a.start - b.start);
}

function masked(texts: Texts, spans: readonly Span[]): Masked | undefined {
  if (spans.length === 0) return undefined;
  const whole = joined(texts);
  const hide = hiding(spans.map(({ start, end }) => whole.slice(start, end)));
  return { ...replaced(texts, inOrder(spans)), reasons: (reasons) => hideInReasons(reasons, hide) };
}

/** Without a reading, only a token that no variable carries elsewhere is masked. In a denied request no mask hides what ran. */
function unread(texts: Texts, spans: readonly Span[]): readonly Span[] {
  const whole = joined(texts);
  if (texts.denied || spans.length === 0) return spans;
  const expanded = new Set(whole.match(/(?<=\$\{?)\w+/g));
  return spans.filter(({ start, end }) => {
    const [, name = ''] = /(\w*)=["']?$/.exec(whole.slice(Math.max(0, start - 64), start)) ?? [];
    return isTokenLike(whole.slice(start, end)) && !expanded.has(name);
  });
}

/** For texts that are malformed or over a limit. Returns undefined if there is nothing to mask. */
export function maskUnread(texts: Texts): Masked | undefined {
  return masked(texts, unread(texts, secretsOf(texts)));
}

/**
 * Returns undefined if there is nothing to mask. Each secret is replaced with a stand-in of its own, and the texts are
 * read again. A secret stays visible if its stand-in turns up where code may stand, as in `TOKEN=reboot; $TOKEN`, or if
 * the texts then do something else.
 */
export function maskSecrets(texts: Texts, options: OptionPolicy): Masked | undefined {
  const secrets = secretsOf(texts);
  if (secrets.length === 0) return undefined;
  const whole = joined(texts);
  const original = traceOf(texts.command, texts.script, options);
  if (!original) return masked(texts, unread(texts, secrets));
  const prefix = standInPrefix(whole);
  const compare = comparerFor(original, whole, prefix);

  let accepted: Span[] = [];
  const groups = [secrets];
  // All readings together get twice the work that one may take, so that time stays linear.
  let work = 2 * budgetFor(whole.length).work;
  for (let readings = 0; readings < MAX_READINGS && work > 0; readings++) {
    const [group] = groups;
    if (!group) break;
    const spans = inOrder(accepted.concat(group));
    const { command, script } = replaced(texts, spans, (index) => standIn(prefix, index));
    const budget = budgetFor(whole.length);
    work -= budget.work;
    const traces = traceOf(command, script, options, budget);
    work += budget.work - whole.length - WORK_PER_USE * usesIn(traces, prefix);
    if (work < 0) break;
    groups.shift();
    const values = spans.map(({ start, end }) => whole.slice(start, end));
    const { isSame, unsafe } = compare(traces, values);
    if (isSame && unsafe.size === 0) {
      accepted = spans;
      continue;
    }
    const blamed = new Set([...unsafe].map((index) => spans[index]));
    const refused = group.length === 1 ? group : group.filter((span) => blamed.has(span));
    const rest = group.length === 1 ? [] : group.filter((span) => !blamed.has(span));
    // Where no stand-in shows which secret changed the reading, halving finds it.
    const half = refused.length > 0 ? rest.length : rest.length >> 1;
    groups.unshift(...[rest.slice(0, half), rest.slice(half)].filter(({ length }) => length > 0));
    // What looked like one value may be a secret and then code, as in `ssh host app --token 'abc; reboot'`.
    const starts = refused.flatMap(({ start, end }) => {
      const { length } = plainStart(whole.slice(start, end));
      const rest = whole.slice(start + length, end);
      const isOwnWord = /^\s*[;&|\n]/.test(rest) || (/^\s/.test(rest) && /\d/.test(whole.slice(start, start + length)));
      return length > 0 && isOwnWord ? { start, end: start + length } : [];
    });
    if (starts.length > 0) groups.push(starts);
  }
  return masked(texts, accepted.concat(unread(texts, groups.flat())));
}
