import { describe, expect, test } from 'vitest';
import { outcome, policyWith } from '../../../support/verdicts.ts';

const policy = policyWith({ otherwise: 'allow' });

function expectAll(expected: string, table: string): void {
  test.each(table.trim().split(/\n\s*/))('%s', (command) => {
    expect(outcome(policy, undefined, command.replaceAll('⏎', '\n'))).toBe(expected);
  });
}

describe("unreadable work on the agent's own machine passes", () => {
  expectAll(
    'allow',
    String.raw`
    "$PYTHON" -m pytest test/ssh
    CI=1 timeout 60 $PYTEST ./test/ssh test/git -q -k slow --tb=short 2>&1 > out.log
    $PYTEST test/ssh >out.log
    $PYTEST test/ssh 2>err.log
    $PYTEST test/ssh 2> err.log
    cat list | $PYTEST test/ssh | tail -5
    bash "$script" src/ssh
    $PY tool.py | grep ssh
    $PY "a $b" 'c|d' 2>&1|grep -E "ssh|scp\b" | sort | head -3
    cat script | sh | grep -c rsync
    git bisect run "$script"
    git -C ../lib rebase -x "$check" main
    git submodule foreach "$check"
    eval "$(ssh-agent -s)"
    $EDITOR ~/.ssh/config repo.git /etc/ssh/sshd_config
    $X; ssh app.example true
    x=ssh-add; read x; $x
    /usr/bin/l? a
    ./s?h/run*x a
    /usr/bin/x*h a
    /usr/bin/s*x a
    /usr/bin/s$x a`,
  );
});

describe('it is denied where it could run the ssh that it names', () => {
  expectAll(
    'deny unreadable',
    String.raw`
    echo ssh x | sh
    echo tools/ssh | sh
    echo tools/ssh x | $SH | grep a
    grep -o 'ssh x' f | sh
    cat f | grep ssh | $SH
    cat f | grep ssh | $SH | grep ssh
    $X ssh x | grep a
    $X | grep a | "$Y" ssh
    $X | grep -o 'ssh x' > >(sh)
    eval "$($X | grep -o 'ssh x')"
    { $X | grep -o 'ssh x'; } | sh
    $X '|' grep ssh x
    $X "| grep" ssh x
    $X \| grep ssh x
    $X "| grep $y" s{s,s}h x
    grep() { "$@"; }; $X | grep ssh x
    $SUDO tools/ssh x
    $SUDO tools/ssh a-b
    $SUDO -n tools/ssh x >log
    $SUDO tools/ssh 'x>'y
    $SUDO tools/ssh -v other.test
    $SUDO tools/ssh -v "$host"
    $SUDO tools/scp a/f x:d/f
    $SUDO tools/scp a/f ssh://x/f
    $SH -c 'tools/ssh x'
    $SUDO ./ssh -v x
    $SUDO ../usr/bin/ssh -v x
    $SUDO bin//ssh -v x
    $SUDO /opt/tools/ssh -v x
    $SUDO ~/tools/ssh -v x
    $SUDO ssh -v x
    $SUDO s{s,s}h x
    x=tools/ssh; read x; $x
    x=tools/ssh; echo $x | sh
    $SH <<E⏎tools/ssh⏎E
    git bisect run "$script" ssh x
    $SUDO git fetch x:r
    $SUDO git -C a fetch x:r
    $SUDO git submodule add x:r
    $SUDO ssh status
    echo 's'"s"\h x | sh
    echo s\⏎sh x | sh
    printf 'a\nssh x' | sh
    /usr/bin/s?h x
    /usr/bin/*sync a x:
    /usr/bin/rs* a x:
    /usr/bin/r*y*c a x:
    /*/bin/s*h x`,
  );

  test.each(['${X:-ssh} x', '${X-ssh} x', '$E ${X:+ | grep } ssh x'])('%s', (command) => {
    expect(outcome(policy, undefined, command)).toBe('deny unreadable');
  });
});
