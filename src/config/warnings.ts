import { isWrapperName } from '../shell/launchers.ts';
import { known } from '../shell/word.ts';
import type { CommandEntry } from '../policy/entry.ts';
import { mustMatchWords } from '../policy/match.ts';
import type { Report } from './errors.ts';
import type { Policy } from '../policy/policy.ts';
import { shadowedEntries, commandsOf } from './shadowed.ts';
import type { RuleFile } from './schema.ts';
import { listOf } from './values.ts';
import { ANY } from '../policy/wildcard.ts';

/**
 * Returns the wrapper that the entry starts with. `env` alone prints the environment, and so is a command of its own.
 */
function wrapperOf(entry: CommandEntry): string | undefined {
  const [first] = entry.tokens;
  const bare = first !== undefined && first !== ANY && first.wildcard.length === 1 ? first.wildcard[0] : undefined;
  if (bare === undefined || !isWrapperName(bare) || entry.tokens.length === 1) return undefined;
  // `command -v` looks a name up and starts nothing.
  const lookup = (flag: string): boolean =>
    mustMatchWords({ ...entry, tokens: entry.tokens.slice(1, 2) }, { sudoPrefixes: [], words: [known(flag)] });
  return bare === 'command' && (lookup('-v') || lookup('-V')) ? undefined : bare;
}

/** Reports entries that load but do nothing. */
export function findWarnings(
  policy: Pick<Policy, 'rules' | 'targets'>,
  written: readonly RuleFile[],
  report: Report,
): void {
  const shadowed = shadowedEntries(policy);
  for (const [index, rule] of policy.rules.entries()) {
    const warn = (list: 'allow' | 'ask' | 'deny', text: string, message: string): void => {
      const at = listOf(written[index]?.[list]).indexOf(text);
      report(['rules', index, list, at], `the ${list} entry ${JSON.stringify(text)} ${message}`);
    };
    if (rule.targets.size === 0 && written[index]?.targets !== undefined) {
      report(['rules', index, 'targets'], 'this rule has no target, since "*" never includes local; name local');
      continue;
    }
    for (const list of ['allow', 'ask', 'deny'] as const) {
      const { entries, exceptions } = rule[list];
      const whole = written[index]?.[list];
      // Looks for a comma that seems to separate entries: one that is neither in an option, as in `cut -d, -f1`, nor in
      // quotes.
      if (typeof whole === 'string' && /^[^'"]*?(?:^| )[^-\s'"][^\s'"]*, /.test(whole))
        warn(list, whole, 'is one entry, commas and all; put several in [ ]');
      for (const { text } of entries.length === 0 ? exceptions : []) {
        warn(list, text, 'excepts from its own list, which has nothing else; add the entry that it excepts from');
      }
    }
    for (const [at, { text }] of rule.files?.deny.entries() ?? []) {
      const message = `the path ${JSON.stringify(text)} matches its braces as they are; give each name its own entry`;
      if (/\{[^{},]*,[^{}]*\}/.test(text)) report(['rules', index, 'files', 'deny', at], message);
    }
    for (const entry of commandsOf(rule.allow)) {
      const [wrapper, shadowing] = [wrapperOf(entry), shadowed.get(entry)];
      if (wrapper !== undefined) {
        warn('allow', entry.text, `does not permit what ${wrapper} starts, which is judged alone; allow that command`);
      } else if (shadowing) {
        const by = `the ${shadowing.list} entry ${JSON.stringify(shadowing.entry.text)} of rule ${shadowing.rule.id}`;
        warn('allow', entry.text, `can never win against ${by}; remove it, or except it there with a leading !`);
      }
    }
  }
}
