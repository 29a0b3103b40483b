import { Refusal } from '../../model/reasons.ts';
import { dropStart, literalStart, textOf, valueOf, type Word } from '../../shell/word.ts';
import { readSsh } from './ssh.ts';
import type { Call, CallReading, OptionPolicy } from './invocation.ts';

/** Up to `--`, autossh takes -M and -f out of every word, even those of the remote command, and gives ssh the rest. */
export function readAutossh(args: readonly Word[], env: Call['env'], policy: OptionPolicy): CallReading {
  const ports: (Word | undefined)[] = env.has('AUTOSSH_PORT') ? [env.get('AUTOSSH_PORT')] : [];
  const dashes = args.findIndex((word) => valueOf(word) === '--');
  const end = dashes < 0 ? args.length : dashes;
  const kept: Word[] = [];
  let portFollows = false;
  for (const word of args.slice(0, end)) {
    if (portFollows) ports.push(word);
    else if (!literalStart(word).startsWith('-M')) kept.push(word);
    else if (valueOf(word) !== '-M') ports.push(dropStart(word, 2));
    portFollows = !portFollows && valueOf(word) === '-M';
  }
  const reading = readSsh(kept.concat(args.slice(end)), policy);
  const remotes = reading.invocations.flatMap((invocation) => invocation.remotes);
  const exposed = new Set(kept);
  const changed = remotes
    .flatMap((remote) => (remote.kind === 'command' ? remote.words : []))
    .find((word) => exposed.has(word) && textOf(word).startsWith('-') && textOf(word).includes('f'));
  if (changed) {
    throw new Refusal('carrier-denied', `autossh would take the f out of ${textOf(changed)} in the remote command`, {
      try: 'quote the remote command as one word',
    });
  }
  // Without -M, Debian's wrapper picks a port.
  const monitored = portFollows || ports.length === 0 || ports.some((port) => valueOf(port) !== '0');
  if (reading.invocations.length === 0 || !monitored) return reading;
  const message = "autossh's monitor port opens forwardings in both directions";
  return { ...reading, refusals: [...reading.refusals, { code: 'carrier-denied', message, try: 'autossh -M 0' }] };
}
