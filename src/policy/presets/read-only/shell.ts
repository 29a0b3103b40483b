import { ANYTHING, type Table } from '../usage.ts';

const VARIABLE = /^\w+$/;

export const SHELL: Table = {
  // src/shell reads what these assign or evaluate, and that is judged apart.
  ': [ break cd continue dirs echo exit false getopts mapfile popd printf pushd pwd readarray return': ANYTHING,
  'set shift shopt test trap true type ulimit umask unset wait': ANYTHING,
  command: { short: 'vV', needs: '-v -V', ordered: true },
  env: { short: '0', long: 'null', most: 0 },
  kill: { words: '-0 -l', needs: '-0 -l', ordered: true },
  // Not -e, whose line editor can run what is typed. Plain names, because bash evaluates a subscript, and Fedora and
  // its kin have /usr/bin/read, which `sudo read` or `docker exec` starts with no shell for src/shell to follow.
  read: { short: 'rsa:d:n:N:p:t:u:', values: { '-a': VARIABLE }, operands: VARIABLE },
  watch: { short: 'bcegtxd::n:', long: 'color no-title exec differences:: interval:', reader: 'launcher' },
  xargs: {
    short: '0rtxa:d:E:I:L:n:P:s:i::',
    long: 'null no-run-if-empty verbose exit arg-file: delimiter: max-args: max-procs: max-chars: replace::',
    reader: 'launcher',
  },
};
