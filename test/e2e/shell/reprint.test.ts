// bash runs its own printout of `$(...)`. `declare -f` shows that printout, so it can be read next to the original.
import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fuzz } from '../../fuzz/runs.ts';
import { drawStep, drawWord, expectReadable, expectUnreadable, refusalOf, stepsOf } from '../../unit/shell/reading.ts';
import { programOf } from './scratch.ts';

const misreads = (what: string, rows: [string, string][]): void => {
  expectUnreadable(`within $(...) or <(...), bash misreads ${what}`, rows);
};

misreads('this name of a command', [
  ['a $(<f ! b)', '<f ! b'],
  ['a <(<f coproc b)', '<f coproc b'],
  ['a $({ <f ti\\\nme b; })', '<f ti\\\nme b'],
  ['a $(:; time -- -- b)', '-- b'],
]);
misreads('the pattern esac', [['a "$(case k in a) ;; (esac) b;; esac)"', 'case k in a) ;; (esac) b;; esac']]);
misreads('the redirection <>', [['a $(sh <<<b 1<>f)', 'sh <<<b 1<>f']]);
misreads('a here-document next to other statements', [
  ['a $(b <<E\nE\nc; d)', 'b <<E'],
  ['a $({ b; c; } <<E\nE\n)', '{ b; c; } <<E'],
  ['a $(b <<E | { c; d; }\nE\n)', 'b <<E'],
  ['a $(b <<E && { c; d; }\nE\n)', 'b <<E'],
]);
misreads('a here-document with an unusual delimiter', [['a $(b << -E\nE\nc\n-E\n)', 'b << -E']]);
misreads('a line that starts with the delimiter of its here-document', [['a $(b <<EF\n EF c )\nEF\n)', 'b <<EF']]);
expectReadable([
  `a "$(b <<'EOF'\nc (d)\nEOF e\nEOF\n)"`,
  'a $(b <<E | c || d\nE\n)',
  'a $(b <<E |\nE\nc <<E\nE\n)',
  'a $(b; c $(d <<E\nE\n))',
  'a $(</dev/urandom b-c) $(<f) $(timeout 1 b) $(case k in esacs) b;; esac)',
  'a `<f ! b`; <f ! b 1<>f; b << -E\n-E\nc',
  `a $(sh -c '<f ! b') $(eval '<f ! b') $(b \`<f ! c\`)`,
]);

const pick = (words: string) => fc.constantFrom(...words.split('·'));
const join = (...parts: (string | fc.Arbitrary<string>)[]) =>
  fc.tuple(...parts.map((part) => (typeof part === 'string' ? fc.constant(part) : part))).map((all) => all.join(''));

const word = pick(
  String.raw`a·b·c·k·!·time·-p·--·coproc·esac·in·do·then·fi·{·}·[[·]]·x=1·2·{x}·\&·\;·'$(b)'·$'\n'·$·-`,
);
const redirect = pick('<f·>f·2>f·1<>f·<>f·&>f·>&f·2>&1·>& 2·<&0·<&-·>&2-·>|f·<<<k·< <(c)·<<E·<<-E·<< -E·<<\\E·3<<E');
const part = fc.oneof(pick('a·b·c'), pick('a·b·c'), word, redirect);
const simple = fc.array(part, { minLength: 1, maxLength: 4 }).map((parts) => parts.join(' '));
const { list } = fc.letrec<Record<'list' | 'command', string>>((tie) => ({
  command: fc.oneof(
    { maxDepth: 2 },
    { weight: 12, arbitrary: simple },
    join('{ ', tie('list'), '; } ', fc.oneof(fc.constant(''), redirect)),
    join('( ', tie('list'), ' )'),
    join('if ', tie('list'), '; then ', tie('list'), '; fi'),
    join('while ', tie('list'), '; do ', tie('list'), '; done'),
    join('for x in ', word, '; do ', tie('list'), '; done'),
    join('case k in (', word, ') ', tie('list'), ';; (', word, ') c;; esac'),
    join('a $( ', tie('list'), '\n)'),
  ),
  list: join(
    fc.array(join(tie('command'), pick('; ·\n· && · || · | · |& · & ')), { maxLength: 2 }).map((all) => all.join('')),
    tie('command'),
  ),
}));

/** Each line is followed by the texts of its here-documents. */
const texts = join('a "$( ', list, '\n)"').map((text) =>
  text.replace(/.*\n/g, (line) =>
    [...line.matchAll(/(?<!<)<<(?: (-E)|[-\\]?E)/g)].reduce(
      (all, [, odd]) => `${all}${odd ? 'E\nb\n-E' : 'b\nE'}\n`,
      line,
    ),
  ),
);

/** Undefined if bash refuses the text. */
function printout(text: string): string | undefined {
  const { stdout, status } = spawnSync(programOf('bash'), ['-c', `f() {\n${text}\n}\ndeclare -f f`], {
    encoding: 'utf8',
  });
  return status === 0 ? stdout.replace(/^f \(\) \n/, '') : undefined;
}

/** Undefined if hopgate refuses the text. */
function meaningOf(text: string): string[] | undefined {
  const steps = refusalOf(text) ? undefined : stepsOf(text);
  if (!steps || steps.some(({ kind }) => kind === 'unreadable')) return undefined;
  const draw = (step: (typeof steps)[number]): string => {
    if (step.kind !== 'command') return drawStep(step);
    const words = step.words.map((each) => (each.kind === 'known' ? each.value : '?'));
    return `${words.join(' ')} < ${step.stdin.kind === 'text' ? drawWord(step.stdin.text) : step.stdin.kind}`;
  };
  return steps
    .filter(({ kind }) => kind !== 'unproven')
    .map(draw)
    .sort();
}

test('the comparison notices a printout that means something else', () => {
  expect(meaningOf(printout('a $(<f ! b)') ?? '')).toEqual(meaningOf('a $(! b <f)'));
});

test('a substitution that is readable means the same as its printout', { timeout: 3_600_000 }, () => {
  const settings = fuzz(1500);
  let compared = 0;
  const property = fc.property(texts, (text) => {
    const meaning = meaningOf(text);
    const printed = meaning && printout(text);
    // A printout that bash cannot read back runs nothing.
    if (printed === undefined || printout(printed) === undefined) return;
    // The parser takes the argument in `a esac` for the keyword, and refuses.
    if (/[^(\s] esac/.test(text) && refusalOf(printed)) return;
    compared++;
    expect(meaningOf(printed)).toEqual(meaning);
  });
  fc.assert(property, settings);
  expect(compared).toBeGreaterThan(settings.numRuns / 20);
});
