#!/bin/sh
# systemd cannot run in machine.sh's namespaces. This starts the installed unit's command under its account, umask and
# a bare environment, but without its sandbox. Any other use fails.
set -eu
m=/run/machine
setting() { sed -n "s/^$1=//p" /etc/systemd/system/hopgate.service; }
await() {
  for _ in $(seq 300); do
    [ "$(grep -c "$1" "$2")" -lt "$3" ] || return 0
    sleep 0.1
  done
  cat "$2" >&2
  return 1
}

case "$*" in
'enable hopgate') [ "$(setting WantedBy)" = multi-user.target ] ;;
'restart hopgate')
  : >$m/service.log
  cd /
  umask "$(setting UMask)"
  env -i PATH=/usr/bin:/bin setpriv --reuid "$(setting User)" --regid "$(setting Group)" --init-groups --no-new-privs \
    sh -c "exec $(setting ExecStart)" </dev/null >>$m/service.log 2>&1 &
  await 'listening on .*:2222' $m/service.log 1
  ;;
'reload ssh')
  kill -HUP "$(cat $m/gateway.pid)"
  await 'Server listening' $m/gateway.log 2
  ;;
*) exit 1 ;;
esac
