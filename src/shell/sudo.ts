import type { Setting } from './assign.ts';
import { readOptions, type Option, type OptionReading, type OptionSpec } from './getopt.ts';
import { baseName, dropStart, isSingle, literalStart, valueOf, type Word } from './word.ts';

/** sudo's long options, each with the short one that means the same. */
const SUDO_LONG = new Map(
  Object.entries({
    askpass: 'A',
    background: 'b',
    bell: 'B',
    'chdir:': 'D',
    'chroot:': 'R',
    'close-from:': 'C',
    'command-timeout:': 'T',
    edit: 'e',
    'group:': 'g',
    'host:': 'h',
    list: 'l',
    login: 'i',
    'no-update': 'N',
    'non-interactive': 'n',
    'other-user:': 'U',
    'preserve-env::': 'E',
    'preserve-groups': 'P',
    'prompt:': 'p',
    'remove-timestamp': 'K',
    'reset-timestamp': 'k',
    'role:': 'r',
    'set-home': 'H',
    shell: 's',
    stdin: 'S',
    'type:': 't',
    'user:': 'u',
    validate: 'v',
    version: 'V',
  }),
);

const MAX_SETTINGS = 256;

const SHORT_NAMES = new Map([...SUDO_LONG].map(([long, short]) => [`--${long.replaceAll(':', '')}`, `-${short}`]));

const SPECS = new Map<string, OptionSpec>([
  ['sudo', { short: 'ABbC:D:Eeg:Hh:iKklNnPp:R:r:SsT:t:U:u:Vv', long: `help ${[...SUDO_LONG.keys()].join(' ')}` }],
  ['doas', { short: 'a:C:Lnsu:' }],
]);

export function isSudoOrDoas(program: string): boolean {
  return SPECS.has(baseName(program));
}

export type SudoReading =
  | Extract<OptionReading, { kind: 'failed' }>
  | {
      readonly kind: 'read';
      /** The options by their short names. -n is left out, since it only keeps sudo from asking for a password. */
      readonly options: readonly Option[];
      readonly settings: readonly Setting[];
      readonly command: readonly Word[];
    };

/**
 * Reads the arguments of sudo or doas. sudo takes `NAME=value` anywhere among its options, unless the word starts with
 * `/` or `=`, or follows `--`. sudo looks for that `--` only in the previous word, even if that word is an option's
 * value. To doas, `NAME=value` is the command.
 */
export function readSudoArguments(program: string, args: readonly Word[]): SudoReading {
  const name = baseName(program);
  const options: Option[] = [];
  const settings: Setting[] = [];
  for (let rest = args; ;) {
    const reading = readOptions(rest, SPECS.get(name) ?? { short: '' });
    if (reading.kind === 'failed') return reading;
    for (const option of reading.options) {
      const short = SHORT_NAMES.get(option.name) ?? option.name;
      if (short !== '-n') options.push({ ...option, name: short });
    }
    const { operands } = reading;
    const [word] = operands;
    const variable = word && isSingle(word) ? /^[^/=][^=]*(?==)/.exec(literalStart(word))?.[0] : undefined;
    const ended = valueOf(rest[rest.length - operands.length - 1]) === '--';
    if (name !== 'sudo' || !word || variable === undefined || ended) {
      return { kind: 'read', options, settings, command: operands };
    }
    if (settings.length === MAX_SETTINGS) return { kind: 'failed', why: 'unknown-option', text: 'so many settings' };
    settings.push([variable, dropStart(word, variable.length + 1)]);
    rest = operands.slice(1);
  }
}
