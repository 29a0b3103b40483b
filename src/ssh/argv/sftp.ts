import { Refusal, type Reason } from '../../model/reasons.ts';
import type { OptionSpec } from '../../shell/getopt.ts';
import { known, valueOf, type Word } from '../../shell/word.ts';
import { requireKnown, valuesOf } from './arguments.ts';
import { carriedInvocations } from './build-invocation.ts';
import { readCopyArguments, readCopyOperand } from './copy-options.ts';
import { readLogin } from './destination.ts';
import type { CallReading, OptionPolicy, Remote } from './invocation.ts';

const SPEC: OptionSpec = { short: '1246AafhNpqrvCc:D:i:l:o:s:S:b:B:F:J:P:R:X:' };

/** Every sftp command except `!` and `lls`, which hand the rest of their line to a local shell. */
const COMMANDS = new Set(
  `? bye cd chdir chgrp chmod chown copy cp df dir exit get help lcd lchdir lmkdir ln lpwd ls lumask mget mkdir mput
   progress put pwd quit reget rename reput rm rmdir symlink version`.split(/\s+/),
);

function serverOf(word: Word): Remote[] {
  const name = requireKnown(word, 'a command for the far shell');
  if (name.includes('/')) return [{ kind: 'command', words: [known(name)] }];
  return name === 'sftp' ? [] : [{ kind: 'subsystem', name }];
}

export function readSftp(args: readonly Word[], policy: OptionPolicy): CallReading {
  const { options, operands, placed, refusals } = readCopyArguments('sftp', args, SPEC, policy);
  const [target] = operands;
  if (!target) return { invocations: [], refusals };
  if (valuesOf(options, '-b').some((file) => valueOf(file) !== '-')) {
    throw new Refusal(
      'carrier-denied',
      'sftp -b reads commands from a file that cannot be seen, and they can start a shell',
      {
        try: 'sftp -b - with the commands in a here-document',
      },
    );
  }
  const destination = readCopyOperand('sftp', target).destination ?? readLogin(requireKnown(target, 'any host'));
  const remotes: Remote[] = [{ kind: 'transfer' }, ...valuesOf(options, '-s').flatMap(serverOf)];
  return { invocations: carriedInvocations(placed, [{ destination, remotes }]), refusals, stdinIsSftpScript: true };
}

/** Refuses the first line of an sftp script that could start a local shell. */
export function checkSftpScript(script: string): Reason | undefined {
  for (const line of script.split('\n')) {
    const [, name = ''] = /^[ \t\r@-]*([^ \t\r]*)/.exec(line) ?? [];
    if (name === '' || name.startsWith('#') || COMMANDS.has(name.toLowerCase())) continue;
    if (name === 'lls' && /^[\w \t./*@-]*$/.test(line)) continue;
    return { code: 'carrier-denied', message: `the sftp command "${line}" could start a local shell` };
  }
  return undefined;
}
