import { describe, expect, it } from 'vitest';
import { AGENT_COMMANDS } from '../../../src/service/commands/agent.ts';
import { APPROVER_COMMANDS } from '../../../src/service/commands/approver.ts';
import { AGENT_QUERIES, APPROVER_QUERIES } from '../../../src/model/queries.ts';
import { judge } from '../../../src/judge/judge.ts';
import { outcome, policyWith, requestFor } from '../../support/verdicts.ts';

const dialled = { identityFile: 'key', knownHostsFile: 'known' };
const SETTINGS = {
  targets: {
    app: { host: 'app.example', user: ['deploy', 'backup'], ...dialled },
    far: { host: 'far.example', port: 2201, user: 'deploy', ...dialled },
    web: { host: 'web-*.example', user: 'deploy', ...dialled },
    side: { host: 'gw.example', port: 2200, user: 'deploy' },
  },
  repos: { 'app.git': { url: 'git@forge.example:team/app.git', ...dialled } },
  gateways: [
    { host: 'gw.example', port: 2222 },
    { host: 'bastion.example', kind: 'bastion' },
    { host: 'plain.example', aliases: 'Plain' },
    { host: 'box.example', kind: 'host', user: 'agent' },
  ],
};
const RULE = {
  allow: ['uptime', 'ls **', 'cd *'],
  ask: 'systemctl restart *',
  deny: 'rm **',
  files: { read: '/var/log/**', write: ['/srv/up/**', '/srv/*.txt'], deny: '**/.env' },
};
const REPO = { targets: undefined, repos: 'app.git', push: { allow: 'refs/heads/agent/**' } };
const policy = policyWith([RULE, REPO], SETTINGS);
const guarded = policyWith({ targets: 'local', allow: 'id' }, SETTINGS);
const GW = 'ssh -p 2222';

describe('a hop to a gateway', () => {
  it.each([
    `${GW} app@gw.example uptime`,
    `${GW} -l backup@app GW.example 'cd /; ls'`,
    `${GW} web-1.example@gw.example uptime`,
    'ssh ssh://app@gw.example:2222 uptime',
    'ssh -J gw.example:2222 deploy@app.example uptime',
    'ssh -J me@gw.example:2222 -i ~/.ssh/bot app uptime',
    'ssh -o ProxyJump=ssh://gw.example:2222 far uptime',
    'ssh -J hopgate app.example uptime',
    `${GW} hopgate@gw.example ssh app uptime`,
    `${GW} hopgate@gw.example "ssh app 'cd / && ls'"`,
    `${GW} hopgate@gw.example`,
    ...[...AGENT_QUERIES, '--help'].map((name) => `${GW} hopgate@gw.example -- ${name}`),
    `${GW} hopgate@gw.example wait "$id"`,
    `${GW} hopgate@gw.example request --targets tag:web --allow 'rm -rf x' --for 30m`,
    'ssh hopgate why',
    'ssh plain targets',
    'ssh far uptime',
    'sftp app',
    `${GW} -i key -o IdentitiesOnly=yes -o CertificateFile=cert app@gw.example uptime`,
    `${GW} -i "$HOME/.ssh/bot" app@gw.example uptime`,
    `${GW} -o ControlMaster=auto -o ControlPath=~/.ssh/%r@%h:%p -o ControlPersist=60s app@gw.example uptime`,
    `${GW} -M -S /tmp/master -fN app@gw.example`,
    `${GW} -S /tmp/master -O exit app@gw.example`,
    `${GW} app@gw.example bash -s <<'END'\nuptime\nEND`,
    `${GW} app@gw.example bash -s <script.sh`,
    `cat script.sh | ${GW} app@gw.example`,
    `${GW} -s app@gw.example sftp`,
    'scp -P 2222 -i key f app@gw.example:/srv/up',
    'scp -P 2222 f app@gw.example:/srv/a.txt',
    'scp -P 2222 f app@gw.example:',
    'scp -J gw.example:2222 app.example:/var/log/syslog .',
    'sftp -P 2222 app@gw.example',
    `rsync -a -e '${GW} -i key' build/ app@gw.example:/srv/up/`,
    'git clone ssh://git@gw.example:2222/app.git',
    'git clone git@hopgate:app.git',
    "GIT_SSH_COMMAND='ssh -i key' git push git@plain.example:app.git HEAD",
    'ssh anyone@bastion.example ssh app uptime',
    'ssh agent@plain.example ssh app uptime',
    'ssh plain.example ssh app uptime',
    'ssh bastion.example hopgate wait 1ABC',
    'ssh -p 2200 gw.example uptime',
    'hopgate ssh app uptime',
    'hopgate ssh --help',
    'hopgate check --help',
    'hopgate-ssh --bastion=me@bastion.example -i key app uptime',
    'HOPGATE_BASTION=bastion.example scp -S hopgate-ssh f app:/srv/up/',
    "rsync -a -e 'hopgate ssh --bastion bastion.example' app:/var/log/ logs",
    'GIT_SSH_COMMAND=hopgate-ssh git push origin',
  ])('passes: %s', (command) => {
    expect(outcome(policy, undefined, command)).toBe('allow');
  });

  it.each([
    ['deny command-denied', `${GW} app@gw.example rm x`],
    ['ask command-ask', `${GW} app@gw.example systemctl restart app`],
    ['deny command-denied', 'ssh -J gw.example:2222 app.example rm x'],
    ['deny command-denied', `${GW} hopgate@gw.example ssh app rm x`],
    ['deny command-denied', 'ssh agent@bastion.example ssh app rm x'],
    ['deny command-denied', `${GW} app@gw.example bash -s <<'END'\nrm x\nEND`],
    ['deny command-denied', 'hopgate ssh app rm x'],
    ['deny command-denied', 'ssh far rm x'],
    ['deny command-unlisted', `${GW} app@gw.example help`],
    ['deny command-unlisted', `${GW} app@gw.example hopgate help`],
    ['deny interactive-shell', `${GW} app@gw.example`],
    ['deny unreadable', `${GW} app@gw.example ls "$x"`],
    ['deny unreadable', `${GW} hopgate@gw.example ssh "$x" uptime`],
    ['deny subsystem-denied', `${GW} -s app@gw.example netconf`],
    ['deny bastion-form', `${GW} hopgate@gw.example 'ssh app ls; ls'`],
    ['deny no-rule', `${GW} other@gw.example uptime`],
    ['deny no-rule', 'ssh bastion.example targets'],
    ['deny host-denied', 'ssh -J gw.example:2222 other.example uptime'],
    ['deny user-denied', `${GW} root@app@gw.example uptime`],
    ['deny user-denied', 'ssh -J gw.example:2222 -l deploy root@app.example uptime'],
    ['deny port-denied', 'ssh -J gw.example:2222 -p 22 -o Port=23 app.example uptime'],
    ['deny port-denied', 'ssh app@gw.example uptime'],
    ['deny port-denied', 'ssh -p 23 app@plain.example uptime'],
    ['deny repo-denied', 'git clone git@hopgate:other.git'],
    ['deny file-denied', 'scp -P 2222 f app@gw.example:/etc/'],
    ['deny file-denied', 'scp -P 2222 app@gw.example:/etc/passwd .'],
    ['deny file-denied', 'scp -P 2222 .env app@gw.example:/srv/up'],
    ...APPROVER_QUERIES.map((name) => ['deny not-approver', `${GW} hopgate@gw.example ${name} 1ABC`]),
    ['deny not-approver', `${GW} hopgate@gw.example 'approve 1ABC'`],
    ['deny not-approver', 'ssh hopgate approve "$id"'],
    ['deny not-approver', 'ssh bastion.example hopgate approve 1ABC'],
    ['deny ssh-option-denied', `${GW} -o ProxyCommand=nc app@gw.example uptime`],
    ['deny ssh-option-denied', `${GW} -F config app@gw.example uptime`],
    ['deny ssh-option-denied', `${GW} -o Hostname=other app@gw.example uptime`],
    ['deny ssh-option-denied', `${GW} -A app@gw.example uptime`],
    ['deny ssh-option-denied', `${GW} -S s -O proxy app@gw.example uptime`],
    ['deny ssh-option-denied', `${GW} hopgate@gw.example ssh -i key app uptime`],
    ['deny ssh-option-denied', 'ssh -i key app.example uptime'],
    ['deny ssh-option-denied', 'ssh -S master app uptime'],
    ['deny ssh-option-denied', 'scp -i key -o Port=22 app@plain.example:/var/log/a app.example:/srv/up/'],
    ['deny ssh-option-denied', 'ssh -J other.example app.example uptime'],
    ['deny ssh-option-denied', 'ssh -J gw.example app.example uptime'],
    ['deny ssh-option-denied', 'ssh -J gw.example:99999 app.example uptime'],
    ['deny ssh-option-denied', 'ssh -J bastion.example app.example uptime'],
    ['deny ssh-option-denied', 'ssh -J gw.example:2222,other.example app.example uptime'],
    ['deny ssh-option-denied', 'ssh -J gw.example:2222 -o ProxyJump=other.example app.example uptime'],
    ['deny ssh-option-denied', `${GW} -J other.example app@gw.example uptime`],
    ['deny ssh-option-denied', "GIT_SSH_COMMAND='ssh -i key' git push origin"],
    ['deny ssh-option-denied', 'hopgate ssh --bastion other.example app uptime'],
    ['deny ssh-option-denied', 'HOPGATE_BASTION=other.example hopgate-ssh app uptime'],
    ['deny ssh-option-denied', 'HOPGATE_SSH_DEPTH=1 hopgate ssh -i key app uptime'],
    ['deny ssh-option-denied', 'export HOPGATE_BASTION=other.example; hopgate ssh app uptime'],
    ['deny ssh-option-denied', 'hopgate ssh -o ProxyCommand=nc app uptime'],
    ['deny ssh-unknown-word', 'hopgate ssh --bastion "$b" app uptime'],
    ['deny ssh-unknown-word', `${GW} -i "$key" app@gw.example uptime`],
    ['deny ssh-unknown-word', `${GW} -i $dir/key app@gw.example uptime`],
    ['deny ssh-unknown-word', `${GW} -o "$key=/a" app@gw.example uptime`],
    ['deny carrier-denied', 'scp -S other f app:/srv/up/'],
  ])('gets %s: %s', (expected, command) => {
    expect(outcome(policy, undefined, command)).toBe(expected);
  });

  it('is judged on local where the gateway is a guarded host', () => {
    expect(outcome(guarded, undefined, 'ssh agent@box.example id')).toBe('allow');
    expect(outcome(guarded, undefined, 'ssh agent@plain.example id')).toBe('allow');
    expect(outcome(guarded, undefined, 'ssh agent@box.example hopgate')).toBe('allow');
    expect(outcome(guarded, undefined, 'ssh agent@box.example targets')).toBe('deny command-unlisted');
    expect(outcome(guarded, undefined, 'ssh owner@box.example id')).toBe('deny host-denied');
  });

  it.each([`${GW} app@gw.example uptime`, `${GW} hopgate@gw.example ssh app uptime`, 'ssh -J hopgate app uptime'])(
    'lists its real target as the hop: %s',
    (command) => {
      const { hops } = judge(requestFor(undefined, command), policy).verdict;
      expect(hops).toEqual([{ host: 'app.example', user: 'deploy', port: 22 }]);
    },
  );

  it('gets nothing more from a target, without gateways, or against denyOptions', () => {
    const open = policyWith({ otherwise: 'allow' }, SETTINGS);
    expect(outcome(open, 'app', `${GW} app@gw.example uptime`)).toBe('deny port-denied');
    expect(outcome(open, 'app', 'ssh -J gw.example:2222 app.example uptime')).toBe('deny ssh-option-denied');
    expect(outcome(open, 'app', 'scp -S hopgate-ssh f app.example:')).toBe('deny carrier-denied');
    expect(outcome(policyWith(RULE), undefined, 'ssh -J hopgate app uptime')).toBe('deny ssh-option-denied');
    const strict = policyWith(RULE, { ...SETTINGS, ssh: { denyOptions: '-i' } });
    expect(outcome(strict, undefined, `${GW} -i key app@gw.example uptime`)).toBe('deny ssh-option-denied');
  });

  it('knows the commands that the service has', () => {
    expect([...AGENT_COMMANDS.keys(), 'help'].sort()).toEqual(AGENT_QUERIES.toSorted());
    expect([...APPROVER_COMMANDS.keys()].filter((name) => !AGENT_COMMANDS.has(name)).sort()).toEqual(
      APPROVER_QUERIES.toSorted(),
    );
  });

  it('is one machine', () => {
    expect(() => policyWith(RULE, { gateways: [{ host: 'gw-*.example' }] })).toThrow('a gateway is one machine');
  });
});
