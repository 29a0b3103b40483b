/* The survey: walks the whole syntax tree, and lists every simple command in it as one that may run. */
import type { ArithmeticFor, CommandNode, For, Function as FunctionNode, ParsedScript, PipelineNode } from 'unbash';
import type { Select, Statement, TestExpression, Word as WordNode } from 'unbash';
import { whyNotPortable, withKnownShell } from './portable.ts';
import { cannotFail, readArithmetic } from './arithmetic.ts';
import { reportValue } from './assign.ts';
import { NUMBER_RANGE } from './braces.ts';
import { spend } from './budget.ts';
import { isBuiltin } from './builtins.ts';
import { atomsOf, expandValue, expandWord } from './expand.ts';
import { bashOnly, changed, deeper, emit, malformed, shellsDiffer, sourceOf, tooDeep } from './frame.ts';
import { unproven, unseenCode, type Frame, type NestedReaders } from './frame.ts';
import { isName, isNumeric, NUMBER } from './names.ts';
import { printsOnlyNames } from './found.ts';
import { systemCommand } from './outputs.ts';
import { hasPlaceholder, withoutPlaceholders } from './splice.ts';
import { parseInLinearTime } from './parse.ts';
import { prove } from './proof.ts';
import { readRedirects } from './redirect.ts';
import { checkReprint, shapeOf } from './reprint.ts';
import { readSimpleCommand } from './simple.ts';
import { isWrapperName } from './launchers.ts';
import type { Input } from './step.ts';
import { isShaped, isSingle, known, literalStart, textOf, unknown, valueOf, wordOf, type Word } from './word.ts';

export const NESTED_READERS: NestedReaders = { readProgram, readText, readSubstitution, atomsOf };

function checked(frame: Frame, script: ParsedScript): readonly Statement[] {
  const [error] = script.errors ?? [];
  if (!error) return script.commands;
  if (/nesting|depth/i.test(error.message)) throw tooDeep(frame.reading.maxDepth);
  const [line = ''] = frame.source.slice(frame.source.lastIndexOf('\n', error.pos - 1) + 1).split('\n', 1);
  throw malformed(error.message, line);
}

function parsed(frame: Frame): readonly Statement[] {
  const { source: text, reading } = frame;
  spend(reading.budget, text.length);
  // bash drops NUL, and uses \x01 and \x7f to mark quoting in its own strings.
  // eslint-disable-next-line no-control-regex
  if (/[\0\x01\x7f]/.test(text)) throw malformed('it holds a control character that shells drop or misread', text);
  let backslashes = 0;
  while (text.at(-1 - backslashes) === '\\') backslashes++;
  if (backslashes % 2 === 1) throw malformed('it ends in a backslash', text);
  return checked(frame, parseInLinearTime(text, reading.maxDepth));
}

/**
 * Whether the command cannot make bash drop the rest of its line. That holds for assignments that became known, and for
 * programs, `cd`, `echo` and `set`, if none of their expansions can fail.
 */
function cannotDropLine(frame: Frame, node: PipelineNode, bound: readonly string[]): boolean {
  if (node.type !== 'Command' || node.redirects.length > 0) return false;
  const text = sourceOf(frame, node).replace(/\$\(\(([^()]*)\)\)/g, (whole, expression: string) =>
    cannotFail(frame, expression) ? '1' : whole,
  );
  const name = node.name?.text;
  const onlyAssigns = name === undefined || name === 'export' || name === 'readonly';
  // A value that became known has only the substitutions of outputs.ts, and an error in one ends only its subshell.
  if (/\$(?:[(\\[]|\{(?!#?\w+\}))/.test(onlyAssigns ? text.replace(/\$\((?!\()/g, '') : text)) return false;
  if (onlyAssigns) return bound.length === (name ? node.args : node.prefix).length;
  if (node.prefix.length > 0 || !/^[\w./-]+$/.test(name) || frame.reading.facts.has(`function: ${name}`)) return false;
  return /^(?:cd|echo|set)$/.test(name) || !(isBuiltin(name) || isWrapperName(name));
}

/**
 * Reads the whole text that a shell is started with. Only here does a variable become known, and only for as long as
 * its assignment is certain to have run. After some errors, such as $((1/0)), bash drops the rest of a line and goes on
 * with the next. So a value stays known after its line only if no command on that line, up to and including the
 * assignment, can have such an error.
 */
export function readProgram(shell: Frame, text: string): void {
  const frame = changed(shell, { source: text, reprinted: 'nothing' });
  const { names } = frame;
  const { outline } = frame.reading;
  outline?.open({ kind: 'shell', inherits: frame.inherits });
  // Last first: each statement is dropped once it is read, so a long script's tree and steps are never both in memory.
  const statements = parsed(frame).toReversed();
  const notPortable = frame.dialect === 'unknown' ? whyNotPortable(withoutPlaceholders(text, () => '0')) : undefined;
  if (notPortable !== undefined) {
    unproven(frame, `${notPortable} in a shell that may be zsh, fish or tcsh`, text, withKnownShell(text));
    outline?.add({ kind: 'doubt', why: 'the shell may be zsh, fish or tcsh, which read it otherwise' });
  }
  let [leadsLine, untilEndOfLine] = [true, [] as string[]];
  for (let next = statements.pop(), end = 0; next; end = next.end, next = statements.pop()) {
    const { command, background, pos } = next;
    // A backslash does not continue a comment.
    if (/#|(?<!\\)\n/.test(text.slice(end, pos))) {
      names.forget(untilEndOfLine);
      [leadsLine, untilEndOfLine] = [true, []];
    }
    const { commands, operators } = command.type === 'AndOr' ? command : { commands: [command], operators: [] };
    const untilEndOfChain: string[] = [];
    let unbroken = !background;
    outline?.open({ kind: 'statement', operators, background: Boolean(background) });
    for (const [at, node] of commands.entries()) {
      if (operators[at - 1] === '||' && unbroken) names.forget(untilEndOfChain);
      unbroken &&= operators[at - 1] !== '||';
      readPipeline(frame, node, unbroken);
      const bound = names.takeRecent();
      leadsLine &&= cannotDropLine(frame, node, bound);
      for (const name of bound) (at > 0 ? untilEndOfChain : leadsLine ? [] : untilEndOfLine).push(name);
    }
    names.forget(untilEndOfChain);
    outline?.close();
  }
  outline?.close();
}

/** Reads the text of `eval` or `trap`, which runs in the current shell. */
function readText(outer: Frame, text: string): void {
  const frame = changed(outer, { source: text, reprinted: 'nothing' });
  // After an error, eval goes on with its next line, so no statement is certain to have run before another.
  for (const statement of parsed(frame)) readStatements(frame, [statement]);
}

function readSubstitution(outer: Frame, script: ParsedScript | undefined, text: string, stdin: Input): void {
  if (!script) throw malformed('a substitution that cannot be parsed', text);
  const reprinted = text.startsWith('`') ? 'nothing' : shapeOf(script.commands);
  const frame = deeper(outer, { source: script.source ?? outer.source, reprinted, stdin });
  frame.reading.outline?.open({ kind: 'substitution' });
  readStatements(frame, checked(frame, script));
  frame.reading.outline?.close();
}

function readStatements(frame: Frame, statements: readonly Statement[]): void {
  const kept: string[] = [];
  const { outline } = frame.reading;
  for (const { command, background } of statements) {
    const operators = command.type === 'AndOr' ? command.operators : [];
    outline?.open({ kind: 'statement', operators, background: Boolean(background) });
    for (const node of command.type === 'AndOr' ? command.commands : [command]) readPipeline(frame, node);
    outline?.close();
    // A statement that only assigns is certain to have run when the later ones of its block do.
    const onlyAssigns = command.type === 'Command' && !command.name && command.redirects.length === 0 && !background;
    const last = onlyAssigns ? command.prefix.at(-1) : undefined;
    if (last?.type === 'Assignment' && frame.names.keepInBlock(last.name)) kept.push(last.name);
  }
  frame.names.leaveBlock(kept);
}

function readBranch(frame: Frame, statements: readonly Statement[]): void {
  frame.reading.outline?.open({ kind: 'branch' });
  readStatements(frame, statements);
  frame.reading.outline?.close();
}

/** Whether the stage is a `find -print0`, all of whose output goes to an xargs. Its steps start at `firstStep`. */
function feedsXargs(frame: Frame, stage: CommandNode, next: CommandNode | undefined, firstStep: number): boolean {
  if (stage.type !== 'Command' || stage.name?.text !== 'find' || next?.type !== 'Command') return false;
  // Nothing else in the next stage may take a part of the input first, and no error message may join it.
  if (!/^\s*\|\s*(?:sudo )?xargs [^`(<]*$/.test(frame.source.slice(stage.end, next.end))) return false;
  const step = systemCommand(frame, stage, frame.steps.slice(firstStep));
  return step !== undefined && printsOnlyNames(step.words.slice(1));
}

/** The stages that people put in front of a program to end its input, with what they print. */
const FIXED_OUTPUTS = new Map([
  ...[':', 'true', 'echo -n', "printf ''", 'printf ""'].map((source) => [source, ''] as const),
  ...['echo', "echo ''", 'echo ""'].map((source) => [source, '\n'] as const),
  ...['echo Q', "echo 'Q'", 'echo "Q"'].map((source) => [source, 'Q\n'] as const),
]);

/** What the next stage reads from this one, whose steps start at `firstStep`. */
function outputOf(frame: Frame, stage: CommandNode, firstStep: number): Input {
  const text = FIXED_OUTPUTS.get(sourceOf(frame, stage));
  const isFixed = text !== undefined && systemCommand(frame, stage, frame.steps.slice(firstStep));
  return isFixed ? { kind: 'text', text: known(text) } : { kind: 'hidden' };
}

function readPipeline(frame: Frame, node: PipelineNode, topLevel = false): void {
  const own = frame.piped ? frame : changed(frame, { pipeline: [sourceOf(frame, node)] });
  if (node.type !== 'Pipeline') {
    readCommand(own, node, topLevel);
    return;
  }
  const { outline } = frame.reading;
  const isNegated = node.prefixes.some(({ type }) => type === 'Negation');
  outline?.open({ kind: 'pipeline', operators: node.operators, isNegated });
  const piped = frame.piped || node.commands.length > 1;
  let { stdin } = own;
  for (const [index, command] of node.commands.entries()) {
    // To dash, `time` is a program, which takes options of its own and starts only programs.
    if (index === 0 && node.prefixes.some(({ type }) => type === 'Time')) {
      const name = command.type === 'Command' && command.prefix.length === 0 ? command.name?.text : undefined;
      if (!/^[\w./]/.test(name ?? '')) bashOnly(frame, 'time', sourceOf(frame, node), 'commands');
    }
    const firstStep = own.steps.length;
    readCommand(changed(own, { piped, stdin }), command);
    // `|&` also carries error messages, and the shell's trace of the stage.
    if (node.operators[index] !== '|') stdin = { kind: 'hidden' };
    else if (feedsXargs(own, command, node.commands[index + 1], firstStep)) stdin = { kind: 'hidden', isFound: true };
    else stdin = outputOf(own, command, firstStep);
  }
  outline?.close();
}

function repeating(frame: Frame): Frame {
  return frame.runs === 'once' ? changed(frame, { runs: 'repeatedly' }) : frame;
}

/** What is known of a value that is one of these words. */
function anyOf(words: readonly Word[], text: string): Word {
  const isDigits = (word: Word): boolean => isShaped(word, 'digits') || (isShaped(word, 'numbers') && !isSingle(word));
  const isPath = (word: Word): boolean =>
    (word.kind === 'known' || !word.splits) && /^(?:[\w.][\w.-]*)?\//.test(literalStart(word));
  const shape =
    words.length === 0 ? undefined : words.every(isDigits) ? 'digits' : words.every(isPath) ? 'path' : undefined;
  return shape ? wordOf([{ fill: 'value', text, shape }]) : unknown(text);
}

function readFor(frame: Frame, node: For | Select): void {
  const name = node.name.text;
  if (!isName(name)) throw malformed('the variable of a for loop is not a name', name);
  const words = node.wordlist?.flatMap((word) => expandWord(frame, word)) ?? [];
  emit(frame, { kind: 'words', name, words, origin: 'for' });
  frame.reading.facts.noteLiterals(name, words);
  const { budget, outline } = frame.reading;
  const cost = (words.length - 1) * (node.body.end - node.body.pos + 32);
  const unrolled = words.length > 0 && words.every(({ kind }) => kind === 'known') && cost <= budget.unrolling;
  if (unrolled) budget.unrolling -= cost;
  const body = repeating(frame);
  const counts = node.wordlist?.every(({ text }) => /^\d+$/.test(text) || NUMBER_RANGE.test(text));
  outline?.open({ kind: 'for', isListed: unrolled });
  for (const value of unrolled ? words : [counts ? NUMBER : anyOf(words, `$${name}`)]) {
    frame.names.during(frame, name, reportValue(frame, name, value) ? value : unknown(`$${name}`), () => {
      readStatements(body, node.body.commands);
    });
  }
  outline?.close();
}

/** Reads `for (( ))`. The usual head, `i = 0; ...`, makes the counter a known number within the loop. */
function readArithmeticFor(frame: Frame, node: ArithmeticFor): void {
  const head = /^for\s*\(\((.*)\)\)/s.exec(frame.source.slice(node.pos, node.body.pos))?.[1] ?? '`';
  const [start = '', name] = /^\s*([A-Za-z_]\w*)\s*=\s*\d+\s*;/.exec(head) ?? [];
  const read = (): void => {
    for (const expression of head.slice(start.length).split(';')) readArithmetic(frame, expression);
    readStatements(repeating(frame), node.body.commands);
  };
  if (name !== undefined && reportValue(frame, name, NUMBER)) frame.names.during(frame, name, NUMBER, read);
  else read();
}

function readFunction(frame: Frame, node: FunctionNode): void {
  const { body, name } = node;
  if (body.type === 'CompoundList') throw malformed('a function has no body', sourceOf(frame, node));
  frame.reading.facts.mark(`function: ${name.value}`);
  if (hasPlaceholder(name.text)) unseenCode(frame, 'the name of the function is not known', name.text);
  // The survey's conclusions about a builtin would not hold for a function with the same name.
  if (isBuiltin(name.value)) frame.reading.facts.mark('nothing is known');
  readCommand(changed(frame, { stdin: { kind: 'hidden' }, runs: 'later' }), body);
}

function readTest(frame: Frame, node: TestExpression): void {
  const expand = (word: WordNode): Word => expandValue(frame, word, 'elsewhere');
  switch (node.type) {
    case 'TestUnary':
      if (!isName(valueOf(expand(node.operand))) && /^-[vR]$/.test(node.operator)) {
        unseenCode(frame, 'bash runs code that it finds in the name after -v', sourceOf(frame, node));
      }
      return;
    case 'TestBinary':
      for (const side of [node.left, node.right]) {
        const value = expand(side);
        if (!/^-(?:eq|ne|lt|le|gt|ge)$/.test(node.operator) || isNumeric(value)) continue;
        const variable = /^"?(\$\w+|\$\{\w+\})"?$/.exec(side.text)?.[1];
        if (variable !== undefined) readArithmetic(frame, variable);
        else unseenCode(frame, 'bash evaluates this as arithmetic, and it is not a known number', textOf(value));
      }
      return;
    case 'TestLogical':
      for (const operand of node.operands) readTest(frame, operand);
      return;
    case 'TestNot':
      readTest(frame, node.operand);
      return;
    case 'TestGroup':
      readTest(deeper(frame), node.expression);
  }
}

function readCommand(frame: Frame, node: CommandNode, topLevel = false): void {
  const { budget, outline } = frame.reading;
  const { expanded } = budget;
  outline?.open({ kind: 'command', type: node.type });
  readByType(frame, node, topLevel);
  outline?.close();
  budget.expanded = expanded;
}

function readByType(outer: Frame, node: CommandNode, topLevel: boolean): void {
  prove(outer, node);
  checkReprint(outer, node);
  if (node.type === 'Command') {
    readSimpleCommand(outer, node, topLevel);
    return;
  }
  const frame = deeper(outer);
  const text = sourceOf(frame, node);
  switch (node.type) {
    case 'Redirected': {
      const stdin = readRedirects(outer, node.redirects) ?? outer.stdin;
      // A here-document is input to every command inside, as an earlier stage of a pipeline would be.
      const piped = outer.piped || (stdin !== outer.stdin && stdin.kind === 'text');
      readCommand(changed(outer, { stdin, piped }), node.command);
      return;
    }
    case 'BraceGroup':
    case 'Subshell':
      // For `((`, bash tries arithmetic first, by rules of its own.
      if (/^\((?:\\\n)*\(.*\)\)$/s.test(text)) shellsDiffer(frame, text);
      readStatements(frame, node.body.commands);
      return;
    case 'If':
      for (const { clause, then } of [node, ...node.elif]) readBranch(frame, clause.commands.concat(then.commands));
      readBranch(frame, node.else?.commands ?? []);
      return;
    case 'While':
      readStatements(repeating(frame), node.clause.commands.concat(node.body.commands));
      return;
    case 'For':
      readFor(frame, node);
      return;
    case 'ArithmeticFor':
      readArithmeticFor(frame, node);
      return;
    case 'Case':
      expandValue(frame, node.word, 'elsewhere');
      for (const { pattern, body } of node.items) {
        for (const word of pattern) expandValue(frame, word, 'elsewhere');
        readBranch(frame, body.commands);
      }
      return;
    case 'Function':
      readFunction(frame, node);
      return;
    case 'TestCommand':
      // To dash, `[[` is an ordinary program, and characters such as `|` and `<` are shell operators.
      bashOnly(frame, 'the test [[ ]]', text, /[|&;<>\n]/.test(text) ? 'commands' : 'words');
      readTest(frame, node.expression);
      return;
    case 'ArithmeticCommand':
      // To dash, this is a command in two subshells.
      bashOnly(frame, 'the command (( ))', text, 'commands');
      readArithmetic(frame, node.body);
      return;
    case 'Select':
      unseenCode(frame, 'select is not supported', text);
      readFor(frame, node);
      return;
    case 'Coproc':
      unseenCode(frame, 'coproc is not supported', text);
      if (node.body.type !== 'CompoundList') readCommand(changed(frame, { stdin: { kind: 'hidden' } }), node.body);
  }
}
