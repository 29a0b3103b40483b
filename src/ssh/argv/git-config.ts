import { Refusal } from '../../model/reasons.ts';
import type { Option } from '../../shell/getopt.ts';
import { dropStart, isSingle, known, literalStart, textOf, unknown, valueOf, type Word } from '../../shell/word.ts';
import { hasOption, readArguments, requireKnown, unknownWord, valuesOf } from './arguments.ts';
import { CONFIG_READS, CONFIG_SPEC, KEY_ROLES, REFUSED_SUBCOMMANDS, SUBCOMMANDS, type KeyRole } from './git-table.ts';
import type { Call } from './invocation.ts';
import { foldAscii } from './options.ts';

export interface GitSetting {
  readonly key: string;
  readonly value: Word;
}

const ANY_KEY = 'a git setting that replaces ssh or the host';

/** `key=value`, as after -c. */
export function readAssignment(word: Word): GitSetting {
  const start = literalStart(word);
  const equals = start.indexOf('=');
  if (equals < 0) return { key: requireKnown(word, ANY_KEY), value: known('true') };
  return { key: start.slice(0, equals), value: dropStart(word, equals + 1) };
}

/** The settings given by git's own options and by variables. */
export function givenSettings(options: readonly Option[], env: Call['env']): GitSetting[] {
  const variable = (name: string): Word => env.get(name) ?? unknown(`$${name}`);
  const count = env.has('GIT_CONFIG_COUNT')
    ? requireKnown(variable('GIT_CONFIG_COUNT'), 'any number of settings')
    : '0';
  if (!/^\d*$/.test(count)) throw new Refusal('carrier-denied', 'GIT_CONFIG_COUNT is not a plain number');
  const numbered: GitSetting[] = [];
  // A key that the script did not set is unknown, which ends the loop.
  for (let index = 0; index < Number(count); index++) {
    const key = requireKnown(variable(`GIT_CONFIG_KEY_${index}`), ANY_KEY);
    numbered.push({ key, value: variable(`GIT_CONFIG_VALUE_${index}`) });
  }
  const indirect = valuesOf(options, '--config-env').map((word) => {
    const text = requireKnown(word, ANY_KEY);
    const equals = text.lastIndexOf('=');
    return { key: text.slice(0, equals), value: variable(text.slice(equals + 1)) };
  });
  return numbered.concat(indirect, valuesOf(options, '-c').map(readAssignment));
}

/** Returns the settings that `git config` would store for later commands. */
export function storedSettings(args: readonly Word[]): GitSetting[] {
  // `git config --get WORD` stores nothing, whatever the word is.
  if (args.length === 2 && valueOf(args[0]) === '--get' && args.every(isSingle)) return [];
  const first = readArguments('git config', args, CONFIG_SPEC);
  const verb = valueOf(first.operands[0]);
  const { options, operands } =
    verb === 'set' || verb === 'rename-section'
      ? readArguments('git config', first.operands.slice(1), CONFIG_SPEC)
      : first;
  const [key, value] = operands;
  // --no-get undoes --get.
  const reads = hasOption(options, ...CONFIG_READS) && !options.some(({ name }) => name.startsWith('--no-'));
  if (!key || reads) return [];
  if (!isSingle(key)) throw unknownWord(textOf(key), ANY_KEY);
  if (!value) return [];
  if (verb !== 'rename-section' && !hasOption(options, '--rename-section')) {
    return [{ key: requireKnown(key, ANY_KEY), value }];
  }
  const [section = ''] = foldAscii(requireKnown(value, ANY_KEY)).split('.');
  if (section === 'alias' || [...KEY_ROLES.keys()].some((name) => name.startsWith(`${section}.`))) {
    throw new Refusal('carrier-denied', `renaming a section to ${section} can turn its keys into ${ANY_KEY}`);
  }
  return [];
}

/**
 * Whether an alias is safe. It is not if it expands to shell text, to git's global options, or to a subcommand that
 * this folder checks.
 */
function isPlainAlias(value: string): boolean {
  const name = /^[a-z][a-z-]*(?= |$)/.exec(value)?.[0];
  return name !== undefined && name !== 'config' && !SUBCOMMANDS.has(name) && !REFUSED_SUBCOMMANDS.includes(name);
}

function whyRefused(role: KeyRole | undefined, middle: string, value: string | undefined): string | undefined {
  switch (role) {
    case 'refused':
      return 'makes git load settings or run a program that cannot be checked';
    case 'rewrite':
      return /^https?:\/\//.test(middle)
        ? undefined
        : 'rewrites addresses, so the host shown need not be the one reached';
    case 'alias':
      return isPlainAlias(value ?? '') ? undefined : 'hides a command that could connect';
    case 'variant':
      return value === 'ssh' || value === 'auto' ? undefined : 'changes the options that git gives ssh';
    case 'protocol':
      return value === 'never' || (middle !== '' && middle !== 'ext') ? undefined : 'lets an address run a program';
    default:
      return undefined;
  }
}

/** Returns the setting's role for the ssh guard, if it has one. Throws a Refusal if the setting cannot be allowed. */
export function roleOf({ key, value }: GitSetting): KeyRole | undefined {
  const first = key.indexOf('.');
  const last = key.lastIndexOf('.');
  const section = foldAscii(key.slice(0, first));
  const role = section === 'alias' ? section : KEY_ROLES.get(section + foldAscii(key.slice(last)));
  const why = whyRefused(role, key.slice(first + 1, last), valueOf(value));
  if (why !== undefined) throw new Refusal('carrier-denied', `the git setting ${key} ${why}`);
  return role;
}
