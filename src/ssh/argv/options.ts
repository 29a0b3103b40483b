import type { OptionPolicy, SshOption } from './invocation.ts';
import { ALIASES, NEVER_ALLOWED, RISKS, RISKY, SAFE, FLAG_SETTINGS, type Risk } from './option-table.ts';

export interface OptionRow {
  /** As in `SshOption`. */
  readonly name: string;
  /** As the manual spells it. */
  readonly spelling: string;
  /** The risk of every value that is not in `safeValues`. */
  readonly risk?: Risk;
  readonly safeValues?: readonly string[];
}

/** The key and values that an option sets, however it is spelled. Without `values`, it stands for every value. */
export interface Setting {
  readonly key: string;
  readonly values?: readonly string[];
}

/** Folds only ASCII letters, as ssh does. toLowerCase alone would also fold the Kelvin sign. */
export function foldAscii(text: string): string {
  return /[A-Z]/.test(text) ? text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase()) : text;
}

const nameOf = (spelling: string): string => (spelling.startsWith('-') ? spelling : foldAscii(spelling));
const entriesOf = (table: string): string[][] => (table.match(/\S+/g) ?? []).map((entry) => entry.split('='));

const rows = new Map<string, OptionRow>();
for (const [risk, table] of [[undefined, SAFE] as const, ...RISKY]) {
  for (const [spelling = '', values] of entriesOf(table)) {
    const name = nameOf(spelling);
    rows.set(name, { name, spelling, risk, safeValues: values?.split(',') });
  }
}
for (const [alias = '', main = ''] of entriesOf(ALIASES)) {
  const row = rows.get(nameOf(main));
  if (row) rows.set(nameOf(alias), { ...row, spelling: alias });
}

const flagSettings = new Map<string, Setting>(
  entriesOf(FLAG_SETTINGS).map(([flag = '', key = '', values]) => [
    flag,
    { key: nameOf(key), values: values?.split(',') },
  ]),
);

/** Returns the table's row for a flag, or for a key in upper or lower case. */
export function findOption(spelling: string): OptionRow | undefined {
  return rows.get(nameOf(spelling));
}

/**
 * Normalises a keyword value, so that each meaning has one spelling. Users, variable names and paths keep their case.
 */
function plainValue(key: string, value: string): string {
  const row = rows.get(key);
  const takesKeywords = key !== 'user' && key !== 'sendenv' && (row?.risk === undefined || row.safeValues);
  if (!takesKeywords || value.includes('/')) return value;
  const folded = foldAscii(value);
  if (folded === 'true') return 'yes';
  // Only for StrictHostKeyChecking does `off` mean no. ForwardAgent takes it for the path of a socket.
  return folded === 'false' || (folded === 'off' && key === 'stricthostkeychecking') ? 'no' : folded;
}

export function settingOf({ name, value }: SshOption): Setting {
  const setting = flagSettings.get(name) ?? { key: name };
  return value === undefined ? setting : { key: setting.key, values: [plainValue(setting.key, value)] };
}

function riskOf(row: OptionRow, value: string | undefined): Risk | undefined {
  return value !== undefined && row.safeValues?.includes(plainValue(row.name, value)) ? undefined : row.risk;
}

function overlaps(entry: Setting, used: Setting): boolean {
  return entry.key === used.key && (used.values?.some((value) => entry.values?.includes(value) ?? true) ?? true);
}

function covers(entry: Setting, used: Setting): boolean {
  if (entry.key !== used.key) return false;
  return entry.values === undefined || (used.values?.every((value) => entry.values?.includes(value)) ?? false);
}

/**
 * Decides whether one ssh option is refused. Returns the reason as a sentence, or undefined if the option is allowed.
 */
export function whyRefused(row: OptionRow, value: string | undefined, policy: OptionPolicy): string | undefined {
  const used = settingOf({ name: row.name, value });
  const shown = row.name.startsWith('-') ? row.spelling : `-o ${row.spelling}`;
  if (policy.deny.some((entry) => overlaps(settingOf(entry), used)))
    return `${shown} is in the policy's ssh.denyOptions`;
  const risk = riskOf(row, value);
  if (risk === undefined || policy.allow.some((entry) => covers(settingOf(entry), used))) return undefined;
  return row.safeValues
    ? `${shown} with this value ${RISKS[risk]}; it may be ${row.safeValues.join(' or ')}`
    : `${shown} ${RISKS[risk]}`;
}

/** Whether ssh takes an -o value literally. ssh splits, unquotes and expands any other value. */
export function isPlainValue(value: string): boolean {
  return value !== '' && !value.startsWith('=') && !/["'\\#$%\s\p{Cc}]/u.test(value);
}

/** Reads an entry of ssh.allowOptions or ssh.denyOptions: `-X`, `Key` or `Key=value`. */
export function parseOptionEntry(text: string, list: 'allow' | 'deny'): SshOption | { error: string } {
  const [, spelling, value] = /^(-[A-Za-z0-9]$|[A-Za-z0-9]+)(?:=(.*))?$/s.exec(text) ?? [];
  if (spelling === undefined || spelling === '-o') {
    return { error: `"${text}" is not an ssh option entry; write a flag (-i), a key (IdentityFile) or Key=value` };
  }
  const row = findOption(spelling);
  if (!row) return { error: `ssh has no option ${spelling}` };
  if (value !== undefined && !isPlainValue(value)) {
    return { error: `the value of ${spelling} must be one word without quotes, \\, #, $ or %` };
  }
  const risk = riskOf(row, value);
  if (list === 'allow' && risk !== undefined && NEVER_ALLOWED.includes(risk)) {
    return { error: `${text} cannot be allowed: it ${RISKS[risk]}` };
  }
  return value === undefined ? { name: row.name } : { name: row.name, value };
}
