import type * as z from 'zod/mini';
import { suggest } from '../model/suggest.ts';
import type { Path, Report } from './errors.ts';
import { policySchema, type PolicyFile } from './schema.ts';

type Issue = z.core.$ZodIssue;

const KINDS = new Map([
  ['string', 'text'],
  ['number', 'a whole number'],
  ['int', 'a whole number'],
  ['boolean', 'true or false'],
  ['array', 'a list'],
  ['object', 'a mapping of keys to values'],
  ['record', 'a mapping of names to settings'],
]);

function nameOf(path: Path): string {
  const steps = path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${String(step)}`));
  return steps.join('').slice(1) || 'the policy';
}

/** The message never quotes text, which may be a private key pasted in the wrong place. */
function wrongType(path: Path, expected: readonly string[], input: unknown): string {
  const name = nameOf(path);
  const wanted = expected.map((kind) => KINDS.get(kind) ?? kind).join(' or ');
  if (input === undefined) return `${name} is missing; add it`;
  if (input === null) {
    const fix = expected.includes('object') ? 'write {} for one without settings' : `give it ${wanted}`;
    return `${name} has no value; ${fix}, or remove it`;
  }
  const kind = Array.isArray(input) ? 'array' : typeof input;
  const found = typeof input === 'number' || typeof input === 'boolean' ? String(input) : KINDS.get(kind);
  let fix = 'correct the value or its indentation';
  if (expected.includes('string') && kind !== 'array') fix = 'put the whole value in quotes';
  else if (expected.includes('array') && kind === 'object') fix = 'start each item with "- "';
  else if (kind === 'string' && expected.includes('boolean')) fix = 'write true or false, without quotes';
  else if (kind === 'string' && wanted === KINDS.get('int')) fix = 'write it in digits, without quotes or units';
  return `${name} must be ${wanted}, but YAML reads it as ${found ?? kind}; ${fix}`;
}

function wrongValue(path: Path, values: readonly string[], input: unknown): string {
  const name = nameOf(path);
  if (name === 'version') return `the version must be the number 1; write "version: 1"`;
  // Do not suggest the nearest spelling here: "zsh" is one letter from "sh", but reads text differently.
  if (path.at(-1) === 'loginShell') return `${name} must be bash, or sh for dash; for any other shell, remove it`;
  return `${name} has a value that is not known; ${suggest(typeof input === 'string' ? input : '', values)}`;
}

function expectedAtRoot([issue]: readonly Issue[]): string | undefined {
  return issue?.code === 'invalid_type' && issue.path.length === 0 ? issue.expected : undefined;
}

function explain(issue: Issue, above: Path, report: Report): void {
  const path = [...above, ...issue.path];
  switch (issue.code) {
    case 'unrecognized_keys':
      for (const key of issue.keys) {
        report([...path, key], `unknown key "${key}" in ${nameOf(path)}; ${suggest(key, issue.message.split(' '))}`);
      }
      return;
    case 'invalid_union': {
      const meant = issue.errors.find((branch) => expectedAtRoot(branch) === undefined);
      if (meant) for (const inner of meant) explain(inner, path, report);
      else
        report(
          path,
          wrongType(
            path,
            issue.errors.flatMap((branch) => expectedAtRoot(branch) ?? []),
            issue.input,
          ),
        );
      return;
    }
    case 'invalid_type':
      report(path, wrongType(path, [issue.expected], issue.input));
      return;
    case 'invalid_value':
      report(path, wrongValue(path, issue.values.map(String), issue.input));
      return;
    case 'too_small':
      report(path, `${nameOf(path)} is too small; use ${issue.minimum} or more`);
      return;
    case 'too_big':
      report(path, `${nameOf(path)} is too large; use ${issue.maximum} or less`);
      return;
    default:
      report(path, `${nameOf(path)} is not valid (${issue.code}); see policy.schema.json`);
  }
}

/** Returns the data if it has the shape of a policy. Otherwise reports each error. */
export function checkShape(data: unknown, report: Report): PolicyFile | undefined {
  const result = policySchema.safeParse(data, { reportInput: true });
  for (const issue of result.error?.issues ?? []) explain(issue, [], report);
  return result.data;
}
