import { readFileSync } from 'node:fs';
import { EXIT } from '../model/exit.ts';
import type { Reason } from '../model/reasons.ts';
import { formatReasons } from '../model/report.ts';
import { decodeUtf8 } from '../model/text.ts';
import { isNested, runRealSsh } from '../shim/real-ssh.ts';
import { firstHop, planShim } from '../shim/plan.ts';
import { readArguments } from '../model/arguments.ts';
import { bastionFrom } from '../setup/bastion-option.ts';

export async function run(args: readonly string[]): Promise<number> {
  const own = countOwn(args);
  const { bastion } = readArguments(args.slice(0, own), { bastion: 'string' }).options;
  const sshArgs = args.slice(own);
  requireText(sshArgs);
  if (isNested()) return runRealSsh(sshArgs);

  const plan = planShim(sshArgs);
  if (plan.kind === 'refused') return refuse(plan.reasons);
  if (plan.kind === 'local') return runRealSsh(sshArgs);
  const login =
    bastion === undefined
      ? bastionFrom(process.env.HOPGATE_BASTION, 'HOPGATE_BASTION')
      : bastionFrom(bastion, '--bastion');
  return runRealSsh(firstHop(plan, login));
}

/** Our own options come first. ssh has no long ones. */
function countOwn(args: readonly string[]): number {
  let count = 0;
  while (/^--./.test(args[count] ?? '')) count += args[count]?.includes('=') ? 1 : 2;
  return count;
}

/** Node turns bytes that are not UTF-8 into U+FFFD, and the target would be sent another file name than was meant. */
function requireText(args: readonly string[]): void {
  if (!args.some((arg) => arg.includes('\ufffd'))) return;
  // Without /proc there is no telling a real U+FFFD from a replaced byte.
  decodeUtf8(process.platform === 'linux' ? readFileSync('/proc/self/cmdline') : Buffer.of(0xff), 'the command line');
}

function refuse(reasons: readonly Reason[]): number {
  process.stderr.write(`${formatReasons(reasons)}hopgate: denied on this machine, nothing ran\n`);
  return EXIT.denied;
}
