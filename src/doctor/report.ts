import { visible } from '../model/text.ts';
import type { Finding, Fix } from './finding.ts';

const LEVELS = ['hole', 'unchecked', 'note'] as const;

/** Sorts the worst findings first. A fault that was found for several connections or agents is kept once. */
export function sortFindings(findings: readonly Finding[]): Finding[] {
  const distinct = new Map<string, Finding>();
  for (const finding of findings) {
    const { level, code, message, fix } = finding;
    const key = JSON.stringify([level, code, fix && fix.kind !== 'manual' ? fix : message]);
    if (!distinct.has(key)) distinct.set(key, finding);
  }
  return LEVELS.flatMap((level) => [...distinct.values()].filter((finding) => finding.level === level));
}

function count(findings: readonly Finding[], level: Finding['level']): number {
  return findings.filter((finding) => finding.level === level).length;
}

export function statusOf(findings: readonly Finding[]): number {
  if (count(findings, 'hole') > 0) return 1;
  return count(findings, 'unchecked') > 0 ? 2 : 0;
}

/** What to do, and then the lines to copy. */
function linesOf(fix: Fix): string[] {
  switch (fix.kind) {
    case 'run':
      return ['run', fix.command];
    case 'replace':
      return [`replace line ${fix.line} of ${fix.file} with`, fix.text];
    case 'insert':
      return [
        `${fix.line === 0 ? 'at the top' : `after line ${fix.line}`} of ${fix.file}, add`,
        ...fix.text.split('\n'),
      ];
    case 'set': {
      const parent = fix.path.slice(0, -1).join('.');
      return [`in the policy, ${parent ? `under ${parent}, ` : ''}set`, `${fix.path.at(-1) ?? ''}: ${fix.value}`];
    }
    case 'remove':
      return [`in the policy, remove this from ${fix.path.join('.')}`, fix.value];
    case 'manual':
      return fix.text.split('\n');
  }
}

export function asText(findings: readonly Finding[]): string {
  const blocks = findings.map(({ level, code, message, fix }) => {
    const advice = (fix ? linesOf(fix) : []).map((line, at) => `${at === 0 ? '  fix: ' : '    '}${line}`);
    return `${[`${level}: ${message} (${code})`, ...advice].map(visible).join('\n')}\n\n`;
  });
  const [holes, open] = [count(findings, 'hole'), count(findings, 'unchecked')];
  const found = holes === 1 ? '1 hole' : `${holes === 0 ? 'No' : holes} holes`;
  return `${blocks.join('')}${found} found${open > 0 ? `; ${open} not checked` : ''}.\n`;
}

export function asJson(findings: readonly Finding[]): string {
  const escape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const report = { holes: count(findings, 'hole'), unchecked: count(findings, 'unchecked'), findings };
  return `${JSON.stringify(report).replace(/[\x7f-\uffff]/g, escape)}\n`;
}
