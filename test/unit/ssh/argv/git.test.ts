import { expect, test } from 'vitest';
import { rows, summary } from './calls.ts';

test.each(rows`
  git => nothing
  git --version => nothing
  git commit -m "$MSG" => nothing
  git -C "$dir" --no-pager status => nothing
  git log $range => nothing
  git show HEAD:file => nothing
  git push origin "$branch" => nothing
  git push origin $branch --force-with-lease=a:b --no-verify => nothing
  git push -u origin HEAD:refs/heads/x => nothing
  git fetch origin main:main => nothing
  git pull --rebase --no-edit origin main => nothing
  git clone --depth 1 -b "$tag" "https://forge/$repo" "$dir" => nothing
  git clone -b $tag https://forge/r => nothing
  git clone -o a:b --branch $tag --filter=blob:none https://forge/r "$dir" => nothing
  git fetch --depth=$n => nothing
  git fetch --depth=$n origin main:main => nothing
  git fetch --depth $n origin $sha +refs/heads/a:refs/b => nothing
  git fetch --negotiation-tip=refs/* origin => nothing
  git -C $dir pull => nothing
  git -C $dir show HEAD:file => nothing
  git clone ~/repo => nothing
  git archive --format tar "$ref" => nothing
  git remote -v => nothing
  git remote get-url "$r" => nothing
  git remote add up https://forge/r => nothing
  git submodule update --init --recursive => nothing
  git -c user.name=x -c "user.email=$e" commit => nothing
  git -c protocol.file.allow=always submodule add ../r => nothing
  git config user.name "$n" => nothing
  git config --get "$key" => nothing
  git config --unset core.sshCommand x => nothing
  git config core.sshCommand => nothing
  git config --global alias.co checkout => nothing
  git config => nothing
  git config "user.$key" => nothing
  git config --get remote.a.url h:r => nothing
  git config --rename-section a branchy => nothing
  git config rename-section a cor.x => nothing
  git config alias.last 'cat-file -p HEAD' => nothing
  git config url.http://forge/.pushInsteadOf h: => nothing
  git config user.url h:r => nothing
  git log remote.a.url h:r => nothing
  git -c ssh.variant=ssh -c ssh.variant=auto -c protocol.allow=never -c protocol.ext.allow=never fetch => nothing
  git -c color.ui fetch => nothing
  git --exec-path fetch => nothing
  GIT_CONFIG_COUNT= GIT_SSH= GIT_SSH_COMMAND= GIT_CONFIG_GLOBAL= git fetch => nothing
  GIT_CONFIG_GLOBAL=x GIT_EXEC_PATH=x git status => nothing
  GIT_ALLOW_PROTOCOL=ssh:https GIT_SSH_VARIANT=ssh GIT_SSH=/usr/bin/ssh git fetch => nothing
  GIT_SSH_COMMAND='ssh -c a\b' git fetch => nothing
  HOME=. git fetch => nothing
  git clone --template= https://forge/r => nothing
  git clone ./a::b => nothing
  git submodule => nothing
  git submodule -q status --other => nothing
  git remote add h:r https://forge/r => nothing
  git remote rename a:b c:d => nothing
  git fetch -- origin -x => nothing
  git config url.https://forge/.insteadOf git@forge: => nothing
  GIT_CONFIG_GLOBAL=/dev/null GIT_SSH_COMMAND='ssh -o BatchMode=yes' git push origin => nothing

  git clone -o a:b u@h:r.git dir => u@h $ git-upload-pack 'r.git'
  GIT_CONFIG_KEY_0=core.sshCommand GIT_CONFIG_VALUE_0='ssh -p 2' git clone h:r => h $ git-upload-pack 'r'
  git clone -- h:r "$dir" => h $ git-upload-pack 'r'
  git fetch 'ssh://h:2/~/a%20b' => h:2 $ git-upload-pack '~/a b'
  git fetch --multiple a:r b:r => a $ git-upload-pack 'r' | b $ git-upload-pack 'r'
  git fetch /none* h:r => h $ git-upload-pack 'r'
  git push '[u@h:2]:r' a:b => u@h:2 $ git-receive-pack 'r'
  git push --repo=h:r => h $ git-receive-pack 'r'
  git archive --prefix --remote=h:r HEAD => h $ git-upload-archive 'r'
  git ls-remote --upload-pack='ssh x' h:r => h $ ssh x 'r'
  git submodule -q add -b main h:r lib => h $ git-upload-pack 'r'
  git submodule set-url lib h:r => h $ git-upload-pack 'r'
  git subtree push -P lib h:r main => h $ git-receive-pack 'r'
  git clone ssh://ana@host.example:2222/srv/r => ana@host.example:2222 $ git-upload-pack '/srv/r'
  git clone 'git+ssh://[::1]/r' => ::1 $ git-upload-pack '/r'
  git clone 'ana@[::1]:r%20' => ana@::1 $ git-upload-pack 'r%20'
  git clone "h:it's!" => h $ git-upload-pack 'it'\''s'\!''
  git clone h:/~ana/r => h $ git-upload-pack '~ana/r'
  git clone -o -- h:r "./$dir" => h $ git-upload-pack 'r'
  git clone -b "$tag" --depth="$n" h:r ~/dir => h $ git-upload-pack 'r'
  git -C "$dir" fetch h:r => h $ git-upload-pack 'r'
  git fetch -m a:r b:r => a $ git-upload-pack 'r' | b $ git-upload-pack 'r'
  git fetch h:r ./a* b:c => h $ git-upload-pack 'r'
  git request-pull v1 h:r a:b => h $ git-upload-pack 'r'
  git request-pull ./v* ./a h:r => h $ git-upload-pack 'r'
  git request-pull a:b ./v* h:r => h $ git-upload-pack 'r'
  git remote add up h:r a:b => h $ git-upload-pack 'r'
  git fetch push --multiple h:r => h $ git-upload-pack 'r'
  git -c remote.a.pushurl=h:r fetch => h $ git-receive-pack 'r'
  git config --file f remote.a.url h:r => h $ git-upload-pack 'r'
  V=h:r git --config-env remote.a=b.url=V fetch => h $ git-upload-pack 'r'
  GIT_CONFIG_COUNT=01 GIT_CONFIG_KEY_0=remote.a.url GIT_CONFIG_VALUE_0=h:r git fetch => h $ git-upload-pack 'r'
  git clone --config core.sshCommand='ssh -p 2' h:r => h:2 $ git-upload-pack 'r'
  GIT_SSH=ssh GIT_SSH_COMMAND=ssh git clone h:r => h $ git-upload-pack 'r'
  git remote add up h:r => h $ git-upload-pack 'r'
  git remote set-url --push up h:r => h $ git-receive-pack 'r'
  git remote show origin h:r => h $ git-upload-pack 'r'
  git -c Remote.a.b.URL=h:r push a.b => h $ git-receive-pack 'r'
  git config set --global remote.a.url h:r => h $ git-upload-pack 'r'
  GIT_SSH_COMMAND='ssh -p 2 -l a' git clone b@h:r => a,b@h:2 $ git-upload-pack 'r'

  GIT_SSH_COMMAND='ssh -i key' git push origin => ssh-option-denied
  git -c CORE.sshcommand='ssh -F x' fetch => ssh-option-denied
  git clone -c core.sshCommand='ssh -F x' h:r => ssh-option-denied
  V='ssh -F x' git --config-env=core.sshCommand=V fetch => ssh-option-denied
  GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.sshCommand GIT_CONFIG_VALUE_0='ssh -F x' git fetch => ssh-option-denied
  git config core.sshCommand 'ssh -F x' --get => ssh-option-denied
  git config --get --no-get core.sshCommand 'ssh -F x' => ssh-option-denied

  GIT_SSH_COMMAND='ssh other' git push origin => carrier-denied
  GIT_SSH_COMMAND='ssh -v; x' git push origin => carrier-denied
  GIT_SSH_COMMAND='ssh -c a\' git push origin => carrier-denied
  GIT_SSH=./wrapper git fetch => carrier-denied
  GIT_SSH_VARIANT=plink git fetch => carrier-denied
  GIT_PROXY_COMMAND=x git fetch => carrier-denied
  GIT_CONFIG_GLOBAL=x git fetch => carrier-denied
  GIT_CONFIG_PARAMETERS=x git x => carrier-denied
  GIT_ALLOW_PROTOCOL=ssh:ext git fetch => carrier-denied
  GIT_SSH_COMMAND=ssh git -c core.sshCommand='ssh -p 2' clone h:r => carrier-denied
  GIT_CONFIG_COUNT=x git fetch => carrier-denied
  HOME=. git clone h:r => carrier-denied
  git --exec-path=. fetch => carrier-denied
  git clone 'ext::ssh x' => carrier-denied
  git clone --template=t h:r => carrier-denied
  git clone --upload-p=x h:r => carrier-denied
  git clone -u x --no-upload-pack h:r => carrier-denied
  git clone -u -oProxyCommand=x h:r => carrier-denied
  git fetch --upload-pack='ssh x' . => carrier-denied
  git push origin --receive-pack=x => carrier-denied
  git pull origin -- --upload-pack=x => carrier-denied
  git remote-ext a b => carrier-denied
  git -c url.x:.insteadOf=h: fetch h:r => carrier-denied
  git -c include.path=x fetch => carrier-denied
  git -c protocol.ext.allow=always fetch => carrier-denied
  git -c remote.origin.uploadpack=x fetch => carrier-denied
  git -c alias.x='!ssh y' x => carrier-denied
  git -c alias.x=clone x h:r => carrier-denied
  git -c alias.x=config x => carrier-denied
  git -c alias.x=remote-ext x => carrier-denied
  git -c alias.x='-c a=b log' x => carrier-denied
  git -c alias.x='clon"e"' x => carrier-denied
  git -c "alias.x=$y" x => carrier-denied
  git -c Alias.x.y='!a' x => carrier-denied
  git -c protocol.allow=always fetch => carrier-denied
  git -c ssh.variant fetch => carrier-denied
  git -c url.x:https://a.insteadOf=h: fetch => carrier-denied
  git config rename-section x Alias => carrier-denied
  git config --rename-section x remote.origin => carrier-denied
  git config --no-get --get include.path x => carrier-denied
  git clone --template= --template=t https://forge/r => carrier-denied
  git clone -u a -u b h:r => carrier-denied
  git fetch --upload-pack=a --multiple h:r b:r => carrier-denied
  git fetch --upload-pack=a --upload-pack=b --multiple h:r b:r => carrier-denied
  git fetch --upload-pack=a => carrier-denied
  git clone https::h => carrier-denied
  git clone ssh::h => carrier-denied
  git clone other://h/r => carrier-denied
  GIT_CONFIG_COUNT=1x git fetch => carrier-denied
  GIT_CONFIG_COUNT=-1 git fetch => carrier-denied
  XDG_CONFIG_HOME=. git clone h:r => carrier-denied
  GIT_SSH_COMMAND='ssh -v | x' git fetch => carrier-denied
  git config --rename-section x core => carrier-denied

  git clone ssh://h/r%00 => ssh-syntax
  git clone h:a://b => ssh-syntax
  git clone ssh://h => ssh-syntax
  git clone ssh://h/r%ff => ssh-syntax
  git clone ssh://x%2f@h/r => ssh-syntax
  git clone 'h:r@[x]:p' => ssh-syntax
  git clone 'ssh://h/r%40[x]/p' => ssh-syntax

  git clone "$url" => ssh-unknown-word
  git clone "h:$r" => ssh-unknown-word
  git push h:r "$b" => ssh-unknown-word
  git clone -b $x h:r => ssh-unknown-word
  git clone h:r -b $x => ssh-unknown-word
  git clone --depth=$n -- h:r => ssh-unknown-word
  git clone -b v1.* -- h:r => ssh-unknown-word
  git clone -b $x https://forge/r h:r => ssh-unknown-word
  git clone -b $x -o h:r https://forge/r => ssh-unknown-word
  git clone -b $x -o ssh://h/r https://forge/r => ssh-unknown-word
  git fetch -o $x -o --upload-pack=x . => ssh-unknown-word
  git fetch -o $x -- . --upload-pack=x => ssh-unknown-word
  git fetch --depth=$n $remote => ssh-unknown-word
  git fetch --upload-pack=$x origin => ssh-unknown-word
  git fetch --$x origin => ssh-unknown-word
  git push --repo=$x => ssh-unknown-word
  git clone -c core.sshCommand=$x https://forge/r => ssh-unknown-word
  git remote add $x https://forge/r => ssh-unknown-word
  git remote "$verb" a h:r => ssh-unknown-word
  git submodule "$verb" h:r => ssh-unknown-word
  GIT_CONFIG_COUNT=9999999999 git fetch => ssh-unknown-word
  git config core.* => ssh-unknown-word
  git -C $dir fetch h:r => ssh-unknown-word
  git -C $dir -c a.b=c fetch => ssh-unknown-word
  git -c $x status => ssh-unknown-word
  git -c "$x" fetch => ssh-unknown-word
  git config --get $key => ssh-unknown-word
  git config --get "$key" x => ssh-unknown-word
  git config --global "$key" => ssh-unknown-word
  git config "core.$key" x => ssh-unknown-word
  git clone -o -- h:r "$dir" => ssh-unknown-word
  git clone h:r "$dir" -- => ssh-unknown-word
  git config core.$x => ssh-unknown-word
  git "fe$x" h:r => ssh-unknown-word
  GIT_SSH_COMMAND="$x" git fetch => ssh-unknown-word
`)('%s', (command, expected) => {
  expect(summary(command)).toBe(expected);
});
