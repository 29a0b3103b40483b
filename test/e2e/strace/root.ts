import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CACHE } from '../../support/debian.ts';
import { removeFolder } from '../../support/paths.ts';

const RELEASE = 'trixie';

const PACKAGES = `acl apache2 apparmor apt at base-files base-passwd bash bc bind9-dnsutils bind9-host binutils
  bsdextrautils busybox bzip2 caddy certbot chrony cmake containerd coreutils cron curl dash debianutils
  default-jdk-headless diffutils dmidecode dnf docker-cli docker-compose dpkg e2fsprogs ethtool fail2ban fdisk file
  findutils firewalld g++ gawk gcc git golang-go gpg grep gzip haproxy hostname iproute2 iptables iputils-ping jq kmod
  kubectl less libc-bin libcap2-bin lm-sensors lsb-release lsof lvm2 make mariadb-client-compat mariadb-server-compat
  mawk mdadm mount ncal ncat ncurses-base net-tools netcat-openbsd netcat-traditional nftables nginx nodejs npm
  openssh-client openssh-server openssl original-awk passwd pciutils perl php-cli plocate podman policycoreutils postfix
  postgresql procps psmisc python3-pip rabbitmq-server redis-server ripgrep rpm ruby sed selinux-utils smartmontools
  snapd strace supervisor sysstat systemd systemd-coredump systemd-resolved tar tmux tree ufw unzip usbutils util-linux
  util-linux-extra wget wireguard-tools wtmpdb xxd xz-utils yq zfsutils-linux zip zstd`.split(/\s+/);

/** The mirror that this machine's apt uses. */
function mirror(): string {
  const sources = execFileSync('apt-get', ['update', '--print-uris'], { encoding: 'utf8' });
  const url = /'(\S+\/debian)\/dists\//.exec(sources)?.[1];
  if (url === undefined) throw new Error('This test needs a machine whose apt has a Debian mirror.');
  return url;
}

function download(folder: string): string[] {
  for (const part of ['lists/partial', 'archives/partial', 'none']) mkdirSync(join(folder, part), { recursive: true });
  writeFileSync(join(folder, 'status'), '');
  writeFileSync(
    join(folder, 'sources.list'),
    `deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] ${mirror()} ${RELEASE} main contrib\n`,
  );
  writeFileSync(
    join(folder, 'apt.conf'),
    `Dir::State::Lists "${folder}/lists"; Dir::State::Status "${folder}/status"; Dir::Cache "${folder}";\n` +
      `Dir::Etc::SourceList "${folder}/sources.list"; Dir::Etc::SourceParts "${folder}/none";\n` +
      'Debug::NoLocking "true"; Acquire::Retries "3";\n' +
      '#clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n',
  );
  for (const args of [['update'], ['install', '--download-only', '--no-install-recommends', ...PACKAGES]]) {
    execFileSync('apt-get', ['-c', 'apt.conf', '-qq', ...args], { cwd: folder, stdio: 'pipe' });
  }
  return readdirSync(join(folder, 'archives'))
    .filter((file) => file.endsWith('.deb'))
    .map((file) => join(folder, 'archives', file));
}

/** A Debian tree with the preset's programs, unpacked into `.cache` on first use. No package's script is run. */
export function debianRoot(): string {
  const digest = createHash('sha256').update(PACKAGES.join()).digest('hex').slice(0, 8);
  const root = join(CACHE, `${RELEASE}-${digest}`);
  if (existsSync(root)) return root;
  mkdirSync(CACHE, { recursive: true });
  const work = mkdtempSync(join(CACHE, 'unpacking-'));
  try {
    const tree = join(work, 'tree');
    for (const file of download(work)) execFileSync('dpkg-deb', ['-x', file, tree]);
    renameSync(tree, root);
  } finally {
    removeFolder(work);
  }
  return root;
}
