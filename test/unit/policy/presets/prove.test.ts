import { describe, expect, it } from 'vitest';
import type { Mismatch } from '../../../../src/policy/presets/mismatch.ts';
import { readOnlyMismatch } from '../../../../src/policy/presets/prove.ts';
import type { Table, Usage } from '../../../../src/policy/presets/usage.ts';
import { known, wordOf } from '../../../../src/shell/word.ts';
import { subject } from '../words.ts';

/* What each field of a usage means, shown on a made-up program. The words are written as words.ts says. */

/** With a copy of the usage, since what is compiled from one is kept. */
function prove(forms: Table[string], args: string, pty = false): Mismatch | undefined {
  return readOnlyMismatch(subject(`prog ${args}`.trim()).words, pty, { 'other prog': structuredClone(forms) });
}

const mismatchOf = (command: string, pty = false): Mismatch | undefined =>
  readOnlyMismatch(subject(command).words, pty);

const unlisted = (option: string): Mismatch => ({
  why: `the option ${option} is not on its list`,
  try: 'leave that option out, and write long options in full',
});
const notKnown = (text: string, file = 'pipe a file in with cat'): Mismatch => ({
  why: `the value of ${text} is not known, and could be an option or operand that writes or runs something`,
  try: `write out ${text}, or quote it if it is an option's value; ${file}`,
});
const sent = (text: string): Mismatch => ({
  why: `the value of ${text} is not known, and could carry data over the network`,
  try: `write out ${text}`,
});
const late = (text: string): Mismatch => ({
  why: `the operand ${text} looks like an option`,
  try: 'put the options first',
});
const wrongShape = (text: string): Mismatch => ({ why: `with the operand ${text} it may do more than read` });
const doubtful = (text: string): Mismatch => ({
  why: `the value of -k, ${text}, could be an option`,
  try: 'attach it to its option',
});
const paged = (advice = ''): Mismatch => ({
  why: 'on a terminal it starts a pager, from which a shell can be started',
  try: `run ssh without -t${advice}`,
});

const OPTIONS: Usage = { short: 'ak:', long: 'all key:', words: '-one' };
const VERBS: Usage = { short: 'a', commands: { 'list show': { short: 'l' }, count: { maxOperands: 0 } } };

describe('a usage', () => {
  it.each<[Table[string], string, Mismatch?]>([
    [{ anything: true }, '-o $@'],
    [{}, 'f - ./$x ~ a*'],
    [{}, '-a', unlisted('-a')],
    [{}, '-S', unlisted('-S')],
    [{}, '-ab', unlisted('-ab')],
    [OPTIONS, '-ak 1 f --all --key=2 -one'],
    [OPTIONS, '-ao', unlisted('-o in -ao')],
    [OPTIONS, 'f -o', unlisted('-o')],
    [OPTIONS, '--al', unlisted('--al')],
    [OPTIONS, '--out-file=a\nb', unlisted('--out-file')],
    [OPTIONS, '-k', { why: 'the option -k has no value' }],
    [OPTIONS, '$x', notKnown('$x')],

    [OPTIONS, '-k -1 -k a-b -k-o --key=--out -k $x'],
    [OPTIONS, '-k -o', doubtful('-o')],
    [OPTIONS, '-k --out', doubtful('--out')],
    [{ ...OPTIONS, lenient: true }, '-k -1 -k a$x --key=$x'],
    [{ ...OPTIONS, lenient: true }, '-k $x', doubtful('$x')],

    [{ ...OPTIONS, needs: '-a --all' }, '-k1 --all'],
    [{ ...OPTIONS, needs: '-a --all' }, '-ka', { why: 'it is listed only with -a or --all' }],
    [{ ...OPTIONS, values: { '-k --key': /^\d$/ } }, '-k1 --key 2'],
    [
      { ...OPTIONS, values: { '-k --key': /^\d$/ } },
      '-k1 --key a',
      { why: 'the option --key may not have the value a' },
    ],
    [{ ...OPTIONS, values: { '-k': /./ } }, '-k a$x', { why: 'the option -k may not have the value a$x' }],

    [{ ...OPTIONS, ordered: true }, '-a f'],
    [{ ...OPTIONS, ordered: true }, 'f -a', late('-a')],
    [{ ...OPTIONS, ordered: true }, 'f $x', notKnown('$x')],
    [OPTIONS, '-- -o', late('-o')],
    [{ dashes: true }, '-- -o $@'],
    [{ dashes: true }, '$x', notKnown('$x', 'put -- before a file')],
    [{ short: 'a', reader: 'launcher' }, '-a ls -l $@'],
    [{ short: 'a', reader: 'launcher' }, '-l ls', unlisted('-l')],

    [{ maxOperands: 1 }, './$x'],
    [{ maxOperands: 1 }, 'a b', wrongShape('b')],
    [{ maxOperands: 1 }, 'a ./$x', notKnown('./$x')],
    [{ maxOperands: 1 }, './*', notKnown('./*')],
    [{ operands: /^a/ }, 'a ab'],
    [{ operands: /^a/ }, 'a$x', notKnown('a$x')],
    [{ operands: /^a/, hint: 'an a' }, 'a b', { ...wrongShape('b'), try: 'an a' }],

    [{ operands: 'local' }, 'a /a:b ./a:b ../a:b /$x ./* ~/a:b ~/$x'],
    [{ operands: 'local' }, 'host:a', wrongShape('host:a')],
    [{ operands: 'local' }, 'host:/a', wrongShape('host:/a')],
    [{ operands: 'local' }, '.$x', notKnown('.$x')],
    [{ operands: 'local' }, '~root:a', notKnown('~root:a')],
    [{ operands: 'local', dashes: true }, '-- ./$@', notKnown('./$@')],
    [{ operands: 'path' }, 'host:a /$x ./*'],
    [{ operands: 'path' }, 'a$x', notKnown('a$x')],

    [{ ...OPTIONS, sends: true }, '-k 1 a'],
    [{ ...OPTIONS, sends: true }, 'a b$x', sent('b$x')],
    [{ ...OPTIONS, sends: true }, 'a*', sent('a*')],
    [{ ...OPTIONS, sends: true }, 'a$$', sent('a$$')],
    [{ ...OPTIONS, sends: true }, '$x', sent('$x')],
    [{ ...OPTIONS, sends: true, unsent: '-k' }, '-k $x'],
    [{ ...OPTIONS, sends: true, unsent: '-k' }, '--key=$x', sent('$x')],
    [{ ...VERBS, sends: true }, 'list a$x'],
    [{ needsOperand: true }, 'a'],
    [{ needsOperand: true }, '', { why: 'without an operand it does more than print' }],
    [{ needsOperand: true }, '--version', unlisted('--version')],

    [VERBS, '-a show -l f'],
    [VERBS, 'show -a', unlisted('-a')],
    [VERBS, '-l show', unlisted('-l')],
    [VERBS, 'count f', wrongShape('f')],
    [VERBS, '-a', { why: 'it has no subcommand', try: 'one of list, show, count' }],
    [VERBS, 'drop', { why: 'the subcommand drop is not on its list', try: 'one of list, show, count' }],
    [VERBS, 'list$x', { why: 'the subcommand list$x is not on its list', try: 'one of list, show, count' }],
    [{ ...VERBS, subcommandOptional: true }, '-a'],
    [{ ...VERBS, subcommandOptional: true }, 'count f', wrongShape('f')],
    [{ ...VERBS, shared: true }, 'count -a'],
    [{ ...VERBS, shared: true }, 'count -a f', wrongShape('f')],
    [{ ...VERBS, shared: true }, 'show -l', unlisted('-l')],
    [{ ...VERBS, shared: true }, 'show -- -l', late('-l')],

    [[{ short: 'a' }, { short: 'b' }], '-b'],
    [[{ short: 'a' }, { short: 'b' }], '-a -b', unlisted('-b')],

    [{}, '--version'],
    [{}, '--help'],
    [{}, '--version f', unlisted('--version')],
    [{}, '--help f', unlisted('--help')],
    [{ pager: '' }, 'f'],
  ])('%j reads %s', (forms, args, mismatch) => {
    expect(prove(forms, args)).toEqual(mismatch);
  });

  const PAGED: Usage = { short: 'P', long: 'no-pager', pager: '-P --no-pager' };
  const turnOff = paged(", or put --no-pager right after the program's name");

  it.each<[Table[string], string, Mismatch?]>([
    [{}, 'f'],
    [{}, '--version'],
    // `git --help` and `systemctl --help` start a pager.
    [{}, '--help', unlisted('--help')],
    [{ pager: '' }, 'f', paged()],
    [PAGED, 'f', turnOff],
    [PAGED, '-P f'],
    [{ short: 'P', commands: { log: PAGED } }, '-P log'],
    [{ short: 'P', commands: { log: PAGED } }, 'log', turnOff],
    [[{ maxOperands: 0 }, PAGED], 'f', turnOff],
    [[{ maxOperands: 0 }, PAGED], 'f -o', unlisted('-o')],
  ])('%j on a terminal reads %s', (forms, args, mismatch) => {
    expect(prove(forms, args, true)).toEqual(mismatch);
  });

  it('does not take a tilde for a local path once HOME may be anything', () => {
    const archive = wordOf([{ fill: 'value', text: '~' }, '/a']);
    expect(readOnlyMismatch([known('tar'), known('-tf'), archive], false)?.why).toBe(
      'the option -f may not have the value ~/a',
    );
  });
});

describe('the program', () => {
  it.each<[string, Mismatch?]>([
    ['/usr/local/bin/ls'],
    ['./ls', { why: 'it is not in a system bin folder', try: 'plain ls' }],
    ['/tmp/ls --version', { why: 'it is not in a system bin folder', try: 'plain ls' }],
    ['touch --version', { why: 'the program is not on the list' }],
    ['$x/ls', { why: 'the program is not on the list' }],
  ])('%s', (command, mismatch) => {
    expect(mismatchOf(command)).toEqual(mismatch);
  });
});

describe('a command in a container', () => {
  const unclear: Mismatch = {
    why: 'it is not clear what runs in the container',
    try: 'name one container, then (for kubectl, after --) the command',
  };

  it.each<[string, Mismatch?]>([
    ['docker exec -u $x c ls $@'],
    ['kubectl --context=$x exec p -c c -- ls -l'],
    ['docker exec', unclear],
    ['docker exec $x ls', notKnown('$x')],
    ['kubectl exec -- p ls', unclear],
  ])('%s', (command, mismatch) => {
    expect(mismatchOf(command)).toEqual(mismatch);
  });
});
