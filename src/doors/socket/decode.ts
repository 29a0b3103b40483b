import { REASON_CODES } from '../../model/reasons.ts';
import type { FromWrapper } from './messages.ts';

/* The exact shape of each message from a wrapper. Parts of them go into the record, so no other key may pass. */

/** Room for the longest command that Linux hands to a process, with certificates. */
export const MAX_MESSAGE_BYTES = 1024 * 1024;

type Check = (value: unknown) => boolean;

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function shape(fields: Record<string, Check>): Check {
  return (value) =>
    isObject(value) &&
    Object.keys(value).every((key) => Object.hasOwn(fields, key)) &&
    Object.entries(fields).every(([key, check]) => check(value[key]));
}

function oneOf(...values: readonly unknown[]): Check {
  return (value) => values.includes(value);
}

function either(...checks: readonly Check[]): Check {
  return (value) => checks.some((check) => check(value));
}

function optional(check: Check): Check {
  return either(oneOf(undefined), check);
}

function matching(pattern: RegExp): Check {
  return (value) => typeof value === 'string' && pattern.test(value);
}

function upTo(max: number): Check {
  return (value) => typeof value === 'number' && Number.isInteger(value) && value >= 0 && value <= max;
}

function list(check: Check, max: number): Check {
  return (value) => Array.isArray(value) && value.length <= max && value.every(check);
}

const text: Check = (value) => typeof value === 'string';
const flag = oneOf(true, false);
const name = matching(/^[^\0\n]{1,256}$/);
const base64 = matching(/^[A-Za-z0-9+/]*={0,2}$/);
// SFTP states a size in 64 bits.
const size = optional(upTo(2 ** 64));
const status = upTo(255);

const reason = shape({
  code: oneOf(...REASON_CODES),
  message: text,
  rule: optional(text),
  at: optional(text),
  try: optional(text),
});

const ANY_RESULT = {
  clientGone: optional(flag),
  bytes: optional(shape({ stdinBytes: size, stdoutBytes: size, stderrBytes: size })),
};

const FIELDS: Record<FromWrapper['type'], Record<string, Check>> = {
  arrive: {
    action: either(
      shape({ kind: oneOf('exec'), command: base64 }),
      shape({ kind: oneOf('shell') }),
      shape({ kind: oneOf('subsystem'), name }),
    ),
    account: name,
    holdsKeys: flag,
    pty: flag,
    env: (value) => isObject(value) && list(text, 256)(Object.values(value)),
    source: optional(name),
    authFile: optional(matching(/^[^\0]{1,4096}$/)),
    keys: list(base64, 16),
    keysProblem: optional(text),
    agent: optional(name),
  },
  'input-begun': {},
  input: { bytes: base64 },
  'input-ended': {},
  note: {
    operation: shape({
      operation: name,
      path: text,
      otherPath: optional(text),
      size,
      decision: oneOf('allow', 'deny'),
      reasons: optional(list(reason, 16)),
    }),
  },
  end: {
    ending: either(
      shape({ kind: oneOf('exit'), code: status, ...ANY_RESULT }),
      shape({ kind: oneOf('signal'), signal: matching(/^SIG[A-Z0-9]{1,16}$/), ...ANY_RESULT }),
      shape({ kind: oneOf('failure'), code: status, reason, started: flag, ...ANY_RESULT }),
    ),
  },
};

const isMessage = either(...Object.entries(FIELDS).map(([type, fields]) => shape({ type: oneOf(type), ...fields })));

/** Throws if the line is anything else. */
export function decode(line: string): FromWrapper {
  const value: unknown = JSON.parse(line);
  if (!isMessage(value)) throw new Error('a message has an unknown form');
  return value as FromWrapper;
}
