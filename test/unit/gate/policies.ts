import type { Policy } from '../../../src/policy/policy.ts';
import { makeCertificate, makeKey } from '../../support/keys.ts';
import { tempFolder } from '../../support/paths.ts';
import { policyWith } from '../../support/verdicts.ts';

const folder = tempFolder();
const key = (name: string) => makeKey(folder, name);

export const KEYS = {
  bot: key('bot'),
  other: key('other'),
  stranger: key('stranger'),
  ana: key('ana'),
  ben: key('ben'),
  ca: key('ca'),
  host: key('host'),
};

/** A certificate for the instance `job-7` of `bot`. */
export const JOB = makeCertificate(KEYS.ca, key('job'), { id: 'job-7', principals: ['jobs'] });

const DIALLED = { identityFile: 'keys/id', hostKeys: [KEYS.host.line] };

export const APP = { host: 'app.example', port: 2200, user: ['deploy', 'root'], tags: ['prod'], ...DIALLED };
export const DB = { host: 'db.example', user: 'deploy', tags: ['prod'], ...DIALLED };
export const REPOS = { 'app.git': { url: 'ssh://git@forge.example/team/app.git', ...DIALLED } };
export const BOT = { keys: [KEYS.bot.line], principals: ['jobs'], operator: 'ops@example.org' };
export const OTHER = { keys: [KEYS.other.line] };
export const APPROVERS = { ana: { keys: [KEYS.ana.line] }, ben: { keys: [KEYS.ben.line] } };

export const RULE = {
  agents: ['bot', 'other'],
  targets: ['*', 'local'],
  allow: ['echo **', 'ssh **'],
  ask: ['touch **'],
  deny: ['rm **'],
};

/** Each rule is `RULE` with these changes. They are named r0, r1, ... */
export function policyOf(rules: object | object[] = {}, rest: object = {}): Policy {
  return policyWith(
    [rules].flat().map((changes) => ({ ...RULE, ...changes })),
    {
      agents: { bot: BOT, other: OTHER },
      trustedUserCAs: [KEYS.ca.line],
      approvers: APPROVERS,
      targets: { app: APP, db: DB },
      stateDir: '/var/lib/hopgate',
      approvals: { waitSeconds: 0 },
      ...rest,
    },
  );
}
