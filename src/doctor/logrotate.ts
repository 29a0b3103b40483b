import { basename, dirname, resolve } from 'node:path';
import { isRotated } from '../audit/rotated-names.ts';
import { realPath } from '../config/load.ts';
import type { Policy } from '../policy/policy.ts';
import { wildcard, type Directive } from './config-file.ts';
import { hole, note, type Code, type Finding } from './finding.ts';
import { readStanzas, type Stanza } from './logrotate-config.ts';

/** The directives that break the record, and what each does to it. */
const HARMFUL: readonly (readonly [keyword: string, code: Code, harm: string])[] = [
  ['copytruncate', 'logrotate-copytruncate', 'loses the records that are written between the copy and the cut'],
  ['copy', 'logrotate-copytruncate', 'leaves each record in several files'],
  ['renamecopy', 'logrotate-hides-files', 'hides the file from sinks while it is copied'],
  ['olddir', 'logrotate-hides-files', 'moves records to where sinks and verify do not look'],
];

/** The log need not exist yet, so the pattern is matched and not expanded. */
function covers(pattern: string, file: string): boolean {
  const fits = (parts: string[], names: string[]): boolean =>
    parts.length === names.length && parts.every((part, at) => wildcard(part, true).test(names[at] ?? ''));
  return fits(pattern.split('/'), file.split('/')) || fits(realPath(pattern).split('/'), realPath(file).split('/'));
}

const placeOf = ({ file, line }: Directive): string => `line ${line} of ${file}`;

/** A name that logrotate would give the rotated log. */
function rotatedName({ directives }: Stanza, name: string): string {
  const valueOf = (keyword: string): string | undefined => directives.get(keyword)?.values.join(' ');
  const kept = [valueOf('addextension'), valueOf('extension')].find((ending) => ending && name.endsWith(ending)) ?? '';
  const date = (valueOf('dateformat') ?? '-%Y%m%d').replace(/%[Ys]/g, '2026').replace(/%[mdHMSV]/g, '01');
  return [
    name.slice(0, name.length - kept.length),
    directives.has('dateext') ? date : '.1',
    kept || valueOf('addextension'),
    directives.has('compress') ? (valueOf('compressext') ?? '.gz') : '',
  ].join('');
}

function checkStanza(stanza: Stanza, policy: Policy, log: string): Finding[] {
  const { opening, directives } = stanza;
  const findings = HARMFUL.flatMap(([keyword, code, harm]) => {
    const directive = directives.get(keyword);
    if (!directive || (keyword === 'olddir' && resolve(dirname(log), directive.values[0] ?? '') === dirname(log)))
      return [];
    const message = `logrotate has ${keyword} for ${log} (${placeOf(directive)}), which ${harm}`;
    const { file, line } = opening;
    const text = `    no${keyword}`;
    // A global directive stays, since other logs may need it.
    if (directive.file === file && directive.line > line)
      return [hole(code, message, { kind: 'replace', file, line: directive.line, text })];
    if (opening.text.trimEnd().endsWith('{')) return [hole(code, message, { kind: 'insert', file, line, text })];
    return [hole(code, message, { kind: 'manual', text: `end the stanza at ${placeOf(opening)} with no${keyword}` })];
  });
  const program = directives.has('compress') ? directives.get('compresscmd') : undefined;
  const name = rotatedName(stanza, basename(log));
  if (program && !/(?:^|\/)(?:gzip|pigz)$/.test(program.values[0] ?? '')) {
    const message = `logrotate compresses ${log} with another program (${placeOf(program)}), and hopgate reads only gzip`;
    const text = `give the stanza at ${placeOf(opening)} "compresscmd /bin/gzip" and "compressext .gz"`;
    findings.push(hole('logrotate-hides-files', message, { kind: 'manual', text }));
  } else if (!isRotated(log, name)) {
    const message = `logrotate renames ${log} to a name such as ${name} (${placeOf(opening)}), which sinks and verify do not read`;
    const text = `leave extension, addextension, compressext and a dateformat with letters out of the stanza at ${placeOf(opening)}`;
    findings.push(hole('logrotate-hides-files', message, { kind: 'manual', text }));
  }
  if (policy.rotate) {
    const message = `both hopgate and logrotate (${placeOf(opening)}) rotate ${log}, and logrotate may delete files from the middle of the chain`;
    findings.push(hole('logrotate-twice', message, { kind: 'set', path: ['audit', 'rotate'], value: 'false' }));
  }
  const create = directives.get('create');
  if (create && /^[0-7]*[1-7]$/.test(create.values[0] ?? '') && create.values.length !== 2)
    findings.push(note('logrotate-mode', `logrotate opens each new ${log} to every account (${placeOf(create)})`));
  return findings;
}

/** Checks what logrotate would do to the log. */
export function checkLogrotate(policy: Policy, config: string): Finding[] {
  const log = policy.audit?.file;
  if (log === undefined) return [];
  return readStanzas(config)
    .filter(({ patterns }) => patterns.some((pattern) => covers(pattern, log)))
    .flatMap((stanza) => checkStanza(stanza, policy, log));
}
