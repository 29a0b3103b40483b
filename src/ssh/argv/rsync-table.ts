import type { OptionSpec } from '../../shell/getopt.ts';

/** The options of rsync up to 3.5. It takes no abbreviations. */

const names = (text: string): string[] => text.match(/\S+/g) ?? [];
const dashed = (text: string): string[] => names(text).map((name) => (name.length === 1 ? `-${name}` : `--${name}`));

const LETTERS = '0468aAbcCdDEFghHiIJkKlLmnNoOpPqrRsStuUvVWxXyz';

const FLAGS = `
  8-bit-output acls append append-verify archive atimes backup blocking-io checksum compress copy-devices
  copy-dirlinks copy-links copy-unsafe-links crtimes cvs-exclude daemon del delay-updates delete delete-after
  delete-before delete-delay delete-during delete-excluded delete-missing-args detach devices dirs drop-D dry-run
  executability existing fake-super force from0 fsync fuzzy group hard-links help human-readable i-r ignore-errors
  ignore-existing ignore-missing-args ignore-non-existing ignore-times implied-dirs inc-recursive inplace
  insecure-links ipv4 ipv6 itemize-changes keep-dirlinks links list-only mkpath motd msgs2stderr munge-links
  new-compress numeric-ids old-args old-compress old-d old-dirs omit-dir-times omit-link-times one-file-system
  open-noatime owner partial perms preallocate progress protect-args prune-empty-dirs quiet recursive relative
  remove-sent-files remove-source-files safe-links secluded-args sender server size-only sparse specials stats super
  times trust-sender update use-qsort verbose version whole-file write-devices xattrs`;

const VALUED = `
  address backup-dir block-size bwlimit cc checksum-choice checksum-seed chmod chown compare-dest compress-choice
  compress-level compress-threads confine-root contimeout copy-as copy-dest debug early-input exclude exclude-from
  files-from filter groupmap iconv include include-from info link-dest log-file log-file-format log-format max-alloc
  max-delete max-size min-size modify-window only-write-batch out-format outbuf partial-dir password-file port
  protocol read-batch remote-option rsh rsync-path skip-compress sockopts stderr stop-after stop-at suffix temp-dir
  time-limit timeout usermap write-batch zc zl zt`;

export const RSYNC_SPEC: OptionSpec = {
  short: `${LETTERS}@:B:e:f:M:T:`,
  long: [
    ...names(FLAGS),
    // There is no --no-server here, so a command that is read as a server cannot turn back into a client.
    ...[...names(FLAGS), ...(LETTERS.match(/./g) ?? []), 'iconv']
      .filter((name) => name !== 'server')
      .map((name) => `no-${name}`),
    ...names(VALUED).map((name) => `${name}:`),
  ].join(' '),
  permute: true,
};

export const RECURSIVE = dashed('a r d archive recursive dirs old-d old-dirs');

export const DELETES_AT_TARGET = dashed(`
  del delete delete-after delete-before delete-delay delete-during delete-excluded delete-missing-args force`);

export const DELETES_AT_SOURCE = dashed('remove-sent-files remove-source-files');

/** With these the far side touches paths that the operands do not show, in either direction. */
export const HIDES_PATHS = dashed('M remote-option files-from');

/** With these options the far side touches paths that the operands do not show, but only when it receives. */
export const HIDES_WRITES = dashed(`
  b R T backup backup-dir compare-dest copy-dest link-dest partial-dir read-batch relative temp-dir`);

/** Options whose values never appear in the far side's command, or are judged as that command. */
export const VALUE_NOT_SENT = dashed(`
  e f exclude exclude-from filter include include-from log-file log-file-format out-format rsh rsync-path`);
