import { DIGITS, NO_ARGUMENTS, type Table, type Usage } from '../usage.ts';

const pager = '-P --no-pager';

/**
 * Matches a built-in format, or one with these placeholders. The `%G` placeholders, which run gpg, are left out, and so
 * are format names from the config.
 */
const PRETTY = new RegExp(
  String.raw`^(?:(?:oneline|short|medium|full|fuller|reference|email|mboxrd|raw|)$|(?=t?format:|.*%)` +
    String.raw`(?!.*%(?![-+ ]?(?:[%<>aBbCcDdEefgHhmNnPpSsTtwx]|\((?:decorate|describe|trailers)|$))))`,
  's',
);

/** The fields of a ref, except `signature`, which runs gpg. */
const FIELD =
  String.raw`\*?(?:(?:author|committer|creator|tagger)(?:date|email|name)?|ahead-behind|align|body|color|contents|` +
  String.raw`deltabase|describe|else|end|flag|HEAD|if|is-base|numparent|object(?:name|size|type)?|parent|push|raw|` +
  String.raw`refname|subject|symref|tag|then|trailers|tree|type|upstream|worktreepath)`;
const REF_VALUES = {
  '--format': new RegExp(String.raw`^(?!.*%\((?!${FIELD}[:)]))`, 's'),
  '--sort': new RegExp(`^-?(?:v:|version:)?${FIELD}(?::|$)`),
};

/** --output, --ext-diff, --textconv and --show-signature are left out: they write a file or start a program. */
const HISTORY: Usage = {
  short: `abcEFgimpRrstuwzB::C::M::U::G:L:n:S:${DIGITS}`,
  long: `abbrev:: abbrev-commit after: all all-match ancestry-path author: author-date-order before: branches:: cached check
    cherry cherry-pick color:: color-words:: committer: compact-summary count date: date-order decorate:: diff-filter:
    dirstat:: exit-code find-renames:: first-parent follow format:: full-history function-context graph grep:
    ignore-all-space ignore-blank-lines ignore-space-change invert-grep left-right max-count: merge-base merges
    name-only name-status no-color no-commit-id no-decorate no-ext-diff no-index no-merges no-patch no-renames no-show-signature
    no-textconv no-walk:: not numstat oneline parents patch pretty:: quiet raw regexp-ignore-case relative::
    relative-date remotes:: reverse shortstat simplify-by-decoration since: skip: source staged stat:: summary tags::
    topo-order unified:: until: word-diff::`,
  values: { '--format --pretty': PRETTY },
  // Given `-in --output=f`, git opens f before it complains of -in.
  lenient: true,
  pager,
};

const FILTERS = 'list contains:: no-contains:: merged:: no-merged:: points-at: sort: format: color:: no-color column::';
const LISTING = '--list --contains --no-contains --merged --no-merged --points-at';
const BRANCH: Usage = { short: 'alrv', long: `${FILTERS} all remotes show-current verbose`, values: REF_VALUES, pager };
const TAG: Usage = { short: 'ln::', long: FILTERS, values: REF_VALUES, pager };
const CONFIG: Usage = {
  short: 'lzf:',
  long: 'get get-all get-regexp list global local system show-origin show-scope name-only bool file:',
  ordered: true,
  pager,
};

export const GIT: Table = {
  git: {
    short: 'PC:c:',
    long: 'no-pager no-optional-locks git-dir: work-tree:',
    values: { '-c': /^(?:color\.ui=\w+|core\.pager=cat|core\.quotepath=\w+|safe\.bareRepository=explicit)$/i },
    commands: {
      'diff diff-tree log rev-list show whatchanged': { ...HISTORY, dashes: true },
      blame: { short: 'eflnpstwC::M::L:', long: 'date: line-porcelain porcelain show-email since:', pager },
      // A name creates a branch or a tag, unless it is a pattern for the list.
      branch: [
        { ...BRANCH, maxOperands: 0 },
        { ...BRANCH, needs: LISTING },
      ],
      tag: [
        { ...TAG, maxOperands: 0 },
        { ...TAG, needs: `-l ${LISTING}` },
      ],
      'cat-file': { short: 'epst' },
      'check-ignore': { short: 'nqv', long: 'verbose' },
      cherry: { short: 'v' },
      config: [
        { ...CONFIG, maxOperands: 1, operands: /\.|^list$/ },
        { ...CONFIG, needs: '--get --get-all --get-regexp', maxOperands: 1 },
        { commands: { get: { maxOperands: 1, pager } } },
      ],
      'count-objects': { short: 'Hv' },
      describe: { long: 'abbrev:: all always contains dirty:: exact-match long match: tags' },
      'for-each-ref': { long: `${FILTERS} count:`, values: REF_VALUES },
      grep: {
        short: 'cEFhHiIlLnoPqvwA:B:C:e:',
        long: 'cached count files-with-matches fixed-strings heading ignore-case line-number name-only untracked',
        pager,
      },
      'ls-files': {
        short: 'cdimostuvz',
        long: 'cached deleted directory error-unmatch exclude-standard ignored modified others stage unmerged',
      },
      'ls-tree': { short: 'dlrtz', long: 'full-tree long name-only' },
      'merge-base': { short: 'a', long: 'all fork-point is-ancestor' },
      'name-rev': { long: 'name-only tags' },
      reflog: [{ ...HISTORY, operands: /^HEAD$/ }, { commands: { show: HISTORY } }],
      remote: { short: 'v', long: 'verbose', subcommandOptional: true, commands: { 'get-url': { long: 'all push' } } },
      'rev-parse': {
        short: 'q',
        long: `abbrev-ref:: absolute-git-dir git-common-dir git-dir is-bare-repository is-inside-work-tree
          is-shallow-repository quiet short:: show-prefix show-toplevel symbolic-full-name verify`,
      },
      shortlog: { short: `ens${DIGITS}`, long: 'all email no-merges numbered since: summary until:', pager },
      'show-ref': { short: 'dqs', long: 'hash:: head heads quiet tags verify' },
      stash: {
        commands: {
          'list show': {
            short: `pu${DIGITS}`,
            long: 'date:: format:: name-only name-status oneline patch stat',
            values: { '--format': PRETTY },
            pager,
          },
        },
      },
      status: {
        short: 'bsvzu::',
        long: 'ahead-behind branch ignored:: long porcelain:: short show-stash untracked-files:: verbose',
      },
      submodule: { commands: { status: { long: 'cached recursive' } } },
      'symbolic-ref': { short: 'q', long: 'quiet short', maxOperands: 1 },
      version: NO_ARGUMENTS,
      worktree: { commands: { list: { short: 'v', long: 'porcelain' } } },
    },
  },
};
