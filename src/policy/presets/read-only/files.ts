import { ANYTHING, DIGITS, NO_ARGUMENTS, type Table, type Usage } from '../usage.ts';

/** Two usages, because a later -d overrides -t and -l. */
const COMPRESSOR: readonly Usage[] = [
  { short: 'cdqv', long: 'stdout decompress quiet verbose', needs: '-c --stdout', ordered: true },
  { short: 'ltqv', long: 'list test quiet verbose', needs: '-l -t --list --test', ordered: true },
];

export const FILES: Table = {
  'basename df dirname du getcap getfacl ls lsattr namei readlink realpath stat which': ANYTHING,
  'b2sum cksum md5sum sha1sum sha224sum sha256sum sha384sum sha512sum': ANYTHING,
  'bzcat xzcat zcat zipinfo': ANYTHING,
  // These programs are shell scripts, which pass their options through eval.
  'xzgrep zegrep zfgrep zgrep': {
    short: 'acEFhHinoPqsvwxlLA:B:C:e:m:',
    long: 'count ignore-case line-number no-filename',
    values: { '-A -B -C -m': /^\d+$/, '-e': /^[^']*$/ },
  },
  'bzip2 gunzip gzip xz zstd': COMPRESSOR,
  zstdcat: { short: 'q' },
  file: {
    short: 'bhikLNs',
    long: 'brief mime mime-type mime-encoding dereference no-dereference special-files',
    dashes: true,
  },
  find: { reader: 'find' },
  locate: { short: 'bceirl:n:', long: 'basename count existing ignore-case regex limit:' },
  // -w and -P are left out: they ask a debuginfod server for whatever the file names.
  readelf: {
    short: 'aAcCdDeghIlLnrsStTuVWzp:R:x:',
    long: `all arch-specific archive-index decompress demangle:: dyn-syms dynamic file-header headers hex-dump:
      histogram notes program-headers relocs section-details section-groups section-headers sections segments
      string-dump: symbols syms unwind use-dynamic version-info wide`,
    // Any word `@file` stands for the options in that file.
    values: { '-p -R -x --hex-dump --string-dump': 'path' },
    operands: 'path',
    dashes: true,
  },
  // tar takes `host:file` for an archive on another machine, and starts rsh to fetch it.
  tar: [
    {
      short: 'tvzjJf:',
      long: 'list verbose gzip bzip2 xz zstd wildcards full-time numeric-owner file:',
      needs: '-t --list',
      values: { '-f --file': 'local' },
      ordered: true,
    },
    { commands: { 'tf tvf tzf tzvf tvzf ztf ztvf tjf tjvf tvjf tJf tJvf tvJf': { operands: 'local' } } },
  ],
  // Each letter of a bundle takes its value from the next word, so options with values may not be bundled.
  tree: { short: 'aCdDfFghiJnprstux', words: '-L: -I: -P:', long: 'dirsfirst du noreport prune gitignore filelimit:' },
  unzip: { short: 'lptvq', needs: '-l -p -t -v', ordered: true },
  // On macOS and FreeBSD, whereis hands each name to a shell.
  whereis: { short: 'abglmqsu', operands: /^\w[\w.+@-]*$/ },
};

/** On macOS, -o writes a file. */
const BASE64: Usage = { short: 'dDb:w:', long: 'break: decode ignore-garbage wrap:' };

export const TEXT: Table = {
  'base32 bc cat cmp column comm cut diff egrep expand expr fgrep fmt fold grep head hexdump join jq': ANYTHING,
  'nl numfmt od paste rev seq sleep strings tac tail tr unexpand wc': ANYTHING,
  'awk gawk mawk nawk': { short: 'F:v:', ordered: true, reader: 'awk' },
  base64: [
    { ...BASE64, dashes: true },
    // On macOS -i takes the next word, even if that is `--` or `-w`.
    { ...BASE64, short: 'dDiw:', values: { '-w --wrap --break': /^\d+$/ } },
  ],
  // Without a terminal, these pagers only copy their input.
  'less more': { short: 'FNRSXnr', operands: /^[^+]/, pager: '' },
  rg: {
    short: '0abcFhHiIlLnNoPqsSuUvwxA:B:C:d:e:f:g:j:m:M:r:t:T:',
    long: `after-context: before-context: case-sensitive color: column context: count count-matches files
      files-with-matches files-without-match fixed-strings follow glob: heading hidden iglob: ignore-case invert-match
      json line-number line-regexp max-columns: max-count: max-depth: max-filesize: multiline no-filename no-heading
      no-ignore no-ignore-vcs no-line-number no-messages null only-matching pcre2 quiet regexp: replace: smart-case sort:
      sortr: stats text trim type: type-list type-not: vimgrep with-filename word-regexp`,
    dashes: true,
  },
  sed: {
    short: 'nErsuze:',
    long: 'quiet silent regexp-extended separate unbuffered null-data sandbox expression:',
    dashes: true,
    reader: 'sed',
  },
  shuf: { short: 'ezi:n:', long: 'echo input-range: head-count:' },
  sort: {
    short: 'bcCdfghiMmnRrsuVzk:S:t:',
    long: `check:: dictionary-order field-separator: general-numeric-sort human-numeric-sort ignore-case
      ignore-leading-blanks key: month-sort numeric-sort parallel: reverse stable unique version-sort zero-terminated`,
    dashes: true,
  },
  // To BSD's tee, an option after an operand is one more file to write.
  tee: { short: 'a', operands: /^\/dev\/null$/, ordered: true },
  tty: NO_ARGUMENTS,
  // To uniq and xxd, a second operand is a file to write.
  uniq: {
    short: `cdDiuzf:s:w:${DIGITS}`,
    long: 'count repeated unique ignore-case skip-fields: skip-chars: check-chars:',
    ordered: true,
    maxOperands: 1,
  },
  xxd: { words: '-a -b -e -i -p -ps -r -u -c: -g: -l: -s:', ordered: true, maxOperands: 1 },
  // Two programs have this name, and the Python one hands the options that it does not know to jq.
  yq: { words: '-r -o=json -o=yaml' },
};
