import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { tempFolder } from './paths.ts';
import { start, waitUntil } from './process.ts';
import type { Entry } from './proxy.ts';

/** Node has no datagram sockets. This prints each message on a line, cut at 8 KiB as rsyslog would. */
const RECEIVER = `
  use Socket; $| = 1;
  unlink $ARGV[0];
  socket(S, AF_UNIX, SOCK_DGRAM, 0) and bind(S, sockaddr_un($ARGV[0])) or die $!;
  shutdown(S, 0) if $ARGV[1];
  print "ready\\n";
  $ARGV[1] and sleep 60;
  print "$m\\n" while defined recv(S, $m, 8096, 0);`;

/** A syslog socket, until the test ends. A deaf one refuses every message. */
export async function startSyslog({ deaf = false, socket = join(tempFolder(), 'log') } = {}) {
  const receiver = start('perl', ['-e', RECEIVER, socket, deaf ? '1' : '0'], { timeoutMs: 300_000 });
  onTestFinished(() => void receiver.child.kill('SIGKILL'));
  await waitUntil('it listens', () => receiver.stdout() !== '');
  const messages = (): string[] => receiver.stdout().split('\n').slice(1, -1);
  const records = (): Entry[] => messages().map((message) => JSON.parse(message.slice(message.indexOf('{'))) as Entry);
  return { socket, receiver, messages, records };
}
