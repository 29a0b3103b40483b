import { readOptions, type OptionSpec } from './getopt.ts';
import { shellText } from './launchers.ts';
import { dropStart, known, literalStart, showWords, valueOf, type Word } from './word.ts';

const GIT: OptionSpec = {
  short: 'pPC:c:',
  long: `paginate no-pager no-optional-locks no-replace-objects no-lazy-fetch no-advice bare literal-pathspecs
    glob-pathspecs noglob-pathspecs icase-pathspecs git-dir: work-tree: namespace: config-env: attr-source: exec-path::`,
};

function wordsAfter(words: readonly Word[], name: string): readonly Word[] {
  const at = words.findIndex((word) => valueOf(word) === name);
  return at < 0 ? [] : words.slice(at + 1);
}

/** `submodule foreach` runs its first word as shell text, and passes any other words as literal arguments. */
function submoduleForeach(args: readonly Word[]): Word[][] {
  const first = args.findIndex((word) => !literalStart(word).startsWith('-'));
  if (first < 0) return [];
  const quote = (word: Word): Word => (word.kind === 'known' ? known(showWords([word])) : word);
  return [shellText(args.slice(first).map((word, index) => (index === 0 ? word : quote(word))))];
}

function rebaseExec(args: readonly Word[]): Word[][] {
  return args.flatMap((word, index) => {
    const flag = /^(?:-[fikmnpqv]*x|--ex(?:ec?)?=?)/.exec(literalStart(word))?.[0];
    if (flag === undefined) return [];
    const text = valueOf(word) === flag ? args[index + 1] : dropStart(word, flag.length);
    return text ? [shellText([text])] : [];
  });
}

/** Returns the commands that `git bisect run`, `git submodule foreach` and `git rebase --exec` would start. */
export function startedByGit(args: readonly Word[]): (readonly Word[])[] {
  const reading = readOptions(args, GIT);
  // After an option that cannot be read, as in `git -C $dir`, any word may be the subcommand.
  const after = (verb: string): readonly Word[] => {
    if (reading.kind === 'failed') return wordsAfter(args, verb);
    return valueOf(reading.operands[0]) === verb ? reading.operands.slice(1) : [];
  };
  return [
    wordsAfter(after('bisect'), 'run'),
    ...submoduleForeach(wordsAfter(after('submodule'), 'foreach')),
    ...rebaseExec(after('rebase')),
  ];
}
