import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { setting } from './connections.ts';
import { tryCheck, hole, note, unchecked, type Code, type Finding } from './finding.ts';
import type { SshdView } from './sshd.ts';

interface Requirement {
  readonly code: Code;
  readonly line: string;
  readonly harm: string;
  /** Another line that meets the requirement too. */
  readonly or?: string;
}

const DISABLE_FORWARDING_GAP = 'and DisableForwarding misses that in some releases of OpenSSH';

const REQUIREMENTS: readonly Requirement[] = [
  {
    code: 'tcp-forwarding',
    line: 'AllowTcpForwarding no',
    or: 'DisableForwarding yes',
    harm: '-J, -W, -L, -R and -D go around hopgate',
  },
  {
    code: 'socket-forwarding',
    line: 'AllowStreamLocalForwarding no',
    or: 'DisableForwarding yes',
    harm: "-L and -R reach this machine's Unix sockets around hopgate",
  },
  {
    code: 'agent-forwarding',
    line: 'AllowAgentForwarding no',
    harm: `-A brings the caller's keys here, ${DISABLE_FORWARDING_GAP}`,
  },
  {
    code: 'x11-forwarding',
    line: 'X11Forwarding no',
    harm: `-X opens a channel around hopgate, ${DISABLE_FORWARDING_GAP}`,
  },
  { code: 'tunnel', line: 'PermitTunnel no', harm: `-w opens a network tunnel, ${DISABLE_FORWARDING_GAP}` },
  { code: 'user-rc', line: 'PermitUserRC no', harm: 'only the forced command keeps ~/.ssh/rc from running' },
  {
    code: 'user-environment',
    line: 'PermitUserEnvironment no',
    harm: "the account's files can set variables, such as NODE_OPTIONS, for hopgate",
  },
  { code: 'auth-info-off', line: 'ExposeAuthInfo yes', harm: 'hopgate cannot see which key logged in' },
];

/** Variables that do not change what the login shell, the dynamic loader, Node or hopgate runs. */
const HARMLESS_VARIABLE =
  /^(?:GIT_PROTOCOL|HOPGATE_REASON|LANG|LANGUAGE|LC_[\w*?]*|TERM|COLORTERM|NO_COLOR|TZ|XMODIFIERS)$/;

const KEYLESS = ['Password', 'KbdInteractive', 'ChallengeResponse', 'Hostbased', 'GSSAPI'];

function checkRequirement({ settings, when, fix }: SshdView, { code, line, harm, or }: Requirement): Finding[] {
  const keywordOf = (text: string): string => text.split(' ', 1).join();
  const actual = (text: string): string => `${keywordOf(text)} ${setting(settings, keywordOf(text))}`;
  if (actual(line) === line || (or !== undefined && actual(or) === or)) return [];
  return [hole(code, `sshd has ${actual(line)}${when}, so ${harm}`, fix(line))];
}

function checkMethods({ settings, when, fix }: SshdView): Finding[] {
  const lists = setting(settings, 'AuthenticationMethods').split(' ');
  if (lists.every((list) => list.split(',').includes('publickey'))) return [];
  const open = KEYLESS.map((name) => `${name}Authentication`).filter((name) => setting(settings, name) === 'yes');
  if (open.length === 0) return [];
  const message = `sshd lets the account in without a key (${open.join(', ')})${when}, and only a key names an agent`;
  return [hole('keyless-login', message, fix('AuthenticationMethods publickey'))];
}

export function checkSettings(view: SshdView): Finding[] {
  const { settings, when, fix } = view;
  const findings = REQUIREMENTS.flatMap((requirement) => checkRequirement(view, requirement));
  findings.push(...checkMethods(view));
  for (const name of settings.get('acceptenv') ?? []) {
    if (HARMLESS_VARIABLE.test(name)) continue;
    const message = `sshd has AcceptEnv ${name}${when}, so the caller sets variables before hopgate starts`;
    findings.push(hole('accept-env', message, fix('AcceptEnv GIT_PROTOCOL HOPGATE_REASON LANG LC_*', name)));
  }
  if (setting(settings, 'ClientAliveInterval') === '0') {
    const message = `sshd does not notice a client that has vanished${when}, so its command runs on`;
    findings.push(note('no-keepalive', message, fix('ClientAliveInterval 30')));
  }
  if (!['none', ''].includes(setting(settings, 'ChrootDirectory'))) {
    const message = `the account has a ChrootDirectory${when}, and its files were looked for outside that`;
    findings.push(unchecked('account-unchecked', message, { kind: 'manual', text: 'check those inside it by hand' }));
  }
  return findings;
}

/** Debian ships sshd's PAM file with this hole. */
export function checkPam(file: string, seen = new Set<string>()): readonly Finding[] {
  if (seen.has(file)) return [];
  seen.add(file);
  const checkLine = (whole: string, index: number): readonly Finding[] => {
    const text = whole.replace(/#.*/, '');
    const included = /^\s*(?:@include|\S+\s+(?:include|substack))\s+(\S+)/.exec(text)?.[1];
    if (included !== undefined) return checkPam(resolve(dirname(file), included), seen);
    const reads = /\buser_readenv=0*[1-9]\d*/;
    if (!text.includes('pam_env.so') || !reads.test(text)) return [];
    const fix = { kind: 'replace', file, line: index + 1, text: whole.replace(reads, 'user_readenv=0') } as const;
    return [hole('pam-environment', 'pam_env reads ~/.pam_environment, which can set NODE_OPTIONS for hopgate', fix)];
  };
  return tryCheck("sshd's PAM settings", () => readFileSync(file, 'utf8').split('\n').flatMap(checkLine));
}
