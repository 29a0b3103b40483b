import type { Budget } from './budget.ts';
import type { Frame, Reading } from './frame.ts';
import { Facts, Names } from './names.ts';
import { Outline, type Part } from './outline.ts';
import { readStdinScript } from './shells.ts';
import type { Dialect, Input, Step } from './step.ts';
import { NESTED_READERS, readProgram } from './survey.ts';

export interface ShellSetting {
  readonly dialect: Dialect;
  readonly stdin: Input;
  readonly pty?: boolean;
  readonly budget: Budget;
  readonly maxDepth: number;
}

/** After this many passes that each find something new, all values are treated as unknown. */
const MAX_PASSES = 4;

export function topFrame(reading: Reading, setting: Pick<ShellSetting, 'dialect' | 'stdin' | 'pty'>): Frame {
  return {
    reading,
    steps: [],
    names: new Names(),
    source: '',
    reprinted: 'nothing',
    dialect: setting.dialect,
    stdin: setting.stdin,
    pty: setting.pty ?? false,
    elevation: [],
    env: new Map(),
    inherits: true,
    pipeline: [],
    piped: false,
    runs: 'once',
    topLevel: false,
    depth: 0,
  };
}

function read(text: string | undefined, setting: ShellSetting, outlines: boolean): Frame {
  const facts = new Facts();
  for (let pass = 1; ; pass++) {
    const budget = { ...setting.budget };
    const outline = outlines ? new Outline() : undefined;
    const frame = topFrame({ budget, maxDepth: setting.maxDepth, nested: NESTED_READERS, facts, outline }, setting);
    if (text === undefined) readStdinScript(frame, setting.dialect, 'a login shell');
    else readProgram(frame, text);
    if (!facts.mustReadAgain()) {
      Object.assign(setting.budget, budget);
      return frame;
    }
    if (pass === MAX_PASSES) facts.mark('nothing is known');
  }
}

/**
 * Lists everything that a shell may do when it is given this text. With no text, the shell starts as a login shell and
 * reads its stdin. Throws a Refusal if the text is malformed or passes a limit.
 */
export function readShellText(text: string | undefined, setting: ShellSetting): readonly Step[] {
  return read(text, setting, false).steps;
}

/** The same reading, in the order in which the shell would act. */
export function outlineShellText(text: string | undefined, setting: ShellSetting): readonly Part[] {
  return read(text, setting, true).reading.outline?.parts ?? [];
}
