import { expect, test } from 'vitest';
import { outcome, policyWith } from '../../support/verdicts.ts';

const READS = { allow: ['@read-only', 'systemctl restart app'], files: { write: '/tmp/**' } };
const GUARD_RAIL = { deny: ['@destructive'], otherwise: 'allow' };

test.each<[object, string, string]>([
  [READS, "docker exec c sh -c 'cd /app && ls 2>/dev/null | head'", 'allow'],
  ...['ls; touch m', 'ls >/tmp/f', 'PATH=/tmp ls', 'sudo ls', 'f() { :; }', 'systemctl restart app'].map(
    (text): [object, string, string] => [READS, `docker exec c sh -c '${text}'`, 'deny command-unlisted'],
  ),
  [READS, 'docker exec -t c nohup ls', 'deny command-unlisted'],
  [READS, 'docker run i ls', 'deny command-unlisted'],
  [{ allow: 'docker exec c **' }, "docker exec c sh -c './manage.py check >log'", 'allow'],
  [{ allow: ['docker exec c **', '!rm **'] }, "docker exec c sh -c 'nice rm a'", 'deny command-unlisted'],
  [{ allow: 'docker exec c **' }, 'docker exec -it c sh', 'deny command-unlisted interactive-shell'],
  [GUARD_RAIL, "kubectl exec p -- env A=1 bash -lc 'cd /; timeout 5 rm -rf data'", 'deny command-denied'],
  [GUARD_RAIL, 'docker exec a docker exec b xargs rm -r', 'deny command-denied'],
  [GUARD_RAIL, 'docker run --rm -v /:/host i rm -rf /host', 'deny command-denied'],
  ...[
    ...["docker compose run --entrypoint 'rm -rf /x' c", "docker compose run --entrypoint 'sh -c' c 'rm -rf /x'"],
    ...['nerdctl exec c --', 'podman run --unsetenv-all i', 'docker --config run exec c', 'podman-remote exec c'].map(
      (start) => `${start} rm -rf /x`,
    ),
    ...[
      'microk8s.kubectl exec p -- rm -rf /x',
      'minikube -p a kubectl -- exec p -- rm -rf /x',
      'k3s crictl exec c rm -rf /x',
    ],
    ...['docker exec $T c rm -rf /x', 'docker run --rm $A $B i rm -rf /x', 'docker -Dl debug exec c rm -rf /x'],
    ...[
      'podman --noout exec c rm -rf /x',
      'docker compose -p run --ansi never exec c rm -rf /x',
      'docker $A exec c rm -rf /x',
    ],
    ...[
      'lxc exec c rm -- -rf /x',
      'k3s kubectl exec p -- rm -rf /x',
      "zsh -c 'noglob rm -rf /x'",
      "fish -c 'a; and rm -rf /x'",
    ],
  ].map((command): [object, string, string] => [GUARD_RAIL, command, 'deny command-denied']),
  [GUARD_RAIL, 'docker exec c ssh other.test id', 'deny host-denied'],
  [GUARD_RAIL, 'docker run -dit i bash', 'allow'],
  [
    { ...GUARD_RAIL, deny: ['@destructive', '!docker exec scratch **'] },
    "docker exec scratch sh -c 'rm -r a'",
    'allow',
  ],
  [GUARD_RAIL, 'docker exec c sh -c "$x"', 'deny unreadable'],
  [{ otherwise: 'ask' }, 'docker exec c sh -c "$x"', 'ask command-unlisted unreadable'],
  [{ otherwise: 'ask', unreadable: 'deny' }, 'docker exec c sh -c "$x"', 'deny unreadable'],
])('under %j, %s: %s', (rule, command, expected) => {
  expect(outcome(policyWith(rule), 'app', command)).toBe(expected);
});
