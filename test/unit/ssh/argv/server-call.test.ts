import { describe, expect, test } from 'vitest';
import { readBareCommand } from '../../../../src/shell/bare-command.ts';
import { known, textOf, wordOf } from '../../../../src/shell/word.ts';
import { readServerCall, type ServerReading } from '../../../../src/ssh/argv/server-call.ts';
import { rows } from './calls.ts';

const read = (text: string): ServerReading | undefined => readServerCall(readBareCommand(text) ?? []);

/** The call with its options, or why it cannot be followed. */
function callOf(text: string): string {
  const call = read(text)?.call ?? 'no server';
  if (typeof call === 'string') return call;
  if (call.protocol === 'sftp') return 'sftp';
  const capabilities = call.protocol === 'rsync' && call.capabilities !== '' ? [`e.${call.capabilities}`] : [];
  const words = [call.sends ? 'sends' : 'receives', ...call.options, ...capabilities, ...call.paths.map(textOf)];
  return `${call.protocol} as ${call.program} ${words.join(' ')}`;
}

describe('the far end of a transfer', () => {
  test.each(rows`
    /usr/lib/openssh/sftp-server -e => sftp
    internal-sftp => sftp
    ./internal-sftp => no server
    cat --server . f => no server
    "$x" -t f => no server

    scp -t /d => scp as scp receives -t /d
    /usr/bin/scp -vvr -p -d -q -f -- -a ~/b /c/*.log => scp as /usr/bin/scp sends -v -r -p -d -q -f -a ~/b /c/*.log
    scp -r a h:b => no server
    scp -P 2 a-t h:b => no server
    scp "$x" h:b => no server
    scp -t -S x /d => scp -t and -f take only -d, -p, -q, -r and -v
    scp -3 -vrf /d => scp -t and -f take only -d, -p, -q, -r and -v
    scp -tf /d => scp takes -t or -f, not both
    scp -f => scp needs one path; quote a blank in it for the far shell
    scp -t a b => scp needs one path; quote a blank in it for the far shell
    scp -f /a "/b/$x" => the value of /b/$x is not known
    scp -f "/b/$HOME" => the value of /b/$HOME is not known

    rsync -a a b => no server
    rsync --server -logre.iLsfxCIvu . /d => rsync as rsync receives -l -o -g -r e.LsfxCIvu /d
    rsync --server --sender -e31.14Lv -t . a . b => rsync as rsync sends --sender -t e.Lv a . b
    rsync --server . => rsync as rsync receives .
    rsync --server -B512 -@-10 -@2 . d => rsync as rsync receives --block-size=512 --modify-window=-10 --modify-window=2 d
    rsync --server --timeout=5 --log-format=%i . d => rsync as rsync receives --timeout=5 --log-format=%i d
    rsync --server -ze.Lv . d => rsync as rsync receives -z e.Lv d
    rsync --server -zze.Lv . d => rsync as rsync receives -z -z e.L d
    rsync --server -ce.Lv . d => rsync as rsync receives -c e.L d
    rsync --server -e.Lv --checksum-choice=md5 . d => rsync as rsync receives --checksum-choice=md5 e.L d
    rsync --server -c --checksum-choice=md5 . d => rsync's -c with --checksum-choice changes the format of the file list
    rsync --server -ts . d => rsync's -s hides the paths and the other options
    rsync --server --log-file=x . d => rsync's --log-file reaches files that the file list does not show
    rsync --server --daemon . => rsync's --daemon is not an option that hopgate can follow
    rsync --server --timeout . d => rsync's --timeout is not an option that hopgate can follow
    rsync --server --timeout=x . d => rsync's --timeout is not an option that hopgate can follow
    rsync --server --delete=1 . d => rsync's --delete is not an option that hopgate can follow
    rsync --server - . d => rsync's - is not an option that hopgate can follow
    rsync --server -te . d => rsync's -te is not an option that hopgate can follow
    rsync --server -t1 . d => rsync's -t1 is not an option that hopgate can follow
    rsync --server x-t . d => rsync's x-t is not an option that hopgate can follow
    rsync --server at . d => rsync's at is not an option that hopgate can follow
    rsync --server at-t . d => rsync's at-t is not an option that hopgate can follow
    rsync --server $t . d => rsync's $t is not an option that hopgate can follow
    rsync --server -B1x . d => rsync's -B1x is not an option that hopgate can follow
    rsync --server x-B1 . d => rsync's x-B1 is not an option that hopgate can follow
    rsync --server -@1x . d => rsync's -@1x is not an option that hopgate can follow
    rsync --server x-@1 . d => rsync's x-@1 is not an option that hopgate can follow
    rsync --server "-t$x" . d => rsync's -t$x is not an option that hopgate can follow
    rsync --server -t => rsync --server needs a dot and then one path
    rsync --server --sender => rsync --server needs a dot and then one path
    rsync --server -s => rsync's -s hides the paths and the other options
    rsync --server . a b => rsync --server needs a dot and then one path
    rsync --server . "$x" => the value of $x is not known
  `)('%s', (command, expected) => {
    expect(callOf(command)).toBe(expected);
  });

  test.each(['$HOME', '${HOME}'])('may start a path with %s, even where its value is in doubt', (text) => {
    const path = wordOf([{ fill: 'value', text }, '/f']);
    expect(readServerCall([known('scp'), known('-f'), known('--'), path])?.call).toMatchObject({ paths: [path] });
  });
});

describe('the paths on its command line', () => {
  test.each(rows`
    sftp-server => none
    scp -t -S x /d => none
    scp -t d => write d
    scp -rf a b => read -r a, read -r b
    scp -t a b => write a, write b
    rsync --server -t => none
    rsync --server --remove-source-files . d => write d
    rsync --server -r --delete-after . d => write -r d, delete -r d
    rsync --server --sender -d --delete . a => read -r a
    rsync --server --sender --remove-source-files . a => read a, delete a
    rsync --server --sender --remove-sent-files -s . a => read a, delete a
  `)('%s', (command, expected) => {
    const shown = read(command)?.paths.map(
      ({ access, recursive, path }) => `${access}${recursive ? ' -r' : ''} ${textOf(path)}`,
    );
    expect(shown?.length ? shown.join(', ') : 'none').toBe(expected);
  });
});
