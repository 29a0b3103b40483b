/* The text for an agent's AGENTS.md or CLAUDE.md. Each line in a code block can be pasted as it is. */
import { lineFor } from '../judge/correction.ts';
import { rulesForRepo } from '../judge/git.ts';
import { judge } from '../judge/judge.ts';
import { hostAndPort, queryLine, quoted, repoUrl, sshLine, type GatewayAddress } from '../model/address.ts';
import { offlineRequest, type Action, type Destination } from '../model/request.ts';
import type { Decision } from '../model/verdict.ts';
import { localRules } from '../policy/accounts.ts';
import { LOCAL, type Policy } from '../policy/policy.ts';
import { reachableBy } from './ssh-config.ts';

interface Place {
  readonly name: string;
  /** What the agent calls it, with a user where the default is not the agent's. A fleet has no one name. */
  readonly login?: string;
  readonly description: string;
}

interface Setting {
  readonly policy: Policy;
  readonly agent: string;
  readonly gateway: GatewayAddress;
  readonly places: readonly Place[];
}

function block(lines: readonly string[]): string {
  return ['```sh', ...lines, '```'].join('\n');
}

function placesOf(policy: Policy, agent: string, { forced }: GatewayAddress): Place[] {
  const reachable = reachableBy(policy, agent);
  if (forced && reachable.length === 0 && localRules(policy, agent))
    return [{ name: LOCAL, login: LOCAL, description: 'the machine that you log in to' }];
  return reachable.map(({ target: { name, host, users }, user }) =>
    host.includes('*')
      ? { name, description: `any host like \`${host}\`, as ${user}; name the host itself` }
      : { name, login: user === users[0] ? name : `${user}@${name}`, description: `${host}, as ${user}` },
  );
}

function destinationOf(login: string): Destination {
  return login === LOCAL ? { kind: 'local', holdsKeys: false } : { kind: 'target', name: login };
}

function decisionOn({ policy, agent }: Setting, login: string, action: Action): Decision {
  return judge(offlineRequest({ agent }, destinationOf(login), action), policy).verdict.decision;
}

/** A command that the agent may run there unasked: a harmless one, since the agent may well paste it. */
function sampleFor(setting: Setting, login: string): string | undefined {
  return ['uptime', 'hostname', 'id', 'whoami', 'df -h', 'ls', 'true'].find(
    (command) => decisionOn(setting, login, { kind: 'exec', command }) === 'allow',
  );
}

function howToRun({ gateway, places }: Setting): string {
  if (places[0]?.name === LOCAL)
    return `Put the command, as one quoted word, after \`${sshLine(gateway)}\`. scp, rsync and git take the same address.`;
  if (!gateway.forced)
    return `The login name is the target: put the command, as one quoted word, after \`${sshLine({ ...gateway, user: 'TARGET' })}\`. scp, rsync, git and ansible take the same address.`;
  const bastion = `${gateway.user === undefined ? '' : `${gateway.user}@`}${hostAndPort(gateway)}`;
  return `The bastion takes one ssh command, so quote twice: \`"ssh TARGET 'a && b'"\` after \`${sshLine(gateway)}\`. For scp (\`-S\`), rsync (\`-e\`), git (\`GIT_SSH_COMMAND\`) and ansible (\`ANSIBLE_SSH_EXECUTABLE\`, with \`ANSIBLE_SSH_TRANSFER_METHOD=piped\`), use \`hopgate-ssh\` as their ssh, after \`export HOPGATE_BASTION=${quoted(bastion)}\`.`;
}

function running(setting: Setting): string[] {
  const { policy, agent, gateway, places } = setting;
  const samples = places.slice(0, 3).flatMap(({ login }) => {
    const command = login === undefined ? undefined : sampleFor(setting, login);
    if (login === undefined || command === undefined) return [];
    return lineFor(gateway, { destination: destinationOf(login), command }) ?? [];
  });
  const repos = gateway.forced
    ? []
    : [...policy.repos.keys()].filter((name) => rulesForRepo(policy, agent, name).length > 0);
  const items = [
    ...places.map(({ name, description }) => `- \`${name}\`: ${description}`),
    ...repos.map((name) => `- The git remote \`${repoUrl(gateway, name)}\``),
  ];
  return [
    `You reach these through hopgate, a gateway that judges and records each command:\n\n${items.join('\n') || '- Nothing yet'}`,
    `${howToRun(setting)} \`targets\` lists what you may run. Plain, literal commands pass most often.`,
    block([...samples, queryLine(gateway, ['targets'])]),
  ];
}

function hasApprovals({ policy, agent, gateway }: Setting): boolean {
  return policy.approvers.size > 0 && (!gateway.forced || policy.sockets.some(({ agents }) => agents.has(agent)));
}

function refusals(setting: Setting): string[] {
  const waiting = hasApprovals(setting)
    ? "a person has been asked. Run the last line, which is `wait` with your request, and when that succeeds run exactly the same command again, with the same input. An approval is for one run. To tell the approver why, start the remote command with `HOPGATE_REASON='why'`, inside its quotes."
    : 'waiting for approval. Nobody can be asked at this gateway, so what would need approval gets 77.';
  return [
    'Each refusal says why on stderr, and its last line is an `ssh` command to run next; git, rsync and scp print lines of their own after it. If you log in with options such as `-i` or `-F`, add them to that line. If it is your own command, corrected, give it the same input.',
    [
      `- Exit status 75: nothing ran; ${waiting}`,
      '- Exit status 77: denied. Follow the `try:` line or the advice, or else stop and tell the user what you need.',
      '- Do not work around a refusal by rewording, encoding or scripting the command, or with another key, host or tool.',
      '- `%REDACTED:xxxxxxxx%` in output stands for a secret. Do not try to reveal it, and never write it back to a file: change only the lines that you mean to.',
    ].join('\n'),
  ];
}

/** A grant for transfers is refused where `files` decides them, or where they are denied. */
function asksAboutTransfers(setting: Setting, { login }: Place): boolean {
  return login !== undefined && decisionOn(setting, login, { kind: 'subsystem', name: 'sftp' }) === 'ask';
}

function grants(setting: Setting): string[] {
  const { gateway, places } = setting;
  if (!hasApprovals(setting)) return [];
  const place = places.find((each) => asksAboutTransfers(setting, each));
  const terms = ['--transfers', '--path', '/srv/app/releases/**', '--for', '30m'];
  return [
    'Transfers (scp, sftp, rsync), git to a target, `docker -H ssh://` and ansible are conversations. Where they need approval they are refused with `grant-required`, and the last line asks for the narrowest timed grant. Run it, wait for the answer, and try again.',
    ...(place
      ? [
          'You can also ask ahead, naming only the folders that you need:',
          block([queryLine(gateway, ['request', '--targets', place.name, ...terms])]),
        ]
      : []),
    'scp and sftp may show only "Permission denied" or "Connection closed". This gives the reason:',
    block([queryLine(gateway, ['why'])]),
  ];
}

export function instructions(policy: Policy, agent: string, gateway: GatewayAddress): string {
  const setting = { policy, agent, gateway, places: placesOf(policy, agent, gateway) };
  return `${['## Working on servers', ...running(setting), ...refusals(setting), ...grants(setting)].join('\n\n')}\n`;
}
