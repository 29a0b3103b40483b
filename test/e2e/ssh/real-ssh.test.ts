import { spawnSync } from 'node:child_process';
import { isIPv6, SocketAddress } from 'node:net';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fuzz } from '../../fuzz/runs.ts';
import { readArgv } from '../../unit/ssh/argv/calls.ts';

/** What ssh would use, without connecting; undefined if it rejects the arguments. */
function configOf(args: readonly string[]): Map<string, string> | undefined {
  const { status, stdout, error } = spawnSync('ssh', ['-F', '/dev/null', '-G', ...args], { encoding: 'utf8' });
  if (error) throw error;
  if (status !== 0) return undefined;
  const config = new Map<string, string>();
  for (const line of stdout.split('\n')) {
    const [key = ''] = line.split(' ');
    config.set(key, `${config.get(key) ?? ''}${line.slice(key.length + 1)}`);
  }
  return config;
}

/** The only settings that the generated arguments may move from their defaults. Debian's BatchMode sets a keepalive. */
const MAY_CHANGE = new Set(
  'host hostname user port requesttty stdinnull sessiontype batchmode serveraliveinterval compression loglevel ciphers addressfamily'.split(
    ' ',
  ),
);

const pick = (text: string): fc.Arbitrary<string> => fc.constantFrom(...text.split('|'));
const mostly = <T>(usual: fc.Arbitrary<T>, odd: fc.Arbitrary<T>): fc.Arbitrary<T> =>
  fc.oneof({ arbitrary: usual, weight: 7 }, { arbitrary: odd, weight: 1 });

const setting = mostly(
  pick(
    'User:a|user:B|PORT:2|Port:022|RequestTTY:force|requesttty:True|RequestTTY:no|StdinNull:yes|StdinNull:no|BatchMode:yes|ForwardAgent:NO|ControlPath:None|RemoteCommand:none|SessionType:none',
  ),
  pick(
    'Hostname:x|ProxyCommand:x|ProxyJump:x|ForwardAgent:off|LocalForward:1 x:2|Port:http|User:a b|IdentityFile2:k|User:%u',
  ),
);
const shape = mostly(
  pick('K=V|K V| K = V |K\tV|K="V"'),
  pick(`=K=V|""K V|"K"V|K==V|K\nV|K='V'|K=V #c|#K=V|K=V\nHostname x|K=\\V|K="V|K=V\f`),
);
const line = fc.tuple(setting, shape).map(([pair, form]) => {
  const colon = pair.indexOf(':');
  return form.replace(/[KV]/g, (letter) => (letter === 'K' ? pair.slice(0, colon) : pair.slice(colon + 1)));
});
const valued = fc.oneof(
  line.map((value) => ['o', value]),
  mostly(pick('l:a|l:c|p:3|p:+4|c:aes256-ctr'), pick('l:--|l:=a|l:-p5|p:0x16|J:x|L:1:x:2|B:--|i:k')).map((pair) => [
    pair.charAt(0),
    pair.slice(2),
  ]),
);
const bundle = fc.string({ unit: mostly(pick('t|t|T|n|q|C|4|a|x'), pick('A|X|P|N|M|g')), maxLength: 2 });
const option = fc.oneof(
  fc
    .tuple(bundle, valued, fc.boolean())
    .map(([flags, [letter = '', value = ''], attached]) =>
      attached ? [`-${flags}${letter}${value}`] : [`-${flags}${letter}`, value],
    ),
  mostly(
    bundle.map((flags) => [`-${flags}`]),
    fc.constant<string[]>(['--']),
  ),
);
const options = fc.array(option, { maxLength: 3 }).map((list) => list.flat());
const destination = mostly(
  pick('h|App.Example|h.|d@h|d@e@h|192.0.2.1|2001:DB8:0:0::1|::1|ssh://h|ssh://d@H.:6/|ssh://%64@[h]:|ssh://h:07'),
  pick(
    '192.0.2.010|3221225985|0xc0.0.2.1|1.2.3|::ffff:1.2.3.4|::102:304|h:22|[h]|ssh://d;x@h|ssh://h:1@x|SSH://h|ssh://a+b@h|',
  ),
);
const command = fc.array(pick('true||-|--|-p9|-oHostname=x|-tt'), { maxLength: 2 });

test('whatever is accepted, real ssh reads the same way', () => {
  const defaults = configOf(['h']) ?? new Map<string, string>();
  const settings = fuzz(1500);
  let compared = 0;
  fc.assert(
    fc.property(options, destination, options, command, (before, host, after, words) => {
      const args = [...before, host, ...after, ...words];
      const {
        invocations: [ours],
        refusals,
      } = readArgv(['ssh', ...args]);
      const real = ours && refusals.length === 0 ? configOf(args) : undefined;
      if (!ours || !real) return;
      compared++;
      // With -4, ssh leaves an IPv6 address as it was written.
      const address = real.get('hostname') ?? '';
      expect(isIPv6(address) ? new SocketAddress({ address, family: 'ipv6' }).address : address).toBe(ours.host);
      expect(real.get('user')).toBe(ours.users[0] ?? defaults.get('user'));
      expect(real.get('port')).toBe(String(ours.ports[0] ?? 22));
      expect(real.get('requesttty')?.replace('true', 'yes').replace('false', 'no')).toBe(ours.tty);
      expect(real.get('stdinnull') === 'yes').toBe(ours.stdin === 'none');
      expect(real.get('sessiontype') === 'none').toBe(ours.remotes.length === 0);
      expect([...real].filter(([key, value]) => !MAY_CHANGE.has(key) && defaults.get(key) !== value)).toEqual([]);
    }),
    settings,
  );
  expect(compared).toBeGreaterThan(settings.numRuns / 10);
});
