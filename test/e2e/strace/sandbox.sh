#!/bin/bash
# sandbox.sh ROOT WORK: runs WORK/job.sh in a throwaway copy of ROOT, where WORK is /out.
# It has user, mount, network, process, IPC and host name namespaces of its own. Only WORK is shared with the machine.
set -eu
if [[ $$ != 1 ]]; then
  exec unshare --map-root-user --mount --net --pid --ipc --uts --fork --kill-child bash "$0" "$@"
fi
root=$1 work=$2

mount -t tmpfs tmpfs "$work/layers"
cd "$work/layers"
mkdir upper work root
mount -t overlay overlay -o "lowerdir=$root,upperdir=upper,workdir=work" root
mount -t proc -o ro proc root/proc
mount -t sysfs -o ro sysfs root/sys
for device in null zero urandom; do
  touch "root/dev/$device"
  mount --bind "/dev/$device" "root/dev/$device"
done
mkdir root/out
mount --bind "$work" root/out
cp "$(dirname "$0")"/{host.sh,server.ts} root/

cd root
mkdir old
PATH=$PATH:/usr/sbin pivot_root . old
/usr/bin/umount -nl /old
exec /usr/bin/env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin HOME=/root LANG=C.UTF-8 TERM=dumb bash /host.sh
