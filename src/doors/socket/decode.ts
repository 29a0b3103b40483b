import * as z from 'zod/mini';
import { REASON_READ } from '../../model/agent-reason.ts';
import { MODULE_NAME } from '../../model/ansible.ts';
import { REASON_CODES } from '../../model/reasons.ts';
import { MAX_NAMED_LENGTH, MAX_NAMED_PATHS } from '../../transfer/sftp-intent.ts';
import { MAX_PROBLEM_LENGTH, type FromWrapper } from './messages.ts';

/* The exact shape of each message from a wrapper. Parts of them go into the record, so no other key may pass. */

/** Room for the longest command that Linux hands to a process, with certificates. */
export const MAX_MESSAGE_BYTES = 1024 * 1024;

const text = z.string();
const flag = z.boolean();
const name = text.check(z.regex(/^[^\0\n]{1,256}$/));
const base64 = text.check(z.regex(/^[A-Za-z0-9+/]*={0,2}$/));
// SFTP states a size in 64 bits, which is more than a safe integer.
const size = z.optional(z.number().check(z.gte(0), z.lte(2 ** 64), z.refine(Number.isInteger)));
const status = z.int().check(z.gte(0), z.lte(255));
const jobId = z.int().check(z.gte(1));

const reason = z.strictObject({
  code: z.enum(REASON_CODES),
  message: text,
  rule: z.optional(text),
  at: z.optional(text),
  try: z.optional(text),
});

const ANY_RESULT = {
  clientGone: z.optional(flag),
  redactions: size,
  ansibleModule: z.optional(text.check(z.regex(MODULE_NAME))),
  stop: z.optional(
    z.union([
      z.strictObject({ kind: z.literal('confirmed') }),
      z.strictObject({ kind: z.literal('unconfirmed'), why: text.check(z.maxLength(512)) }),
    ]),
  ),
  bytes: z.optional(z.strictObject({ stdinBytes: size, stdoutBytes: size, stderrBytes: size })),
};

const MESSAGE = z.discriminatedUnion('type', [
  z.strictObject({
    type: z.literal('arrive'),
    action: z.union([
      z.strictObject({ kind: z.literal('exec'), command: base64 }),
      z.strictObject({ kind: z.literal('shell') }),
      z.strictObject({ kind: z.literal('subsystem'), name }),
    ]),
    account: name,
    holdsKeys: flag,
    pty: flag,
    env: z.record(text, text).check(z.refine((env) => Object.keys(env).length <= 256)),
    agentReason: z.optional(text.check(z.maxLength(REASON_READ))),
    source: z.optional(name),
    reached: z.optional(z.strictObject({ host: name, port: z.int() })),
    authFile: z.optional(text.check(z.regex(/^[^\0]{1,4096}$/))),
    keys: z.array(base64).check(z.maxLength(16)),
    keysProblem: z.optional(text),
    agent: z.optional(name),
  }),
  z.strictObject({ type: z.literal('input-begun') }),
  z.strictObject({ type: z.literal('input'), bytes: base64 }),
  z.strictObject({ type: z.literal('input-ended') }),
  z.strictObject({
    type: z.literal('input-paths'),
    paths: z.array(text.check(z.maxLength(MAX_NAMED_LENGTH))).check(z.maxLength(MAX_NAMED_PATHS)),
  }),
  z.strictObject({ type: z.literal('job-output'), id: jobId, stream: z.enum(['stdout', 'stderr']), bytes: base64 }),
  z.strictObject({
    type: z.literal('job-end'),
    id: jobId,
    status: z.optional(status),
    problem: z.optional(text.check(z.maxLength(MAX_PROBLEM_LENGTH))),
  }),
  z.strictObject({
    type: z.literal('note'),
    operation: z.strictObject({
      operation: name,
      path: text,
      otherPath: z.optional(text),
      grantId: z.optional(name),
      size,
      decision: z.enum(['allow', 'deny']),
      error: z.optional(text.check(z.maxLength(1024))),
      reasons: z.optional(z.array(reason).check(z.maxLength(16))),
    }),
  }),
  z.strictObject({
    type: z.literal('end'),
    ending: z.union([
      z.strictObject({ kind: z.literal('exit'), code: status, ...ANY_RESULT }),
      z.strictObject({ kind: z.literal('signal'), signal: text.check(z.regex(/^SIG[A-Z0-9]{1,16}$/)), ...ANY_RESULT }),
      z.strictObject({ kind: z.literal('failure'), code: status, reason, started: flag, ...ANY_RESULT }),
    ]),
  }),
]);

/** Throws if the line is anything else. */
export function decode(line: string): FromWrapper {
  const result = MESSAGE.safeParse(JSON.parse(line));
  if (!result.success) throw new Error('a message has an unknown form');
  return result.data;
}
