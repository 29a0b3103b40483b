/*
 * A checkout can hold a folder that looks like a bare repository, with a config file of its own. git takes such a folder
 * for the repository, and runs what that config names: core.fsmonitor, a filter, gpg.program. Only the folder `.git`
 * cannot come from a commit.
 */
import { readOptions } from '../../shell/getopt.ts';
import { baseName, known, valueOf, type Word } from '../../shell/word.ts';
import type { Mismatch } from './mismatch.ts';

const SETTING = 'safe.bareRepository=explicit';
const OPTIONS = { short: 'PC:c:', long: 'help version no-pager no-optional-locks git-dir: work-tree:' };

/**
 * Checks that git cannot use the config of such a folder. Returns undefined if it cannot, and for any other program.
 */
export function repositoryMismatch([program, ...args]: readonly Word[], guarded: boolean): Mismatch | undefined {
  if (!program || baseName(valueOf(program) ?? '') !== 'git') return undefined;
  const reading = readOptions(args, OPTIONS);
  const { options = [], operands = args } = reading.kind === 'read' ? reading : {};
  const folders = options.filter(({ name }) => name === '--git-dir').map(({ value }) => valueOf(value) ?? '');
  if (!folders.every((folder) => /(?:^|\/)\.git\/?$/.test(folder))) {
    return { why: 'a --git-dir that is not named .git may have come from a commit, config and all' };
  }
  const isSafe = options.some(({ name, value }) => name === '-c' && valueOf(value) === SETTING);
  if (guarded || isSafe || folders.length > 0 || /^(?:version)?$/.test(valueOf(operands[0] ?? known('')) ?? '?'))
    return undefined;
  return {
    why: 'here git would obey a folder of the checkout that looks like a bare repository',
    try: `the same with -c ${SETTING} right after the word git`,
  };
}
